package inline

import (
	"slices"
	"strings"

	abstract "github.com/progent-guard/guard/shellparse/internal/value"
)

// The precedence levels of binary operators, from the loosest.
const (
	logicLevel = iota + 1
	comparisonLevel
	sumLevel
	productLevel
)

const keywords = "if elif elsif else unless while until for foreach in of as and or not is do then end " +
	"with try except finally catch class def return import from begin rescue ensure case when BEGIN END"

func (s *scanner) expression(c *cursor) value {
	defer func() { s.depth-- }()
	if s.depth++; s.depth > 4*maxDepth {
		return value{}
	}
	declared := false
	for c.peek(0).isAny("const let var my our local async") && c.peek(1).kind != operatorToken {
		declared = true
		c.next()
	}
	if declared && c.peek(1).is(":") && c.peek(3).is("=") { // a TypeScript annotation
		target := c.peek(0)
		c.pos += 4
		return s.assign(c, target, "=")
	}
	if target := c.peek(0); target.kind == wordToken || target.kind == groupToken {
		if operator := c.peek(1); operator.isAny("= := += .= ||=") {
			c.pos += 2
			return s.assign(c, target, operator.text)
		}
		if c.peek(1).is("=>") && s.language == javascript {
			c.pos += 2
			return s.lambda(target, c)
		}
	}
	v := s.binary(c, logicLevel)
	switch t := c.peek(0); {
	case t.isAny("= ||= ??=") && v.variable != "":
		c.next()
		assigned := s.expression(c)
		s.setVariable(v.variable, assigned)
		return assigned
	case t.is("?"):
		c.next()
		yes := s.expression(c)
		c.accept(":")
		return join(yes, s.expression(c))
	case t.is("if") && s.language == python && !t.first && !c.peek(-1).is("else"):
		c.next()
		s.binary(c, logicLevel)
		if !c.peek(0).first && c.accept("else") {
			return join(v, s.expression(c))
		}
	}
	return v
}

func (s *scanner) assign(c *cursor, target token, operator string) value {
	if v, ok := s.arrowFunction(c); ok {
		s.bind(target, v)
		return v
	}
	nesting, declared := s.depth, c.peek(-3).isAny("const let var my")
	if target.first {
		nesting += target.column
	}
	v := s.expression(c)
	switch operator {
	case "=":
		// An assignment in a nested block may not run, so the variable may also keep its old value.
		outer, found := s.nesting[target.text]
		if found && nesting > outer && !declared && len(s.vars[target.text].texts) > 0 && v.kind != listKind {
			v = join(s.vars[target.text], v)
		} else {
			s.nesting[target.text] = nesting
		}
	case "+=", ".=":
		v = s.operate("+", s.vars[target.text], v)
	case "||=":
		v = join(s.vars[target.text], v)
	}
	s.bind(target, v)
	return v
}

func parameters(t token) []token {
	if t.kind == groupToken {
		return t.children
	}
	return []token{t}
}

// bindCallback binds a callback's parameters to s.callbackArg, and consumes it.
func (s *scanner) bindCallback(names []token) {
	given := s.callbackArg
	s.callbackArg = value{}
	if s.language == ruby && given.kind == listKind {
		s.bindEach(names, given.items)
	} else {
		s.bindEach(names, []value{given})
	}
}

func (s *scanner) lambda(names token, c *cursor) value {
	s.bindCallback(parameters(names))
	if c.peek(0).is("{") {
		s.returned = value{}
		s.block(c.next().children)
		return s.returned
	}
	return s.expression(c)
}

// precedence returns the level of a binary operator, or 0 if t is not one.
func (s *scanner) precedence(t token) int {
	switch {
	case t.first && s.isLanguage(python, ruby, awk):
	case t.isAny("|| && ?? or and"):
		return logicLevel
	case t.isAny("== != === !== < > <= >= =~ !~ ~ in is eq ne"), t.is("not") && s.language == python:
		return comparisonLevel
	case t.isAny("+ - <<"), t.is(".") && s.isLanguage(perl, php):
		return sumLevel
	case t.isAny("/ % *"):
		return productLevel
	case s.language == awk && startsOperand(t) && !t.is("getline"):
		return sumLevel
	}
	return 0
}

func startsOperand(t token) bool {
	return t.kind != endToken && t.kind != operatorToken && !t.is("{") && !t.isAny(keywords)
}

// binary evaluates operators of at least the given level, by precedence climbing.
func (s *scanner) binary(c *cursor, lowest int) value {
	left := s.operand(c)
	for {
		t := c.peek(0)
		if s.language == awk && t.isAny("| |&") && c.peek(1).is("getline") && lowest <= sumLevel {
			s.emit("shell", left)
			c.next()
			left = s.operand(c)
			continue
		}
		level := s.precedence(t)
		if level < lowest {
			return left
		}
		operator := "+" // awk concatenates by juxtaposition
		if s.language != awk || !startsOperand(t) {
			operator = c.next().text
		}
		start := c.pos
		left = s.operate(operator, left, s.binary(c, level+1))
		if c.pos == start {
			return left
		}
	}
}

func (s *scanner) operate(operator string, left, right value) value {
	if s.isFalse(operator, left, right) {
		return value{kind: falseKind}
	}
	switch operator {
	case "||", "??", "or":
		if left.first() == "" || left.kind == falseKind {
			return right
		}
		if left.kind == nameKind || len(left.texts) == 1 && abstract.Known(left.first()) {
			return left
		}
		return join(left, right)
	case "&&", "and":
		return right
	case "+", ".", "<<":
		if left.kind == listKind {
			return s.flatten([]value{left, right})
		}
		if left.kind == pathKind {
			return s.joinPath([]value{left, right}, true).as(pathKind)
		}
		return s.concat(left, right)
	case "/":
		if left.kind == pathKind || right.kind == pathKind || right.kind == textKind && !isNumber(right.first()) {
			return s.joinPath([]value{left, right}, true).as(pathKind)
		}
	case "%":
		if left.kind == textKind {
			return s.format(left, s.flatten([]value{right}).items, "%")
		}
	}
	return value{}
}

func isNumber(text string) bool { return text != "" && isDigit(text[0]) }

func (s *scanner) flatten(values []value) value {
	var items []value
	for _, v := range values {
		switch {
		case len(items) > maxItems:
		case v.kind == listKind:
			items = append(items, v.items...)
		default:
			items = append(items, v)
		}
	}
	return listOf(items...)
}

func (s *scanner) operand(c *cursor) value {
	negated := false
	for c.peek(0).isAny("await new ! not - \\ & @ typeof void") ||
		c.peek(0).is(":") && s.language == ruby && !c.peek(1).spaced {
		negated = c.next().isAny("! not - typeof") || negated
	}
	v := s.postfix(c, s.primary(c))
	if negated {
		return value{}
	}
	return v
}

func (s *scanner) primary(c *cursor) value {
	t := c.peek(0)
	if t.kind == operatorToken || t.isAny(keywords) && (!t.is("import") || !c.peek(1).isAny("( .")) {
		return value{}
	}
	c.next()
	switch t.kind {
	case numberToken:
		return literal(t.text)
	case stringToken:
		v := s.interpolate(t)
		for s.language == python && c.peek(0).kind == stringToken && !c.peek(0).first {
			v = s.concat(v, s.interpolate(c.next()))
		}
		return v
	case backtickToken:
		return s.shell(s.interpolate(t))
	case wordsToken:
		return literals(strings.Fields(s.interpolate(t).first()))
	case globToken:
		if pattern := s.interpolate(t); strings.ContainsAny(pattern.first(), "*?/.") {
			return globMatches(pattern)
		}
		return value{origin: fromHiddenInput}
	case groupToken:
		if t.is("{") && s.isLanguage(perl, awk) && (len(t.children) < 2 || !t.children[1].is("=>")) {
			return s.block(t.children)
		}
		items := s.items(t.children)
		if t.is("(") && len(items) == 1 && !t.children[len(t.children)-1].is(",") {
			return items[0]
		}
		return listOf(items...)
	case wordToken:
		return s.word(c, t)
	}
	return value{}
}

// word evaluates an identifier, or a keyword that starts an expression.
func (s *scanner) word(c *cursor, t token) value {
	switch {
	case t.isAny("function fn") && s.isLanguage(javascript, php):
		if c.peek(0).kind == wordToken {
			c.next()
		}
		if c.peek(0).is("(") {
			names := c.next()
			c.accept("=>")
			return s.lambda(names, c)
		}
	case t.is("lambda") && s.language == python:
		for !c.done() && !c.accept(":") {
			s.bind(c.next(), value{})
		}
		return s.expression(c)
	case t.is("getline") && s.language == awk:
		if c.peek(0).kind == wordToken && !c.peek(0).first {
			s.bind(c.next(), value{})
		}
		if c.accept("<") {
			s.emit("read", s.primary(c))
		}
		return value{}
	}
	if v, found := s.vars[t.text]; found {
		return v
	}
	for _, prefix := range s.starImports {
		if s.known[prefix+t.text] != "" {
			return s.named(prefix + t.text)
		}
	}
	return s.named(t.text)
}

func (s *scanner) interpolate(t token) value {
	if len(t.children) == 1 && t.children[0].kind == plainToken {
		return literal(t.children[0].text)
	}
	v := literal("")
	for _, part := range t.children {
		switch part.kind {
		case plainToken:
			v = s.concat(v, literal(part.text))
		case stringToken:
			return s.interpolate(part)
		default:
			v = s.concat(v, at(s.items(part.children), 0))
		}
	}
	return v
}

// items evaluates the contents of brackets: arguments, a list or a record.
func (s *scanner) items(tokens []token) []value {
	s.spend(len(tokens))
	if s.language == python {
		if i := slices.IndexFunc(tokens, func(t token) bool { return t.is("for") }); i > 0 {
			s.block(tokens[i:])
			tokens = tokens[:i]
		}
	}
	var items []value
	for c := (&cursor{tokens: tokens}); !c.done(); {
		start := c.pos
		items = append(items, s.commaList(c)...)
		c.pos = max(c.pos, start+1)
	}
	return items
}

func (s *scanner) commaList(c *cursor) []value {
	var items []value
	for more := true; more && !c.done(); more = c.accept(",") {
		key := ""
		if s.language == ruby && c.peek(2).is("=>") {
			c.accept(":")
		}
		name, after := c.peek(0), c.peek(1)
		isKey := after.is(":") || after.is("=") && s.language == python || after.is("=>") && s.language != javascript
		if isKey && (name.kind == wordToken || name.kind == stringToken) {
			if key = name.text; name.kind == stringToken {
				key = s.interpolate(name).first()
			}
			c.pos += 2
		}
		spread := c.accept("...") || c.accept("*")
		v := s.expression(c)
		if v.key = key; spread && v.kind == listKind && len(items) < maxItems {
			items = append(items, v.items...)
		} else {
			items = append(items, v)
		}
	}
	return items
}
