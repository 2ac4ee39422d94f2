package bash

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/zsh"
)

// tiedTo returns the variable that holds one of zsh's arrays, as a list with colons. For any other name it is that name.
func (s *state) tiedTo(name string) string {
	if s.has(inZsh) {
		switch name {
		case "path", "cdpath", "fpath", "manpath":
			return strings.ToUpper(name)
		}
	}
	return name
}

// bindSpecial assigns to an array that zsh keeps elsewhere. It returns nil for an ordinary variable.
func (s *state) bindSpecial(name string, val expand.Variable) *state {
	items := val.List
	if val.Kind == expand.String {
		items = []string{val.Str}
	}
	if name == "argv" {
		return s.with(func(s *state) { s.args, s.moreArgs = items, !value.AllKnown(items) })
	}
	if tied := s.tiedTo(name); tied != name {
		return s.export(tied, strings.Join(items, ":"))
	}
	return nil
}

// specialArray is the reverse of bindSpecial.
func (sh *Interpreter) specialArray(s *state, name string) (expand.Variable, bool) {
	if name == "argv" {
		if s.moreArgs && len(s.args) == 0 {
			return array([]string{value.Top}), true
		}
		return array(s.args), true
	}
	if tied := s.tiedTo(name); tied != name {
		return array(value.Split(sh.variable(s, tied).Str, ":")), true
	}
	return expand.Variable{}, false
}

// zshParameter returns a parameter that zsh itself sets.
func (p point) zshParameter(name string) (expand.Variable, bool) {
	switch name {
	case "ARGC":
		return p.parameter("#"), true
	case "status", "pipestatus", "ZSH_VERSION", "ZSH_NAME", "ZSH_SUBSHELL", "ZSH_EVAL_CONTEXT", "HOST", "USERNAME", "GID", "EGID",
		"LINENO", "MACHTYPE", "CPUTYPE", "MBEGIN", "MEND":
		return text(p.unknown(value.Name)), true
	case "match", "MATCH", "mbegin", "mend", "commands", "functions", "aliases", "options", "parameters", "builtins", "dirstack",
		"nameddirs", "userdirs", "history", "funcstack", "funcfiletrace", "funcsourcetrace", "functrace", "ZSH_ARGZERO", "ZSH_SCRIPT", "TTY":
		if v, set := p.state.variables.get(name); set {
			return text(p.unknown(value.Any, append([]string{v.Str}, v.List...)...)), true
		}
		return text(p.unknown(value.Any)), true
	}
	return expand.Variable{}, false
}

// checkSpecial notices an assignment that changes what zsh runs.
func (p point) checkSpecial(name string) {
	switch name, _, _ = strings.Cut(name, "["); name {
	case "functions", "aliases", "galiases", "saliases", "commands", "options", "nameddirs", "dirstack", "mapfile",
		"chpwd_functions", "zshexit_functions", "zsh_directory_name_functions", "STTY", "module_path", "MODULE_PATH":
		p.unknownCode("an assignment to "+name+" changes what the shell runs", "")
	}
}

// zshAssigned is [expander.assigned] for zsh.
func (x *expander) zshAssigned(as *syntax.Assign, old expand.Variable) expand.Variable {
	x.checkSpecial(as.Name.Value)
	if as.Array != nil {
		return x.zshArray(as, old)
	}
	was, val := x.storing, ""
	if x.storing = true; as.Value != nil {
		val = zsh.Unescape(x.withDirectoryList(x.joinedPattern(x.withTempDir(as.Value.Parts), context{})))
	}
	if x.storing = was; old.Local {
		x.isNumber(val) // it may be evaluated
	}
	if as.Name.Value == "PS4" && hasSubstitution(val) {
		x.unknownCode("a command in the trace prompt", "")
	}
	switch {
	case as.Index != nil:
		return x.withElements(old, as.Index, []string{val}, as.Append)
	case old.Kind == expand.Indexed && x.state.has(kshArrays):
		return x.withElements(old, wordOf(&syntax.Lit{Value: "0"}), []string{val}, as.Append)
	case old.Kind == expand.Indexed && as.Append:
		x.Budget.Spend(len(old.List))
		return array(append(slices.Clip(old.List), val))
	case as.Append:
		x.Budget.Spend(len(old.Str) + len(val))
		return text(old.Str + val)
	}
	return text(val)
}

func (x *expander) zshArray(as *syntax.Assign, old expand.Variable) expand.Variable {
	var items []string
	keyed := false
	for _, element := range as.Array.Elems {
		if element.Index == nil {
			items = append(items, process.Texts(x.fields(element.Value))...)
			continue
		}
		key, _ := x.subscriptText(element.Index)
		items, keyed = append(items, key, x.zshLiteral(element.Value)), true
	}
	switch x.Budget.Spend(len(items) + len(old.List)); {
	case as.Index != nil && !as.Append && old.Kind != expand.Associative:
		return x.withElements(old, as.Index, items, false)
	case old.Kind == expand.Associative && as.Index == nil:
		return x.withPairs(old, items, as.Append)
	case keyed || as.Index != nil:
		return x.unknownArray(old, strings.Join(items, ""))
	case as.Append && old.Kind == expand.String && old.Set:
		items = append([]string{old.Str}, items...)
	case as.Append:
		items = slices.Concat(old.List, items)
	}
	if old.Local && len(items) > 1 { // typeset -U drops some
		items = x.anyOf(items).items
	}
	return array(items)
}

// withPairs fills an associative array from keys and values in turn.
func (x *expander) withPairs(old expand.Variable, items []string, appends bool) expand.Variable {
	table := map[string]string{}
	if appends {
		x.Budget.Spend(len(old.Map))
		maps.Copy(table, old.Map)
	}
	for pair := range slices.Chunk(items, 2) {
		if len(pair) < 2 || !value.Known(pair[0]) {
			return x.unknownArray(old, strings.Join(items, ""))
		}
		table[pair[0]] = pair[1]
	}
	return expand.Variable{Set: true, Kind: expand.Associative, Map: table}
}

// withElements puts items in the place that a subscript selects.
func (x *expander) withElements(old expand.Variable, index syntax.ArithmExpr, items []string, appends bool) expand.Variable {
	subscript, flags := x.subscriptText(index)
	unknown := func() expand.Variable { return x.unknownArray(old, strings.Join(items, "")) }
	if flags != "" || old.Kind == expand.String && old.Set || !x.isCounted(listOf(old.List)) {
		return unknown()
	}
	if old.Kind == expand.Associative {
		if appends {
			items[0] = old.Map[subscript] + items[0]
		}
		return x.withPairs(old, []string{subscript, items[0]}, true)
	}
	start, end, _, ok := x.span(subscript, len(old.List))
	if !ok || start < 0 || end < start || end > limit.Fields || appends && end != start+1 {
		return unknown()
	}
	x.Budget.Spend(len(old.List) + end)
	list := append(slices.Clone(old.List), make([]string, max(0, start-len(old.List)))...)
	if appends && start < len(list) {
		items[0] = list[start] + items[0]
	}
	return array(slices.Replace(list, start, min(end, len(list)), items...))
}

// prepareZsh rewrites a declaration's flags as those that mean the same to Bash, before a variable is declared.
// It reports false if there is no more to do.
func (d *declaration) prepareZsh(x *expander, as *syntax.Assign) bool {
	name := as.Name.Value
	v := x.variable(x.state, name)
	isNew := d.isLocal(x.state) && !x.state.hides(name)
	switch {
	case d.has("T"): // each of two tied variables changes with the other
		x.state = x.state.bind(name, expand.Variable{Set: true, Kind: expand.String, Str: x.unknown(value.Any), ReadOnly: true, Exported: true})
	case strings.Contains(d.flags, "+r"):
		v.ReadOnly = false
		x.state, d.flags = x.state.bind(name, v), strings.ReplaceAll(d.flags, "+r", "")
	case as.Naked && d.flags == "" && !isNew && d.builtin != "export" && d.builtin != "readonly":
		x.state = x.deliver(name + "=" + strings.Join(x.valueOf(x.parameter(name), zsh.Flags{}).items, " ") + "\n")
	}
	if d.has("EFLRZ") || d.has("U") && x.state.tiedTo(name) == name {
		d.flags += "i"
	}
	if as.Naked && d.has("ilu") && v.Set && !isNew && !v.ReadOnly && v.Kind == expand.String {
		v.Str = x.Values.Widen(v.Str, v.Str)
		x.state = x.state.bind(name, v)
	}
	if as.Naked && d.has("U") && !isNew && len(v.List) > 1 && x.state.tiedTo(name) == name {
		v.List = x.anyOf(v.List).items
		x.state = x.state.bind(name, v)
	}
	return !d.has("T")
}

// isLocal reports whether the declaration makes its variables local.
func (d *declaration) isLocal(s *state) bool {
	if s.scope == nil || d.builtin == "export" || d.has("g") {
		return false
	}
	if s.has(inZsh) {
		return d.builtin == "local" || !d.has("x")
	}
	return d.builtin != "readonly"
}
