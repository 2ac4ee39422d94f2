package syntax

import "strings"

func (p *parser) expression() Node {
	p.enter()
	defer p.leave()
	test := p.binary(1)
	before := p.at
	if p.skipSpace(); !p.take("?") || p.sees("?=") || p.sees("=") {
		p.at = before
		return test
	}
	p.skipLines()
	then := p.expression()
	p.expect(":")
	p.skipLines()
	return &Ternary{Test: test, Then: then, Else: p.expression()}
}

// precedence returns how tightly an operator binds, or zero for a word that is none.
func precedence(operator string) int {
	switch operator {
	case "and", "or", "xor":
		return 1
	case "band", "bor", "bxor":
		return 2
	case "is", "isnot", "as", "join", "shl", "shr":
		return 3
	case "??":
		return 4
	case "+", "-":
		return 5
	case "*", "/", "%":
		return 6
	case "f":
		return 7
	case "..":
		return 8
	}
	if name, _ := Comparison(operator); name != "" {
		return 3
	}
	return 0
}

// Comparison returns an operator such as ceq without the letter that says whether case counts.
// It returns "" for an operator that has no such forms.
func Comparison(operator string) (name string, exact bool) {
	const names = " eq ne gt ge lt le like notlike match notmatch replace contains notcontains in notin split "
	switch {
	case operator == "":
	case strings.Contains(names, " "+operator+" "):
		return operator, false
	case among("ci", rune(operator[0])) && strings.Contains(names, " "+operator[1:]+" "):
		return operator[1:], operator[0] == 'c'
	}
	return "", false
}

func (p *parser) binaryOperator() string {
	p.skipSpace()
	switch r, after := p.peek(), p.second(); {
	case r == '-' && isLetter(after):
		p.next()
		return strings.ToLower(p.takeWhile(func(r rune) bool { return r != '_' && isLetter(r) }))
	case p.take(".."):
		return ".."
	case !p.sees("??=") && p.take("??"):
		return "??"
	case among("+-*/%", r) && after != '=' && !p.sees("*>"):
		p.next()
		return string(r)
	}
	return ""
}

func (p *parser) binary(least int) Node {
	left := p.array()
	for {
		before := p.at
		operator := p.binaryOperator()
		binds := precedence(operator)
		if binds < least {
			p.at = before
			return left
		}
		p.skipLines()
		left = &Binary{Operator: operator, Left: left, Right: p.binary(binds + 1)}
	}
}

func (p *parser) array() Node {
	first := p.unary()
	var rest []Node
	for !p.noCommas {
		before := p.at
		if p.skipSpace(); !p.take(",") {
			p.at = before
			break
		}
		p.skipLines()
		rest = append(rest, p.unary())
	}
	if rest == nil {
		return first
	}
	return &Array{Items: append([]Node{first}, rest...)}
}

func (p *parser) unary() Node {
	p.enter()
	defer p.leave()
	start := p.at
	var operator string
	switch r := p.peek(); {
	case r == '[':
		return p.typeOrCast()
	case r == ',' && !p.noCommas:
		p.at++
		p.skipLines()
		return &Array{Items: []Node{p.unary()}}
	case p.take("!"):
		operator = "not"
	case p.take("++"), p.take("--"):
		operator = p.code[start:p.at]
	case r == '-' && isLetter(p.second()):
		if operator = p.binaryOperator(); !strings.Contains(" not bnot join split isplit csplit ", " "+operator+" ") {
			p.fail("-%s needs a value before it", operator)
		}
	case r == '-' || r == '+':
		p.next()
		operator = string(r)
	default:
		operand := p.postfix(start, p.primary(), false)
		before := p.at
		if p.skipSpace(); p.take("++") || p.take("--") {
			return &Unary{Operator: p.code[p.at-2 : p.at], Operand: operand, Postfix: true}
		}
		p.at = before
		return operand
	}
	p.skipLines()
	return &Unary{Operator: operator, Operand: p.unary()}
}

func (p *parser) typeOrCast() Node {
	start := p.at
	if p.seesAttribute() {
		p.attribute()
		p.skipLines()
		return p.unary()
	}
	name := p.typeName()
	after := p.at
	p.skipSpace()
	r := p.peek()
	casts := among(`$'"(@[{!+`, r) || isDigit(r) || r == ',' && !p.noCommas || r == '.' && isDigit(p.second())
	if r == '-' {
		operand := p.at
		operator := p.binaryOperator()
		casts, p.at = operator == "-" || operator == "not" || operator == "bnot", operand
	}
	if casts {
		return &Cast{Type: name, Operand: p.unary()}
	}
	p.at = after
	return p.postfix(start, &Type{Name: name}, false)
}

// typeName reads a type in brackets, and returns it without them.
func (p *parser) typeName() string {
	p.at++
	open := 1
	name := p.takeWhile(func(r rune) bool {
		switch r {
		case '[':
			open++
		case ']':
			open--
		}
		return open > 0 && (isName(r) || isSpace(r) || among("[].,`+=", r))
	})
	if name = strings.TrimSpace(name); name == "" || !p.take("]") {
		p.fail("the type's name is not valid")
	}
	return name
}

func (p *parser) seesAttribute() bool {
	start := p.at
	isAttribute := p.take("[") && p.takeWhile(func(r rune) bool { return isName(r) || r == '.' || r == ' ' }) != "" && p.sees("(")
	p.at = start
	return isAttribute
}

func (p *parser) attribute() Attribute {
	p.at++
	a := Attribute{Name: strings.ToLower(strings.TrimSpace(p.takeWhile(func(r rune) bool { return r != '(' }))), Named: map[string]Node{}}
	p.at++
	for p.skipLines(); !p.take(")"); p.skipLines() {
		if p.count(); !isLetter(p.peek()) {
			a.Args = append(a.Args, withCommas(p, false, p.expression))
		} else {
			name := strings.ToLower(p.takeWhile(isName))
			a.Named[name] = &Variable{Name: "true"}
			if p.skipLines(); p.take("=") {
				p.skipLines()
				a.Named[name] = withCommas(p, false, p.expression)
			}
		}
		p.skipLines()
		p.take(",")
	}
	p.expect("]")
	return a
}

func (p *parser) primary() Node {
	p.enter()
	defer p.leave()
	switch r := p.peek(); {
	case p.take("$("), p.take("@("):
		sub := &Sub{AsArray: r == '@', Body: p.statements()}
		p.expect(")")
		return sub
	case p.take("@{"):
		return p.hash()
	case r == '@' && among(`'"`, p.second()):
		return p.hereString()
	case r == '\'' || r == '"':
		var t template
		p.quoted(&t)
		return t.node(false)
	case r == '(':
		return &Paren{Inner: p.condition()}
	case r == '{':
		return p.scriptBlock()
	case p.seesVariable():
		return p.variable()
	}
	n := p.number()
	if n == nil {
		p.unexpected()
	}
	return n
}

func (p *parser) hash() Node {
	h := &Hash{}
	for p.skipSeparators(); !p.take("}"); p.skipSeparators() {
		if isLetter(p.peek()) {
			h.Keys = append(h.Keys, &String{Text: p.takeWhile(isName)})
		} else {
			h.Keys = append(h.Keys, withCommas(p, false, p.unary))
		}
		p.expect("=")
		p.skipLines()
		h.Values = append(h.Values, withCommas(p, true, p.statement))
	}
	return h
}

// postfix reads the members and indices that follow a value with no space between.
func (p *parser) postfix(start int, of Node, isArgument bool) Node {
	for {
		p.count()
		before := p.at
		switch {
		case p.take("["), p.take("?["):
			p.skipLines()
			of = &Index{Of: of, At: withCommas(p, true, p.expression)}
			p.expect("]")
		case p.take("::"), !p.sees("..") && p.take("."), p.take("?."):
			m := &Member{Of: of, Static: p.code[before] == ':'}
			if m.Name = p.memberName(isArgument); m.Name == nil {
				p.at = before
				return of
			}
			if m.Call = p.sees("(") || p.sees("{"); p.sees("{") {
				m.Args = []Node{p.scriptBlock()}
			} else if m.Call {
				m.Args = p.callArguments()
			}
			m.Span, of = Span{start, p.at}, m
		default:
			return of
		}
	}
}

func (p *parser) memberName(isArgument bool) Node {
	if !isArgument { // among arguments, a dot before a gap is a word
		p.skipLines()
	}
	switch {
	case isName(p.peek()):
		return &String{Text: p.takeWhile(isName)}
	case among(`'"(`, p.peek()), p.seesVariable(), p.sees("$("):
		return p.primary()
	}
	return nil
}

func (p *parser) callArguments() (args []Node) {
	p.expect("(")
	for p.skipLines(); !p.take(")"); p.skipLines() {
		if args != nil {
			p.expect(",")
			p.skipLines()
		}
		args = append(args, withCommas(p, false, p.expression))
	}
	return args
}
