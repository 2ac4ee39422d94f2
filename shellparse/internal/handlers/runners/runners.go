// Package runners handles task runners and package managers, by following the tasks that the project defines.
package runners

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/lang/makefile"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "just", Handle: runJust},
	{Name: "make", Handle: runMake},
	{Name: "npm-run", Handle: runNpmRun},
	{Name: "package-scripts", Handle: runPackageScripts},
	{Name: "test-files", Handle: runTestFiles},
	{Name: "workspaces", Handle: runInWorkspaces},
	{Name: "yarn-foreach", Handle: runYarnForeach},
	{Name: "yarn-workspace", Handle: runYarnWorkspace},
}

// readRunnerFile returns the text of a Makefile or the like.
func readRunnerFile(c *invoke.Call, name string) (string, bool) {
	if name != "-" && !overlay.IsStream(name) && c.Proc.Mode(name, true) == overlay.Missing {
		return "", false
	}
	c.Apply(programs.Load, name)
	content := c.Values.Force(c.Proc.InScript(name).Content(name))
	process.RequireRead(c.Proc, content, "recipes")
	if d := c.Values.Summary(content); d.Downloaded || d.FromLine && value.StartsUnknown(content) {
		c.Proc.UnknownCode("runs recipes that cannot be determined", content)
	}
	return strings.Join(c.Values.Alternatives(content), "\n"), true
}

func runMake(c *invoke.Call) {
	in := makefile.Input{
		Vars: map[string]string{}, Dir: c.Proc.Dir,
		Read: func(name string) (string, bool) { return readRunnerFile(c, name) },
		Getenv: func(name string) (string, bool) {
			text := c.Proc.Getenv(name)
			return text, text != ""
		},
	}
	for _, operand := range c.Args.Operands {
		name, text, assigns := strings.Cut(operand.Text, "=")
		switch {
		case assigns:
			if c.Proc.NoteIntricate("a variable for make"); assignmentRunsCode(name, text) {
				c.Proc.UnknownCode("make evaluates text from the command line", "")
			}
			in.Vars[strings.TrimRight(name, ":+?")] = text
			c.Proc.Env = c.Proc.Env.Export(name, text)
		case c.Values.Shape(name) > value.Name:
			c.Proc.UnknownCode("makes a target that cannot be determined", name)
		case strings.Trim(name, "0123456789") != "" && value.Known(name): // not the number after -j
			in.Targets = append(in.Targets, name)
		}
	}
	if c.Args.Has("--eval") {
		c.Proc.UnknownCode("make evaluates text from the command line", "")
	}
	files := c.Args.Values("--file")
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		if len(files) == 0 && c.Proc.Mode(name, true) != overlay.Missing {
			files = []string{name}
		}
	}
	for _, in.File = range files {
		for _, recipe := range makefile.Recipes(in) {
			if recipe.Always || !c.Args.Has("--dry-run", "--question") {
				runRecipe(c, ".", in.File, in.File+": "+recipe.Target, recipe)
			}
		}
	}
}

// assignmentRunsCode reports whether make runs a command for a variable on its command line, even if no recipe
// uses it, or takes it for the program that runs the recipes.
func assignmentRunsCode(name, text string) bool {
	switch strings.Trim(name, ":+? \t") {
	case "SHELL":
		return !match.Any("sh|bash|dash|zsh|*/sh|*/bash|*/dash|*/zsh", text) || strings.ContainsAny(text, " \t$")
	case ".SHELLFLAGS":
		return slices.ContainsFunc(strings.Fields(text), func(word string) bool {
			return word != "pipefail" && strings.Trim(word, "-ceuxo") != ""
		})
	case "MAKEFLAGS", "GNUMAKEFLAGS":
		if match.Any("*--ev*|*E*|*=*", text) {
			return true
		}
	}
	calls := strings.Join(strings.Fields(strings.NewReplacer("{", "(", `\`, " ").Replace(name+"="+text)), " ")
	return strings.HasSuffix(name, "!") || slices.ContainsFunc([]string{"shell", "eval", "call", "file", "guile"}, func(function string) bool {
		return strings.Contains(calls, "$("+function+" ")
	})
}

func runJust(c *invoke.Call) {
	path, found := c.Proc.FindUp("justfile", "Justfile", ".justfile")
	if c.Args.Has("--justfile") {
		path, found = c.Args.Value("--justfile"), true
	}
	if !found {
		return
	}
	content, _ := readRunnerFile(c, path)
	for _, recipe := range makefile.JustRecipes(content, c.Args.Texts()) {
		runRecipe(c, c.Paths.Dir(path), path, c.Paths.Base(path)+": "+recipe.Target, recipe)
	}
}

func runRecipe(c *invoke.Call, dir, file, name string, recipe makefile.Recipe) {
	if recipe.Line == makefile.TooMuch {
		c.Proc.Opaque(effect.PastLimit, "recipes that are too large or too deep to follow", "")
		return
	}
	if c.Paths.OnWindows() && recipe.WindowsShell != "" {
		recipe.Shell = recipe.WindowsShell
	}
	c.NoteTaskFile(file, name)
	c.RunTask(dialectOf(recipe.Shell), dir, name, recipe.Line, nil)
}

// dialectOf returns the dialect of a command that starts a shell, such as "/usr/bin/env zsh -e". The default is Bash.
func dialectOf(command string) process.Dialect {
	for word := range strings.FieldsSeq(command) {
		if dialect := process.DialectOf(word); dialect == process.Zsh || dialect == process.PowerShell || dialect == process.Cmd {
			return dialect
		}
	}
	return process.Bash
}

// runNpmRun runs a package script. Unlike other runners, npm keeps the flags after its name.
func runNpmRun(c *invoke.Call) {
	if words := c.OperandWords(); len(words) > 0 {
		c.RunPackageScript(words[0].Text, words[1:])
	}
}

// runPackageScripts runs each operand as a script of package.json.
func runPackageScripts(c *invoke.Call) {
	for _, task := range c.Args.Texts() {
		if words := strings.Fields(task); len(words) > 0 {
			c.RunPackageScript(words[0], process.AfterDashes(process.Words(words[1:]...)))
		}
	}
}
