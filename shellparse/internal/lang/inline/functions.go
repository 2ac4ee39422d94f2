package inline

import "strings"

// maxTypeTokens is how long a type annotation may be.
const maxTypeTokens = 12

// afterType returns the offset of the first token that is one of ends, if only a type annotation comes before it.
func afterType(c *cursor, offset int, ends string) (int, bool) {
	if c.peek(offset).is(":") {
		for limit := offset + maxTypeTokens; offset < limit && !c.peek(offset).isAny(ends+" ;") && !c.peek(offset).first; {
			offset++
		}
	}
	return offset, c.peek(offset).isAny(ends)
}

// declaredFunction consumes `function name(…) {…}` and defines it, unless that has been done.
func (s *scanner) declaredFunction(c *cursor) bool {
	if !c.peek(0).is("function") || c.peek(1).kind != wordToken || !c.peek(2).is("(") {
		return false
	}
	body, ok := afterType(c, 3, "{")
	if !ok {
		return false
	}
	name, tokens := c.peek(1).text, c.peek(body).children
	if r := s.vars[name].function; r == nil || len(tokens) == 0 || len(r.body) == 0 || &r.body[0] != &tokens[0] {
		s.vars[name] = s.define(c.peek(2).children, tokens).calledOnlyAs(name, c.peek(0).column == 0)
	}
	c.pos += body + 1
	return true
}

// hoist defines a program's functions before its first statement, as JavaScript and PHP do.
func (s *scanner) hoist(tokens []token) {
	for c := (&cursor{tokens: tokens}); !c.done() && s.isLanguage(javascript, php); {
		if !s.declaredFunction(c) {
			c.next()
		}
	}
}

// arrowFunction consumes `(…) => …` and defines it.
func (s *scanner) arrowFunction(c *cursor) (value, bool) {
	start := 0
	if c.peek(0).is("async") {
		start = 1
	}
	names := c.peek(start)
	arrow, ok := afterType(c, start+1, "=>")
	if !ok || s.language != javascript {
		return value{}, false
	}
	if c.pos += arrow + 1; c.peek(0).is("{") {
		return s.define(parameters(names), c.next().children), true
	}
	body := []token{{kind: wordToken, text: "return"}, c.next()}
	body = append(body, c.until(func(t token) bool { return t.isAny("; ,") || t.first && t.kind != operatorToken })...)
	return s.define(parameters(names), body), true
}

// rubyMethod consumes a method whose `end` stands under its `def`, and defines it.
func (s *scanner) rubyMethod(c *cursor) bool {
	def, rest := c.peek(0), *c
	if s.language != ruby || !def.is("def") || !def.first || c.peek(1).kind != wordToken || !c.peek(2).is("(") {
		return false
	}
	rest.pos += 3
	body := rest.until(func(t token) bool { return t.first && t.column <= def.column && !t.isAny("rescue ensure") })
	if !s.spend(len(body)) || s.depth >= maxDepth || !rest.peek(0).is("end") {
		return false
	}
	s.vars[c.peek(1).text] = s.define(c.peek(2).children, body).calledOnlyAs(c.peek(1).text, def.column == 0)
	c.pos = rest.pos
	return true
}

// parameterName returns the name in a parameter, which in PHP follows its type.
func parameterName(parameter []token) token {
	if len(parameter) > 1 && parameter[0].kind == wordToken && strings.HasPrefix(parameter[1].text, "$") {
		return parameter[1]
	}
	return parameter[0]
}
