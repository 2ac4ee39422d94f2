package process

import (
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Stream is a standard input.
type Stream struct {
	Text string
	// Inherited is set for the action's own input, of which nothing is known.
	Inherited bool
	// IsRecord is set for one item of a list, already cut out for `read`.
	IsRecord bool
	// From are the effects of the commands that feed it, if all that they read goes here.
	From []*effect.Effect
	// Next is the index in the log of the first effect after those.
	Next int

	// used is set once some of it may have been consumed.
	used bool
}

// Input consumes the standard input.
func (p Process) Input() string {
	in := p.Stdin
	switch {
	case in.Inherited:
		return p.Unknown(value.Any)
	case in.used && in.Text != "":
		// Another command took some of it, or this one did on another branch.
		return p.Lazy(in.Text, func() string {
			lines, _ := p.Values.Items(in.Text, "\n")
			return p.Values.SomeLines(lines)
		})
	}
	in.used = !in.IsRecord
	return in.Text
}

// A Sink is where a standard output goes.
type Sink int

// The sinks.
const (
	Shown    Sink = iota // to whoever runs the action
	Captured             // to a pipe, a file or a variable
	Dropped
)

// Deliver sends a command's output to the sink. It reports whether the caller is to capture it.
func (p Process) Deliver(output string) (captured bool) {
	if output != "" && p.Stdout == Shown {
		p.Log.NoteEscape()
		p.Disclose(output)
	}
	return output != "" && p.Stdout == Captured
}

// Disclose records that a value is shown or sent, with any secret that taints it.
func (p Process) Disclose(text string) {
	for _, taint := range p.Values.Summary(text).Taints {
		disclose(p, taint)
	}
}

// DiscloseDeferred is for a value that goes where the analysis does not follow it: into an argument or a file.
func (p Process) DiscloseDeferred(text string) {
	for _, taint := range p.Values.Summary(text).Taints {
		if taint.Kind == value.DeferredFile || taint.Kind == value.DeferredOutput {
			disclose(p, taint)
		}
	}
}

func disclose(p Process, taint value.Taint) {
	e := effect.Effect{Kind: effect.Read, Does: effect.SetOf(effect.PrintSecret)}
	switch taint.Kind {
	case value.FromFile, value.DeferredFile:
		read := Read
		if taint.Plain {
			read.Plain = func(string, bool) bool { return true }
		}
		p.Touch(read, taint.Name)
		return
	case value.DeferredOutput:
		e.Variable, e.Detail = effect.Unknown, "discloses what `"+taint.Name+"` printed"
	case value.FromEnvironment:
		e.Variable, e.Detail = "*", "discloses the environment, with any credentials in it"
	case value.FromVariable:
		e.Variable, e.Detail = taint.Name, "discloses $"+taint.Name
	}
	p.Emit(e)
}
