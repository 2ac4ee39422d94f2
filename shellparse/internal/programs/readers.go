package programs

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
)

// AnyFlags stands for every flag in [Reader.Flags].
const AnyFlags = "*"

// A Reader says which calls of a section change no file and no git state. Its lists have spaces between
// their items.
type Reader struct {
	// Names limits it to some of the section's names.
	Names string
	// Alone lists arguments such as --version: it holds for a call that has one of them and no other,
	// whatever the keys below say.
	Alone string
	// Flags lists the flags that a call may have, each by any of its spellings, or is [AnyFlags].
	Flags string
	// Except lists, in every spelling, the flags that AnyFlags leaves out.
	Except string
	// First lists the words of which one must come straight after the section's own.
	First string
	// If is a condition that must hold too.
	If string
	// Beyond lists what makes a call look at more than the paths that it is given: flags, in every spelling, and text
	// that an argument holds. It is [AnyFlags] if every call does.
	Beyond string
	// Follows lists, in every spelling, the flags with which a search follows the links in the trees that it reads.
	Follows string

	Examples, Counterexamples []string
}

// An Uncertain says what else a word may be, where it cannot be determined.
type Uncertain struct{ Flag, Several bool }

// ChangesNothing reports whether the description says that the program itself only reads and prints.
// The commands that it runs, and a script that its handler reads, are not covered.
// argv starts with the program's bare name, and uncertain is asked about positions in it.
func (c *Call) ChangesNothing(argv []string, uncertain func(index int) Uncertain) bool {
	own, r := c.sectionIndex(), c.last.Spec.Reader
	if r == nil || slices.ContainsFunc(c.Flags, func(f Flag) bool { return f.Index < own && !c.allowsEarly(f) }) {
		return false
	}
	args := argv[own+1:]
	switch {
	case r.Names != "" && !wellknown.ListHas(r.Names, argv[own]):
		return false
	case len(args) == 1 && wellknown.ListHas(r.Alone, args[0]):
		return true
	case r.Flags == "", r.First != "" && (len(args) == 0 || !wellknown.ListHas(r.First, args[0])):
		return false
	case r.takesAnything() && own == 0:
		return true
	case c.Harmless && len(c.Operands) > 0: // its script or command has not been looked at
		return false
	}
	for i := 1; i < len(argv); i++ {
		if i > own && mayHoldFlag(argv[i], r.Except) || c.mayMislead(i, uncertain(i), r) {
			return false
		}
	}
	return (r.If == "" || c.holds(r.If)) &&
		!slices.ContainsFunc(c.Flags, func(f Flag) bool { return f.Index > own && !r.allows(f) })
}

// StaysWithin reports whether a call that changes nothing also looks at nothing but the paths that it is given:
// not at the network, other processes, the environment, the targets of links in a folder or files that a file names.
func (c *Call) StaysWithin(argv []string) bool {
	r := c.last.Spec.Reader
	if len(argv) == 2 && wellknown.ListHas(r.Alone, argv[1]) {
		return r.Flags != "" || r.Beyond == "" // with no flags listed, Beyond can only be about this call
	}
	return r.Beyond != AnyFlags && !holdsAny(argv[1:], r.Beyond+" "+r.Follows)
}

// OnlyFollowsLinks reports a call that changes nothing, and that stays within its paths unless their trees hold a link.
func (c *Call) OnlyFollowsLinks(argv []string) bool {
	r := c.last.Spec.Reader
	return r.Follows != "" && holdsAny(argv[1:], r.Follows) && !holdsAny(argv[1:], r.Beyond)
}

// holdsAny reports whether a word may hold one of the listed flags, or holds one of the listed texts.
func holdsAny(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		for text := range strings.FieldsSeq(list) {
			if text[0] != '-' && strings.Contains(word, text) {
				return true
			}
		}
		return mayHoldFlag(word, list)
	})
}

// IsDescribedReader reports whether the call's section says that any call changes nothing.
func (c *Call) IsDescribedReader() bool {
	return c.last != nil && c.last.Spec.Reader != nil && c.last.Spec.Reader.takesAnything()
}

// Piped names the parameter of a cmdlet that takes what is piped in.
func (c *Call) Piped() string { return c.last.Spec.Piped }

// IsReconfigured reports a flag before the subcommand that even a reader may not have, such as git's -c,
// or an argument that [Spec.Reconfigures] lists.
func (c *Call) IsReconfigured(args []string) bool {
	if c.first != nil && holdsAny(args, c.first.Spec.Reconfigures) {
		return true
	}
	return len(c.Subcommands) > 0 && c.first.Spec.Leading && c.first.Spec.Reader != nil &&
		slices.ContainsFunc(c.Flags, func(f Flag) bool { return f.Index < c.Subcommands[0].Index && !c.allowsEarly(f) })
}

// sectionIndex returns the position of the word that selects the call's section.
func (c *Call) sectionIndex() int {
	if len(c.Subcommands) == 0 {
		return 0
	}
	return c.Subcommands[len(c.Subcommands)-1].Index
}

// allowsEarly reports whether a flag may stand before that word: only a leading one that the program's section allows.
func (c *Call) allowsEarly(f Flag) bool {
	program := &c.first.Spec
	return program.Leading && program.Reader != nil && f.Index < c.Subcommands[0].Index && program.Reader.allows(f)
}

// mayMislead reports whether the word at index may make the call one that r does not hold for.
func (c *Call) mayMislead(index int, word Uncertain, r *Reader) bool {
	switch {
	case word == Uncertain{}:
		return false
	case word.Several && r.If != "": // the condition may count operands
		return true
	case c.flagsEnd > 0 && index >= c.flagsEnd:
		return false
	case slices.ContainsFunc(c.Flags, func(f Flag) bool { return f.Detached && f.Index+1 == index }):
		return word.Several
	}
	return word.Flag && (!r.takesAnything() || index < c.sectionIndex())
}

func (r *Reader) takesAnything() bool { return r.Flags == AnyFlags && r.Except == "" && r.If == "" }

func (r *Reader) allows(f Flag) bool {
	return r.Flags == AnyFlags || wellknown.ListHasAny(r.Flags, f.Spellings)
}

// mayHoldFlag reports whether a word may hold one of the listed flags: whole, abbreviated or in a cluster.
// It goes by the word alone, so that no mistake elsewhere in the description can let the flag through.
func mayHoldFlag(word, flags string) bool {
	if len(word) < 2 || word[0] != '-' || word == "--" {
		return false
	}
	name, _, _ := strings.Cut(word, "=")
	for flag := range strings.FieldsSeq(flags) {
		switch isLong := word[1] == '-'; {
		case name == flag, isLong && strings.HasPrefix(flag, name), !isLong && len(flag) == 2 && flag[0] == '-' && strings.Contains(word, flag[1:]):
			return true
		}
	}
	return false
}
