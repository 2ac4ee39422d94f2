package invoke

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/address"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/lang/dbscript"
	"github.com/progent-guard/guard/shellparse/internal/lang/inline"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// runCodeFile handles an interpreter's script. One that the action wrote or downloaded counts as inline code.
func runCodeFile(c *Call, language, name string, args []process.Word) {
	p := c.Proc
	if name == "-" || overlay.IsStream(name) {
		if c.Args.Stdin == "" && (name != "-" || !p.Stdin.Inherited) {
			c.RunCode(language, p.Content(name), process.Texts(args))
		}
		return
	}
	if strings.Contains(name, "://") {
		c.Apply(programs.URL, name)
		p.DownloadedCode()
		return
	}
	p.Touch(process.Load, name)
	if path, ok := p.Local(name, true); ok {
		if content := p.InScript(name).Stored(path); c.Files.Written(path) || c.Values.Summary(content).Downloaded {
			c.RunCode(language, content, process.Texts(args))
		} else if language != "awk" {
			c.ReadProgram(language, name, process.Texts(args))
			c.run.ownProgram = true
		}
	}
	// A script may have a description of its own, as manage.py does.
	program := c.Words[0].Text
	if base := c.Paths.Base(c.SpellProgram(p.Abs(name))); c.Catalog.Describes(base) && program != name && base != c.Paths.Base(program) {
		c.Print(p.Exec(append(process.Words(base), args...)))
	}
}

// RunCode records the file and process calls that stand literally in a piece of code.
func (c *Call) RunCode(language, code string, args []string) {
	for _, code := range c.Values.Alternatives(code) {
		u, trimmed := c.Values.Summary(code), strings.TrimSpace(code)
		if u.Downloaded && value.StartsUnknown(trimmed) || u.FromLine && len(trimmed) == len(value.Top) {
			c.Proc.UnknownCode("runs code that cannot be determined", code)
			continue
		}
		inside := c.launcher.NewCall(c.Proc.InScript("inline " + language))
		inside.run.effect = c.run.effect
		context := inline.Context{Args: args, Dir: c.Proc.Dir, Getenv: inside.Proc.Variable}
		for _, call := range inline.Scan(language, code, context) {
			if call.Role == string(effect.DestroyDatabase) {
				// An ORM's call does not say which database it empties; code that sets one up in memory means that one.
				destroyDatabase(inside, call.Value, strings.Contains(code, ":memory:"))
			} else {
				if call.Role == "print-env" {
					discloseLoaded(c, call.Value)
				}
				applyCodeCall(inside, call, c.Proc)
			}
		}
		c.run.downloads = c.run.downloads || inside.run.downloads
		finish(inside)
	}
}

// discloseLoaded records that code prints a variable, or "*" for all, from the dotenv files that its command has loaded.
func discloseLoaded(c *Call, variable string) {
	p := c.Proc
	var loaded []string
	for _, arg := range c.Args.Arguments() {
		if path, local := p.Local(arg.Text, true); local && arg.Role == programs.Load {
			loaded = append(loaded, path)
		}
	}
	for _, e := range p.Log.All() {
		if e.Kind == effect.Read && e.Quiet && e.Source == p.Source && e.Remote == "" {
			loaded = append(loaded, e.Resolved)
		}
	}
	for _, path := range slices.DeleteFunc(loaded, func(path string) bool { return !p.IsConfidential(path) }) {
		file := secrets.ReadDotenv(p, path)
		for _, name := range file.Names {
			if name == variable || variable == "*" {
				p.Disclose(secrets.ValueFrom(p, path, name, file))
			}
		}
	}
}

// applyCodeCall records one call in inline code. Hidden code and printed secrets are attributed to the line.
func applyCodeCall(c *Call, call inline.Call, line process.Process) {
	p := c.Proc
	for _, pair := range call.Env {
		name, text, _ := strings.Cut(pair, "=")
		p.Env = p.Env.Export(name, text)
	}
	switch call.Role {
	case "set-env":
		if old := p.Getenv(call.Value); old != "" { // the assignment may stand in a branch that is not taken
			call.To = c.Values.OneOf([]string{old, call.To})
		}
		c.Proc.Env = p.Env.Export(call.Value, call.To)
	case "copy", "move":
		move, intoDir := call.Role == "move", p.IsDir(call.To)
		fileops.Transfer{From: call.Value, To: call.To, Move: move, Recursive: true, IntoDir: intoDir}.Run(p)
		if intoDir && !move && p.IsDir(call.Value) { // copytree merges the two folders
			fileops.Transfer{From: call.Value, To: call.To, Recursive: true}.Run(p)
		}
	case "link":
		fileops.Link(p, call.Value, call.To, true)
	case "delete", "delete-tree":
		if value.StartsUnknown(call.Value) && !c.Values.Summary(call.Value).FromLine {
			// Code that computes what to delete most likely stays where it runs.
			p.Touch(process.DeleteInside, ".")
		}
		c.Apply(programs.Role(call.Role), call.Value)
	case "delete-glob":
		c.Apply(programs.DeleteTree, process.Glob(p, call.Value)...)
	case "command":
		p.Deliver(p.Exec(process.Words(call.Argv...)))
	case "shell":
		p.Deliver(p.RunShell(call.Value))
		alsoInCmd(p, call.Value)
	case "send-url", "delete-url":
		c.Apply(programs.URL, call.Value)
		c.run.sends = true
		if host := address.Host(call.Value); call.Role == "delete-url" && !wellknown.IsLoopback(host) {
			c.Does(effect.DestroyCloud, "sends DELETE to "+host)
		}
	case string(effect.DestroyCloud):
		c.Does(effect.DestroyCloud, call.Value)
	case "dir":
		c.Proc = p.InDir(call.Value)
	case "print-env":
		if call.Value == "*" {
			line.Disclose(secrets.DumpEnvironment(line))
		} else {
			line.Disclose(line.Variable(call.Value))
		}
	case "eval-unknown":
		line.UnknownCode("evaluates code that cannot be determined", p.Stdin.Text)
	case "eval-download":
		line.DownloadedCode()
	default:
		c.Apply(programs.Role(call.Role), call.Value)
	}
}

// runStatements records what a database client would do with a text. An empty dialect is SQL.
func runStatements(c *Call, dialect, text string) {
	for _, text := range c.Values.Alternatives(text) {
		process.RequireRead(c.Proc, text, "statements")
		text = dbscript.Decode(text)
		if c.Values.Summary(text).Downloaded && value.StartsUnknown(text) {
			c.Proc.UnknownCode("runs statements that cannot be determined", text)
		}
		c.run.targets.Statements(cmp.Or(dialect, "sql"), text)
		if statement, found := dbscript.Destructive(cmp.Or(dialect, "sql"), text); found {
			destroyDatabase(c, statement, changesScratchDatabase(c))
		}
		if statement, found := dbscript.Widens(dialect, text); found {
			c.Does(effect.WidenAccess, statement)
		}
		if dialect != "" {
			continue
		}
		leave := c.Proc.Budget.Descend()
		for _, escape := range dbscript.Escapes(text) {
			applyEscape(c, escape)
		}
		leave()
	}
}

func applyEscape(c *Call, escape dbscript.Escape) {
	if escape.Role != "restore" {
		c.Apply(programs.Role(escape.Role), escape.Value)
		return
	}
	c.Apply(programs.Load, escape.Value)
	for _, arg := range c.Args.Arguments() {
		if arg.Role == programs.Database && arg.Text != ":memory:" {
			c.Apply(programs.Write, arg.Text)
		}
	}
}

// destroyDatabase records a statement that destroys data. The command is a scratch one only if all such are.
func destroyDatabase(c *Call, statement string, scratch bool) {
	e := c.run.effect
	scratch = scratch && e != nil && (!e.Does.Has(effect.DestroyDatabase) || e.Facts.Has(effect.ScratchDatabase))
	if c.Does(effect.DestroyDatabase, statement); scratch {
		e.Facts.Add(effect.ScratchDatabase)
	}
}

// reportUnknownStatements records a text that starts with an unknown value of one of these shapes.
func reportUnknownStatements(c *Call, text string, shapes ...value.Shape) {
	for _, text := range c.Values.Alternatives(text) {
		if text = strings.TrimSpace(text); slices.Contains(shapes, c.Values.First(text).Shape) {
			c.Proc.UnknownCode("runs statements that cannot be determined", text)
		}
	}
}

// changesScratchDatabase reports that the client works on a database in memory, in a temp file or in a file
// of the project that can be saved, and opens no other. The change to such a file is recorded as a write, for the rules on paths to judge.
func changesScratchDatabase(c *Call) bool {
	args := c.Args.Arguments()
	at := slices.IndexFunc(args, func(arg programs.Arg) bool { return arg.Role == programs.Database })
	if at < 0 {
		return false
	}
	given := strings.Join(process.Texts(c.Words), " ") + c.Values.Force(c.Proc.Stdin.Text)
	readsFile := slices.ContainsFunc(args, func(arg programs.Arg) bool { return arg.Role == programs.SQLFile })
	if readsFile || match.Any("*attach*|*.op*|*.read*", given) {
		return false
	}
	if args[at].Text == ":memory:" {
		return true
	}
	path, ok := c.Proc.Local(args[at].Text, true)
	if !ok || !process.IsScratch(c.Proc, c.Paths.Dir(path)) && !isProjectDatabase(c, path) {
		return false
	}
	c.Proc.Touch(process.Write, path)
	return true
}

// isProjectDatabase reports a file of the project that holds all of its database, which one with a log beside it
// does not. One that is missing counts only if it is named for tests, since another program may yet put it there.
func isProjectDatabase(c *Call, path string) bool {
	hasLog := slices.ContainsFunc([]string{"-wal", "-journal", ".wal"}, func(suffix string) bool { return c.Files.LargerThan(path+suffix, 0) })
	return c.Paths.Within(path, c.Proc.Project()) && !hasLog && (c.Files.WasThere(path) || wellknown.IsThrowaway(c.Paths.Base(path)))
}
