package confine

import (
	"slices"

	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/sandbox/ticket"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A line such as `git pull && npm test` cannot run in one sandbox: git may have to change a policy, which the
// tests must not. So it runs in stages, each in a sandbox of its own, and the agent's shell joins them.

// needsMore reports whether a line needs access that a program which guard has not read must not share.
func needsMore(line sandbox.Line) bool {
	return len(line.Checkouts) > 0 || len(line.Installs) > 0 || line.RemovesWorkTree
}

// stagesOf divides a line. It returns nil if the line needs no dividing, or would mean something else in parts.
// examine describes a part of the line alone.
func stagesOf(whole sandbox.Line, steps []ticket.Step, examine func(part string) sandbox.Line) (stages []ticket.Stage) {
	var (
		moves       string // the cd steps so far
		joinable    bool   // the last stage needs nothing more
		leavesState bool
		parts       []sandbox.Line
	)
	for _, step := range steps {
		var own sandbox.Line
		if step.Dir == "" {
			own = examine(moves + step.Text)
		}
		last, isOrdinary := len(stages)-1, !needsMore(own) && (step.Dir == "" || leavesState)
		switch {
		// Operators bind from the left, so `a && b || c` is not `a && { b || c; }`.
		case joinable && isOrdinary && (stages[last].Operator == ";" || stages[last].Operator == step.Operator):
			stages[last].Text += " " + step.Operator + " " + step.Text
		case leavesState, step.LooksBack, needsMore(own) && !own.Known && !own.OnlyInstalls:
			return nil
		default:
			stages, parts = append(stages, ticket.Stage{Operator: step.Operator, Text: step.Text, Dir: step.Dir}), append(parts, own)
			if joinable = isOrdinary; step.Dir != "" {
				moves += "cd " + step.Dir + " && "
			}
		}
		leavesState = leavesState || step.LeavesState
	}
	checkouts := 0
	for i, own := range parts {
		stages[i].Line, checkouts = stageLine(whole, own, parts), checkouts+len(own.Checkouts)
	}
	// Alone, a step may not show all that it does, as in a folder that the line has yet to make.
	if checkouts < len(whole.Checkouts) || !slices.ContainsFunc(parts, needsMore) {
		return nil
	}
	return stages
}

// stageLine describes one of the parts of a line. No part is granted a file that the whole was not admitted to.
func stageLine(whole, own sandbox.Line, parts []sandbox.Line) sandbox.Line {
	line := whole
	line.Checkouts, line.Installs, line.OnlyInstalls = own.Checkouts, own.Installs, own.OnlyInstalls
	line.Known = own.Known && needsMore(own)
	// An earlier stage may have changed what a name leads to, so a stage that reads or writes is never plain.
	line.Plain = own.Plain && own.RemovesWorkTree &&
		!slices.ContainsFunc(own.Admitted, func(a rules.Approval) bool { return a.Kind != shellparse.Delete })
	line.Admitted = slices.DeleteFunc(slices.Clone(whole.Admitted), func(a rules.Approval) bool {
		isRemoval := slices.ContainsFunc(parts, func(p sandbox.Line) bool { return p.RemovesWorkTree && slices.Contains(p.Admitted, a) })
		return (line.Plain || isRemoval) && !slices.Contains(own.Admitted, a)
	})
	return line
}
