package powershell

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func (s *session) member(n *syntax.Member) object {
	of, written := s.eval(n.Of), s.text(s.eval(n.Name))
	if !n.Call {
		if v, ok := n.Of.(*syntax.Variable); ok && strings.EqualFold(v.Name, "profile") && match.Any("*Users*|*User*Host*", written) {
			return s.profile(written)
		} else if n.Static {
			return s.staticProperty(of.text, strings.ToLower(written))
		}
		return s.property(of, written)
	}
	args := s.evalAll(n.Args)
	source := s.proc.Source
	s.at(n.Span)
	result := s.each(of, func(of object) object {
		switch {
		case !value.Known(written), n.Static && !value.Known(of.text):
			s.unknownCode("calls a method that cannot be determined", written+of.text)
			return s.derived(append(args, of)...)
		case n.Static:
			return s.static(s.typeNamed(of.text), written, args)
		case of.kind == opaque && match.Any("Add*|Append*|Insert*|Set*|Push|Enqueue", written):
			s.taintRoot(n.Of, args...)
		}
		return s.method(of, written, args)
	})
	// The method may set what it is given by reference.
	for _, arg := range n.Args {
		if cast, ok := arg.(*syntax.Cast); ok && strings.EqualFold(cast.Type, "ref") {
			s.assign(cast.Operand, s.derived(append(args, of)...))
		}
	}
	s.proc.Source = source
	return result
}

func (s *session) property(of object, written string) object {
	defer s.descend()()
	name := strings.ToLower(written)
	if isCount := name == "count" || name == "length"; isCount && (of.kind == lines || of.kind == opaque || of.kind == list && of.cell.inexact) {
		return s.someNumber()
	}
	return s.each(of, func(of object) object {
		switch {
		case of.kind == table:
			return s.tableProperty(of, written)
		case name == "count" || name == "length" && of.kind != file:
			return s.count(of, name)
		case of.isNull():
			return object{}
		case of.kind == list:
			return s.output(s.items(s.mapItems(of, func(item object) object { return s.property(item, written) })))
		case of.kind == file:
			return s.fileProperty(of, name)
		case of.class == commandClass && match.Any("source|path|definition|name", name):
			return str(of.text)
		case of.kind == text && name == "guid":
			return of
		case of.class == nameClass:
			return of
		case of.kind == text && !match.Any("ps*|chars", name) && value.Known(of.text+name) && !strings.Contains(of.text, "://"):
			// The items of a file's content or of a listing by name have notes, which plain strings lack.
			return s.join(object{}, s.derived(of))
		}
		return s.derived(of)
	})
}

func (s *session) count(of object, name string) object {
	switch {
	case of.isNull():
		return integer(0)
	case of.kind == list && !of.cell.inexact:
		return integer(len(of.cell.items))
	case of.kind == text && name == "length" && isASCII(of.text) && !strings.HasPrefix(of.text, "/"):
		return integer(len(of.text))
	}
	return s.someNumber()
}

func (s *session) tableProperty(of object, written string) object {
	c := of.cell
	if c.find(written) < 0 {
		switch name := strings.ToLower(written); {
		case name == "count" || name == "length":
			return s.someNumber()
		case name == "keys" && of.class == hashtableClass:
			return s.list(strs(c.keys), false)
		case name == "values" && of.class == hashtableClass:
			return s.list(c.items, false)
		case name == "psobject":
			return s.record([]string{"Properties"}, s.entries(of))
		}
	}
	return s.entry(of, written)
}

// entries returns the keys and values of a table, as pairs.
func (s *session) entries(t object) object {
	pairs := make([]object, len(t.cell.keys))
	for i, key := range t.cell.keys {
		pairs[i] = s.record([]string{"Name", "Key", "Value"}, str(key), str(key), t.cell.items[i])
	}
	if t.cell.inexact {
		pairs = append(pairs, s.derived(t))
	}
	return s.list(pairs, false)
}

// method calls a method on one object.
func (s *session) method(of object, written string, args []object) object {
	defer s.descend()()
	name := strings.ToLower(written)
	switch {
	case of.isNull():
		return object{}
	case name == "foreach" && len(args) > 0:
		return s.asArray(s.capture(func() { s.forEachObject(of, args[0], args[1:]) }))
	case name == "where" && len(args) > 0 && args[0].kind == block:
		if len(args) > 1 { // a mode may also return the others
			s.where(of, args[0].block)
			return s.asArray(s.some(of))
		}
		return s.asArray(s.where(of, args[0].block))
	case name == "gettype":
		return s.unknown()
	}
	var result object
	var ok bool
	switch of.kind {
	case block:
		result, ok = s.blockMethod(of, name, args)
	case list:
		return s.listMethod(of, written, args)
	case table:
		result, ok = s.tableMethod(of, name, args)
	case file:
		result, ok = s.fileMethod(of, written, args)
	case opaque:
		if match.Any("Delete|MoveTo|CopyTo|CreateText|AppendText|OpenWrite", name) && !s.classes["*::"+name] && (name != "copyto" || len(args) > 0 && args[0].kind == text) {
			return s.method(object{kind: file, text: of.text}, written, args)
		}
		result, ok = s.textMethod(of, name, args)
	default:
		result, ok = s.textMethod(of, name, args)
	}
	if ok {
		return result
	}
	return s.instanceMethod(of, written, args)
}

func (s *session) blockMethod(of object, name string, args []object) (object, bool) {
	switch name {
	case "invoke", "invokereturnasis":
		items, _ := s.flatten(args)
		return s.capture(func() { s.call(of.block, positional(items), nil, false) }), true
	case "getnewclosure":
		return of, true
	case "tostring":
		return str(s.text(of)), true
	}
	return object{}, false
}

func positional(values []object) []argument {
	args := make([]argument, len(values))
	for i, o := range values {
		args[i] = argument{value: o, valued: true}
	}
	return args
}

func (s *session) listMethod(of object, written string, args []object) object {
	switch name := strings.ToLower(written); {
	case match.Any("add|insert|push|enqueue", name) && len(args) > 0:
		s.add(of.cell, args[len(args)-1:], name == "add")
		return s.someNumber()
	case match.Any("addrange|insertrange|unionwith", name) && len(args) > 0:
		items, _ := s.items(args[len(args)-1])
		s.add(of.cell, items, false)
		return object{kind: nothing}
	case match.Any("pop|dequeue|peek|remove*|clear|sort|reverse|find*", name) && (of.class == collectionClass || name == "clear"):
		s.loosen(of.cell)
		items, _ := s.items(of)
		s.mayRun(s.oneOf(items), args...)
		return s.some(of)
	case match.Any("toarray|clone|getenumerator|getrange", name):
		items, exact := s.items(of)
		return s.list(items, exact && len(args) == 0)
	case name == "contains":
		return s.boolean(value.Maybe)
	case name == "indexof":
		return s.someNumber()
	}
	// A method that the array lacks is called on each item.
	if len(of.cell.all()) == 0 {
		return s.instanceMethod(s.unknown(), written, args)
	}
	return s.mapItems(of, func(item object) object {
		return s.each(item, func(item object) object { return s.method(item, written, args) })
	})
}

func (s *session) tableMethod(of object, name string, args []object) (object, bool) {
	if of.class != hashtableClass {
		return object{}, false
	}
	switch {
	case match.Any("add|set_item|tryadd", name) && len(args) == 2:
		s.putKey(of.cell, s.text(args[0]), args[1])
	case name == "remove" && len(args) == 1:
		if at := of.cell.find(s.text(args[0])); at >= 0 && of.cell.epoch == s.epoch {
			of.cell.keys, of.cell.items = slices.Delete(slices.Clone(of.cell.keys), at, at+1), slices.Delete(slices.Clone(of.cell.items), at, at+1)
			s.noteChange(of.cell)
		} else {
			s.forget(of.cell, s.text(args[0]))
		}
	case name == "clear":
		s.forget(of.cell, value.Top)
	case name == "getenumerator":
		return s.entries(of), true
	case name == "clone":
		return s.copyOf(of), true
	default:
		return object{}, false
	}
	return object{kind: nothing}, true
}

// forget notes that a table may have lost an entry.
func (s *session) forget(c *cell, key string) {
	for at := range c.keys {
		if !value.Known(key) || strings.EqualFold(key, c.keys[at]) {
			s.put(c, at, s.join(c.items[at], object{}))
		}
	}
}

// fileMethod calls a method of a file or a folder as the static one that does the same.
func (s *session) fileMethod(of object, written string, args []object) (object, bool) {
	all := append([]object{str(of.text)}, args...)
	switch name := strings.ToLower(written); name {
	case "tostring":
		return str(s.text(of)), true
	case "delete":
		if len(args) > 0 {
			return s.static("io.directory", written, all), true
		}
		return s.static("io.file", written, all), true
	case "moveto", "copyto":
		return s.static("io.file", strings.TrimSuffix(name, "to"), all), true
	case "create":
		if of.class == folderClass {
			return s.static("io.directory", "CreateDirectory", all), true
		}
		return s.static("io.file", written, all), true
	case "createsubdirectory":
		return s.static("io.directory", "CreateDirectory", []object{str(joinPath(of.text, s.text(s.oneOf(args))))}), true
	case "getfiles", "getdirectories", "getfilesysteminfos", "enumeratefiles", "enumeratedirectories", "enumeratefilesysteminfos":
		return s.listFolder(name, of.text, args), true
	case "createtext", "appendtext", "open", "openread", "opentext", "openwrite", "replace", "encrypt", "decrypt", "setaccesscontrol":
		return s.static("io.file", written, all), true
	}
	return s.textMethod(str(of.text), strings.ToLower(written), args)
}

// textMethod calls a method of a string.
func (s *session) textMethod(of object, name string, args []object) (object, bool) {
	texts := make([]string, len(args))
	for i, arg := range args {
		if texts[i] = s.text(arg); arg.kind != text && arg.kind != number {
			texts[i] = s.derived(arg).text
		}
	}
	added := strings.Join(texts, "")
	switch name {
	case "tostring":
		if len(args) == 0 && of.kind != opaque {
			return str(s.text(of)), true
		}
		return s.edited(of, s.unknownText(value.Any, of.text, added), added), true
	case "startswith", "endswith", "contains":
		return s.boolean(s.test(of.text, func(t string) value.Truth {
			if len(args) != 1 || !isASCII(t+added) || strings.ContainsAny(added, `/\`) {
				return value.Maybe
			}
			return value.Decide(true, name == "contains" && strings.Contains(t, added) ||
				name == "startswith" && strings.HasPrefix(t, added) || name == "endswith" && strings.HasSuffix(t, added))
		})), true
	case "indexof", "lastindexof", "indexofany", "compareto":
		return s.someNumber(), true
	case "split":
		if of.class == settingClass && len(args) > 0 && args[0].text == "=" {
			return s.splitByPattern(of, s.list(args, true), true), true
		}
		return s.split(of, func(t string) ([]string, bool) { return strings.Split(t, added), len(args) == 1 && len(added) == 1 }), true
	case "trim", "trimstart", "trimend", "tolower", "toupper", "tolowerinvariant", "toupperinvariant", "replace", "substring":
		result := s.mapText(of.text, func(t string) (string, bool) { return s.editText(name, t, texts) }, added)
		if name != "replace" {
			added = ""
		}
		return s.edited(of, result, added), true
	}
	return object{}, false
}

// editText works out a method that makes a new string.
func (s *session) editText(name, t string, args []string) (string, bool) {
	cutset := strings.Join(args, "")
	if len(args) == 0 {
		cutset = " \t\r\n"
	} else if strings.Contains(cutset, `\`) && strings.HasPrefix(t, "/") && name != "replace" {
		cutset += "/"
	}
	// Trimming leaves an unknown part as unknown as it was.
	if !value.AllKnown(args) || !value.Known(t) && !strings.HasPrefix(name, "trim") {
		return "", false
	}
	switch name {
	case "trim":
		return strings.Trim(t, cutset), true
	case "trimstart":
		return strings.TrimLeft(t, cutset), true
	case "trimend":
		return strings.TrimRight(t, cutset), true
	case "tolower", "tolowerinvariant":
		return strings.ToLower(t), true
	case "toupper", "toupperinvariant":
		return strings.ToUpper(t), true
	case "replace":
		if len(args) != 2 || args[0] == "" || len(t)*len(args[1]) > limit.ScriptBytes {
			return "", false
		}
		return strings.ReplaceAll(t, args[0], args[1]), true
	}
	bounds := []int{0, len(t)}
	for i, arg := range args[:min(2, len(args))] {
		n, ok := str(arg).int()
		if bounds[i] = n + i*bounds[0]; !ok || n < 0 {
			return "", false
		}
	}
	if !isASCII(t) || bounds[0] > bounds[1] || bounds[1] > len(t) {
		return "", false
	}
	return t[bounds[0]:bounds[1]], true
}

// instanceMethod calls a method that the code here does not know, by its description.
func (s *session) instanceMethod(of object, written string, args []object) object {
	name := strings.ToLower(written)
	if of.kind == table && of.class != hashtableClass && of.class != customClass && len(args) > 0 {
		// It may keep what it is given, as a StringBuilder does.
		s.putKey(of.cell, value.Top, s.derived(args...))
	}
	switch {
	case name == "kill" || name == "closemainwindow" || name == "terminate":
		return s.capture(func() { s.cmdletNamed("Stop-Process", named("InputObject", of)) })
	case name == "addscript" && len(args) > 0:
		// It runs later, in a session of its own.
		s.show(s.apart(func() { s.runCode(s.text(args[0]), []argument{s.unknownArguments("")}, nil, false) }))
		return of
	case of.class == shellClass && match.Any("*Invoke*|Stop|AddArgument|AddParameter*|Open*", name):
		s.show(args...)
		return of
	case name == "start" && of.class == processClass:
		return s.static(processClass, written, []object{s.property(of, "StartInfo")})
	case match.Any("Write*", name) && of.kind != table:
		s.show(args...)
		return object{kind: nothing}
	case of.class == nameClass && isPlainName(s, s.summary(s.oneOf(args))) && match.Any("Add*|To*|Subtract|Start|Stop|Restart|Reset", name):
		return of
	case match.Any("Write*", name):
		s.process().DiscloseDeferred(s.trace(args...))
	}
	if s.classes["*::"+name] {
		return s.derived(append(args, of)...)
	}
	return s.describedMember(of.class, written, of, args)
}

// unknownMember records a call of which nothing is known.
func (s *session) unknownMember(name string, from ...object) object {
	s.process().Opaque(effect.UnknownCode, "calls "+value.Excerpt(name)+", which guard does not know", "")
	return s.derived(from...)
}
