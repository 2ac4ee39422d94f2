package inline

import "strings"

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	numberToken
	operatorToken
	groupToken    // text is the opening bracket
	stringToken   // children are plainTokens and interpolated groups
	backtickToken // a string that the shell runs
	globToken     // Perl's <*.log>
	wordsToken    // qw() and %w()
	plainToken
	regexToken
)

type token struct {
	kind     tokenKind
	text     string
	children []token
	first    bool // it starts a line
	spaced   bool // white space precedes it
	column   int
}

func (t token) is(text string) bool {
	return t.text == text && (t.kind == operatorToken || t.kind == wordToken || t.kind == groupToken)
}

func (t token) isAny(list string) bool { return t.is(t.text) && oneOf(t.text, list) }

// A heredoc is a string whose body starts on the next line.
type heredoc struct {
	end          string
	interpolates bool
	body         []token // one group, shared with the string's token
}

type lexer struct {
	language  string
	src       string
	pos       int
	lineStart int
	depth     int
	count     int // of tokens
	heredocs  []heredoc
	noRegex   int // no regex literal closes before this position
}

// tokenize returns the top-level tokens of code. Each pair of brackets is one token, with its contents as children.
func tokenize(language, code string) []token {
	code = strings.ReplaceAll(strings.TrimPrefix(code, "\uFEFF"), "\r\n", "\n")
	if language == python || language == javascript {
		code = strings.ReplaceAll(code, "\r", "\n")
	}
	l := &lexer{language: language, src: code}
	return l.group(0)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

func (l *lexer) peek(offset int) byte {
	if l.pos+offset >= len(l.src) {
		return 0
	}
	return l.src[l.pos+offset]
}

func (l *lexer) has(prefix string) bool { return strings.HasPrefix(l.src[l.pos:], prefix) }

func (l *lexer) skip(n int) { l.pos = min(l.pos+n, len(l.src)) }

// until advances to the next end, without consuming it, and returns the text before it.
func (l *lexer) until(end string) string {
	text, _, _ := strings.Cut(l.src[l.pos:], end)
	l.pos += len(text)
	return text
}

func (l *lexer) word() string {
	start := l.pos
	for c := l.peek(0); isLetter(c) || isDigit(c) || c == '$' && l.language == javascript; c = l.peek(0) {
		l.pos++
	}
	return l.src[start:l.pos]
}

func closing(open byte) byte {
	if i := strings.IndexByte("([{<", open); i >= 0 {
		return ")]}>"[i]
	}
	return open
}

// group reads tokens up to and including the closing bracket end. An end of 0 means the end of the input.
func (l *lexer) group(end byte) []token {
	l.depth++
	defer func() { l.depth-- }()
	var tokens []token
	var previous token
	for first, spaced := end == 0, false; l.pos < len(l.src); {
		c := l.peek(0)
		switch {
		case c == '\n':
			l.pos++
			l.readHeredocs()
			l.lineStart, spaced = l.pos, true
			first = l.language != python || end == 0
		case c == '\\' && l.peek(1) == '\n':
			l.pos += 2
		case c == ' ' || c == '\t' || c == '\r':
			l.pos++
			spaced = true
		case l.skipComment():
		case c == end && end != 0:
			l.pos++
			return tokens
		default:
			column := l.pos - l.lineStart
			t := l.token(previous, first, spaced)
			t.first, t.spaced, t.column = first, spaced, column
			tokens, previous, first, spaced = append(tokens, t), t, false, false
		}
	}
	return tokens
}

func (l *lexer) skipComment() bool {
	slashes := l.language == javascript || l.language == php
	switch {
	case l.has("#") && (l.language != javascript || l.has("#!")), slashes && l.has("//"):
		l.until("\n")
	case slashes && l.has("/*"):
		l.skip(2)
		l.until("*/")
		l.skip(2)
	case l.language == ruby && l.pos == l.lineStart && l.has("=begin"):
		l.until("\n=end")
	case l.language == perl && l.pos == l.lineStart && (l.has("=pod") || l.has("=head")):
		l.until("\n=cut")
	case l.language == php && l.has("<?php"):
		l.skip(5)
	default:
		return false
	}
	return true
}

func (l *lexer) token(previous token, first, spaced bool) token {
	if l.count++; l.count > maxTokens {
		panic(limitExceeded{})
	}
	c := l.peek(0)
	// Where an operand is expected, characters such as / and % start a literal instead of being operators.
	operand := previous.kind == endToken || first && l.language != javascript && l.language != perl ||
		previous.kind == operatorToken && !previous.isAny("++ --") ||
		previous.kind == groupToken && previous.text == "{" && l.language == awk ||
		previous.isAny("return if unless and or not split grep when while case typeof unlink print for foreach") ||
		l.language == ruby && previous.kind == wordToken && spaced && l.peek(1) != ' ' && l.peek(1) != '='
	if t, found := l.quoted(operand); found {
		return t
	}
	switch {
	case c == '(' || c == '[' || c == '{':
		if l.depth >= maxDepth {
			panic(limitExceeded{})
		}
		l.pos++
		return token{kind: groupToken, text: string(c), children: l.group(closing(c))}
	case isDigit(c):
		return token{kind: numberToken, text: l.word()}
	case isLetter(c) || c == '$' && l.language == javascript:
		return l.wordOrPrefixedString(previous)
	case c == '$' && l.language != python, c == '@' && (l.language == perl || l.language == ruby),
		c == '%' && l.language == perl && isLetter(l.peek(1)):
		l.pos++
		name := l.word()
		if name == "" && l.language != awk && strings.IndexByte("#'\"`/", l.peek(0)) >= 0 {
			l.pos++
		}
		return token{kind: wordToken, text: "$" + name}
	}
	size := 1
	const operators = "=== !== ... ||= == != <= >= => -> :: := && || ?? ?. += .= -= *= /= ++ -- ** >> << =~ !~ |& .."
	for op := range strings.SplitSeq(operators, " ") {
		if op[0] == c && l.has(op) {
			size = len(op)
			break
		}
	}
	l.pos += size
	return token{kind: operatorToken, text: l.src[l.pos-size : l.pos]}
}

func (l *lexer) wordOrPrefixedString(previous token) token {
	word := l.word()
	c := l.peek(0)
	switch {
	case l.language == python && (c == '"' || c == '\'') && oneOf(strings.ToLower(word), "r b u f t rb br rf fr"):
		return l.pythonString(strings.ToLower(word))
	case l.language == ruby && (c == '?' || c == '!') && l.peek(1) != '=':
		l.pos++
		word += string(c)
	case l.language == perl && oneOf(word, "q qq qw qx qr m s y tr") && !previous.isAny("-> - sub"):
		if c == ' ' && strings.IndexByte("({[/", l.peek(1)) >= 0 {
			l.pos++
		}
		if strings.IndexByte("\x00 \n=;)}", l.peek(0)) < 0 {
			return l.perlQuote(word)
		}
	}
	return token{kind: wordToken, text: word}
}
