package zsh

import (
	"path"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Modifier is one of :h, :t, :s/old/new/ and their like.
type Modifier struct {
	letter byte
	// count is the number after h or t.
	count     int
	old, with string
	global    bool
	// unsure is set for one that is not modelled.
	unsure bool
	// Open is set for a substitution that its delimiter does not end.
	Open bool
}

// CutModifiers reads the modifiers that a text starts with. counted allows a number after h and t.
func CutModifiers(text string, counted bool) (modifiers []Modifier, rest string) {
	for strings.HasPrefix(text, ":") {
		rest = strings.TrimLeft(text[1:], "gwf")
		if rest == "" || !strings.Contains("aAcehlPqQrstu&FW", rest[:1]) {
			break
		}
		prefixes := text[1 : len(text)-len(rest)]
		m := Modifier{letter: rest[0], global: prefixes != "", unsure: strings.Trim(prefixes, "g") != ""}
		switch text = rest[1:]; {
		case m.letter == 's':
			text = m.readSubstitution(text)
		case m.letter == 'F' || m.letter == 'W':
			m.Open, text = true, ""
		case counted && (m.letter == 'h' || m.letter == 't'):
			rest = strings.TrimLeft(text, digits)
			m.count, _ = strconv.Atoi(text[:len(text)-len(rest)]) // none is 0
			text = rest
		}
		modifiers = append(modifiers, m)
	}
	return modifiers, text
}

func (m *Modifier) readSubstitution(text string) (rest string) {
	if text == "" {
		m.Open, m.unsure = true, true
		return ""
	}
	var hasNew, closed bool
	m.old, rest, hasNew = strings.Cut(text[1:], text[:1])
	m.with, rest, closed = strings.Cut(rest, text[:1])
	m.Open = !closed
	m.unsure = m.unsure || !hasNew || m.old == "" || strings.ContainsAny(m.old+m.with, `\'"`) || !value.Known(m.old)
	m.with = strings.ReplaceAll(m.with, "&", m.old)
	return rest
}

// Apply modifies a value, which may be partly unknown.
func (m Modifier) Apply(p process.Process, text string) string {
	if m.unsure {
		return p.Unknown(value.Any, text, m.with)
	}
	if !value.Known(text) {
		return m.applyToUnknown(p, text)
	}
	dot := strings.LastIndexAny(text, "./")
	hasExtension := dot >= 0 && text[dot] == '.'
	switch m.letter {
	case 'h':
		return head(text, m.count)
	case 't':
		return tail(text, m.count)
	case 'r':
		if hasExtension {
			return text[:dot]
		}
		return text
	case 'e':
		if hasExtension {
			return text[dot+1:]
		}
		return ""
	case 'l':
		return strings.ToLower(text)
	case 'u':
		return strings.ToUpper(text)
	case 'a', 'A', 'P':
		return absolute(p, text, m.letter)
	case 'c':
		return strings.TrimSuffix(lookup.Which(p, text), "\n")
	case 's':
		if !m.global {
			return strings.Replace(text, m.old, m.with, 1)
		}
		p.Budget.Spend(strings.Count(text, m.old) * len(m.with))
		return strings.ReplaceAll(text, m.old, m.with)
	case 'q':
		if text == "" {
			return ""
		}
		return Quoted(p, text, 1)
	case 'Q':
		return Unquoted(p, text)
	}
	return p.Unknown(value.Any, text)
}

func (m Modifier) applyToUnknown(p process.Process, text string) string {
	slash := strings.LastIndexByte(text, '/')
	name := text[slash+1:]
	isPlain := name != "" && p.Values.Shape(name) <= value.Name
	switch {
	case m.count > 0:
	case m.letter == 't' && isPlain:
		return name
	case m.letter == 't' || m.letter == 'e':
		return p.Unknown(value.Name, text)
	case m.letter == 'h' && isPlain && slash > 0:
		return text[:slash]
	case m.letter == 'r' && strings.Contains(name, ".") && value.Known(name[strings.LastIndexByte(name, '.'):]):
		return text[:strings.LastIndexByte(text, '.')]
	case m.letter == 'r' && p.Values.Shape(text) <= value.Subpath && !strings.Contains(name, "."):
		return text // dropping an extension stays in the folder
	case m.letter == 'a':
		return p.Abs(text)
	}
	return p.Unknown(value.Any, text)
}

func absolute(p process.Process, name string, letter byte) string {
	if name == "" && letter != 'P' {
		return ""
	}
	if name = p.Abs(name); !value.Known(name) {
		return name
	}
	if letter != 'P' {
		name = path.Clean(name)
	}
	if resolved, local := p.Local(name, true); local && letter != 'a' {
		return resolved
	}
	return name
}

func head(name string, count int) string {
	trimmed := strings.TrimRight(name, "/")
	if count > 0 {
		for i := range len(trimmed) {
			if trimmed[i] == '/' && (i == 0 || trimmed[i-1] != '/') {
				if count--; count == 0 {
					return name[:max(i, 1)]
				}
			}
		}
		return name
	}
	dir := strings.TrimRight(trimmed[:strings.LastIndexByte(trimmed, '/')+1], "/")
	switch {
	case dir != "":
		return dir
	case strings.HasPrefix(name, "/"):
		return "/"
	}
	return "."
}

func tail(name string, count int) string {
	name = strings.TrimRight(name, "/")
	for i := len(name) - 1; i >= 0; i-- {
		if name[i] == '/' && name[i+1] != '/' {
			if count--; count <= 0 {
				return name[i+1:]
			}
		}
	}
	return name
}

// needQuotes are the characters that zsh quotes wherever they stand in a word.
const needQuotes = "#$^*()|{}[]`<>?;&\\'\" "

// Quoted returns a text as the flag q gives it, written level times.
func Quoted(p process.Process, text string, level int) string {
	switch isControl := func(r rune) bool { return r < ' ' || r > '~' }; {
	case level == 2 && value.Known(text):
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	case level > 1 || strings.ContainsFunc(text, isControl):
		return p.Unknown(value.Any, text)
	case text == "":
		return "''"
	}
	var b strings.Builder
	for i, r := range text {
		if strings.ContainsRune(needQuotes, r) || i == 0 && (r == '=' || r == '~') {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Unquoted removes one level of quotes.
func Unquoted(p process.Process, text string) string {
	if strings.ContainsAny(text, `'"`) || !value.Known(text) {
		return p.Unknown(value.Any, text)
	}
	return Unescape(text)
}
