package process

import (
	"slices"
	"strings"
)

// WithArguments returns the process in which a program or a script runs with these arguments.
func (p Process) WithArguments(args []Word) Process {
	if p.Script == "" || p.Script == p.OwnScript {
		p.Given = args
	}
	return p
}

// IsNamedByLine reports whether a program that a script runs was the line's own choice: the line has spelt out the
// script, or has handed it the program's name or the whole command, as in `sh wrapper.sh npm install`.
func (p Process) IsNamedByLine(program string) bool {
	if p.Script == "" || p.Script == p.OwnScript {
		return true
	}
	given := Texts(p.Given)
	if slices.Contains(strings.Fields(p.Source), program) {
		// A task may be named after the program that it runs, so a name alone proves nothing.
		return strings.Contains(p.Source, " ") && strings.Contains(strings.Join(given, " "), p.Source)
	}
	return slices.ContainsFunc(given, func(arg string) bool {
		return slices.Contains(strings.FieldsFunc(arg, func(r rune) bool { return r == ' ' || r == '=' }), program)
	})
}
