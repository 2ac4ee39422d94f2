package programs

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
)

// WindowsStyle is the style of /switch and /switch:value, in which case is ignored.
const WindowsStyle = "windows"

// The prefixes of the sections for names that Unix has too.
const (
	// BuiltinPrefix marks one of cmd's own commands.
	BuiltinPrefix = "cmd:"
	// WindowsPrefix marks Windows' own program of a name.
	WindowsPrefix = "windows:"
)

// ParseAsWindows reads argv by the description of Windows' own program of a name that Unix has too. It returns nil
// if there is none, or if the call is for the other: it has a flag with a dash, or else no switch and no Windows shell behind it.
func (c *Catalog) ParseAsWindows(program string, argv []string, env Environment, fromWindows bool) *Call {
	startsWith := func(prefix string) bool {
		return slices.ContainsFunc(argv[1:], func(arg string) bool { return strings.HasPrefix(arg, prefix) })
	}
	if !fromWindows && !startsWith("/") || startsWith("-") {
		return nil
	}
	name := WindowsPrefix + wellknown.BareProgram(strings.ToLower(program))
	if !c.Describes(name) {
		return nil
	}
	if call := c.Parse(name, argv, env); fromWindows || slices.ContainsFunc(call.Flags, func(f Flag) bool { return f.Described }) {
		return call
	}
	return nil
}

// switchOrOperand reads one word in the Windows style.
func (p *parser) switchOrOperand(word string, index int) {
	if p.flagsOver || !p.switches(word, index) {
		if lower := strings.ToLower(word); len(p.Operands) == 0 && p.section.Sub(lower) != nil {
			word = lower
		}
		p.operand(Arg{Text: word, Index: index})
	}
}

// switches reads a word that is one switch, or several as in /s/q. It reports false for any other, such as a POSIX path.
func (p *parser) switches(word string, index int) bool {
	if spec := p.flagNamed(strings.ToLower(word)); spec != nil {
		p.use(spec, "", false, index)
		return true
	}
	if len(word) < 2 || word[0] != '/' && word[0] != '-' {
		return false
	}
	if name, _, _ := strings.Cut(word, ":"); strings.HasPrefix(name, "//") && strings.Count(name, "/") == 2 {
		word = word[1:] // Git Bash needs the slash doubled
	}
	name, value, attached := strings.Cut(word[1:], ":")
	if spec := p.flagNamed("/" + strings.ToLower(name)); spec != nil {
		p.use(spec, value, attached, index)
		return true
	}
	pieces := strings.Split(word[1:], "/")
	switch {
	case word[0] == '-':
		return false
	case !slices.ContainsFunc(pieces, func(piece string) bool { return p.shortSwitch(piece) == nil }):
		for _, piece := range pieces {
			p.use(p.shortSwitch(piece), strings.TrimPrefix(piece[1:], ":"), len(piece) > 1, index)
		}
	case strings.ContainsAny(name, `/\`):
		return false
	default:
		p.Flags = append(p.Flags, Flag{Spellings: []string{"/" + strings.ToLower(name)}, Valued: attached, Arg: Arg{Text: value, Index: index}})
	}
	return true
}

// shortSwitch returns the switch of one letter that a piece is, perhaps with a short value as in "ad" or "a:-d".
func (p *parser) shortSwitch(piece string) *flagSpec {
	if piece == "" {
		return nil
	}
	spec := p.flagNamed("/" + strings.ToLower(piece[:1]))
	if spec != nil && (len(piece) == 1 || spec.arity == attachedValue && len(strings.Trim(piece[1:], ":-")) <= len("d-h")) {
		return spec
	}
	return nil
}
