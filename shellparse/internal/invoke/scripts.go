package invoke

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/lang/manifest"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/script"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// headBytes is enough of a file to tell its language.
const headBytes = 512

// sniffedBytes is how much of the first line Bash searches for a NUL, which makes the file a binary one.
const sniffedBytes = 80

// minLauncherBytes tells a build tool's own start-up script from a wrapper that someone wrote.
const minLauncherBytes = 2048

// followFile follows a program that is run by its path into its text, if it is a script.
func followFile(c *Call, file string) {
	p, resolved := c.Proc, c.Files.Resolve(file, true)
	onDisk := c.Files.Made(resolved) == nil
	installed := lookup.IsInstalled(p, resolved)
	if installed || onDisk && c.Files.LargerThan(resolved, limit.ScriptBytes) {
		// Most such files are compiled programs.
		head, _ := p.World.ReadFile(c.Files.Original(resolved), headBytes)
		switch _, language := interpreterFor(c, file, string(head)); {
		case len(head) == 0 || language != programs.ShellLanguage:
		case installed:
			script.SkipInstalled(p, resolved)
		default:
			p.Opaque(effect.PastLimit, fmt.Sprintf("a script of more than %d MB", limit.ScriptBytes>>20), "")
		}
		return
	}
	for _, content := range c.Values.Alternatives(p.InScript(file).Stored(resolved)) {
		if u := c.Values.Summary(content); value.StartsUnknown(content) && (u.Downloaded || u.FromLine) {
			p.UnknownCode("runs a file whose content cannot be determined", content)
			continue
		}
		switch interpreter, language := interpreterFor(c, file, content); language {
		case "":
		case programs.ShellLanguage:
			launcher := c.Catalog.Spec(c.Paths.Base(file)).Launcher
			if onDisk && len(content) > minLauncherBytes && launcher != "" && match.Any(launcher, content) {
				script.SkipInstalled(p, resolved)
				return
			}
			if name := c.Words[0].Text; c.Paths.HasSeparator(name) {
				file = name // the script sees the name that it was run by
			}
			c.Print(script.RunWith(p, file, c.Words[1:], p.ShellFor(process.DialectOf(interpreter)).Run))
			if (onDisk || interpreter == string(process.Cmd)) && !passesArguments(content) {
				// It hands its arguments to no other program, so it only shares a described program's name.
				c.Args = c.Catalog.Parse("", process.Texts(c.Words), p)
			}
			return
		default:
			runCodeFile(c, language, file, c.Words[1:])
			return
		}
	}
}

func passesArguments(code string) bool {
	return strings.Contains(code, "$@") || strings.Contains(code, "${@") || strings.Contains(code, "$*") || strings.Contains(code, "%*")
}

// interpreterOf returns the program that a script's first line names, and its language. Text without "#!" is run by sh.
func interpreterOf(catalog *programs.Catalog, content string) (program, language string) {
	first, _, _ := strings.Cut(strings.TrimPrefix(content, "\uFEFF"), "\n")
	interpreter, ok := strings.CutPrefix(first, "#!")
	if !ok && !value.StartsUnknown(content) && !strings.Contains(first[:min(len(first), sniffedBytes)], "\x00") {
		return "sh", programs.ShellLanguage
	}
	for word := range strings.FieldsSeq(interpreter) {
		name := path.Base(word)
		if end := strings.IndexFunc(name, unicode.IsDigit); end > 0 {
			name = name[:end] // as in python3.13t
		}
		if !catalog.Knows(name) {
			name = catalog.Alike(name) // where /bin/SH is not /bin/sh, the script does not start
		}
		if language := catalog.Spec(name).Language; ok && language != "" {
			return name, language
		}
	}
	return "", ""
}

// RunPackageScript runs a script of the nearest package.json, with those before and after it.
// It reports whether there is one of that name.
func (c *Call) RunPackageScript(name string, args []process.Word) (found bool) {
	path, ok := c.Proc.FindUp("package.json")
	if !ok {
		return false
	}
	if !value.Known(name) {
		c.Proc.UnknownCode("runs a package script that cannot be determined", name)
		return true
	}
	for _, content := range c.Values.Alternatives(c.Proc.Stored(c.Files.Resolve(path, true))) {
		process.RequireRead(c.Proc, content, "a package.json")
		scripts := manifest.ParsePackage(content).Scripts
		if _, ok := scripts[name]; !ok {
			continue
		}
		found = true
		for _, step := range []string{"pre" + name, name, "post" + name} {
			line, ok := scripts[step]
			if task := path + "\x00" + step; ok && !slices.Contains(c.Proc.Callers, task) {
				alsoInCmd(c.Proc.InDir(c.Paths.Dir(path)).InScript("package.json: "+step).CalledBy(task), line)
			}
			if step == name && len(args) > 0 {
				line += ` "$@"`
			}
			if ok {
				c.NoteTaskFile(path, "package.json: "+step)
				c.RunTask(process.Bash, c.Paths.Dir(path), "package.json: "+step, line, args)
			}
		}
	}
	return found
}

// NoteTaskFile marks a task as the line's own code, if the line supplies the file that defines it.
func (c *Call) NoteTaskFile(file, task string) {
	if c.Proc.Script != "" {
		return
	}
	path, local := c.Proc.Local(file, true)
	if file == "-" || overlay.IsStream(file) || local && c.Files.Written(path) && c.Files.Made(path).Source == "" {
		c.Proc.OwnScript = task
	}
}

// RunTask runs one line of a task runner's file in dir, unless that task is running already.
func (c *Call) RunTask(dialect process.Dialect, dir, name, line string, args []process.Word) {
	if task := dir + "\x00" + name + "\x00" + line; !slices.Contains(c.Proc.Callers, task) {
		p := c.Proc.InDir(dir).InScript(name).CalledBy(task)
		c.Print(p.ShellFor(dialect).Run(p, process.Code{Text: line, Name: "sh", Args: args}))
	}
}
