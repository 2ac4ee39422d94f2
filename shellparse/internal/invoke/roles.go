package invoke

import (
	"fmt"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/script"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// applyDescription records all that the description says of a call.
func applyDescription(c *Call) {
	for what := range strings.FieldsSeq(c.Args.Does) {
		c.Does(effect.Consequence(what), "")
	}
	for _, w := range c.Words {
		if !signsInAtIssuer(c, w) {
			c.Proc.DiscloseDeferred(w.Text)
		}
	}
	args := c.Args.Arguments()
	for _, arg := range args {
		if arg.Role == programs.Dir {
			c.Proc = c.Proc.InDir(c.Proc.ExpandHome(arg.Text))
		}
		if secrets.HoldsEnvironment(c.Proc, arg.Text) {
			c.Proc.Disclose(arg.Text)
		}
	}
	first := c.Args.Operand(0)
	if c.Args.LacksSubcommand && value.StartsUnknown(first) && c.Args.Operands[0].Role == programs.Guess {
		c.Proc.UnknownCode("a subcommand that cannot be determined", first)
	}
	for i, arg := range args {
		if (arg.Role != programs.Guess || c.Args.Handler == "") && applyArgument(c, arg, args[i+1:]) {
			break
		}
	}
	if c.Args.Stdin != "" && !c.Proc.Stdin.Inherited {
		applyStdin(c, c.Args.StdinArg())
	}
	if c.Args.Handler != "" {
		c.launcher.Handler(c.Args.Handler)(c)
	}
}

// applyArgument applies any role. It reports whether the argument took all those after it, as a command does.
func applyArgument(c *Call, arg programs.Arg, rest []programs.Arg) (tookRest bool) {
	switch arg.Role {
	case programs.Command:
		c.RunCommand(c.WordsFrom(arg))
		return arg.Index > 0
	case programs.Tool:
		if c.Catalog.Spec(c.Paths.Base(c.Words[0].Text)).Language == "python" {
			readModule(c, c.WordsFrom(arg))
		}
		runWrapped(c, c.WordsFrom(arg), true)
		return arg.Index > 0
	case programs.ShellWords:
		c.Apply(programs.Shell, strings.Join(process.Texts(c.WordsFrom(arg)), " "))
		return true
	case programs.SQLWords:
		runStatements(c, arg.Language, strings.Join(process.Texts(c.WordsFrom(arg)), " "))
		return true
	case programs.Script:
		c.Print(script.Run(child(c), arg.Text, scriptArgs(c, rest)))
	case programs.Code:
		c.RunCode(arg.Language, arg.Text, process.Texts(scriptArgs(c, rest)))
	case programs.CodeFile:
		runCodeFile(c, arg.Language, arg.Text, scriptArgs(c, rest))
	case programs.PackageScript:
		if arg.Index == 0 {
			c.RunPackageScript(arg.Text, scriptArgs(c, rest))
		} else if words := c.WordsFrom(arg); !c.RunPackageScript(arg.Text, process.AfterDashes(words[1:])) {
			runWrapped(c, words, true)
		}
		return arg.Index > 0
	default:
		applyAlone(c, arg)
	}
	return false
}

func scriptArgs(c *Call, args []programs.Arg) (words []process.Word) {
	for _, arg := range args {
		if arg.Role == programs.ScriptArg && arg.Index > 0 {
			words = append(words, c.Words[arg.Index])
		}
	}
	return words
}

func applyStdin(c *Call, stdin programs.Arg) {
	switch stdin.Role {
	case programs.Send:
		c.Send(c.Proc.Input())
	case programs.Credential:
		secrets.Defer(c.Proc, feeders(c))
	case programs.Shell:
		p, code := child(c).WithInputAsCode()
		c.Print(p.RunShell(code))
	case programs.Code:
		c.RunCode(stdin.Language, c.Proc.Input(), process.Texts(scriptArgs(c, c.Args.Operands)))
	case programs.SQL:
		reportUnknownStatements(c, c.Proc.Stdin.Text, value.Variable) // a dump that another program prints is ordinary
		runStatements(c, stdin.Language, c.Proc.Input())
	}
}

// Apply records what arguments do in a role that needs no other argument.
func (c *Call) Apply(role programs.Role, texts ...string) {
	for _, text := range texts {
		applyAlone(c, programs.Arg{Role: role, Text: text})
	}
}

func applyAlone(c *Call, arg programs.Arg) {
	if ac, isPath := AccessOf(arg.Role); isPath {
		for _, name := range fileNames(c, ac, arg.Text) {
			applyToPath(c, arg.Role, ac, name)
		}
		return
	}
	switch arg.Role {
	case programs.URL, programs.Host, programs.RemoteHost:
		connect(c, arg.Text, true)
	case programs.Address:
		mayConnect(c, arg.Text)
	case programs.Pull, programs.Push, programs.Image:
		connectRegistry(c, arg.Role, arg.Text)
	case programs.Checkout:
		c.Proc.ChangeCheckout(arg.Text)
	case programs.Data:
		sendData(c, arg.Text)
	case programs.Program:
		child(c).RunShell(arg.Text) // its arguments and its output are the caller's business
	case programs.Shell:
		c.Print(child(c).RunShell(arg.Text))
	case programs.Database:
		c.Apply(programs.Guess, arg.Text)
	case programs.SQL:
		reportUnknownStatements(c, arg.Text, value.Variable, value.Any)
		runStatements(c, arg.Language, arg.Text)
	case programs.SQLFile:
		c.Proc.Touch(process.Load, arg.Text)
		runStatements(c, arg.Language, c.Proc.Content(arg.Text))
	case programs.ScriptArg:
		if c.Args.Handler == "" {
			c.Apply(programs.Guess, arg.Text)
		}
	case programs.Text, programs.Dir, programs.Env, programs.Remote, programs.Machine, programs.Mount, programs.Volumes, programs.Workdir:
	default:
		panic(fmt.Sprintf("the role %q cannot be applied alone", arg.Role))
	}
}

// AccessOf returns how a role touches its path, and false for a role that is no path.
func AccessOf(role programs.Role) (process.Access, bool) {
	switch role {
	case programs.Read, programs.Send:
		return process.Read, true
	case programs.ReadTree, programs.SendTree:
		return process.ReadTree, true
	case programs.Load:
		return process.Load, true
	case programs.Guess:
		return process.Access{Kind: effect.Read, Guessed: true}, true
	case programs.Create:
		return process.Create, true
	case programs.Write:
		return process.Write, true
	case programs.Edit, programs.Update:
		return process.Edit, true
	case programs.EditTree:
		return process.Access{Kind: effect.Write, Reach: effect.Tree, Keeps: true}, true
	case programs.Into:
		return process.WriteInto, true
	case programs.Delete:
		return process.Delete, true
	case programs.DeleteTree:
		return process.DeleteTree, true
	}
	return process.Access{}, false
}

func applyToPath(c *Call, role programs.Role, ac process.Access, name string) {
	if role == programs.Guess {
		mayConnect(c, name)
		name = strings.TrimPrefix(name, "@")
	}
	if role == programs.Update && (c.Proc.IsDir(name) || strings.HasSuffix(name, "/...")) {
		ac.Reach, name = effect.Somewhere, strings.TrimSuffix(name, "...")
		if kinds := c.Args.Formats; kinds != "" {
			paths := c.Paths
			ac.Filter = func(path string, isDir bool) bool { return isDir || match.Any(kinds, paths.Base(path)) }
		}
	}
	var resolved []string
	if name != "-" || ac.Kind == effect.Delete {
		resolved = c.Proc.Touch(ac, name)
	}
	switch role {
	case programs.Send, programs.SendTree:
		c.Send(c.Proc.Content(name))
	case programs.Read:
		c.AddInput(c.Proc.Content(name))
	case programs.Load:
		if c.Files.Changed() && !c.run.downloads { // only the action can have put a download there
			c.run.downloads = c.Values.Summary(c.Proc.Content(name)).Downloaded
		}
	case programs.Write:
		c.Wrote(resolved...)
	case programs.Into:
		c.Filled(resolved...)
	}
}
