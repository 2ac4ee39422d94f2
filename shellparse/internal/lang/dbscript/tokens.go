package dbscript

import (
	"slices"
	"strings"
)

// lexRules are the points on which servers disagree when they split text into tokens.
type lexRules struct {
	backslashes bool // a backslash escapes within strings
	mysql       bool // # comments, /*! code */, no dollar quotes
	nested      bool // comments nest
	brackets    bool // [quoted identifiers]
	javascript  bool
}

// The word of a quoted token is one of these, whatever its content.
const (
	stringWord = "'"
	nameWord   = `"`
)

type token struct {
	word       string // in upper case
	start, end int
	quote      int // the length of each delimiter
}

// content returns the token's source text, without its quotes.
func (t token) content(text string) string {
	return text[min(t.start+t.quote, t.end):max(t.end-t.quote, min(t.start+t.quote, t.end))]
}

func startsWith(tokens []token, words string) bool {
	want := strings.Fields(words)
	return len(tokens) >= len(want) &&
		slices.EqualFunc(tokens[:len(want)], want, func(t token, word string) bool { return t.word == word })
}

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c >= 0x80
}

func wordLength(text string) int {
	n := 0
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return n
}

// lengthThrough returns the length of text up to and including the first end at or after offset.
func lengthThrough(text string, offset int, end string) int {
	if i := strings.Index(text[offset:], end); i >= 0 {
		return offset + i + len(end)
	}
	return len(text)
}

func tokenize(text string, r lexRules) []token {
	var tokens []token
	for pos := 0; pos < len(text); {
		if n := r.skipLength(text[pos:]); n > 0 {
			pos += n
			continue
		}
		escaped := len(tokens) > 0 && tokens[len(tokens)-1].word == "E" && tokens[len(tokens)-1].end == pos
		t := r.token(text[pos:], escaped)
		t.start, t.end = pos, pos+t.end
		tokens, pos = append(tokens, t), t.end
	}
	return tokens
}

// skipLength returns the length of the white space or comment that text starts with.
func (r lexRules) skipLength(text string) int {
	has := func(prefix string) bool { return strings.HasPrefix(text, prefix) }
	switch {
	case text[0] <= ' ':
		return 1
	case r.mysql && (has("/*!") || has("/*M!")):
		return len(text) - len(strings.TrimLeft(text[lengthThrough(text, 0, "!"):], "0123456789"))
	case r.mysql && has("*/"):
		return 2
	case r.javascript && has("//"), r.mysql && has("#"),
		!r.javascript && has("--") && (!r.mysql || len(text) == 2 || text[2] <= ' '):
		if end := strings.IndexAny(text, "\r\n"); end >= 0 && r.nested {
			return end + 1 // PostgreSQL and SQL Server also end it at a carriage return
		}
		return lengthThrough(text, 0, "\n")
	case has("/*") && r.nested:
		for i, depth := 0, 0; i+1 < len(text); i++ {
			switch text[i : i+2] {
			case "/*":
				depth, i = depth+1, i+1
			case "*/":
				if depth, i = depth-1, i+1; depth == 0 {
					return i + 1
				}
			}
		}
		return len(text)
	case has("/*"):
		return lengthThrough(text, 2, "*/")
	}
	return 0
}

// token reads the token that text starts with. escaped says that it follows the E of PostgreSQL's E'…'.
func (r lexRules) token(text string, escaped bool) token {
	switch c := text[0]; {
	case c == '\'' || c == '"' || c == '`':
		t := token{word: nameWord, quote: 1, end: len(text)}
		if c == '\'' {
			t.word = stringWord
		}
		for i := 1; i < len(text); i++ {
			if text[i] == '\\' && (r.backslashes || escaped) || text[i] == c && i+1 < len(text) && text[i+1] == c {
				i++
			} else if text[i] == c {
				t.end = i + 1
				break
			}
		}
		return t
	case c == '[' && r.brackets:
		return token{word: nameWord, quote: 1, end: lengthThrough(text, 1, "]")}
	case c == '$' && !r.mysql && !r.javascript:
		if n := 1 + wordLength(text[1:]); n < len(text) && text[n] == '$' {
			return token{word: stringWord, quote: n + 1, end: lengthThrough(text, n+1, text[:n+1])}
		}
	case isWordByte(c):
		n := wordLength(text)
		for n < len(text) && text[n] == '$' {
			n += 1 + wordLength(text[n+1:])
		}
		return token{word: strings.ToUpper(text[:n]), end: n}
	}
	return token{word: text[:1], end: 1}
}
