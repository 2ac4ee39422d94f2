package programs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/match"
)

// A Call is an argv as its program would read it.
type Call struct {
	Described   bool
	Transparent bool
	// Windows is set for a program that reads file names, and their wildcards, as Windows does.
	Windows bool
	// LacksSubcommand reports that there are subcommands, and that none of them was named.
	LacksSubcommand bool
	Subcommands     []Subcommand
	Flags           []Flag
	Operands        []Arg
	// Dashes is the number of operands before "--", or -1 where there is none.
	Dashes int
	// Harmless reports a dry run or a request for help.
	Harmless bool
	Behaviour
	// Fixed holds the behaviour's effects and the implied operand.
	Fixed []Arg

	env Environment
	// first is the program's section, and last that of the innermost subcommand.
	first, last *Section
	// flagSpecs are the described flags that it may have.
	flagSpecs []flagSpec
	// flagsEnd is the position of the first word that cannot be a flag, as after "--", or else zero.
	flagsEnd int
}

// An Environment holds the variables that a program starts with. nil has none.
type Environment interface {
	Getenv(name string) string
	// Changed reports whether the action has given a variable another value than it inherited.
	Changed(name string) bool
}

// A Subcommand is a word that selects a section.
type Subcommand struct {
	// Names are those that mean the same as the word, or more. Narrower are the section's other names.
	Names, Narrower []string
	Index           int
}

// An Arg is an operand or the value of a flag.
type Arg struct {
	Text string
	Role Role
	// Language is that of code, or the dialect of statements.
	Language string
	// Index is its position in the argv. It is zero for one that the description implies.
	Index int
	// MaybeValue is set for an operand that follows a flag which is not described.
	MaybeValue bool
}

// A Flag is one use of a flag. Index is where the flag itself stands.
type Flag struct {
	Arg
	// Spellings have their dashes.
	Spellings []string
	Described bool
	// Valued reports that Text was given as its value, and Detached that it was in a word of its own.
	Valued, Detached bool

	needsValue bool
}

// Is reports whether the flag has one of these spellings.
func (f Flag) Is(spellings ...string) bool {
	return slices.ContainsFunc(spellings, func(spelling string) bool { return slices.Contains(f.Spellings, spelling) })
}

// Has reports whether any of the flags is in force: given, and not undone by "=false" or a later "--no-".
func (c *Call) Has(spellings ...string) bool {
	return slices.ContainsFunc(spellings, c.has)
}

func (c *Call) has(spelling string) bool {
	var last *Flag
	for i := range c.Flags {
		flag := &c.Flags[i]
		name, negates := strings.CutPrefix(flag.Spellings[0], "--no-")
		if slices.Contains(flag.Spellings, spelling) {
			last = flag
		} else if negates && last != nil && slices.Contains(last.Spellings, "--"+name) {
			last = nil
		}
	}
	return last != nil && (last.needsValue || !last.Valued || !match.Any("false|f|none|no|0", last.Text))
}

// Values returns the value of each use of a flag.
func (c *Call) Values(spelling string) (values []string) {
	for _, flag := range c.Flags {
		if slices.Contains(flag.Spellings, spelling) && (flag.Valued || !flag.Described && flag.Text != "") {
			values = append(values, flag.Text)
		}
	}
	return values
}

// Value returns the last value of a flag, or "".
func (c *Call) Value(spelling string) string {
	if values := c.Values(spelling); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// Operand returns the nth operand, or "".
func (c *Call) Operand(n int) string {
	if n >= len(c.Operands) {
		return ""
	}
	return c.Operands[n].Text
}

// Texts returns the operands.
func (c *Call) Texts() []string {
	texts := make([]string, len(c.Operands))
	for i, operand := range c.Operands {
		texts[i] = operand.Text
	}
	return texts
}

// Arguments returns the fixed effects, the flags' values and the operands.
func (c *Call) Arguments() []Arg {
	args := slices.Clone(c.Fixed)
	for _, flag := range c.Flags {
		if arg := flag.Arg; arg.Role != "" {
			if flag.Detached {
				arg.Index++
			}
			args = append(args, arg)
		}
	}
	return append(args, c.Operands...)
}

// TakesSubcommands reports whether the program's description tells its calls apart by their first words.
func (c *Call) TakesSubcommands() bool {
	return len(c.first.Subs) > 0 || slices.ContainsFunc(c.first.Spec.When, func(when Case) bool {
		return when.Does != "" && strings.Contains(when.If, "$")
	})
}

// IsPartial reports whether the program's description leaves some of its calls to be read by convention.
func (c *Call) IsPartial() bool { return c.first.Spec.Partial }

// ImpliedFlags returns the spellings of each flag that the call has in effect, although it is not written.
func (c *Call) ImpliedFlags() (flags [][]string) {
	for _, implied := range parseFlags(c.Implies) {
		if !slices.ContainsFunc(c.Flags, func(f Flag) bool { return f.Is(implied.spellings...) }) {
			flags = append(flags, implied.spellings)
		}
	}
	return flags
}

// StdinArg returns the role of the standard input.
func (b Behaviour) StdinArg() Arg { return Arg{}.withRole(b.Stdin) }

// KeepsLines reports whether the program prints only whole lines of its input.
func (c *Call) KeepsLines() bool {
	return c.Prints == PrintsLines || c.Prints == PrintsInput
}

// chooseBehaviour works out the behaviour from the arguments that have been read so far.
func (c *Call) chooseBehaviour(spec *Spec) {
	c.Behaviour, c.Harmless = spec.Behaviour, false
	for _, when := range spec.When {
		if !c.holds(when.If) {
			continue
		}
		c.Harmless = c.Harmless || when.Harmless
		c.Detaches = c.Detaches || when.Detaches
		c.Does += " " + when.Does
		c.Implies += " " + when.Implies
		c.Formats = cmp.Or(when.Formats, c.Formats)
		c.Effects += " " + when.Effects
		c.Behaviour.Operands = cmp.Or(when.Operands, c.Behaviour.Operands)
		c.Default = cmp.Or(when.Default, c.Default)
		c.Stdin = cmp.Or(when.Stdin, c.Stdin)
		c.Prints = cmp.Or(when.Prints, c.Prints)
		c.Handler = cmp.Or(when.Handler, c.Handler)
	}
}

// assignRoles gives each operand its role. One that the description leaves out gets [Guess].
func (c *Call) assignRoles() {
	roles := strings.Fields(c.Behaviour.Operands)
	repeated := slices.IndexFunc(roles, func(role string) bool { return strings.HasSuffix(role, "...") })
	extra := max(0, len(c.Operands)-len(roles)+1) // how many the repeated role gets
	for i := range c.Operands {
		at := i
		if repeated >= 0 && i >= repeated {
			at = max(repeated, i-extra+1)
		}
		role := string(Guess)
		if at < len(roles) {
			role = strings.TrimSuffix(roles[at], "...")
		}
		c.Operands[i] = c.Operands[i].withRole(role)
	}
	c.Fixed = fixedEffects(c.Effects)
	if repeated >= 0 && extra == 0 && c.Default != "" {
		c.Fixed = append(c.Fixed, Arg{Text: c.Default}.withRole(strings.TrimSuffix(roles[repeated], "...")))
	}
}

// holds evaluates a condition: alternatives joined by " or ", each a list of terms that must all hold.
func (c *Call) holds(condition string) bool {
	for alternative := range strings.SplitSeq(condition, " or ") {
		if !slices.ContainsFunc(strings.Fields(alternative), func(term string) bool {
			term, negated := strings.CutPrefix(term, "!")
			return c.termHolds(term) == negated
		}) {
			return true
		}
	}
	return false
}

func (c *Call) termHolds(term string) bool {
	if count, ok := strings.CutPrefix(term, "#>"); ok {
		n, _ := strconv.Atoi(count)
		return len(c.Operands) > n
	}
	subject, patterns, compared := strings.Cut(term, "=")
	switch {
	case subject == "#":
		return patterns == strconv.Itoa(len(c.Operands))
	case subject == "verb":
		return c.hasVerb(patterns)
	case subject == "*":
		return slices.ContainsFunc(c.values(), func(value string) bool { return matches(patterns, value) })
	case subject == "preview":
		return c.namesPreview()
	case subject == "$*":
		return slices.ContainsFunc(c.Operands, func(a Arg) bool { return matches(patterns, a.Text) })
	case strings.HasPrefix(subject, "$"):
		n, _ := strconv.Atoi(subject[1:])
		return c.operandMatches(n, patterns)
	case strings.HasPrefix(subject, "changed:"):
		return c.env != nil && c.env.Changed(subject[len("changed:"):])
	case strings.HasPrefix(subject, "env:"):
		if c.env == nil {
			return false
		}
		value := c.env.Getenv(subject[len("env:"):])
		return value != "" && (!compared || matches(patterns, value))
	case compared:
		return slices.ContainsFunc(c.Values(subject), func(value string) bool { return matches(patterns, value) })
	}
	return c.Has(subject)
}

// operandMatches tests the nth operand, counting those that may be a flag's value both ways.
func (c *Call) operandMatches(n int, patterns string) bool {
	certain := 0
	for i, operand := range c.Operands {
		if certain < n && i >= n-1 && matches(patterns, operand.Text) {
			return true
		}
		if !operand.MaybeValue {
			certain++
		}
	}
	return false
}
