package git

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A command is one run of git in one folder.
type command struct {
	call *invoke.Call
	proc process.Process
	// args has the subcommand's flags, and globals those before it.
	args    *programs.Call
	globals programs.Call
	// settings are those that the command brings along, through -c or the environment.
	settings []setting

	values *value.Table
	files  *overlay.FS
	paths  fspath.Style
	memory *Memory
	found  *repository
	// removes is set if the command is told to remove files. Others only bring back a version that git has.
	removes bool
	// onto has the branches that the command pushes or commits to, where those need not be checked out.
	onto []string
}

// newCommand moves a call to dir, and sets git's own flags apart from the subcommand's.
func (m *Memory) newCommand(c *invoke.Call, dir string) *command {
	p := c.Proc
	if dir != p.Dir {
		p = p.WithDir(dir)
	}
	if local, mounted := p.Local(".", true); mounted && p.Remote != nil {
		p.Remote = nil
		p = p.WithDir(local)
	}
	g := &command{call: c.In(p), proc: p, args: new(*c.Args), values: c.Values, files: c.Files, paths: c.Paths, memory: m}
	flags := g.args.Flags
	split := slices.IndexFunc(flags, func(f programs.Flag) bool { return f.Index > g.subcommandIndex() })
	if split < 0 {
		split = len(flags)
	}
	g.globals.Flags, g.args.Flags, g.call.Args = flags[:split], flags[split:], g.args
	g.settings = ownSettings(g)
	return g
}

// in returns the same command as if it ran in another repository.
func (g *command) in(top string) *command {
	other := *g
	other.proc = g.proc.InDir(top)
	other.proc.Env = other.proc.Env.Export("GIT_DIR", "").Export("GIT_WORK_TREE", "")
	other.call, other.globals, other.found = g.call.In(other.proc), programs.Call{}, nil
	return &other
}

// touch records a change that git makes to the work tree.
func (g *command) touch(ac process.Access, name string) {
	ac.Restores = !g.removes
	g.proc.Touch(ac, name)
}

func (g *command) subcommandIndex() int {
	switch {
	case len(g.args.Subcommands) > 0:
		return g.args.Subcommands[0].Index
	case len(g.args.Operands) > 0:
		return g.args.Operands[0].Index
	}
	return len(g.call.Words)
}

// inTree returns the path of a name that is relative to the top of the work tree.
func (g *command) inTree(name string) string { return g.paths.Join(g.repo().top, name) }

// recordEnd returns what ends each record of the command's input or output.
func recordEnd(g *command, nulFlag string) string {
	if g.args.Has(nulFlag) {
		return "\x00"
	}
	return "\n"
}

// mayHaveUnknownFlag reports an operand that cannot be determined and stands where a flag could.
func mayHaveUnknownFlag(g *command) bool {
	operands := g.args.Texts()
	if g.args.Dashes >= 0 {
		operands = operands[:g.args.Dashes]
	}
	return slices.ContainsFunc(g.values.Each(slices.DeleteFunc(operands, value.Known)...), func(text string) bool {
		return strings.HasPrefix(text, "-") || value.StartsUnknown(text) && g.values.Shape(text) > value.Subpath
	})
}
