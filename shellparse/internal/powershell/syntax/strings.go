package syntax

import (
	"strconv"
	"strings"
)

// A template gathers the parts of a string.
type template struct {
	parts []Node
	text  strings.Builder
}

func (t *template) add(part Node) {
	if t.text.Len() > 0 {
		t.parts = append(t.parts, &String{Text: t.text.String()})
		t.text.Reset()
	}
	if part != nil {
		t.parts = append(t.parts, part)
	}
}

func (t *template) node(bare bool) Node {
	if t.parts == nil {
		return &String{Text: t.text.String(), Bare: bare}
	}
	t.add(nil)
	return &Template{Parts: t.parts, Bare: bare}
}

// word reads a word that starts with no quote, though it may have some later.
func (p *parser) word() Node {
	if endsWord(p.peek()) {
		p.unexpected()
	}
	var t template
	bare := true
	for r := p.peek(); !endsWord(r); r = p.peek() {
		if r == '\'' || r == '"' {
			bare = false
			p.quoted(&t)
		} else {
			p.expandable(&t)
		}
	}
	return t.node(bare)
}

// quoted reads a string in single or double quotes. A doubled quote stands for one.
func (p *parser) quoted(t *template) {
	quote := p.peek()
	for p.next(); ; {
		switch r := p.peek(); {
		case r == end:
			p.fail("the string does not end")
		case r == quote:
			if p.next(); p.peek() != quote {
				return
			}
			t.text.WriteString(p.next())
		case quote == '"':
			p.expandable(t)
		default:
			t.text.WriteString(p.next())
		}
	}
}

// expandable reads one character, escape, variable or subexpression.
func (p *parser) expandable(t *template) {
	switch {
	case p.take("`"):
		t.text.WriteString(p.escape())
	case p.sees("$("):
		t.add(p.primary())
	case p.seesVariable():
		p.count()
		t.add(p.variable())
	default:
		t.text.WriteString(p.next())
	}
}

func (p *parser) escape() string {
	const letters, meanings = "0abefnrtv", "\x00\a\b\x1b\f\n\r\t\v"
	if p.atEnd() {
		return "`"
	}
	if p.take("u{") {
		code, err := strconv.ParseUint(p.takeWhile(isName), 16, 21)
		if err != nil || !p.take("}") {
			p.fail("the escape is not valid")
		}
		return string(rune(code))
	}
	c := p.next()
	if at := strings.Index(letters, c); at >= 0 {
		return meanings[at : at+1]
	}
	return c
}

func (p *parser) hereString() Node {
	p.at++
	quote := p.peek()
	p.next()
	if p.takeWhile(isSpace); !isNewline(p.peek()) {
		p.fail("text follows the start of a here-string")
	}
	var t template
	for first := true; ; first = false {
		start := p.at
		if p.take("\r\n") || p.take("\n") || p.take("\r") {
			if p.peek() == quote && p.second() == '@' {
				p.next()
				p.at++
				return t.node(false)
			}
			if !first {
				t.text.WriteString(p.code[start:p.at])
			}
			continue
		}
		switch {
		case p.atEnd():
			p.fail("the here-string does not end")
		case quote == '"' && (p.peek() != '`' || !isNewline(p.second())):
			p.expandable(&t)
		case quote == '"':
			p.at++
		default:
			t.text.WriteString(p.next())
		}
	}
}

func (p *parser) seesVariable() bool {
	return p.peek() == '$' && (isName(p.second()) || among("{?$^:", p.second()))
}

// variable reads a variable from its $ or @.
func (p *parser) variable() *Variable {
	p.at++
	var name string
	switch {
	case p.take("{"):
		var text strings.Builder
		for !p.take("}") {
			if p.atEnd() {
				p.fail("the variable's name does not end")
			} else if p.take("`") {
				text.WriteString(p.escape())
			} else {
				text.WriteString(p.next())
			}
		}
		name = text.String()
	case among("$^?", p.peek()):
		name = p.next()
	default:
		name = p.takeWhile(func(r rune) bool { return isName(r) || r == '?' || r == ':' && p.second() != ':' })
	}
	if name == "" || strings.HasSuffix(name, ":") {
		p.fail("the variable's name is not valid")
	}
	if scope, rest, scoped := strings.Cut(name, ":"); scoped && scope != "" {
		return &Variable{Scope: strings.ToLower(scope), Name: rest}
	}
	return &Variable{Name: name}
}

// number reads a number with no sign, or returns nil.
func (p *parser) number() *Number {
	start := p.at
	switch {
	case p.peek() == '0' && among("xXbB", p.second()):
		if p.at += 2; p.takeWhile(func(r rune) bool { return among("0123456789abcdefABCDEF", r) }) == "" {
			p.at = start
			return nil
		}
	case isDigit(p.peek()), p.peek() == '.' && isDigit(p.second()):
		if p.takeWhile(isDigit); p.peek() == '.' && p.second() != '.' && !isLetter(p.second()) {
			p.at++
			p.takeWhile(isDigit)
		}
		if mantissa := p.at; p.take("e") || p.take("E") {
			if _ = p.take("-") || p.take("+"); p.takeWhile(isDigit) == "" {
				p.at = mantissa
			}
		}
	default:
		return nil
	}
	suffix := strings.ToLower(p.takeWhile(isName))
	if len(suffix) >= 2 && suffix[len(suffix)-1] == 'b' && strings.Contains("kmgtp", suffix[len(suffix)-2:len(suffix)-1]) {
		suffix = suffix[:len(suffix)-2]
	}
	if !strings.Contains("  d l u ul y uy s us n ", " "+suffix+" ") {
		p.at = start
		return nil
	}
	return &Number{Text: p.code[start:p.at]}
}
