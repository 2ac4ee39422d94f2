package inline

import "strconv"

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
		start := body.pos
		for !body.done() && !body.peek(0).is("|") {
			body.next()
		}
		names := body.tokens[start:body.pos]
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
		return listOf(v.items[min(n, len(v.items)):]...)
	case v.kind == listKind && err == nil && len(inside) == 1:
		return at(v.items, n)
	case v.kind == environKind, v.kind == nameKind && len(keys) == 1, v.kind == listKind && at(v.items, 0).key != "":
		return s.member(v, at(keys, 0).first())
	}
	return value{origin: v.origin}
}
