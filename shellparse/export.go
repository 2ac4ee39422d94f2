package shellparse

import (
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
)

// export converts a log to the exported types.
func export(p process.Process) []Effect {
	distinct := p.Log.Distinct()
	effects := make([]Effect, len(distinct))
	for i, same := range distinct {
		e := p.Log.All()[same[0]]
		effects[i] = exportEffect(e)
		for _, at := range same {
			effects[i].origins = append(effects[i].origins, &p.Origins[at])
		}
		if e.Kind == effect.Read && e.Remote == "" && e.Path != "" {
			effects[i].plain = func(path string) bool { return secrets.ShowsNone(p, e, path) }
		}
		if p.Paths.OnWindows() {
			effects[i] = effects[i].inWindowsForm(p.Paths)
		}
	}
	return effects
}

func exportEffect(e *effect.Effect) Effect {
	exported := Effect{
		Kind: Kind(e.Kind), Source: e.Source, Dir: e.Dir, Script: e.Script, Remote: e.Remote, Detail: e.Detail,
		Does: exportSet[Consequence](e.Does), Facts: exportSet[Fact](e.Facts), Command: exportCommand(e.Command),
		Path: e.Path, Resolved: e.Resolved, Reach: Reach(e.Reach), To: e.To, Variable: e.Variable,
		Routine: exportSet[Consequence](e.Routine),
		Keeps:   e.Keeps, Quiet: e.Quiet, Guessed: e.Guessed,
		Ref: e.Ref, Commit: e.Commit, Host: e.Host, Sends: e.Sends,
	}
	if e.Command != nil {
		for _, t := range e.Command.Targets {
			exported.Targets = append(exported.Targets, Target(t))
		}
	}
	if e.Filter != nil {
		exported.filter = *e.Filter
	}
	return exported
}

func exportSet[To, From ~string](set effect.Set[From]) (names []To) {
	for name := range set.All() {
		names = append(names, To(name))
	}
	return names
}

func exportCommand(c *effect.Command) *Command {
	if c == nil {
		return nil
	}
	exported := &Command{
		Argv: c.Argv, Program: c.Program, Aliases: c.Aliases, direct: c.Direct, File: c.File, site: c.Site, accounted: c.Accounted,
		OnPath: c.OnPath, Described: c.Described, ReadOnly: c.ReadOnly,
		targetsDescribed: c.TargetsDescribed, targetsOpen: c.TargetsOpen,
	}
	for _, w := range c.Words {
		exported.Words = append(exported.Words, Word{w.Text, w.Aliases, w.Narrower, w.Unknown, w.Wild, w.MaybeValue, w.Index})
	}
	for _, flag := range c.Flags {
		exported.Flags = append(exported.Flags, Flag(flag))
	}
	return exported
}
