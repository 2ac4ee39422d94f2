package bash

import (
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func (x *expander) commandSubstitution(w io.Writer, sub *syntax.CmdSubst) error {
	f := x.frame
	if sub.Backquotes {
		f = f.with(func(f *frame) { f.proc.InLine = false }) // its words are escaped differently
	}
	x.substituted, x.origin = true, nil
	stmts := sub.Stmts
	if len(stmts) == 1 && stmts[0].Cmd == nil && len(stmts[0].Redirs) == 1 && stmts[0].Redirs[0].Op == syntax.RdrIn {
		_, err := io.WriteString(w, x.values.Force(x.open(x.literal(stmts[0].Redirs[0].Word)))) // $(<file)
		return err
	}
	start := x.log.Position()
	outputs := x.capture(f, x.state, stmts)
	effects := x.log.Contained(start)
	if len(stmts) == 1 && effects != nil && f.proc.Stdin.Inherited {
		if commands, ok := literalPipeline(stmts[0]); ok {
			x.origin = &process.Pipeline{Commands: commands, Effects: effects}
		}
	}
	if !x.storing {
		x.log.NoteEscape()
	} else if taints := secrets.Defer(x.proc(), effects); taints != nil {
		secret := x.values.New(value.Unknown{Shape: value.Any, Taints: taints})
		outputs = []string{x.unknown(value.Any, append(outputs, secret)...)}
	}
	for i, output := range outputs {
		outputs[i] = x.trimLines(x.values.Force(output))
	}
	_, err := io.WriteString(w, x.values.OneOf(outputs))
	return err
}

// trimLines removes the newlines at the end of a text, also from each that it may be.
func (x *expander) trimLines(output string) string {
	output = strings.TrimRight(output, "\n")
	choices := x.values.Alternatives(output)
	if !slices.ContainsFunc(choices, func(choice string) bool { return strings.HasSuffix(choice, "\n") }) {
		return output
	}
	for i, choice := range choices {
		choices[i] = strings.TrimRight(choice, "\n")
	}
	return x.values.OneOf(choices)
}

func (x *expander) processSubstitution(sub *syntax.ProcSubst) (string, error) {
	if sub.Op == syntax.CmdIn {
		return x.files.NewPipe(x.values.OneOf(x.capture(x.frame, x.state, sub.Stmts))), nil
	}
	f := x.frame.with(func(f *frame) {
		f.proc.Stdin, f.proc.Stdout = &process.Stream{Text: x.unknown(value.Any, f.proc.Stdin.Text)}, process.Shown
	})
	x.shell(f, x.state, func(f *frame) flow { return x.list(f, states{x.state}, sub.Stmts) })
	return x.files.NewPipe(""), nil
}
