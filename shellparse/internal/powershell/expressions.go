package powershell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

const (
	maxExpressionDepth = 2000
	// expressionCost is what evaluating one node counts for in the budget, in bytes.
	expressionCost = 32
)

// descend counts one node at one more level of an expression. Call the result on leaving that level.
func (s *session) descend() (leave func()) {
	if s.depth++; s.depth > maxExpressionDepth {
		limit.Exceed("an expression more than %d deep", maxExpressionDepth)
	}
	s.Budget.Spend(expressionCost)
	return func() { s.depth-- }
}

func (s *session) eval(n syntax.Node) object {
	if constant, ok := n.(*syntax.String); ok {
		return str(constant.Text)
	}
	defer s.descend()()
	switch n := n.(type) {
	case *syntax.Number:
		return s.number(n.Text)
	case *syntax.Variable:
		return s.read(n)
	case *syntax.Template:
		parts := make([]string, len(n.Parts))
		for i, part := range n.Parts {
			parts[i] = s.text(s.eval(part))
		}
		return str(s.concat(parts, ""))
	case *syntax.Array:
		return s.list(s.evalAll(n.Items), true)
	case *syntax.Paren:
		return s.result(n.Inner)
	case *syntax.Sub:
		o := s.capture(func() { s.statements(n.Body) })
		if n.AsArray {
			return s.asArray(o)
		}
		return o
	case *syntax.Hash:
		t := s.newTable(hashtableClass)
		for i, key := range n.Keys {
			name, item := s.text(s.eval(key)), s.result(n.Values[i])
			s.putNew(t.cell, name, item)
		}
		return t
	case *syntax.Block:
		return object{kind: block, block: s.closure(n)}
	case *syntax.Type:
		return object{kind: typeName, text: s.typeNamed(n.Name)}
	case *syntax.Cast:
		return s.cast(n.Type, s.eval(n.Operand))
	case *syntax.Unary:
		return s.unary(n)
	case *syntax.Binary:
		return s.binary(n)
	case *syntax.Ternary:
		return s.choose(s.truth(s.eval(n.Test)), func() object { return s.eval(n.Then) }, func() object { return s.eval(n.Else) })
	case *syntax.Member:
		return s.member(n)
	case *syntax.Index:
		return s.index(s.eval(n.Of), s.eval(n.At))
	}
	return s.result(n)
}

// putNew sets an entry of a table that nothing else holds yet, which is no change to the session.
func (s *session) putNew(c *cell, key string, o object) {
	writes := s.writes
	c.epoch = s.epoch
	s.putKey(c, key, o)
	s.writes = writes
}

func (s *session) evalAll(nodes []syntax.Node) []object {
	objects := make([]object, len(nodes))
	for i, n := range nodes {
		objects[i] = s.eval(n)
	}
	return objects
}

func (s *session) number(written string) object {
	if n, err := strconv.ParseInt(written, 10, 32); err == nil {
		return integer(int(n))
	}
	return s.someNumber()
}

func (s *session) asArray(o object) object {
	if o.kind == list && o.cell.compute != nil {
		o.class = ""
		return o
	}
	return s.list(s.items(o))
}

// choose returns the value of one of two expressions, or of either.
func (s *session) choose(test value.Truth, then, otherwise func() object) object {
	var options []object
	s.decide(test, func() { options = append(options, then()) }, func() { options = append(options, otherwise()) })
	return s.oneOf(options)
}

func (s *session) unary(n *syntax.Unary) object {
	o := s.eval(n.Operand)
	switch n.Operator {
	case "not":
		return s.boolean(s.truth(o).Not())
	case "join":
		return s.joinItems(o, "")
	case "split", "isplit", "csplit":
		return s.split(o, func(t string) ([]string, bool) { return strings.Fields(t), true })
	case "++", "--":
		stepped := s.operate(n.Operator[:1], s.cast("int", o), integer(1))
		if s.assign(n.Operand, stepped); !n.Postfix {
			return stepped
		}
		return o
	case "-", "+":
		return s.operate(n.Operator, integer(0), o)
	}
	return s.someNumber()
}

func (s *session) binary(n *syntax.Binary) object {
	left := s.eval(n.Left)
	right := func() object { return s.eval(n.Right) }
	asBoolean := func() object { return s.boolean(s.truth(right())) }
	switch n.Operator {
	case "and":
		return s.choose(s.truth(left), asBoolean, func() object { return boolOf(false) })
	case "or":
		return s.choose(s.truth(left), func() object { return boolOf(true) }, asBoolean)
	}
	return s.operate(n.Operator, left, right())
}

// index returns an element, or several.
func (s *session) index(of, at object) object {
	if at.kind == list {
		positions, exact := s.items(at)
		found := make([]object, len(positions))
		of = s.cut(of)
		for i, position := range positions {
			found[i] = s.index(of, s.cut(position).withoutParts())
		}
		return s.list(slices.DeleteFunc(found, object.isNull), exact)
	}
	i, isKnown := at.int()
	return s.each(of, func(of object) object {
		switch of.kind {
		case null, nothing:
			return object{}
		case table:
			return s.entry(of, s.text(at))
		case file, block:
			return of
		case text:
			return str(s.mapText(of.text, func(t string) (string, bool) {
				if isKnown && i >= 0 && i < len(t) && isASCII(t) {
					return t[i : i+1], true
				}
				return s.unknownText(value.Any, t), true
			}))
		case list:
			items, exact := s.items(of)
			switch {
			case !exact || !isKnown:
				return s.oneOf(value.OrElse(items, s.unknown()))
			case i >= len(items) || i < -len(items):
				return object{}
			}
			return items[(i+len(items))%len(items)]
		}
		return s.derived(of)
	})
}

// withoutParts returns an object that holds no others.
func (o object) withoutParts() object {
	if o.cell != nil {
		return object{kind: opaque, text: value.Top}
	}
	return o
}

// entry returns what a table holds under a key.
func (s *session) entry(t object, key string) object {
	var options []object
	for _, key := range s.Values.Alternatives(key) {
		s.Budget.Spend(len(t.cell.keys))
		switch at := t.cell.find(key); {
		case !value.Known(key):
			options = append(options, t.cell.items...)
		case at >= 0:
			options = append(options, t.cell.items[at])
		case !t.cell.inexact:
			options = append(options, object{})
		}
		if t.cell.inexact && (t.cell.find(key) < 0 || !value.Known(key)) {
			options = append(options, s.derived(t))
		}
	}
	return s.oneOf(options)
}

func isASCII(t string) bool { return !strings.ContainsFunc(t, func(r rune) bool { return r > 0x7f }) }

// typeNamed returns a type's name in lower case, without "System." and any type arguments.
func (s *session) typeNamed(written string) string {
	name := strings.ToLower(written)
	if at := strings.IndexAny(name, "[`,"); at >= 0 {
		isArray := strings.HasSuffix(name, "[]")
		if name = strings.TrimSpace(name[:at]); isArray {
			name += "[]"
		}
	}
	name = strings.TrimPrefix(name, "system.")
	for _, namespace := range s.namespaces {
		if full := strings.TrimPrefix(namespace+name, "system."); s.cmdlets.DescribesType(full) && !s.cmdlets.DescribesType(name) {
			return full
		}
	}
	return name
}

func (s *session) cast(written string, o object) object {
	name := s.typeNamed(written)
	if element, isArray := strings.CutSuffix(name, "[]"); isArray {
		if element == "char" || element == "byte" {
			return s.derived(o)
		}
		return s.mapItems(s.asArray(o), func(item object) object { return s.cast(element, item) })
	}
	switch name {
	case "void":
		return object{kind: nothing}
	case "string", "uri", "regex", "text.regularexpressions.regex":
		return str(s.text(o))
	case "bool", "boolean", "switch", "management.automation.switchparameter":
		return s.boolean(s.truth(o))
	case "int", "long", "int32", "int64", "double", "decimal", "float", "uint32", "uint64":
		if n, ok := o.int(); ok || o.isNull() {
			return integer(n)
		}
		return object{kind: number, text: s.unknownText(value.Name, s.trace(o))}
	case "char":
		if n, ok := o.int(); ok && o.kind == number && n < 0xD800 && n >= 0 {
			return str(string(rune(n)))
		} else if o.kind == text {
			return o
		}
	case "array":
		return s.asArray(o)
	case "collections.arraylist", "collections.generic.list", "collections.generic.hashset":
		collection := s.list(s.items(o))
		collection.class = collectionClass
		return collection
	case "pscustomobject", "psobject":
		if o.kind == table {
			o.class = customClass
			return s.copyOf(o)
		}
		return o
	case "object", "ordered", "hashtable", "scriptblock":
		return o
	case "type":
		if value.Known(o.text) && o.kind == text {
			return object{kind: typeName, text: s.typeNamed(o.text)}
		}
	case "ref":
		return o
	}
	// A cast calls a constructor, and that of a writer empties its file.
	if section, _ := s.cmdlets.Member(name, "new"); section != nil && section.Spec.Operands != "" || name == fileClass || name == folderClass {
		return s.static(name, "new", []object{o})
	}
	return s.derived(o)
}
