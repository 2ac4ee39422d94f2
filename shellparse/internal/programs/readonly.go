package programs

import (
	"slices"
	"strings"
)

// ReadOnly says when a program does nothing but read the paths that it is given, and print.
type ReadOnly struct {
	// Names are those of the section's programs that this holds for.
	Names string
	// Flags are the only ones allowed. None writes, runs a program, takes names from a file or
	// follows the symlinks in a folder.
	Flags string
}

// Covers reports whether the program of this name can be read-only.
func (r ReadOnly) Covers(name string) bool { return slices.Contains(strings.Fields(r.Names), name) }

// Holds reports whether a command is read-only. It goes by the words alone, so that no mistake
// elsewhere in the description can let a flag through.
func (r ReadOnly) Holds(argv []string) bool {
	if !r.Covers(argv[0]) {
		return false
	}
	allowed := strings.Fields(r.Flags)
	isOther := func(letter rune) bool {
		return (letter < '0' || letter > '9') && !slices.Contains(allowed, "-"+string(letter))
	}
	return !slices.ContainsFunc(argv[1:], func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return strings.HasPrefix(arg, "-") &&
			(strings.Contains(arg, "/") || !slices.Contains(allowed, name) && strings.ContainsFunc(arg[1:], isOther))
	})
}
