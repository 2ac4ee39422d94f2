package bash

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// zshBuiltin is [builtin] for zsh.
func zshBuiltin(name string) func(point, []process.Word) flow {
	switch name {
	case "shopt", "mapfile", "readarray", "bind", "complete", "compgen", "caller", "help":
		return nil
	case "echo":
		return zshEcho
	case "print":
		return zshPrint
	case "read":
		return zshRead
	case "cd", "chdir", "pushd":
		return zshCd
	case "set":
		return zshSet
	case "setopt", "unsetopt":
		return setopt
	case "emulate":
		return emulate
	case "shift":
		return zshShift
	case "unset", "unfunction", "unhash":
		return zshUnset
	case "integer", "float":
		return func(p point, words []process.Word) flow {
			return declareWords(p, append(process.Words("typeset", "-i"), words[1:]...))
		}
	case "noglob", "nocorrect", "-":
		return precommand
	case "command":
		return zshCommand
	case "exec":
		return zshExec
	case "coproc":
		return coproc
	case "bye", "logout":
		return exit
	case "alias":
		return alias
	case "hash":
		return zshHash
	case "autoload":
		return autoload
	case "zmodload":
		return zmodload
	case "whence", "where":
		return whence
	case "rehash", "limit", "unlimit", "bindkey", "zle", "ttyctl", "echoti", "echotc":
		return builtin("wait")
	case "zparseopts", "zstyle", "zformat", "zstat", "strftime", "getln", "sysread", "vared":
		return setsVariables
	case "disable", "functions", "r", "sched", "zcompile", "zregexparse", "zpty", "ztcp", "zsocket", "zftp", "sysopen", "syswrite":
		return notFollowed
	case "zf_rm", "zf_rmdir", "zf_mv", "zf_ln", "zf_mkdir", "zf_chmod", "zf_chown", "zf_chgrp", "zf_sync":
		return func(p point, words []process.Word) flow {
			return p.program(append(process.Words(name[len("zf_"):]), process.Detached(words[1:])...))
		}
	}
	return builtin(name)
}

func notFollowed(p point, words []process.Word) flow {
	if flags, _ := options(words[1:], ""); words[0].Text != "functions" || flags.has("cMu") {
		p.unknownCode("the builtin "+words[0].Text+" is not followed", "")
	}
	return eitherWay(p.deliver(p.unknown(value.Any)))
}

// setsVariables gives an unknown value to each variable that its arguments may name.
func setsVariables(p point, words []process.Word) flow {
	s, args := p.state, process.Texts(words[1:])
	unknown := p.unknown(value.Any, slices.Concat(args, s.args, []string{p.frame.proc.Stdin.Text})...)
	if words[0].Text == "zstyle" && slices.Contains(args, "-e") {
		p.unknownCode("a style that runs code", "")
	}
	for _, arg := range append(args, "REPLY") {
		if name := arg[strings.LastIndexByte(arg, '=')+1:]; syntax.ValidName(name) {
			s = p.setNamed(s, name, text(unknown))
		}
	}
	if words[0].Text == "zparseopts" {
		return eitherWay(s.with(func(s *state) { s.args, s.moreArgs = p.expander().anyOf(s.args).items, s.moreArgs || len(s.args) > 0 }))
	}
	return eitherWay(p.at(s).deliver(unknown))
}

// precommand runs the command after noglob, nocorrect or a dash. Assignments may follow nocorrect.
func precommand(p point, words []process.Word) flow {
	defer p.Budget.Descend()()
	var assigns []*syntax.Assign
	rest := words[1:]
	for ; words[0].Text == "nocorrect" && len(rest) > 0; rest = rest[1:] {
		name, val, ok := strings.Cut(rest[0].Text, "=")
		if !ok || !syntax.ValidName(name) {
			break
		}
		if strings.Contains(val, "~") {
			val = p.unknown(value.Any, val)
		}
		assigns = append(assigns, &syntax.Assign{Name: &syntax.Lit{Value: name}, Value: wordOf(&syntax.SglQuoted{Value: val})})
	}
	if len(rest) > 0 && syntax.IsKeyword(rest[0].Text) {
		p.unknownCode("a compound command after "+words[0].Text, "")
	}
	return p.simpleCommand(assigns, rest, false)
}

// zshCommand runs `command`, which in zsh passes over builtins too.
func zshCommand(p point, words []process.Word) flow {
	flags, rest := options(words[1:], "")
	if len(rest) == 0 || flags.has("vV") || p.state.has(posixBuiltins) || isPrecommand(rest[0].Text) {
		return commandBuiltin(p, words)
	}
	return p.program(rest)
}

// zshExec runs `exec`, which in zsh takes a function or a builtin too.
func zshExec(p point, words []process.Word) flow {
	defer p.Budget.Descend()()
	_, rest := options(words[1:], "a")
	if len(rest) == 0 || p.state.function(rest[0].Text) == nil && zshBuiltin(rest[0].Text) == nil {
		return execBuiltin(p, words)
	}
	p.add(p.frame.exits, p.dispatch(rest, true))
	return flow{}
}

func coproc(p point, words []process.Word) flow {
	p.LeavesRunning = true
	f := p.frame.reading(process.Stream{Text: p.unknown(value.Any)})
	f.proc.Stdout = process.Shown
	p.shell(f, p.state, func(f *frame, s *state) flow {
		return precommand(point{p.Interpreter, f, s, p.source}, append(process.Words("nocorrect"), words[1:]...))
	})
	return succeed(p.state)
}

// zshCd also takes a place on the stack, and two words: it then replaces the first by the second in the folder's name.
func zshCd(p point, words []process.Word) flow {
	s := p.state
	flags, args := options(words[1:], "")
	command := process.Words(words[0].Text)
	if flags.has("P") {
		command = process.Words(words[0].Text, "-P")
	}
	switch {
	case flags.has("0123456789") || len(args) == 1 && strings.HasPrefix(args[0].Text, "+"):
		return cd(p, process.Words("pushd"))
	case len(args) == 2 && !value.Known(s.dir+args[0].Text):
		args = process.Words(p.unknown(value.Any, s.dir, args[0].Text, args[1].Text))
	case len(args) == 2 && strings.Contains(s.dir, args[0].Text):
		args = process.Words(strings.Replace(s.dir, args[0].Text, args[1].Text, 1))
	case len(args) == 1 && args[0].Text == "-":
		if _, moved := s.variables.get("OLDPWD"); !moved {
			args = process.Words(p.Values.OneOf([]string{s.dir, p.parameter("OLDPWD").Str}))
		}
	}
	if len(args) == 0 && words[0].Text == "pushd" && len(s.dirs) == 0 {
		args = process.Words(p.proc().Home())
	}
	p.frame = p.frame.with(func(f *frame) { f.proc.Stdout = process.Dropped }) // only an interactive zsh prints the folder
	return cd(p, append(append(command, process.Word{Text: "--"}), args...))
}

// zshShift also shifts arrays, and from the end.
func zshShift(p point, words []process.Word) flow {
	flags, args := options(words[1:], "")
	n := 1
	if len(args) > 0 && p.variable(p.state, args[0].Text).Kind != expand.Indexed {
		var err error
		if n, err = strconv.Atoi(args[0].Text); len(args) == 1 && len(flags) == 0 {
			return shift(p, words)
		} else if args = args[1:]; err != nil {
			n = -1
		}
	} else if len(words) == 1 {
		return shift(p, words)
	}
	x := p.expander()
	for _, name := range value.OrElse(process.Texts(args), "argv") {
		v := p.variable(x.state, name)
		if v.Kind != expand.Indexed || n > len(v.List) && x.isCounted(listOf(v.List)) {
			continue
		}
		start, end := n, len(v.List)
		if flags.has("p") {
			start, end = 0, end-n
		}
		x.store(name, array(x.sliced(listOf(v.List), start, end, n >= 0).items))
	}
	return eitherWay(x.state)
}

func zshUnset(p point, words []process.Word) flow {
	flags, names := options(words[1:], "")
	switch name := words[0].Text; {
	case flags.has("m"):
		p.unknownCode(name+" removes names by a pattern", "")
	case name == "unfunction" || flags.has("f"):
		return unset(p, append(process.Words("unset", "-f", "--"), names...))
	case name == "unset":
		return unset(p, append(process.Words("unset", "-v", "--"), names...))
	}
	return eitherWay(p.state)
}

// zshHash names a folder with -d. Without, an assignment makes a name run another program.
func zshHash(p point, words []process.Word) flow {
	flags, args := options(words[1:], "")
	s := p.state
	for _, arg := range args {
		name, dir, assigns := strings.Cut(arg.Text, "=")
		if !value.Known(name) || assigns && !flags.has("d") {
			p.unknownCode("hash changes what a name runs", "")
		} else if assigns {
			s = s.bind(namedDirPrefix+name, text(p.at(s).proc().ExpandHome(dir)))
		}
	}
	return eitherWay(p.at(s).deliver(p.unknown(value.Any)))
}

func whence(p point, words []process.Word) flow {
	flags, names := options(words[1:], "x")
	if len(names) != 1 || len(flags) > 1 || len(flags) == 1 && !flags.has("p") {
		return eitherWay(p.deliver(p.unknown(value.Any)))
	}
	return eitherWay(p.deliver(lookup.Which(p.proc(), names[0].Text)))
}

// zmodload loads modules. The builtins of those that come with zsh are followed, or are unknown code as they run.
func zmodload(p point, words []process.Word) flow {
	_, args := options(words[1:], "")
	for _, arg := range args {
		isFeature := strings.Contains(arg.Text, ":")
		if !isFeature && !strings.HasPrefix(arg.Text, "zsh/") || arg.Text == "zsh/mapfile" || strings.HasPrefix(arg.Text, "zsh/db") ||
			strings.Contains(arg.Text, "..") || !value.Known(arg.Text) {
			p.unknownCode("loads the module "+value.Show(arg.Text), arg.Text)
		}
	}
	return eitherWay(p.state)
}
