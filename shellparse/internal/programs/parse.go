package programs

import (
	"cmp"
	"slices"
	"strings"
)

// undescribed is the section of a program that has none.
var undescribed Section

type parser struct {
	*Call
	catalog *Catalog
	argv    []string
	next    int
	section *Section
	style   string
	known   []flagSpec // the innermost subcommand's last
	// maybeValue is set if the last word was a flag that may take the next as its value.
	maybeValue bool
	flagsOver  bool
}

// Parse reads argv by the description of program. Without one, it only tells flags from operands.
func (c *Catalog) Parse(program string, argv []string, env Environment) *Call {
	p := parser{Call: &Call{Dashes: -1, env: env}, catalog: c, argv: argv, next: 1, section: &undescribed}
	if s := c.Find(c.NameOf(program)); s != nil {
		p.Described = true
		p.enter(s)
	}
	p.first = p.section
	for p.next < len(argv) {
		if p.word(); p.flagsOver && p.flagsEnd == 0 {
			p.flagsEnd = p.next
		}
	}
	p.last, p.flagSpecs = p.section, p.known
	p.chooseBehaviour(&p.section.Spec)
	p.assignRoles()
	p.LacksSubcommand = len(p.section.Subs) > 0
	p.Transparent, p.Windows = p.section.Spec.Transparent, p.style == WindowsStyle
	p.Harmless = p.Harmless || p.Described && p.asksForHelp()
	return p.Call
}

// asksForHelp leaves out calls with files to change: BSD tools take a late --help for one more file.
func (p *parser) asksForHelp() bool {
	if !p.Has("--help") && (!p.Windows || !p.Has("/?")) {
		return false
	}
	return len(p.Subcommands) > 0 || len(p.Operands) == 0 || p.Handler == "" && !slices.ContainsFunc(p.Operands,
		func(a Arg) bool { return a.Role.changesFile() })
}

func (p *parser) enter(s *Section) {
	p.section = p.catalog.model(s)
	p.known = append(p.known, p.section.parsedFlags()...)
	p.style = cmp.Or(p.section.Spec.Style, p.style)
}

func (p *parser) word() {
	index, word, maybeValue := p.next, p.argv[p.next], p.maybeValue
	p.next++
	p.maybeValue = false
	switch name, _, _ := strings.Cut(word, "="); {
	case p.style == WindowsStyle:
		p.switchOrOperand(word, index)
	case p.flagsOver || len(word) < 2 || word[0] != '-':
		p.operand(Arg{Text: word, Index: index, MaybeValue: maybeValue})
	case word == "--":
		p.flagsOver, p.Dashes = true, len(p.Operands)
	case word[1] == '-' || p.style == "go" || len(name) > 2 && p.flagNamed(name) != nil:
		p.longFlag(word, index)
	default:
		p.cluster(word, index)
	}
}

func (p *parser) operand(arg Arg) {
	if p.section.Spec.Leading {
		p.known = nil
	}
	if sub := p.section.Sub(arg.Text); sub != nil && p.Dashes < 0 && !p.flagsOver && p.operandsMayBeValues() {
		p.Operands = nil
		p.Subcommands = append(p.Subcommands, sub.namedBy(arg))
		p.enter(sub)
		return
	}
	p.Operands = append(p.Operands, arg)
	// What ends the flags comes early, and looking at every operand would take quadratic time.
	if !p.flagsOver && len(p.Operands) <= 4 && (!arg.MaybeValue || len(p.section.Subs) == 0) {
		p.chooseBehaviour(&p.section.Spec)
		p.assignRoles()
		p.flagsOver = p.Operands[len(p.Operands)-1].Role.endsFlags()
	}
}

func (p *parser) operandsMayBeValues() bool {
	return !slices.ContainsFunc(p.Operands, func(a Arg) bool { return !a.MaybeValue })
}

func (p *parser) flagNamed(spelling string) *flagSpec {
	for i := range slices.Backward(p.known) {
		if slices.Contains(p.known[i].spellings, spelling) {
			return &p.known[i]
		}
	}
	return nil
}

// abbreviated returns the one flag that has a long spelling with this prefix.
func (p *parser) abbreviated(prefix string) *flagSpec {
	var found *flagSpec
	for i, flag := range p.known {
		if slices.ContainsFunc(flag.spellings, func(s string) bool { return strings.HasPrefix(s, prefix) }) {
			if found != nil && found.spellings[0] != flag.spellings[0] {
				return nil
			}
			found = &p.known[i]
		}
	}
	return found
}

func (p *parser) longFlag(word string, index int) {
	name, value, attached := strings.Cut(word, "=")
	spec, spellings := p.flagNamed(name), []string{name}
	if bare := strings.TrimLeft(name, "-"); spec == nil && p.style == "go" {
		spec, spellings = cmp.Or(p.flagNamed("-"+bare), p.flagNamed("--"+bare)), []string{"--" + bare, "-" + bare}
	} else if spec == nil && p.style == "" {
		spec = p.abbreviated(name)
	}
	if spec == nil {
		p.addUndescribed(spellings, value, attached, index)
	} else {
		p.use(spec, value, attached, index)
	}
}

func (p *parser) cluster(word string, index int) {
	if name, value, attached := strings.Cut(word, "="); !p.Described && len(name) > 2 {
		p.addUndescribed([]string{name}, value, attached, index) // it may as well be one long flag
	}
	for at, letter := range word[1:] {
		name := "-" + string(letter)
		rest := word[min(len(word), at+len(name)):]
		value, assigned := strings.CutPrefix(rest, "=")
		switch spec := p.flagNamed(name); {
		case spec == nil && (rest == "" || assigned):
			p.addUndescribed([]string{name}, value, assigned, index)
			return
		case spec == nil:
			p.Flags = append(p.Flags, Flag{Spellings: []string{name}, Arg: Arg{Text: rest, Index: index}})
		case spec.arity == noValue && !assigned:
			p.use(spec, "", false, index)
		case rest == "=" && spec.arity != noValue: // as in cut -d=
			p.use(spec, rest, true, index)
			return
		default:
			p.use(spec, value, rest != "", index)
			return
		}
	}
}

func (p *parser) addUndescribed(spellings []string, value string, attached bool, index int) {
	flag := Flag{Spellings: spellings, Valued: attached, Arg: Arg{Text: value, Index: index}}
	p.maybeValue = !attached
	if attached {
		flag.Role = Guess
	} else if p.next < len(p.argv) && !strings.HasPrefix(p.argv[p.next], "-") {
		flag.Text = p.argv[p.next]
	}
	p.Flags = append(p.Flags, flag)
}

func (p *parser) use(spec *flagSpec, value string, attached bool, index int) {
	flag := Flag{Spellings: spec.spellings, Described: true, Valued: attached, needsValue: spec.arity >= oneValue}
	if spec.arity == twoValues && p.next < len(p.argv) {
		p.next++ // the role is the second value's
	}
	if flag.needsValue && !attached && p.next < len(p.argv) {
		value, flag.Valued, flag.Detached = p.argv[p.next], true, true
		p.next++
	}
	flag.Arg = Arg{Text: value, Index: index}
	if flag.Valued {
		flag.Arg = flag.withRole(spec.role)
	}
	p.Flags = append(p.Flags, flag)
	p.flagsOver = p.flagsOver || flag.Role == Command || flag.Role == Tool || flag.Role == ScriptArg
}
