package inline

import (
	"strconv"
	"strings"
)

// A quoting describes one kind of string literal.
type quoting struct {
	open         byte // the opening delimiter, if pairs of delimiters nest
	end          string
	escapes      bool
	raw          bool // backslashes stay even before the delimiter
	interpolates bool
}

// quoted reads a string, regex or heredoc, if one starts here.
func (l *lexer) quoted(operand bool) (token, bool) {
	c := l.peek(0)
	switch {
	case (c == '"' || c == '\'') && l.language == python:
		return l.pythonString(""), true
	case c == '"', c == '\'' && l.language != awk:
		js := l.language == javascript
		return l.delimited(stringToken, c == '"' || js, c == '"' && !js && l.language != awk), true
	case c == '`' && l.language == javascript:
		return l.delimited(stringToken, true, true), true
	case c == '`' && l.language != python && l.language != awk:
		return l.delimited(backtickToken, true, true), true
	case c == '/' && operand && l.language != python && l.language != php:
		return token{kind: regexToken}, l.skipRegex()
	case c == '%' && operand && l.language == ruby:
		return l.percentLiteral()
	case l.has("<<") && (l.language == ruby || l.language == perl || l.language == php):
		return l.startHeredoc()
	case c == '<' && operand && l.language == perl:
		ahead := l.src[l.pos:min(len(l.src), l.pos+256)]
		if inside, _, found := strings.Cut(ahead, ">"); found && !strings.ContainsAny(inside, ";\n") {
			return l.delimited(globToken, false, true), true
		}
	}
	return token{}, false
}

func (l *lexer) delimited(kind tokenKind, escapes, interpolates bool) token {
	open := l.peek(0)
	q := quoting{end: string([]byte{closing(open)}), escapes: escapes, interpolates: interpolates}
	if closing(open) != open {
		q.open = open
	}
	l.skip(1)
	return token{kind: kind, children: l.stringParts(q)}
}

func (l *lexer) pythonString(prefix string) token {
	end := l.src[l.pos : l.pos+1]
	if l.has(end + end + end) {
		end += end + end
	}
	l.skip(len(end))
	raw := strings.Contains(prefix, "r")
	q := quoting{end: end, raw: raw, escapes: !raw, interpolates: strings.ContainsAny(prefix, "ft")}
	return token{kind: stringToken, children: l.stringParts(q)}
}

func (l *lexer) skipRegex() bool {
	if l.pos < l.noRegex {
		return false
	}
	inClass := false
	i := l.pos + 1
	for ; i < len(l.src) && l.src[i] != '\n'; i++ {
		switch c := l.src[i]; {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inClass = c == '[' && l.language != perl
		case c == '/' && !inClass:
			l.pos = i + 1
			if l.language != awk {
				l.word()
			}
			return true
		}
	}
	l.noRegex = i
	return false
}

// percentLiteral reads Ruby's %q(), %w[], %x{} and the like.
func (l *lexer) percentLiteral() (token, bool) {
	letter, size := byte('Q'), 1
	if strings.IndexByte("qQwWiIxr", l.peek(1)) >= 0 {
		letter, size = l.peek(1), 2
	}
	if strings.IndexByte("([{<|!/'\"~^", l.peek(size)) < 0 {
		return token{}, false
	}
	l.skip(size)
	switch letter {
	case 'w', 'W', 'i', 'I':
		return l.delimited(wordsToken, false, letter == 'W'), true
	case 'x':
		return l.delimited(backtickToken, true, true), true
	case 'r':
		return l.delimited(regexToken, false, false), true
	}
	return l.delimited(stringToken, letter == 'Q', letter == 'Q'), true
}

// perlQuote reads the body of a quote-like operator, such as qq, qw or s.
func (l *lexer) perlQuote(operator string) token {
	switch operator {
	case "q", "qq":
		return l.delimited(stringToken, operator == "qq", operator == "qq")
	case "qw":
		return l.delimited(wordsToken, false, false)
	case "qx":
		return l.delimited(backtickToken, true, true)
	}
	open := l.peek(0)
	last := l.delimited(regexToken, false, false)
	if oneOf(operator, "s y tr") {
		if closing(open) == open {
			l.pos--
		}
		for closing(open) != open && l.peek(0) == ' ' {
			l.pos++
		}
		last = l.delimited(regexToken, false, false)
	}
	if flags := l.word(); operator == "s" && strings.Contains(flags, "e") && l.depth < maxDepth {
		// With /e the replacement is code. The extra depth limits nesting, which would make lexing quadratic.
		code := &lexer{language: perl, src: last.children[0].text, depth: l.depth + maxDepth/4}
		return token{kind: groupToken, text: "{", children: code.group(0)}
	}
	return token{kind: regexToken}
}

func (l *lexer) startHeredoc() (token, bool) {
	start := l.pos
	l.skip(2)
	if strings.IndexByte("<~-", l.peek(0)) >= 0 {
		l.skip(1)
	}
	doc := heredoc{interpolates: l.peek(0) != '\'', body: []token{{kind: stringToken}}}
	kind := stringToken
	switch c := l.peek(0); {
	case c == '\'' || c == '"' || c == '`':
		if c == '`' {
			kind = backtickToken
		}
		l.skip(1)
		doc.end = l.until(string(c))
		l.skip(1)
	case c >= 'A' && c <= 'Z':
		doc.end = l.word()
	default:
		l.pos = start
		return token{}, false
	}
	l.heredocs = append(l.heredocs, doc)
	return token{kind: kind, children: doc.body}, true
}

// readHeredocs reads the bodies of the heredocs that the previous line started.
func (l *lexer) readHeredocs() {
	for _, doc := range l.heredocs {
		start, end := l.pos, len(l.src)
		for l.pos < len(l.src) {
			lineStart := l.pos
			rest, found := strings.CutPrefix(strings.TrimLeft(l.until("\n"), " \t"), doc.end)
			if found && (rest == "" || l.language == php && !isLetter(rest[0])) {
				end = lineStart
				l.pos -= len(rest)
				break
			}
			l.skip(1)
		}
		body := &lexer{language: l.language, src: l.src[start:end], depth: l.depth + maxDepth/4}
		doc.body[0].children = body.stringParts(quoting{escapes: doc.interpolates, interpolates: doc.interpolates})
	}
	l.heredocs = nil
}

// stringParts reads a string's body and its closing delimiter.
func (l *lexer) stringParts(q quoting) []token {
	var parts []token
	var text strings.Builder
	for nesting := 0; l.pos < len(l.src); {
		c := l.peek(0)
		if q.end != "" && l.has(q.end) {
			if nesting--; nesting < 0 {
				l.skip(len(q.end))
				break
			}
		} else if c == q.open && c != 0 {
			nesting++
		}
		if c == '\\' {
			text.WriteString(l.escape(q))
			continue
		}
		if q.interpolates && l.language == python && (l.has("{{") || l.has("}}")) {
			l.pos++
		} else if q.interpolates && l.depth < maxDepth {
			if code, found := l.interpolation(); found {
				parts = append(parts, token{kind: plainToken, text: text.String()},
					token{kind: groupToken, text: "(", children: code})
				text.Reset()
				continue
			}
		}
		text.WriteByte(c)
		l.pos++
	}
	return append(parts, token{kind: plainToken, text: text.String()})
}

func (l *lexer) escape(q quoting) string {
	start, next := l.pos, l.peek(1)
	if q.escapes {
		if r, _, tail, err := strconv.UnquoteChar(l.src[l.pos:], 0); err == nil {
			l.pos = len(l.src) - len(tail)
			return string(r)
		}
	}
	l.skip(2)
	switch {
	case q.raw:
	case q.escapes && next == '\n':
		return ""
	case next == '\\', q.end != "" && next == q.end[0],
		q.escapes && (next == '"' || next == '\'' || l.language != python):
		start++
	}
	return l.src[start:l.pos]
}

// interpolation reads the code embedded in a string, if some starts here.
func (l *lexer) interpolation() ([]token, bool) {
	sigils := l.language == perl || l.language == php
	switch {
	case l.language == python && l.has("{"):
		return l.pythonField(), true
	case l.language == php && l.has("{$"):
		l.skip(1)
	case l.language == javascript && l.has("${"), l.language == ruby && l.has("#{"), l.language == perl && l.has("@{"):
		l.skip(2)
	case sigils && l.has("${") && isLetter(l.peek(2)):
		l.skip(2)
		name := l.until("}")
		l.skip(1)
		return []token{{kind: wordToken, text: "$" + name}}, true
	case sigils && l.has("$") && (isLetter(l.peek(1)) || isDigit(l.peek(1))):
		l.skip(1)
		code := []token{{kind: wordToken, text: "$" + l.word()}}
		if c := l.peek(0); c == '{' && l.language == perl || c == '[' && (isDigit(l.peek(1)) || l.peek(1) == '$') {
			l.skip(1)
			code = append(code, token{kind: groupToken, text: string(c), children: l.group(closing(c))})
		}
		return code, true
	default:
		return nil, false
	}
	return l.group('}'), true
}

// pythonField reads {expression:format}; the format may hold quotes and #.
func (l *lexer) pythonField() []token {
	l.depth++
	defer func() { l.depth-- }()
	var code []token
	for l.skip(1); l.pos < len(l.src) && !l.has("}") && !l.has(":"); {
		if l.has(" ") {
			l.skip(1)
			continue
		}
		code = append(code, l.token(token{}, false, false))
	}
	l.until("}")
	l.skip(1)
	return code
}
