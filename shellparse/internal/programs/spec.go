package programs

import "strings"

// A Spec describes a program or one of its subcommands.
type Spec struct {
	// Like names the section that this one is another name for.
	Like string
	// Style is how flags are read: "" (clusters and abbreviations), "exact" (clusters only),
	// "go" (one dash or two before a whole name) or [WindowsStyle]. Subcommands inherit it.
	Style string
	// Flags lists flags as "-o,--output=ROLE". Subcommands inherit them.
	Flags string
	// Leading is set for flags that stand only before the subcommand, and so are not inherited.
	Leading bool
	// Reconfigures lists what lets a call choose other code for the program to run: flags, in every spelling, and text
	// that an argument holds. It counts in the program's own section, and no rule approves such a call.
	Reconfigures string
	// Positional names the parameters of a cmdlet that take values by position; the last may end in "..." to take all
	// others. Piped names the one that takes what is piped in.
	Positional, Piped string
	// Narrow lists those of a subcommand's names that do less than its others, as ci does beside install.
	Narrow string
	// Transparent is set for a wrapper that is no effect itself.
	Transparent bool
	// Partial is set for a program whose other subcommands are still read by convention.
	Partial bool
	// Tasks is set for a program whose operands are tasks, of which a call may name several in any order.
	Tasks bool
	// Language is that of a script whose first line names this program: "shell", or that of the role "code".
	Language string
	// Launcher matches the text of the start-up script that the program's own tools put in a project, as with gradlew.
	Launcher string
	Reader   *Reader `toml:"changes_nothing"`
	Behaviour
	When []Case
	// Examples maps a shell line to a summary of its effects.
	Examples map[string]string
}

// Behaviour is what a command does.
type Behaviour struct {
	// Operands has a role for each operand; one may end in "..." to take any number.
	Operands string
	// Default is the operand that is implied where the repeated role gets none.
	Default string
	// Effects lists "ROLE=VALUE" for what happens whatever the arguments are.
	Effects string
	// Formats has patterns, with "|" between them, for the only files that the role update edits in a folder.
	Formats string
	// Implies lists, as [Spec.Flags] does, the flags that rules see although the call says the same in another way.
	Implies string
	// Stdin is the role of the standard input.
	Stdin string
	// Does lists consequences.
	Does string
	// Prints says what the output is, where more is known than that it derives from the input.
	Prints Output
	// Handler names the code that knows a grammar which a description cannot express.
	Handler string
	// Detaches is set if it starts something that may go on after it has ended.
	Detaches bool
}

// A Case changes the behaviour where its condition holds. Does, Effects and Implies add up, the rest is replaced.
type Case struct {
	If string
	// Harmless cancels every effect but that of running the program.
	Harmless bool
	Behaviour
}

type arity int

const (
	noValue arity = iota
	attachedValue
	oneValue
	twoValues
)

type flagSpec struct {
	spellings []string // with their dashes
	arity     arity
	role      string
}

func parseFlags(list string) []flagSpec {
	var flags []flagSpec
	for item := range strings.FieldsSeq(list) {
		spellings, role, valued := strings.Cut(item, "=")
		flag := flagSpec{spellings: strings.Split(spellings, ","), role: strings.TrimLeft(role, "?=")}
		switch {
		case strings.HasPrefix(role, "?"):
			flag.arity = attachedValue
		case strings.HasPrefix(role, "="):
			flag.arity = twoValues
		case valued:
			flag.arity = oneValue
		}
		flags = append(flags, flag)
	}
	return flags
}

// Arguments returns an argument with each role that the description gives to one.
func (s Spec) Arguments() (args []Arg) {
	for _, flag := range parseFlags(s.Flags) {
		if flag.role != "" {
			args = append(args, Arg{}.withRole(flag.role))
		}
	}
	for _, b := range s.Behaviours() {
		for role := range strings.FieldsSeq(strings.ReplaceAll(b.Operands, "...", "")) {
			args = append(args, Arg{}.withRole(role))
		}
		args = append(args, fixedEffects(b.Effects)...)
	}
	return args
}

// Behaviours returns the plain behaviour and that of each case.
func (s Spec) Behaviours() []Behaviour {
	all := []Behaviour{s.Behaviour}
	for _, c := range s.When {
		all = append(all, c.Behaviour)
	}
	return all
}

func fixedEffects(list string) []Arg {
	var effects []Arg
	for item := range strings.FieldsSeq(list) {
		role, value, _ := strings.Cut(item, "=")
		effects = append(effects, Arg{Text: value}.withRole(role))
	}
	return effects
}
