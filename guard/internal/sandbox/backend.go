package sandbox

// HelperName is the argv[0] under which a back end may start guard again, to confine a command.
const HelperName = "guard-sandbox"

// A Backend enforces plans with the features of one operating system.
type Backend interface {
	// Check tries a plan without a command. It describes each feature that this machine lacks, and
	// what stays unenforced without it.
	Check(plan *Plan) (missing []string)
	// Start starts a command as a child process, and returns once that is confined. If a feature is
	// missing it fails, unless bestEffort is set. It calls plan as late as it can, and at least once.
	Start(c Command, plan func() (*Plan, error), bestEffort bool) (Process, error)
	// Enter is called, with its arguments, in a process that Start has run under [HelperName]. It confines
	// that process and returns the command to replace it with, which is empty after a failure.
	Enter(args []string) Command
	// Gaps describes what the back end leaves open even where Check finds nothing missing.
	Gaps(plan *Plan) []string
	// IsConfined reports whether the kernel keeps this process from changing guard's state folder.
	IsConfined(stateDir string) bool
}

// A Command is a program with its arguments, and its environment.
type Command struct{ Argv, Env []string }

// A Process is a confined command that has started.
type Process struct {
	PID int
	// Missing describes the features that a best-effort run does without.
	Missing []string
}
