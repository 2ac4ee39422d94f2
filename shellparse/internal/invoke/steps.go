package invoke

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// beginStep records a call as a step of the line, and returns what to call once the program has ended.
// Whatever a program that is no reader may change is put down to its step, and not to the line's own code.
func beginStep(c *Call, changesNothing bool) (end func()) {
	p, mayChange := c.Proc, c.Proc.MayChange
	argv := process.Texts(c.Words)
	followsLinks := changesNothing && c.Args.OnlyFollowsLinks(argv)
	step := &process.Step{Reader: followsLinks || changesNothing && c.Args.StaysWithin(argv), From: len(p.Log.All())}
	p.AddStep(step)
	steps := len(p.Steps)
	if !changesNothing {
		p.RanOther, p.MayChange = true, true
	}
	return func() {
		if !changesNothing {
			p.MayChange = mayChange
		}
		startsOthers := len(p.Steps) > steps
		step.Run, step.To = c.run.effect, len(p.Log.All())
		step.Reader = step.Reader && (startsOthers || !c.Args.Transparent) // alone, env prints every variable
		step.Inspect = func() (process.Named, error) {
			if followsLinks && slices.ContainsFunc(p.Log.All()[step.From:step.To], c.mayReachLink) {
				return process.Named{}, errors.New("a search may follow a link")
			}
			return inspect(c, p)
		}
		if step.Run != nil {
			step.Run.Command.Accounted = step.Reader
			step.Run.Command.ReadOnly = step.Run.Command.ReadOnly && !startsOthers
		}
	}
}

// inspect implements [process.Step.Inspect]. start is the process before its arguments sent it to another folder.
func inspect(c *Call, start process.Process) (process.Named, error) {
	words := process.Texts(c.Words[1:])
	for name := range strings.FieldsSeq(cacheVariables) {
		if isTempFolder(start, start.Getenv(name)) {
			start.Env = start.Env.Unset(name)
		}
		words = slices.DeleteFunc(words, func(word string) bool {
			folder, sets := strings.CutPrefix(word, name+"=")
			return sets && c.Args.Transparent && isTempFolder(start, folder)
		})
	}
	switch {
	case !value.Known(c.Words[0].Text):
		return process.Named{}, process.ErrUnknownWord
	case !hasUsualVariables(start):
		return process.Named{}, errors.New("a variable may alter what a program does")
	case c.Args.IsReconfigured(words):
		return process.Named{}, errors.New("a flag may alter what the program does")
	}
	named, err := start.NamedBy(words)
	if err == nil && c.Proc.Dir != start.Dir {
		var moved process.Named
		moved, err = c.Proc.NamedBy(words)
		named.Paths, named.Dirs = append(named.Paths, moved.Paths...), append(named.Dirs, moved.Dirs...)
	}
	if c.Catalog.NameOf(c.Paths.Base(c.Words[0].Text)) == "git" && slices.ContainsFunc(named.Dirs, c.inOtherRepository) {
		return named, errors.New("git may take its settings from a folder of the project")
	}
	return named, err
}

func isTempFolder(p process.Process, name string) bool {
	path, local := p.Local(name, true)
	return local && p.Paths.IsAbs(name) && process.IsSpare(p, path)
}

// mayReachLink reports an effect on a tree that has a link in it, or that is too large to tell.
func (c *Call) mayReachLink(e *effect.Effect) (found bool) {
	return e.Reach != "" && (!c.Files.Walk(e.Resolved, func(_ string, mode fs.FileMode) bool {
		found = found || mode&fs.ModeSymlink != 0
		return !found
	}) || found)
}

// inOtherRepository reports whether git, looking upward from dir, may find a repository other than the project's
// own, with its work trees and submodules. An agent could have written that one's settings, which can name programs.
func (c *Call) inOtherRepository(dir string) bool {
	has := func(dir, name string) bool { return c.Files.Mode(c.Paths.Join(dir, name)) != overlay.Missing }
	common := func(dir string) string {
		path, _ := c.Proc.World.Git(dir, "rev-parse", "--path-format=absolute", "--git-common-dir") // empty is within nothing
		return strings.TrimSpace(path)
	}
	for dir := range c.Paths.Upward(dir) {
		switch {
		case dir == c.Proc.Project():
			return !has(dir, ".git") && has(dir, "HEAD")
		case has(dir, "HEAD"):
			return true
		case has(dir, ".git"):
			own, found := common(c.Proc.Project()), common(dir)
			return own == "" || found != own && !strings.HasPrefix(found, own+"/modules/")
		}
	}
	return false
}

// runTool runs a package's tool. A rule for the runner, such as "npx tsc", speaks for the tool that it names.
func runTool(p process.Process, words []process.Word) string {
	at := len(p.Steps)
	output := p.Exec(words)
	if at < len(p.Steps) && p.Steps[at].Run != nil {
		p.Steps[at].Run.Command.Accounted = true
	}
	return output
}

// builtinStep returns the step of a cmdlet. Paths that are piped to one are not among its words.
func builtinStep(c *Call, piped bool) *process.Step {
	p, words := c.Proc, process.Texts(c.Words)
	takesPaths := piped && slices.Contains([]string{"Path", "LiteralPath"}, c.Args.Piped()) && c.Args.Handler == ""
	return &process.Step{
		Reader: c.Args.IsDescribedReader() && c.Args.StaysWithin(words) && !takesPaths, From: len(p.Log.All()),
		Inspect: func() (process.Named, error) {
			var names []string
			for _, word := range words[1:] {
				names = append(names, word, strings.ReplaceAll(word, `\`, "/"))
				if folder := strings.ReplaceAll(word, `\`, "/"); strings.ContainsAny(folder[:strings.LastIndex(folder, "/")+1], "*?[") ||
					strings.HasPrefix(folder, "/") && strings.ContainsAny(folder, "*?[") {
					return process.Named{}, fmt.Errorf("%s has a wildcard that may lead anywhere", c.Words[0].Text)
				}
			}
			return p.NamedBy(names)
		},
	}
}

// onlyReadsItsPaths gives [effect.Command.ReadOnly], as far as the description can tell.
func onlyReadsItsPaths(c *Call) bool {
	runsCode := func(arg programs.Arg) bool { return arg.Role == programs.Command || arg.Role == programs.Shell }
	return describedAsReader(c) && c.Args.StaysWithin(process.Texts(c.Words)) && !slices.ContainsFunc(c.Args.Arguments(), runsCode)
}

// DoesMoreThanPrint is for a handler that finds that the script of a reader may write, or run a program.
func (c *Call) DoesMoreThanPrint() {
	if c.Proc.MayChange = true; c.run.effect != nil {
		c.run.effect.Command.ReadOnly = false
	}
}
