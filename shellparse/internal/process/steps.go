package process

import "github.com/progent-guard/guard/shellparse/internal/effect"

// A Step is a command that the line itself names, as opposed to one in a script that it runs.
type Step struct {
	// Run is nil for a builtin, and for a wrapper that is no effect itself.
	Run *effect.Effect
	// Reader is set if the command only reads what it is given, or only starts other steps.
	Reader bool
	// From and To are the positions in the log between which its effects lie.
	From, To int
	// Inspect returns the paths that the step names, or why its words do not show what it does.
	// Only a line that might be approved pays for that.
	Inspect func() (Named, error)
}

// Named are resolved paths that a step names: those that it may read, the folders in which it works, and the new logs that it writes.
type Named struct{ Paths, Dirs, Logs []string }

// AddStep records a step, if the process is one of the line itself.
func (p Process) AddStep(step *Step) {
	if p.Script == "" {
		p.Steps = append(p.Steps, step)
	}
}

// NoteIntricate records that the line itself has a construct that may do more than its steps show.
func (p Process) NoteIntricate(what string) {
	if p.Script == "" && p.Intricate == "" {
		p.Intricate = what
	}
}
