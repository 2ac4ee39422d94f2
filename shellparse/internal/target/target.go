// Package target works out what a command acts on: a cluster, an account, a host or a database.
//
// A program's description lists the sources of each target in the order in which the program consults
// them: flags, variables, earlier commands of the line, and settings files. [Memory.Find] takes the first
// that has a value, before the program runs, so that the commands which it starts can inherit the targets.
// [Use.Conclude] then states on the effect whether the call changes production, and whether what it
// destroys is throwaway or was just made. A target is known by its name alone: nothing is contacted.
package target

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/lang/dbscript"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Use is the targets of one call. Its methods do nothing on nil, which stands for a call with none.
type Use struct {
	memory *Memory
	proc   process.Process
	spec   *programs.TargetSpec
	args   *programs.Call
	// own are the call's targets, without those that it inherits.
	own []effect.Target
	// open is set if a word that cannot be determined may choose other targets.
	open bool

	// What its statements do.
	writes, hasStatements, usesDatabase bool
	databases                           []effect.Target
	steps                               []dbscript.Step
}

// Find returns the targets of a call, given the descriptions that name its program.
func (m *Memory) Find(p process.Process, specs []*programs.TargetSpec, args *programs.Call, words []process.Word) *Use {
	if len(specs) == 0 && (p.Remote == nil || len(p.Targets) == 0) {
		return nil
	}
	u := &Use{memory: m, proc: p, args: args.Flat()}
	if at := slices.IndexFunc(specs, func(s *programs.TargetSpec) bool { return u.holds(s.If) }); at >= 0 {
		u.spec = specs[at]
	} else {
		u.spec = &programs.TargetSpec{}
	}
	if len(u.spec.Targets) == 0 && p.Remote == nil {
		return nil
	}
	for _, entry := range u.spec.Targets {
		kind, sources, _ := strings.Cut(entry, " ")
		for _, f := range u.first(sources) {
			if t, ok := u.newTarget(kind, f); ok && !slices.Contains(u.own, t) {
				u.own = append(u.own, t)
			}
		}
	}
	if u.open = mayHideFlag(p, args, words); !u.open {
		discountLocal(u.own)
	}
	return u
}

// mayHideFlag reports an unknown word that may be a flag such as --context. What a local tool prints is taken
// for names, and so is one word in the only place where a name can stand, as in `delete pod "$name"`.
func mayHideFlag(p process.Process, args *programs.Call, words []process.Word) bool {
	for i, operand := range args.Operands {
		if i == args.Dashes || operand.Role != programs.Text && operand.Role != programs.Guess {
			break
		}
		u, splits := p.Values.Summary(operand.Text), words[operand.Index].Splits
		isName := !splits && i == 1 && len(args.Operands) == 2 && len(args.Subcommands) > 0
		if (splits || value.StartsUnknown(operand.Text)) && u.Shape > value.Subpath && u.Namer == 0 && !isName &&
			!value.Known(p.Values.Reveal(operand.Text)) {
			return true
		}
	}
	return slices.ContainsFunc(args.Flags, func(f programs.Flag) bool { return !value.Known(f.Spellings[0]) })
}

// Targets returns the call's own targets.
func (u *Use) Targets() []effect.Target {
	if u == nil {
		return nil
	}
	return u.own
}

// Pass gives the targets to a command that the program starts, if that runs on them or with them.
func (u *Use) Pass(child process.Process) process.Process {
	if u != nil && (u.spec.Passes || child.Remote != u.proc.Remote) {
		child.Targets = slices.Concat(u.proc.Targets, u.own)
	}
	return child
}

// maxStatementBytes bounds the statements that are searched for their targets.
const maxStatementBytes = 256 << 10

// Statements notes what a database client is given to run.
func (u *Use) Statements(dialect, text string) {
	if u == nil {
		return
	}
	u.hasStatements = true
	if len(text) > maxStatementBytes {
		u.writes, u.usesDatabase, u.steps = true, true, append(u.steps, dbscript.Step{})
		u.databases = append(u.databases, effect.Target{Kind: database, Name: effect.Unknown}) // a dump may name any
		return
	}
	u.steps = append(u.steps, dbscript.Steps(dialect, text)...)
	names, usesCurrent := dbscript.Databases(dialect, text)
	u.usesDatabase = u.usesDatabase || usesCurrent
	u.writes = u.writes || dbscript.Changes(dialect, text)
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > limit.Alternatives {
		names = append(names[:limit.Alternatives], value.Top)
	}
	for _, name := range names {
		if t, ok := u.newTarget(database, found{name, "the statement"}); ok && !slices.Contains(u.databases, t) {
			u.databases = append(u.databases, t)
		}
	}
}

// Conclude puts the targets, and what follows from them, on the effect of running the program. delegates
// says that it ran other commands, which are judged themselves. The shell is to remember the result where the call succeeds.
func (u *Use) Conclude(e *effect.Effect, delegates bool) []process.Binding {
	if u == nil || e == nil {
		return nil
	}
	own := u.own
	if u.hasStatements && !u.usesDatabase && len(u.databases) > 0 {
		own = slices.DeleteFunc(slices.Clone(own), func(t effect.Target) bool { return t.Kind == database })
	}
	own = slices.Concat(own, u.databases)
	all := slices.Concat(u.proc.Targets, own)
	e.Command.Targets = all
	e.Command.TargetsDescribed = len(u.spec.Targets) > 0
	e.Command.TargetsOpen = e.Command.TargetsDescribed && u.open
	if u.args.Harmless {
		return nil
	}
	u.readConsole(e)
	made, onlyNew := u.followSteps()
	harms := slices.ContainsFunc(harmsTarget, e.Does.Has)
	u.noteChange(e, own, harms, delegates)
	switch {
	case !u.open && u.isThrowaway(own, e):
		if harms {
			e.Facts.Add(effect.Throwaway)
		}
	case slices.ContainsFunc(all, isProduction):
		if harms || u.changes(e, delegates) {
			e.Does.Add(effect.ChangeProduction)
		}
	case harms && !u.open && (u.removesOnlyNew() || onlyNew && e.Does == effect.SetOf(effect.DestroyDatabase)):
		e.Facts.Add(effect.JustMade)
	}
	return slices.Concat(u.choose(), u.make(), made)
}

// readConsole notes what the code that is given to a framework's console does to its database.
func (u *Use) readConsole(e *effect.Effect) {
	for _, code := range u.first(u.spec.Console) {
		destructive, changes := dbscript.Console(code.text)
		if u.writes = u.writes || changes; destructive != "" {
			e.Does.Add(effect.DestroyDatabase)
			e.Detail = cmp.Or(e.Detail, value.Show(destructive))
		}
	}
}

// harmsTarget are the consequences that fall on a call's targets.
var harmsTarget = []effect.Consequence{
	effect.DestroyCloud, effect.DestroyDatabase, effect.DestroyContainer, effect.ChangeCluster,
	effect.DisruptCloud, effect.WidenAccess,
}

func isProduction(t effect.Target) bool { return t.Production }

// changes reports whether the call may change its targets.
func (u *Use) changes(e *effect.Effect, delegates bool) bool {
	switch s := u.spec; {
	case u.writes:
		return true
	case s.Reads != "" && u.holds(s.Reads), len(u.args.Operands) == 0 && u.args.Has("--help", "--version"):
		return false
	case s.Changes != "":
		return u.holds(s.Changes)
	case len(s.Targets) > 0:
		return s.Reads != "" && len(u.args.Operands) > 0
	}
	// This is any other program on a production host.
	return !delegates && !e.Command.ReadOnly && !u.hasStatements
}

// holds evaluates a condition, in which "always" holds for every call.
func (u *Use) holds(condition string) bool { return condition == "always" || u.args.Holds(condition) }

// named returns the name of the call's own target of a kind, or "". Of several it is one that cannot be determined.
func (u *Use) named(kind string) (name string) {
	for _, t := range u.own {
		if t.Kind == kind && name != "" && name != t.Name || t.Kind == kind && strings.Contains(t.Name, effect.Unknown) {
			return value.Top
		} else if t.Kind == kind {
			name = t.Name
		}
	}
	return name
}
