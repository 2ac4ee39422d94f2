package zsh

import (
	"io/fs"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Qualifiers are what the brackets at the end of a glob ask for. Only a file's type is tested. Its times, size,
// owner and mode may change before the glob is expanded, so a test of those may go either way.
type Qualifiers struct {
	// Present is set if there are any, and Null for N.
	Present, Null bool
	// Code is run for each file, and may put other words in its place.
	Code []string
	// Modifiers change each name, and Extra are words that P puts beside it.
	Modifiers string
	Extra     []string
	// Marks is set for M, which puts a slash after a folder.
	Marks bool
	// Undetermined is set where the resulting words cannot be told.
	Undetermined bool

	// lists all have to pass. One passes if all the tests of one of its alternatives do.
	lists [][][]fileTest
	dots  bool
	// unsure is set where the order is not that of the names, or only some matches are taken.
	unsure bool
}

type fileTest struct {
	letter           byte
	negated, follows bool
}

// Changes reports whether the words may be other than the names of the matches.
func (q Qualifiers) Changes() bool {
	return q.Modifiers != "" || len(q.Extra) > 0 || len(q.Code) > 0 || q.Undetermined
}

// CutQualifiers takes the qualifiers off the end of a word. bare allows those without #q.
func (s Syntax) CutQualifiers(word string, bare bool) (pattern string, q Qualifiers) {
	for ; strings.HasSuffix(word, ")"); bare = false {
		start := lastGroup(word)
		if start <= 0 {
			break
		}
		inside, explicit := strings.CutPrefix(word[start+1:len(word)-1], "#q")
		isPattern := IndexActive(inside, "|(") >= 0 || s.Extended && (IndexActive(inside, "~") >= 0 || strings.HasPrefix(inside, "#"))
		if explicit && !s.Extended || !explicit && (!bare || isPattern) {
			break
		}
		word = word[:start]
		q.read(Unescape(inside))
	}
	return word, q
}

// lastGroup returns the start of the brackets that end a word, or -1.
func lastGroup(word string) int {
	var open []int
	for i := 0; i < len(word); i++ {
		switch {
		case word[i] == '\\':
			i++
		case word[i] == '(':
			open = append(open, i)
		case word[i] == ')' && len(open) > 0:
			if i == len(word)-1 {
				return open[len(open)-1]
			}
			open = open[:len(open)-1]
		}
	}
	return -1
}

func (q *Qualifiers) read(text string) {
	if q.Present = true; !value.Known(text) {
		q.Code = append(q.Code, text) // it may hold any qualifier
		q.Undetermined = true
		return
	}
	list := [][]fileTest{nil}
	var test fileTest
	for text != "" {
		test.letter, text = text[0], text[1:]
		switch test.letter {
		case '^':
			test.negated = !test.negated
		case '-':
			test.follows = !test.follows
		case ',':
			list, test = append(list, nil), fileTest{}
		case ':':
			q.Modifiers, text = ":"+text+q.Modifiers, ""
		case 'N':
			q.Null = !test.negated
		case 'D':
			q.dots, q.unsure = q.dots || !test.negated, q.unsure || test.negated
		case 'M', 'T':
			q.Marks, q.Undetermined = !test.negated, q.Undetermined || test.letter == 'T'
		case 'n', 'o', 'O', 'Y', '[', 'P':
			q.unsure, text = true, q.argument(test.letter, text)
		default:
			text = q.argument(test.letter, text)
			list[len(list)-1] = append(list[len(list)-1], test)
		}
	}
	q.lists = append(q.lists, list)
}

// argument reads what belongs to a qualifier, and returns the rest.
func (q *Qualifiers) argument(letter byte, text string) (rest string) {
	var inside string
	switch letter {
	case 'e':
		inside, text = Delimited(text)
		q.Code = append(q.Code, inside)
	case '+':
		rest = strings.TrimLeftFunc(text, func(r rune) bool { return r == '_' || r > '~' || isAlphanumeric(byte(r)) })
		q.Code, text = append(q.Code, text[:len(text)-len(rest)]), rest
	case 'P':
		inside, text = Delimited(text)
		q.Extra = append(q.Extra, inside)
	case 'o', 'O':
		if text != "" && (text[0] == 'e' || text[0] == '+') {
			return q.argument(text[0], text[1:])
		}
		return text[min(1, len(text)):]
	case '[':
		inside, text, _ = strings.Cut(text, "]")
		q.Undetermined = q.Undetermined || strings.ContainsAny(inside, "[$`")
	case '%':
		if strings.HasPrefix(text, "b") || strings.HasPrefix(text, "c") {
			return text[1:]
		}
	case 'u', 'g', 'f':
		if rest = strings.TrimLeft(text, digits); letter == 'f' {
			rest = strings.TrimLeft(text, digits+"=+-?")
		}
		if rest == text {
			_, rest = Delimited(text)
		}
		return rest
	case 'a', 'm', 'c', 'L', 'l', 'd', 'Y':
		return strings.TrimLeft(strings.TrimLeft(strings.TrimLeft(text, "MwhmsdkKpPgGtT"), "+-"), digits)
	}
	return text
}

func isAlphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// Delimited returns what stands between the first character of a text and the next like it, or its closing bracket.
func Delimited(text string) (inside, rest string) {
	if text == "" {
		return "", ""
	}
	closer := text[:1]
	if i := strings.Index("([{<", closer); i >= 0 {
		closer = ")]}>"[i : i+1]
	}
	inside, rest, _ = strings.Cut(text[1:], closer)
	return inside, rest
}

func (q Qualifiers) selects(g Globber, path string) value.Truth {
	result := value.Yes
	for _, list := range q.lists {
		some := value.No
		for _, tests := range list {
			all := value.Yes
			for _, test := range tests {
				all = min(all, test.outcome(g, path))
			}
			some = max(some, all)
		}
		result = min(result, some)
	}
	return result
}

func (t fileTest) outcome(g Globber, path string) value.Truth {
	mode := g.Mode(path, t.follows)
	if mode == overlay.Missing {
		mode = g.Mode(path, false) // a dangling link counts as itself
	}
	outcome := value.Maybe
	switch t.letter {
	case '/':
		outcome = value.Decide(true, mode.IsDir())
	case '.':
		outcome = value.Decide(true, mode.IsRegular())
	case '@':
		outcome = value.Decide(true, mode == fs.ModeSymlink)
	case '=':
		outcome = value.Decide(true, mode == fs.ModeSocket)
	case 'p':
		outcome = value.Decide(true, mode == fs.ModeNamedPipe)
	case '%':
		outcome = value.Decide(mode&fs.ModeDevice == 0, false)
	case '*':
		outcome = value.Decide(!mode.IsRegular(), false)
	case 'F':
		outcome = value.Decide(!mode.IsDir(), false)
	}
	if t.negated {
		return outcome.Not()
	}
	return outcome
}
