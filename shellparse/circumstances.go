package shellparse

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/target"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// The methods in this file do their work when they are called, so that only a rule that asks pays for it.

// Branches returns each branch that the effect may commit or push to, or else each that may be checked out when
// it takes place. "" is no branch, as with a detached HEAD. The result is nil for an effect that the analysis has
// not made, unless it has [Effect.Onto].
func (e Effect) Branches() []string {
	if e.Onto != nil {
		return e.Onto
	}
	return e.fromOrigins(func(o process.Origin) (branches []string) {
		for _, stated := range o.Branches {
			branches = append(branches, o.Values.Each(stated()...)...)
		}
		if branches != nil {
			return branches
		}
		if e.Remote != "" || strings.Contains(e.Resolved, Unknown) {
			return o.CheckedOut(o, "")
		}
		return o.CheckedOut(o, fspath.Slashed(e.Resolved))
	})
}

// Getenv returns each value that a variable may have for the program of a Run. One that is not set is "".
// A value may be a secret, so do not show it.
func (e Effect) Getenv(name string) []string {
	if text, ok := e.assignedByOperand(name); ok {
		return []string{text}
	}
	if e.origins != nil {
		return e.fromOrigins(func(o process.Origin) []string { return target.Variable(o.Process, name) })
	}
	for _, pair := range slices.Backward(e.Env) {
		if text, ok := strings.CutPrefix(pair, name+"="); ok {
			return []string{text}
		}
	}
	return []string{""}
}

// assignedByOperand returns the value that a task runner is given as NAME=value, which wins over its environment.
func (e Effect) assignedByOperand(name string) (text string, found bool) {
	if e.Command == nil || !slices.Contains([]string{"make", "gmake", "just", "rake", "task"}, e.Command.Program) {
		return "", false
	}
	for _, word := range e.Command.Words {
		if left, right, assigns := strings.Cut(word.Text, "="); assigns && strings.TrimRight(left, ":+?") == name {
			text, found = right, true
		} else if word.Wild || !assigns && word.Unknown {
			text, found = Unknown, true
		}
	}
	return text, found
}

// fromOrigins asks each process that has the effect. An answer that is past a limit is unknown.
func (e Effect) fromOrigins(ask func(process.Origin) []string) (answers []string) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case limit.Exceeded:
			answers = []string{Unknown}
		default:
			panic(cause)
		}
	}()
	for _, o := range e.origins {
		for _, answer := range ask(*o) {
			answers = append(answers, value.Show(answer))
		}
	}
	slices.Sort(answers)
	return slices.Compact(answers)
}

// PossibleTargets returns [Effect.Targets], with one that is [Unknown] if a word that cannot be determined may
// choose another. For a program or a tool that is not known, it goes by the usual names of flags and arguments.
func (e Effect) PossibleTargets() []Target {
	targets := slices.Concat(e.Targets, e.guessedTargets)
	if e.Command == nil {
		return targets
	}
	for _, o := range e.origins {
		for _, inherited := range o.Targets {
			if !slices.Contains(targets, Target(inherited)) {
				targets = append(targets, Target(inherited))
			}
		}
	}
	if e.Command.targetsOpen {
		targets = append(targets, Target{Name: Unknown})
	}
	if e.Command.targetsDescribed {
		return targets
	}
	for _, flag := range e.Command.Flags {
		for _, name := range flag.Names {
			if t, ok := target.ByConvention(name, flag.Value); ok {
				targets = append(targets, Target(t))
			}
		}
	}
	return targets
}

// Direct reports whether the action's line itself names the effect, as opposed to a script or a task that it runs.
// Code that the line hands to an interpreter is its own, and so is a command that it hands to a script.
func (e Effect) Direct() bool {
	return e.Script == "" || strings.HasPrefix(e.Script, "inline ") || e.Command != nil && e.Command.direct
}
