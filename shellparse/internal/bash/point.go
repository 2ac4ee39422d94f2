package bash

import (
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A frame is the context of a statement, which the statement cannot change.
type frame struct {
	// proc has the streams, the machine and the script. Its folder and environment come from the state.
	proc process.Process
	// text is the code that is being run.
	text string
	// testing suspends `set -e`, as in the condition of an `if`.
	testing bool

	// exits and returns collect the branches that leave the shell, and the function or sourced file.
	exits, returns *flow
	loops          []*loop
}

func (f *frame) with(change func(*frame)) *frame {
	changed := *f
	change(&changed)
	return &changed
}

// A point is one command on one branch.
type point struct {
	*Interpreter
	frame *frame
	state *state
	// source is the command as it was written.
	source string
}

// at returns the same command in another state.
func (p point) at(s *state) point {
	p.state = s
	return p
}

// proc returns the process that the shell is at this point, and that its commands start as.
func (p point) proc() process.Process {
	proc := p.frame.proc
	proc.Dir, proc.Env = p.state.dir, process.Env{Shell: p.state, Cleared: p.state.envCleared}
	proc.Source, proc.InLoop = p.source, len(p.frame.loops) > 0
	return proc
}

func (p point) unknown(shape value.Shape, from ...string) string {
	return p.frame.proc.Unknown(shape, from...)
}

func (p point) opaque(why effect.Consequence, detail, cause string) {
	p.proc().Opaque(why, detail, cause)
}

func (p point) isLocal() bool { return p.frame.proc.Remote == nil }

// deliver sends a command's output to its sink, and returns the state after it.
func (p point) deliver(output string) *state {
	if !p.proc().Deliver(output) {
		return p.state
	}
	p.budget.Spend(len(output))
	if len(p.state.out)+len(output) > limit.ValueBytes {
		limit.Exceed("output of more than %d MB", limit.ValueBytes>>20)
	}
	return p.state.with(func(s *state) { s.out += output })
}
