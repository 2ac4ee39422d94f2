package cmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
)

// delimiters separate the words of cmd's own commands.
const delimiters = " \t,;="

// A statement is a node of the syntax tree. Its texts have their quotes, and no longer their carets.
type statement interface{ run(point) []state }

type (
	// A command is a builtin or a program with its arguments.
	command string
	// A list is statements with the same operator between them.
	list struct {
		operator string
		items    []statement
	}
	redirected struct {
		body         statement
		redirections []redirection
	}
	redirection struct {
		handle           byte
		operator, target string
	}
	// A conditional compares two operands, or tests the right one with a word such as "exist".
	conditional struct {
		ignoresCase, negated  bool
		left, operator, right string
		then, otherwise       statement
	}
	loop struct {
		// switches holds the letters of /d, /r, /l and /f, and option the word that follows /r or /f.
		switches, option string
		variable         byte
		set              string
		body             statement
	}
)

// operators are listed from the one that binds least.
var operators = []string{"&", "||", "&&", "|"}

// A parser reads one statement, which may go on over several lines.
type parser struct {
	lines []string
	next  int
	// expand replaces the variables in a line.
	expand func(string) string
	budget *limit.Budget

	// rest is what is left of the line.
	rest string
	// depth counts the open parentheses.
	depth int
	err   error
}

func (r *parser) statement() (statement, error) {
	r.nextLine()
	parsed := r.list(0)
	if r.rest != "" {
		r.unexpected()
	}
	return parsed, r.err
}

func (r *parser) nextLine() bool {
	if r.next >= len(r.lines) || r.err != nil {
		return false
	}
	r.budget.Spend(len(r.lines[r.next]) + 1)
	r.rest = r.expand(r.lines[r.next])
	r.next++
	return true
}

func (r *parser) fail(err error) {
	if r.rest = ""; r.err == nil {
		r.err = fmt.Errorf("line %d: %w", r.next, err)
	}
}

func (r *parser) unexpected() {
	if r.rest == "" {
		r.fail(errors.New("the statement is not complete"))
	} else {
		r.fail(fmt.Errorf("%.20q was not expected", r.rest))
	}
}

func (r *parser) skip(characters string) { r.rest = strings.TrimLeft(r.rest, characters) }

// take consumes a prefix, in any case.
func (r *parser) take(prefix string) bool {
	found := len(r.rest) >= len(prefix) && strings.EqualFold(r.rest[:len(prefix)], prefix)
	if found {
		r.rest = r.rest[len(prefix):]
	}
	return found
}

// keyword consumes a word that one of the followers or a delimiter ends.
func (r *parser) keyword(word, followers string) bool {
	r.skip(delimiters)
	return (len(r.rest) <= len(word) || strings.IndexByte(delimiters+followers, r.rest[len(word)]) >= 0) && r.take(word)
}

func (r *parser) operator(operator string) bool {
	r.skip(delimiters)
	return !strings.HasPrefix(r.rest, operator+operator) && r.take(operator)
}

func (r *parser) list(level int) statement {
	if level == len(operators) {
		return r.single()
	}
	parsed := list{operators[level], []statement{r.list(level + 1)}}
	for r.operator(parsed.operator) {
		parsed.items = append(parsed.items, r.list(level+1))
	}
	if len(parsed.items) == 1 {
		return parsed.items[0]
	}
	return parsed
}

func (r *parser) single() statement {
	defer r.budget.Descend()()
	var redirections []redirection
	for r.skip("@" + delimiters); r.atRedirection(true); r.skip("@" + delimiters) {
		redirections = append(redirections, r.redirection())
	}
	var body statement
	switch {
	case r.take(":"), r.keyword("rem", ""), r.depth == 0 && r.take(")"):
		body, r.rest = command(""), ""
	case r.take("("):
		body = r.block()
		for r.skip(delimiters); r.atRedirection(true); r.skip(delimiters) {
			redirections = append(redirections, r.redirection())
		}
	case r.keyword("if", "/"):
		body = r.conditional()
	case r.keyword("for", "/"):
		body = r.loop()
	default:
		var text strings.Builder
		for text.WriteString(r.text("")); r.atRedirection(true); text.WriteString(r.text("")) {
			redirections = append(redirections, r.redirection())
		}
		body = command(text.String())
	}
	if redirections != nil {
		return redirected{body, redirections}
	}
	return body
}

func (r *parser) block() statement {
	parsed := list{operator: "&"}
	for r.depth++; !r.take(")"); r.skip(delimiters) {
		switch {
		case r.rest == "" && !r.nextLine():
			r.fail(errors.New("a parenthesis is not closed"))
			return parsed
		case strings.HasPrefix(r.rest, ")"):
		default:
			parsed.items = append(parsed.items, r.list(0))
			if r.rest != "" && r.rest[0] != ')' {
				r.unexpected()
			}
		}
	}
	r.depth--
	return parsed
}

// atRedirection reports whether one comes next. Its handle counts only at the start of a word.
func (r *parser) atRedirection(startsWord bool) bool {
	rest := r.rest
	if startsWord && rest != "" && isDigit(rest[0]) {
		rest = rest[1:]
	}
	return rest != "" && (rest[0] == '<' || rest[0] == '>')
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func (r *parser) redirection() (parsed redirection) {
	if isDigit(r.rest[0]) {
		parsed.handle, r.rest = r.rest[0], r.rest[1:]
	}
	for _, parsed.operator = range []string{">>&", ">&", "<&", ">>", ">", "<"} {
		if r.take(parsed.operator) {
			break
		}
	}
	if parsed.handle == 0 && parsed.operator[0] == '>' {
		parsed.handle = '1'
	}
	if r.skip(delimiters); strings.HasSuffix(parsed.operator, "&") && r.rest != "" {
		parsed.target, r.rest = r.rest[:1], r.rest[1:]
	} else {
		parsed.target = r.word()
	}
	return parsed
}

// word reads a word that must be there.
func (r *parser) word() string {
	r.skip(delimiters)
	word := r.text(delimiters)
	if word == "" {
		r.unexpected()
	}
	return word
}

// text reads up to an operator, a redirection or one of the stops, outside quotes. A caret makes the next
// character plain, and at the end of a line that is the first of the next.
func (r *parser) text(stops string) string {
	var text []byte
	for quoted := false; r.rest != ""; {
		c := r.rest[0]
		startsWord := len(text) > 0 && strings.IndexByte(delimiters+`"()`, text[len(text)-1]) >= 0
		if !quoted && (c == '&' || c == '|' || c == ')' && r.depth > 0 || strings.IndexByte(stops, c) >= 0 || r.atRedirection(startsWord)) {
			break
		}
		r.rest, quoted = r.rest[1:], quoted != (c == '"')
		switch {
		case c != '^' || quoted:
			text = append(text, c)
		case r.rest == "" && !r.nextLine():
		case r.rest == "":
			text = append(text, '\n')
			r.nextLine()
		default:
			text, r.rest = append(text, r.rest[0]), r.rest[1:]
		}
	}
	return string(text)
}

// conditional reads what follows "if". Each branch takes all that is left of the line.
func (r *parser) conditional() statement {
	parsed := conditional{ignoresCase: r.keyword("/i", `"`), negated: r.keyword("not", "")}
	parsed.left = r.word()
	if r.skip(" \t"); match.Any("exist|defined|errorlevel|cmdextversion", parsed.left) {
		parsed.left, parsed.operator = "", strings.ToLower(parsed.left)
	} else if r.take("==") {
		parsed.operator = "=="
	} else if parsed.operator = strings.ToLower(r.word()); !match.Any("equ|neq|lss|leq|gtr|geq", parsed.operator) {
		r.fail(fmt.Errorf("%.20q is no comparison", parsed.operator))
	}
	parsed.right = r.word()
	parsed.then, parsed.otherwise = r.list(0), command("")
	if r.keyword("else", "(") {
		parsed.otherwise = r.list(0)
	}
	return parsed
}

// loop reads what follows "for".
func (r *parser) loop() statement {
	var parsed loop
	for r.err == nil && parsed.variable == 0 {
		switch word := r.word(); {
		case len(word) == 2 && word[0] == '%':
			parsed.variable = word[1]
		case match.Any("/d|/r|/l|/f|/d/r|/r/d", word):
			parsed.switches += strings.ToLower(word)
		case strings.ContainsAny(parsed.switches, "rf") && parsed.option == "":
			parsed.option = word
		default:
			r.fail(fmt.Errorf("%.20q is no variable of a loop", word))
		}
	}
	hasIn := r.keyword("in", "(")
	if r.skip(delimiters); !hasIn || !r.take("(") {
		r.unexpected()
	}
	r.depth++
	lines := []string{r.text("")}
	for r.rest == "" && r.nextLine() {
		lines = append(lines, r.text(""))
	}
	r.depth--
	if parsed.set = strings.Join(lines, " "); !r.take(")") || !r.keyword("do", "(") {
		r.unexpected()
	}
	parsed.body = r.list(0)
	return parsed
}

// tokens splits text at the delimiters outside quotes, and keeps the quotes.
func tokens(text string) (all []string) {
	for token, rest := cutToken(text, delimiters); token != ""; token, rest = cutToken(rest, delimiters) {
		all = append(all, token)
	}
	return all
}

func cutToken(text, separators string) (token, rest string) {
	text = strings.TrimLeft(text, separators)
	quoted := false
	for i := range len(text) {
		if quoted = quoted != (text[i] == '"'); !quoted && strings.IndexByte(separators, text[i]) >= 0 {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

func unquote(text string) string { return strings.ReplaceAll(text, `"`, "") }
