package syntax

import "strings"

// pipelineChain reads an assignment, or pipelines with && and || between them.
func (p *parser) pipelineChain() Node {
	result := p.pipeline()
	if _, assigns := result.(*Assign); assigns {
		return result
	}
	chain := &Chain{First: result}
	for p.skipSpace(); p.sees("&&") || p.sees("||"); p.skipSpace() {
		chain.OnSuccess = append(chain.OnSuccess, p.sees("&&"))
		p.at += len("&&")
		p.skipLines()
		result, chain.Rest = chain, append(chain.Rest, p.pipeline())
	}
	if p.take("&") {
		return &Background{Job: result}
	}
	return result
}

func (p *parser) pipeline() Node {
	p.enter()
	defer p.leave()
	line := &Pipeline{}
	if start := p.at; p.seesExpression() {
		stage := Stage{Node: withCommas(p, true, p.expression)}
		stage.Span = Span{start, p.at}
		if operator, assigns := p.assignmentOperator(); assigns {
			p.skipLines()
			assigned := p.statement()
			return &Assign{Span: Span{start, p.at}, Target: stage.Node, Operator: operator, Value: assigned}
		}
		for p.redirect(&stage) {
			p.skipSpace()
		}
		line.Stages = append(line.Stages, stage)
	} else {
		line.Stages = append(line.Stages, p.command())
	}
	for p.takePipe() {
		if p.skipLines(); p.seesExpression() {
			p.fail("only a pipeline's first stage may be an expression")
		}
		line.Stages = append(line.Stages, p.command())
	}
	return line
}

// takePipe consumes a pipe, which may start the next line.
func (p *parser) takePipe() bool {
	start := p.at
	if p.skipLines(); !p.sees("||") && p.take("|") {
		return true
	}
	p.at = start
	return false
}

func (p *parser) assignmentOperator() (string, bool) {
	p.skipSpace()
	for _, operator := range []string{"", "+", "-", "*", "/", "%", "??"} {
		if p.sees(operator) && strings.HasPrefix(p.code[p.at+len(operator):], "=") {
			p.at += len(operator) + 1
			return operator, true
		}
	}
	return "", false
}

// seesExpression tells an expression from a command, at the start of a pipeline.
func (p *parser) seesExpression() bool {
	switch r := p.peek(); {
	case r == '$':
		return p.seesVariable() || p.second() == '('
	case r == '!':
		return !isLetter(p.second())
	case among(`'"(@[{,+-`, r):
		return true
	}
	start := p.at
	isNumber := p.number() != nil && (endsWord(p.peek()) || among("!#%*+-./<=>]", p.peek()))
	p.at = start
	return isNumber
}

func (p *parser) command() Stage {
	p.count()
	c := &Command{}
	stage := Stage{Span: Span{Start: p.at}, Node: c}
	c.Dotted = p.peek() == '.' && (endsWord(p.second()) || among(`$"'`, p.second()))
	if c.Dotted || p.peek() == '&' {
		p.at++
		p.skipSpace()
		c.Name.Start = p.at
		c.Name.Value = p.argumentValue()
	} else if among("<>", p.peek()) {
		p.unexpected()
	} else {
		c.Name.Start = p.at
		c.Name.Value = p.word()
	}
	c.Name.End, stage.End = p.at, p.at
	for !p.endsStatement() && !among("|&", p.peek()) {
		if !p.redirect(&stage) {
			c.Args = append(c.Args, p.argument())
			stage.End = c.Args[len(c.Args)-1].End
		}
	}
	return stage
}

// redirect reads a redirection, if one comes next.
func (p *parser) redirect(stage *Stage) bool {
	r := Redirect{Start: p.at, Stream: '1'}
	switch {
	case p.peek() == '<':
		p.fail("PowerShell has no `<`")
	case among("123456*", p.peek()) && p.second() == '>':
		r.Stream = p.next()[0]
	case p.peek() != '>':
		return false
	}
	if p.at++; !p.take("&1") {
		r.Appends = p.take(">")
		p.skipSpace()
		r.Target = p.argumentValue()
	}
	stage.Redirects, stage.End = append(stage.Redirects, r), p.at
	return true
}

func (p *parser) argument() (arg Argument) {
	p.count()
	arg.Start = p.at
	switch {
	case p.takeWord("--%"):
		arg.Value, arg.Verbatim = &String{Text: p.verbatim()}, true
	case p.takeWord("--"):
		arg.Parameter = "-"
	case p.peek() == '@' && (isName(p.second()) || p.second() == '?'):
		if arg.Value, arg.Splat = p.variable(), true; !endsWord(p.peek()) {
			p.unexpected()
		}
	default:
		if arg.Parameter = p.parameter(); arg.Parameter == "" || p.take(":") {
			p.skipSpace()
			arg.Value = p.argumentList()
		}
	}
	arg.End = p.at
	return arg
}

func (p *parser) takeWord(word string) bool {
	after, _ := p.runeAt(p.at + len(word))
	return endsWord(after) && p.take(word)
}

// verbatim reads up to the end of the line, or to a pipe or && that is not in quotes.
func (p *parser) verbatim() string {
	quoted := false
	return strings.TrimSpace(p.takeWhile(func(r rune) bool {
		quoted = quoted != (r == '"')
		return !isNewline(r) && (quoted || r != '|' && !p.sees("&&"))
	}))
}

// parameter reads a dash and a name, if they come next. With quotes in it, that is a plain word.
func (p *parser) parameter() string {
	start := p.at
	if p.peek() != '-' || !isLetter(p.second()) && p.second() != '?' {
		return ""
	}
	p.next()
	name := p.takeWhile(func(r rune) bool { return !endsWord(r) && !among(`.[:'"`, r) })
	if among(`'"`, p.peek()) {
		p.at = start
		return ""
	}
	return name
}

// argumentList reads a value, or several with commas between them.
func (p *parser) argumentList() Node {
	list := &Array{Items: []Node{p.argumentValue()}}
	for {
		last := p.at
		if p.skipSpace(); !p.take(",") {
			p.at = last
			break
		}
		p.skipLines()
		list.Gaps = append(list.Gaps, p.code[last:p.at])
		list.Items = append(list.Items, p.argumentValue())
	}
	if len(list.Items) == 1 {
		return list.Items[0]
	}
	return list
}

func (p *parser) argumentValue() Node {
	p.count()
	start := p.at
	switch r := p.peek(); {
	case among(`'"({@`, r), p.sees("$("):
		return p.postfix(start, p.primary(), true)
	case r == '.' && among(`$'"`, p.second()):
		return &String{Text: p.next(), Bare: true}
	case p.seesVariable():
		if v := p.variable(); endsWord(p.peek()) || among(".[", p.peek()) {
			return p.postfix(start, v, true)
		}
	default:
		if r == '-' || r == '+' {
			p.next()
		}
		if p.number() != nil && endsWord(p.peek()) {
			return &Number{Text: p.code[start:p.at]}
		}
	}
	p.at = start
	return p.word()
}
