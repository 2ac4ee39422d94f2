package programs

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/match"
)

// A catalog of cmdlets has its index in lower case. In a header, a name with a dash or "::" is that of a cmdlet or
// a .NET member, and any other is an alias of the one before it. A name with a star is a pattern, and the first
// section in which one matches describes what no section names.

// Cmdlet returns the section that describes a cmdlet, and the cmdlet's own name. The section is nil if there is none.
func (c *Catalog) Cmdlet(typed string) (section *Section, name string) {
	if section = c.Find(strings.ToLower(typed)); section == nil {
		if !strings.ContainsAny(typed, "-:") {
			return nil, ""
		}
		return c.byPattern(typed), typed
	}
	for i, other := range section.Names {
		if i == 0 || strings.ContainsAny(other, "-:") {
			name = other
		}
		if strings.EqualFold(other, typed) {
			break
		}
	}
	return section, name
}

// Member is [Catalog.Cmdlet] for a method of a .NET type, or with no type for a method of any object.
func (c *Catalog) Member(class, method string) (section *Section, name string) {
	return c.Cmdlet(class + "::" + method)
}

// DescribesType reports whether a name in lower case starts that of some member.
func (c *Catalog) DescribesType(class string) bool {
	return slices.ContainsFunc(c.Index, func(e Entry) bool { return strings.HasPrefix(e.Name, class+"::") })
}

func (c *Catalog) byPattern(name string) *Section {
	isMember := strings.Contains(name, "::")
	for _, s := range c.Sections {
		for _, pattern := range s.Names {
			if strings.Contains(pattern, "*") && strings.Contains(pattern, "::") == isMember && mayStart(pattern, name) && match.Any(pattern, name) {
				return s
			}
		}
	}
	return nil
}

// mayStart rules most patterns out cheaply.
func mayStart(pattern, name string) bool {
	start, _, _ := strings.Cut(pattern, "*")
	return len(name) >= len(start) && strings.EqualFold(name[:len(start)], start)
}

// A Parameter is a flag of a cmdlet.
type Parameter struct {
	// Names have no dash. The first is the parameter's own.
	Names    []string
	IsSwitch bool
}

// Parameters returns those that a cmdlet's section declares.
func (s *Section) Parameters() []Parameter {
	flags := s.parsedFlags()
	parameters := make([]Parameter, len(flags))
	for i, flag := range flags {
		parameters[i] = Parameter{Names: make([]string, len(flag.spellings)), IsSwitch: flag.arity == noValue}
		for j, spelling := range flag.spellings {
			parameters[i].Names[j] = spelling[1:]
		}
	}
	return parameters
}

func (s *Section) parameter(name string) *flagSpec {
	flags := s.parsedFlags()
	if at := slices.IndexFunc(flags, func(f flagSpec) bool { return f.spellings[0][1:] == name }); at >= 0 {
		return &flags[at]
	}
	return nil
}

// Declares reports whether a cmdlet has a parameter whose own name this is.
func (s *Section) Declares(name string) bool { return s.parameter(name) != nil }

// Role returns that of a cmdlet's parameter, or "".
func (s *Section) Role(name string) Role {
	if flag := s.parameter(name); flag != nil {
		return Arg{}.withRole(flag.role).Role
	}
	return ""
}

// ParseBound reads the words of a cmdlet, in which each parameter has its own name and each value a parameter.
// The values of those that may be positional are operands too, for rules to match.
func (s *Section) ParseBound(argv []string, env Environment) *Call {
	p := parser{Call: &Call{Dashes: -1, Described: true, env: env, first: s, last: s}, argv: argv, next: 1, section: s}
	p.known, p.style = s.parsedFlags(), "go"
	for p.next < len(argv) {
		p.word()
	}
	p.chooseBehaviour(&s.Spec)
	p.assignRoles()
	for i, operand := range p.Operands {
		if operand.Role == Guess {
			p.Operands[i].Role = Text
		}
	}
	for _, flag := range p.Flags {
		name := strings.TrimPrefix(flag.Spellings[0], "-Literal")
		if flag.Detached && wellknown.ListHas(strings.ReplaceAll(s.Spec.Positional, "...", ""), strings.TrimPrefix(name, "-")) {
			p.Operands = append(p.Operands, Arg{Text: flag.Text, Role: Text, Index: flag.Index + 1})
		}
	}
	return p.Call
}
