package syntax

import (
	"slices"
	"strings"
)

// blockBody reads the parameters and statements of a script or a block.
func (p *parser) blockBody() *Block {
	b := &Block{Span: Span{Start: p.at}}
	var usings []Node
	for p.skipSeparators(); p.keyword() == "using"; p.skipSeparators() {
		usings = append(usings, p.statement())
	}
	p.paramBlock(b)
	p.skipSeparators()
	for named := true; named; p.skipSeparators() {
		switch word := p.keyword(); word {
		case "begin", "dynamicparam":
			p.at += len(word)
			b.Begin = append(b.Begin, p.braces()...)
		case "process":
			p.at += len(word)
			b.Process = append([]Node{}, p.braces()...)
		case "end", "clean":
			p.at += len(word)
			b.End = append(b.End, p.braces()...)
		default:
			named = false
		}
	}
	b.Begin, b.End = append(usings, b.Begin...), append(b.End, p.statements()...)
	b.Span.End = p.at
	return b
}

func (p *parser) paramBlock(b *Block) {
	start := p.at
	for p.seesAttribute() {
		p.attribute()
		p.skipLines()
	}
	attributes := p.code[start:p.at]
	if p.takeKeyword("param") {
		b.Attributes, b.Params = strings.ToLower(attributes), p.params()
	} else if attributes != "" && p.keyword() != "class" && p.keyword() != "enum" && !among("[$", p.peek()) {
		p.fail("an attribute stands before nothing that takes one")
	}
}

func (p *parser) params() (params []Param) {
	p.expect("(")
	for p.skipLines(); !p.take(")"); p.skipLines() {
		if len(params) > 0 {
			p.expect(",")
		}
		params = append(params, p.param())
	}
	return params
}

func (p *parser) param() (param Param) {
	p.count()
	for p.skipLines(); p.peek() == '['; p.skipLines() {
		if p.seesAttribute() {
			param.Attributes = append(param.Attributes, p.attribute())
		} else {
			param.Type = p.typeName()
		}
	}
	if !p.seesVariable() {
		p.fail("a parameter's name is missing")
	}
	param.Name = p.variable().Name
	if p.skipLines(); p.take("=") {
		p.skipLines()
		param.Default = withCommas(p, false, p.expression)
	}
	return param
}

// statements reads up to a closing bracket or the end.
func (p *parser) statements() (list []Node) {
	for p.skipSeparators(); !p.atEnd() && !among(")}", p.peek()); p.skipSeparators() {
		list = append(list, withCommas(p, true, p.statement))
	}
	return list
}

func (p *parser) braces() []Node {
	p.expect("{")
	list := p.statements()
	p.expect("}")
	return list
}

func (p *parser) scriptBlock() *Block {
	p.enter()
	defer p.leave()
	p.expect("{")
	b := p.blockBody()
	p.expect("}")
	return b
}

func (p *parser) condition() Node {
	p.expect("(")
	p.skipLines()
	test := withCommas(p, true, p.pipelineChain)
	p.expect(")")
	return test
}

func (p *parser) statement() Node {
	p.enter()
	defer p.leave()
	var label string
	if p.peek() == ':' && isLetter(p.second()) {
		p.at++
		label = strings.ToLower(p.takeWhile(isName))
		if p.skipLines(); !slices.Contains([]string{"while", "do", "for", "foreach", "switch"}, p.keyword()) {
			p.fail("a label stands before no loop")
		}
	}
	for p.seesAttribute() {
		p.attribute()
		p.skipLines()
	}
	start, word := p.at, p.keyword()
	switch p.at += len(word); word {
	case "if":
		return p.ifStatement()
	case "while":
		return &Loop{Label: label, Test: p.condition(), Body: p.braces()}
	case "do":
		return p.doStatement(label)
	case "for":
		return p.forStatement(label)
	case "foreach":
		return p.forEachStatement(label)
	case "switch":
		return p.switchStatement(label)
	case "try":
		return p.tryStatement()
	case "trap":
		p.caughtTypes()
		return &Trap{Body: p.braces()}
	case "function", "filter":
		return p.function(word == "filter")
	case "class", "enum":
		return p.class(word == "enum")
	case "using":
		p.skipSpace()
		kind := strings.ToLower(p.takeWhile(isLetter))
		p.skipSpace()
		return &Using{Kind: kind, Name: p.argumentValue()}
	case "return", "exit", "throw", "break", "continue":
		return p.jump(word)
	case "data":
		p.skipLines()
		if name := p.takeWhile(isName); name != "" {
			return &Assign{Span: Span{start, p.at}, Target: &Variable{Name: name}, Value: &Sub{Body: p.braces()}}
		}
		return &Sub{Body: p.braces()}
	case "workflow", "configuration", "from", "define", "var":
		p.fail("`%s` is not supported", word)
	}
	p.at = start
	chain := p.pipelineChain()
	switch chain.(type) {
	case *Background, *Assign: // it ends in &, or in a statement whose own end has been checked
	default:
		if !p.endsStatement() {
			p.unexpected()
		}
	}
	return chain
}

func (p *parser) endsStatement() bool {
	p.skipSpace()
	return p.atEnd() || among("\r\n;)}", p.peek())
}

func (p *parser) jump(keyword string) Node {
	j := &Jump{Keyword: keyword}
	switch {
	case p.endsStatement():
	case keyword == "break" || keyword == "continue":
		j.Value = p.argumentValue()
		if label, isWord := j.Value.(*String); isWord && strings.HasPrefix(label.Text, "$") || !p.endsStatement() {
			p.fail("the label is not valid")
		}
	default:
		j.Value = p.pipelineChain()
	}
	return j
}

func (p *parser) ifStatement() Node {
	s := &If{}
	for more := true; more; more = p.takeKeyword("elseif") {
		s.Clauses = append(s.Clauses, Clause{p.condition(), p.braces()})
	}
	if p.takeKeyword("else") {
		s.Else = p.braces()
	}
	return s
}

func (p *parser) doStatement(label string) Node {
	s := &Loop{Label: label, Body: p.braces(), BodyFirst: true}
	switch {
	case p.takeKeyword("while"):
		s.Test = p.condition()
	case p.takeKeyword("until"):
		s.Test = &Unary{Operator: "not", Operand: &Paren{Inner: p.condition()}}
	default:
		p.fail("`while` or `until` is missing")
	}
	return s
}

func (p *parser) forStatement(label string) Node {
	s := &Loop{Label: label}
	p.expect("(")
	for _, part := range []*Node{&s.Init, &s.Test, &s.Step} {
		if p.skipLines(); !among(";)", p.peek()) {
			*part = p.pipelineChain()
		}
		p.skipSpace()
		p.take(";")
	}
	p.expect(")")
	s.Body = p.braces()
	return s
}

func (p *parser) forEachStatement(label string) Node {
	p.expect("(")
	if p.skipLines(); !p.seesVariable() {
		p.fail("the loop's variable is missing")
	}
	s := &ForEach{Label: label, Variable: p.variable()}
	if p.skipLines(); !strings.EqualFold(p.takeWhile(isLetter), "in") {
		p.fail("`in` is missing")
	}
	p.skipLines()
	s.In = p.pipelineChain()
	p.expect(")")
	s.Body = p.braces()
	return s
}

func (p *parser) switchStatement(label string) Node {
	s := &Switch{Label: label}
	for p.skipLines(); p.peek() == '-' && isLetter(p.second()); p.skipLines() {
		p.next()
		flag := strings.ToLower(p.takeWhile(isLetter))[:1]
		if s.Flags += flag; flag == "f" {
			p.skipLines()
			s.Subject = p.argumentValue()
		}
	}
	if s.Subject == nil {
		s.Subject = &Paren{Inner: p.condition()}
	}
	p.expect("{")
	for p.skipSeparators(); !p.take("}"); p.skipSeparators() {
		if p.takeKeyword("default") {
			s.Default = p.braces()
		} else {
			s.Clauses = append(s.Clauses, Clause{p.argumentValue(), p.braces()})
		}
	}
	return s
}

func (p *parser) tryStatement() Node {
	s := &Try{Body: p.braces()}
	for p.takeCatch() {
		p.caughtTypes()
		s.Catches = append(s.Catches, p.braces())
	}
	if p.takeKeyword("finally") {
		s.Finally = p.braces()
	} else if s.Catches == nil {
		p.fail("`catch` or `finally` is missing")
	}
	return s
}

// takeCatch also accepts a type with no space before it.
func (p *parser) takeCatch() bool {
	start := p.at
	if p.skipLines(); strings.EqualFold(p.takeWhile(isLetter), "catch") && (endsWord(p.peek()) || p.peek() == '[') {
		return true
	}
	p.at = start
	return false
}

func (p *parser) caughtTypes() {
	for p.skipLines(); p.peek() == '['; p.skipLines() {
		p.typeName()
		p.skipLines()
		p.take(",")
	}
}

func (p *parser) function(isFilter bool) Node {
	p.skipLines()
	name, ok := p.word().(*String)
	if !ok {
		p.fail("the function's name is not plain")
	}
	var params []Param
	if p.skipLines(); p.peek() == '(' {
		params = p.params()
	}
	body := p.scriptBlock()
	if body.Params = append(params, body.Params...); isFilter && body.Process == nil {
		body.Process, body.End = body.End, nil
	}
	return &Function{Name: name.Text, Body: body}
}

func (p *parser) class(isEnum bool) Node {
	p.skipLines()
	c := &Class{Name: p.takeWhile(isName)}
	for p.skipLines(); p.take(":") || p.take(","); p.skipLines() {
		p.skipLines()
		c.Bases = append(c.Bases, p.takeWhile(func(r rune) bool { return isName(r) || among(".[]", r) }))
	}
	p.expect("{")
	for p.skipSeparators(); !p.take("}"); p.skipSeparators() {
		p.count()
		switch word := p.keyword(); {
		case !isEnum && (word == "static" || word == "hidden"):
			p.at += len(word)
		case p.seesAttribute():
			p.attribute()
		case p.peek() == '[':
			p.typeName()
		case p.seesVariable():
			p.variable()
		case p.take("="):
			p.skipLines()
			c.Values = append(c.Values, p.expression())
		case !isLetter(p.peek()):
			p.unexpected()
		case isEnum:
			p.takeWhile(isName)
		default:
			c.Methods = append(c.Methods, p.method())
		}
	}
	return c
}

func (p *parser) method() *Function {
	name, params := p.takeWhile(isName), p.params()
	var base []Node
	if p.skipLines(); p.take(":") {
		if !p.takeKeyword("base") {
			p.unexpected()
		}
		base = p.callArguments()
	}
	body := p.scriptBlock()
	body.Params, body.Begin = params, append(base, body.Begin...)
	return &Function{Name: name, Body: body}
}
