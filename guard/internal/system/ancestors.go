package system

import (
	"iter"
	"os"
)

// A Process is another process, as it was started. What the system does not tell is nil.
type Process struct {
	ID   int
	Argv []string
	// Env returns its variables as NAME=value.
	Env func() []string
}

// maxAncestors ends a walk that reused process ids have made a cycle.
const maxAncestors = 128

// Ancestors yields the process that started this one, then the one that started that, and so on.
func Ancestors() iter.Seq[Process] {
	return func(yield func(Process) bool) {
		pid := os.Getppid()
		for n := 0; pid > 0 && n < maxAncestors; n++ {
			p, parent := describeProcess(pid)
			if p.ID, pid = pid, parent; !yield(p) {
				return
			}
		}
	}
}
