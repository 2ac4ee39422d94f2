package invoke

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/lang/inline"
	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// testNames are the usual names of files that hold tests.
const testNames = "test_*|*_test.*|*.test.*|*.spec.*|*_spec.*|*Test.php"

// ReadProgram records the file and process calls that stand literally in a program's source file, unless that is
// installed. The rest of what the program does is not known, as for a compiled one.
func (c *Call) ReadProgram(language, name string, args []string) {
	if language == "javascript" && !c.Proc.Mode(name, true).IsRegular() {
		name += ".js" // as Node does
	}
	path, ok := c.Proc.Local(name, true)
	if !ok || slices.Contains(c.Proc.Callers, path) || !c.Files.Mode(path).IsRegular() || lookup.IsInstalled(c.Proc, path) {
		return
	}
	p := c.Proc.InScript(name).CalledBy(path)
	p.Circumstance, p.Stdin = effect.ProgramData, &process.Stream{Text: p.Unknown(value.Any, p.Stdin.Text)}
	isTest := match.Any(testNames, c.Paths.Base(path))
	for _, code := range c.Values.Alternatives(p.Stored(path)) {
		inside := c.launcher.NewCall(p)
		inside.run.effect = c.run.effect
		context := inline.Context{Args: args, Dir: p.Dir, File: path, Getenv: p.Variable}
		for _, call := range inline.Scan(language, code, context) {
			if call, ok := literalCall(inside.Proc, call, isTest); ok {
				applyCodeCall(inside, call, p)
			}
		}
		finish(inside)
	}
}

// readModule reads the project's file that `python -m` runs.
func readModule(c *Call, words []process.Word) {
	name := strings.ReplaceAll(words[0].Text, ".", "/")
	for _, file := range []string{name + ".py", name + "/__main__.py"} {
		c.ReadProgram("python", file, process.Texts(words[1:]))
	}
}

// literalCall reports whether a call in a source file says what it acts on, and returns it as it is to be recorded.
func literalCall(p process.Process, call inline.Call, isTest bool) (inline.Call, bool) {
	switch call.Role {
	case "dir", "eval-download":
		return call, true
	case "set-env":
		return call, value.Known(call.To)
	case "read":
		// A program loads its project's files, such as its settings.
		if path, ok := p.Local(call.Value, true); ok && p.Paths.Within(path, p.Project()) {
			call.Role = "load"
		}
		fallthrough
	case "load", "write", "edit", "create", "delete", "delete-tree", "delete-glob", "copy", "move", "link":
		return call, value.Known(p.Abs(call.Value) + call.To)
	case "command", "shell":
		// A test runs commands on fixtures, in a folder that it makes for them.
		onFixtures := isTest && (!value.Known(p.Dir) || process.IsScratch(p, p.Dir))
		if call.Role == "shell" {
			return call, !onFixtures && !value.StartsUnknown(call.Value) && p.Shell.Parses(call.Value)
		}
		return call, !onFixtures && value.Known(call.Argv[0])
	}
	return call, false
}

// withNamer notes on a program's unknown output what kind of program has made it up. That is none if the
// program may only pass on what it was given.
func withNamer(c *Call, output, sources string) string {
	u := c.Values.First(output)
	if sources != "" || len(output) != len(value.Top) || u.Shape != value.Any || c.Proc.Remote != nil || len(c.Words) == 0 {
		return output
	}
	runsProject := func(sub programs.Subcommand) bool { return sub.Names[0] == "run" || sub.Names[0] == "pack" }
	leadsOut := func(w process.Word) bool {
		path, ok := c.Proc.Local(w.Text, true)
		return !ok || !c.Paths.Within(path, c.Proc.Project()) && !process.IsScratch(c.Proc, path)
	}
	switch {
	case c.Proc.Stdout != process.Captured:
		return output
	case (c.run.ownProgram || !c.Args.Described || slices.ContainsFunc(c.Args.Subcommands, runsProject)) && !slices.ContainsFunc(c.Words[1:], leadsOut):
		u.Namer = value.OwnProgram
	case len(c.Args.Subcommands) > 0 || c.Args.LacksSubcommand:
		u.Namer = value.Toolchain
	default:
		return output
	}
	return c.Values.New(u)
}
