// Package syntax parses PowerShell.
//
// PowerShell reads the same characters differently in an expression and among a command's arguments, so
// there is no separate lexer: each rule of the recursive descent reads the text itself. Workflows and DSC
// configurations are errors. Size and nesting are bounded, and no rule that nests is tried twice.
package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/progent-guard/guard/shellparse/internal/limit"
)

const (
	maxDepth = 400 // of rules that have not returned
	maxNodes = 4 * limit.Separators
)

// An Error says where code stops making sense.
type Error struct {
	Line, Column int
	Problem      string
}

func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Problem) }

// Parse reads a script. Past a limit it panics as [limit.Exceed] does.
func Parse(code string) (script *Block, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Error:
			err = cause
		default:
			panic(cause)
		}
	}()
	p := &parser{code: code}
	script = p.blockBody()
	if !p.atEnd() {
		p.unexpected()
	}
	return script, nil
}

type parser struct {
	code         string
	at           int
	depth, nodes int
	// noCommas is set where a comma separates arguments, and makes no array.
	noCommas bool
}

const end = -1

func (p *parser) fail(format string, args ...any) {
	before := p.code[:p.at]
	panic(&Error{1 + strings.Count(before, "\n"), len(before) - strings.LastIndexByte(before, '\n'), fmt.Sprintf(format, args...)})
}

func (p *parser) unexpected() {
	if p.atEnd() {
		p.fail("the code ends too soon")
	}
	p.fail("%q is not expected here", p.peek())
}

// enter counts a level of nesting, which leave ends.
func (p *parser) enter() {
	if p.depth++; p.depth > maxDepth {
		limit.Exceed("PowerShell that is nested more than %d rules deep", maxDepth)
	}
	p.count()
}

func (p *parser) leave() { p.depth-- }

func (p *parser) count() {
	if p.nodes++; p.nodes > maxNodes {
		limit.Exceed("PowerShell of more than %d parts", maxNodes)
	}
}

func (p *parser) atEnd() bool { return p.at >= len(p.code) }

// runeAt returns the character at an offset, with typographic quotes and dashes as their plain forms.
func (p *parser) runeAt(at int) (r rune, size int) {
	if at >= len(p.code) {
		return end, 0
	}
	if c := p.code[at]; c < utf8.RuneSelf {
		return rune(c), 1
	}
	switch r, size = utf8.DecodeRuneInString(p.code[at:]); r {
	case '‘', '’', '‚', '‛':
		return '\'', size
	case '“', '”', '„':
		return '"', size
	case '–', '—', '―':
		return '-', size
	}
	return r, size
}

func (p *parser) peek() rune {
	r, _ := p.runeAt(p.at)
	return r
}

// second returns the character after the next.
func (p *parser) second() rune {
	_, size := p.runeAt(p.at)
	r, _ := p.runeAt(p.at + size)
	return r
}

// next consumes a character, and returns it as it was written.
func (p *parser) next() string {
	_, size := p.runeAt(p.at)
	p.at += size
	return p.code[p.at-size : p.at]
}

func (p *parser) sees(text string) bool { return strings.HasPrefix(p.code[p.at:], text) }

func (p *parser) take(text string) bool {
	found := p.sees(text)
	if found {
		p.at += len(text)
	}
	return found
}

func (p *parser) expect(text string) {
	if p.skipLines(); !p.take(text) {
		p.fail("%q is missing", text)
	}
}

func (p *parser) takeWhile(accepts func(rune) bool) string {
	start := p.at
	for !p.atEnd() && accepts(p.peek()) {
		p.next()
	}
	return p.code[start:p.at]
}

func isSpace(r rune) bool {
	return r == ' ' || r == '\t' || r == '\f' || r == '\v' || r == 0x85 || r > 0x7f && unicode.Is(unicode.Z, r)
}

func isNewline(r rune) bool { return r == '\n' || r == '\r' }
func isDigit(r rune) bool   { return r >= '0' && r <= '9' }
func isLetter(r rune) bool  { return r == '_' || unicode.IsLetter(r) }
func isName(r rune) bool    { return isLetter(r) || unicode.IsDigit(r) }

func among(set string, r rune) bool { return r != end && strings.ContainsRune(set, r) }

// endsWord reports a character that ends a word without quotes.
func endsWord(r rune) bool { return r == end || isSpace(r) || among("\r\n&(),;{|}", r) }

// skipSpace passes blanks, comments and continued lines.
func (p *parser) skipSpace() {
	for {
		switch r := p.peek(); {
		case isSpace(r):
			p.next()
		case r == '`' && (isNewline(p.second()) || isSpace(p.second())):
			if p.at++; !p.take("\r\n") {
				p.next()
			}
		case r == '#':
			p.takeWhile(func(r rune) bool { return !isNewline(r) })
		case r == '<' && p.take("<#"):
			length := strings.Index(p.code[p.at:], "#>")
			if length < 0 {
				p.fail("the comment does not end")
			}
			p.at += length + len("#>")
		default:
			return
		}
	}
}

func (p *parser) skipLines() {
	for p.skipSpace(); isNewline(p.peek()); p.skipSpace() {
		p.at++
	}
}

func (p *parser) skipSeparators() {
	for p.skipLines(); p.take(";"); {
		p.skipLines()
	}
}

// keyword returns the word that comes next, in lower case, if it may be a keyword.
func (p *parser) keyword() string {
	start := p.at
	word := p.takeWhile(func(r rune) bool { return r < utf8.RuneSelf && isLetter(r) })
	whole := endsWord(p.peek())
	if p.at = start; !whole {
		return ""
	}
	return strings.ToLower(word)
}

// takeKeyword consumes a keyword, which may stand on a later line.
func (p *parser) takeKeyword(word string) bool {
	start := p.at
	if p.skipLines(); p.keyword() == word {
		p.at += len(word)
		return true
	}
	p.at = start
	return false
}

// withCommas runs a rule with commas making arrays or not.
func withCommas[T any](p *parser, allowed bool, rule func() T) T {
	before := p.noCommas
	p.noCommas = !allowed
	result := rule()
	p.noCommas = before
	return result
}
