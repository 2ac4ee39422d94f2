package inline

import (
	"path"
	"strconv"
	"strings"
)

// postfix applies the calls, member accesses and subscripts that follow the value v.
func (s *scanner) postfix(c *cursor, v value) value {
	for {
		t := c.peek(0)
		attached := !t.first || !s.isLanguage(python, ruby, awk)
		switch {
		case s.isMemberOperator(t) && c.peek(1).kind == wordToken:
			c.next()
			v = s.selection(c, v, c.next().text)
		case v.kind == nameKind && s.known[v.name] == "tagged-shell" && t.kind == stringToken:
			v = s.shell(s.interpolate(c.next()))
		case v.kind == functionKind && t.is("(") && attached:
			v = s.enter(v.function, append([]value{}, s.items(c.next().children)...))
		case v.kind == functionKind && s.language == ruby && attached && t.kind == stringToken:
			v = s.enter(v.function, s.commaList(c))
		case v.kind == nameKind && (t.is("(") && attached || s.callsWithoutParens(v.name, t)):
			if s.known[v.name] == "url" {
				s.callbackArg = value{origin: fromNetwork}
			}
			v = s.rubyBlock(c, s.call(v.name, s.arguments(c)))
			s.callbackArg = value{}
		case t.is("[") && attached, t.is("{") && s.language == perl && !t.spaced && c.peek(-1).kind == wordToken:
			v = s.index(v, c.next())
		case t.is("(") && attached && s.language != awk && c.pos > 0 && !c.peek(-1).isAny(keywords):
			v = derived(s.items(c.next().children)...)
		default:
			return v
		}
	}
}

func (s *scanner) isMemberOperator(t token) bool {
	return t.isAny(". ?.") && !s.isLanguage(perl, php) || t.is("::") || t.is("->") && s.isLanguage(perl, php)
}

// callsWithoutParens reports whether name is called although no parenthesis follows.
func (s *scanner) callsWithoutParens(name string, next token) bool {
	if s.language == php {
		return oneOf(name, "echo print include require include_once require_once")
	}
	return s.isLanguage(ruby, perl) && s.known[name] != "" && (!next.is("[") || next.spaced)
}

func (s *scanner) arguments(c *cursor) []value {
	t := c.peek(0)
	switch {
	case t.is("("):
		return s.items(c.next().children)
	case t.first && s.language == ruby, t.is("[") && !t.spaced, !startsOperand(t) && !t.is("*"):
		return nil
	case s.language == perl && t.kind == wordToken && c.peek(1).kind == stringToken && s.known[t.text] == "":
		c.next() // print's file handle
	}
	return s.commaList(c)
}

// selection evaluates receiver.name and the call that may follow.
func (s *scanner) selection(c *cursor, receiver value, name string) value {
	if receiver.kind == nameKind {
		full := s.member(receiver, name)
		if full.kind != nameKind || s.known[full.name] != "" ||
			!c.peek(0).is("(") && (s.language != ruby || name[0] < 'a') {
			return full
		}
	}
	if !c.peek(0).is("(") && !s.isLanguage(ruby, perl) {
		return s.member(receiver, name)
	}
	if test := c.peek(0).children; name == "filter" && receiver.element().glob && len(test) == 6 && test[1].is("=>") {
		c.next()
		return listOf(s.narrowed(receiver.element(), test[4], test[5]))
	}
	given := derived(receiver)
	if s.known["."+name] == "each" {
		given = receiver.element()
		if receiver.kind == environKind {
			given = listOf(value{}, derived(receiver))
		}
	}
	if name == "then" && receiver.kind == nameKind {
		given = receiver // import("fs").then(fs => …)
	}
	s.callbackArg = given
	args := s.arguments(c)
	s.callbackArg = given
	result := s.method(receiver, name, args)
	if s.language == ruby && c.peek(0).isAny("{ do") {
		if yielded := s.rubyBlock(c, given); name == "map" {
			return listOf(yielded)
		}
	}
	s.callbackArg = value{}
	return result
}

// rubyBlock evaluates the block that may follow a call, with given as its argument.
func (s *scanner) rubyBlock(c *cursor, given value) value {
	if s.language != ruby || !c.peek(0).isAny("{ do") {
		return given
	}
	body := c // the body of do … end is scanned as part of the enclosing block
	if t := c.next(); t.is("{") {
		body = &cursor{tokens: t.children}
	}
	s.vars["_1"], s.vars["it"] = given, given
	if body.accept("|") {
		names := body.until(func(t token) bool { return t.is("|") })
		if s.callbackArg = given; len(names) == 1 && given.kind == listKind {
			s.callbackArg = given.element()
		}
		s.bindCallback(names)
		body.next()
	}
	if body == c {
		return value{}
	}
	return s.block(body.tokens[body.pos:])
}

// index evaluates a subscript or a slice of v.
func (s *scanner) index(v value, brackets token) value {
	inside := brackets.children
	if brackets.is("{") && len(inside) == 1 && inside[0].kind == wordToken && inside[0].text[0] != '$' {
		return s.member(v, inside[0].text)
	}
	keys := s.items(inside)
	n, err := strconv.Atoi(at(keys, 0).first())
	switch {
	case v.kind == environKind && at(keys, 0).kind == variableNameKind:
		return derived(v)
	case v.kind == nameKind && v.name == "Dir":
		return globMatches(join(keys...))
	case v.kind == listKind && err == nil && n >= 0 && len(inside) == 2 && inside[1].is(":"):
		return v.from(n)
	case v.kind == listKind && err == nil && len(inside) == 1 && n >= len(v.items):
		return value{given: v.given}
	case v.kind == listKind && err == nil && len(inside) == 1:
		return at(v.items, n)
	case v.holdsEnvironment() && len(keys) == 1, v.kind == environKind, v.kind == nameKind && len(keys) == 1, v.kind == listKind && at(v.items, 0).key != "":
		return s.member(v, at(keys, 0).first())
	}
	return value{origin: v.origin}
}

// method evaluates a method call on a value that is not a known module.
func (s *scanner) method(receiver value, name string, args []value) value {
	if oneOf(name, "includes include?") && receiver.kind == listKind && s.lacks(receiver, at(args, 0)) {
		return value{kind: falseKind}
	}
	if receiver.holdsEnvironment() && s.changeEnvironment(name, args) {
		return value{}
	}
	withReceiver := append([]value{receiver}, args...)
	withReceiver[0].key = ""
	if action := s.known["#"+name]; action != "" && receiver.kind == pathKind {
		return s.pathMethod(action, withReceiver)
	}
	switch action := s.known["."+name]; action {
	case "":
	case "each":
		if callback := at(args, 0); callback.kind == nameKind {
			s.call(callback.name, []value{receiver.element()})
			if verb := s.known["#"+callback.name]; verb != "" && s.language == ruby {
				s.pathMethod(verb, []value{receiver.element()})
			}
		} else if callback.kind == functionKind {
			s.enter(callback.function, []value{receiver.element()})
		} else if name == "map" {
			return listOf(callback)
		}
		return receiver
	case "then":
		if callback := at(args, 0); callback.kind == nameKind {
			return s.call(callback.name, []value{derived(receiver)})
		}
	case "get":
		if receiver.kind == environKind {
			return s.compute("getenv", at(args, 0), args)
		}
		return value{origin: receiver.origin}
	case "entries":
		return listOf(listOf(value{}, derived(receiver)))
	case "append":
		// Update the variable that holds the list.
		if list := receiver.name; receiver.kind == listKind && list != "" {
			grown := s.flatten(withReceiver)
			grown.name = list
			s.vars[list] = grown
		}
		return value{}
	case "join-text":
		if receiver.kind == listKind {
			return s.joinWith(receiver.items, at(append(args, literal("")), 0))
		}
		if at(args, 0).kind == listKind {
			return s.joinWith(args[0].items, receiver)
		}
	case "format":
		return s.format(receiver, args, "{")
	case "slice":
		n, err := strconv.Atoi(at(args, 0).first())
		if err == nil && n >= 0 && len(args) == 1 && receiver.kind == listKind {
			return receiver.from(n)
		}
		return value{origin: receiver.origin}
	case "sql":
		return s.perform(action, args)
	default:
		if verb, onArguments := strings.CutPrefix(action, "call:"); onArguments {
			return s.perform(verb, args)
		}
		return s.perform(action, withReceiver)
	}
	return resultOf(name, withReceiver)
}

func (s *scanner) pathMethod(action string, args []value) value {
	switch action {
	case "path-glob":
		return globMatches(s.joinPath([]value{args[0], at(args, 1)}, false).as(pathKind))
	case "path-rglob":
		return globMatches(s.joinPath([]value{args[0], literal("**"), at(args, 1)}, false).as(pathKind))
	case "link-from":
		s.transfer("link", at(args, 1), args[0])
		return value{}
	case "sibling":
		return s.joinPath([]value{s.transform(args[0], parent), at(args, 1)}, false).as(pathKind)
	case "suffix":
		stem := s.transform(args[0], func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) })
		return s.concat(stem, at(args, 1)).as(pathKind)
	}
	return s.perform(action, args)
}
