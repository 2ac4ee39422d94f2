package bash

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// builtin returns what runs a builtin of the shell, given all its words, or nil.
func builtin(name string) func(point, []process.Word) flow {
	switch name {
	case ":", "true":
		return func(p point, _ []process.Word) flow { return succeed(p.state) }
	case "false":
		return func(p point, _ []process.Word) flow { return fail(p.state) }
	case "wait", "umask", "ulimit", "jobs", "fg", "bg", "disown", "times",
		"unalias", "logout", "caller", "help", "history", "suspend":
		return func(p point, _ []process.Word) flow { return eitherWay(p.deliver(p.unknown(value.Name))) }
	case "type", "dirs":
		return func(p point, _ []process.Word) flow { return eitherWay(p.deliver(p.unknown(value.Any))) }
	case "alias", "hash", "enable", "fc", "bind", "complete", "compgen":
		return redefine
	case "test", "[":
		return testBuiltin
	case "echo":
		return echo
	case "printf":
		return printfBuiltin
	case "read":
		return read
	case "mapfile", "readarray":
		return mapfile
	case "getopts":
		return getopts
	case "cd", "pushd":
		return cd
	case "popd":
		return popd
	case "pwd":
		return pwd
	case "export", "local", "declare", "typeset", "readonly":
		return declareWords
	case "let":
		return let
	case "set":
		return set
	case "shopt":
		return shopt
	case "shift":
		return shift
	case "unset":
		return unset
	case "trap":
		return setTrap
	case "exit", "return":
		return exit
	case "break", "continue":
		return jump
	case "eval":
		return evalBuiltin
	case "source", ".":
		return source
	case "command", "builtin":
		return commandBuiltin
	case "exec":
		return execBuiltin
	}
	return nil
}

func let(p point, words []process.Word) flow {
	return p.eval("((" + strings.Join(process.Texts(words[1:]), ",") + "))")
}

func evalBuiltin(p point, words []process.Word) flow {
	p.frame = p.frame.with(func(f *frame) { f.computed = true })
	return p.eval(strings.Join(process.Texts(process.AfterDashes(words[1:])), " "))
}

// A flagSet has the value of each flag that a builtin is given, by its letter.
type flagSet map[byte]string

// options reads a builtin's flags. valued lists the letters that take a value.
func options(args []process.Word, valued string) (flags flagSet, rest []process.Word) {
	flags = flagSet{}
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' {
		cluster := args[0].Text
		if args = args[1:]; cluster == "--" {
			break
		}
		for i := 1; i < len(cluster); i++ {
			flags[cluster[i]] = ""
			if strings.IndexByte(valued, cluster[i]) < 0 {
				continue
			}
			if flags[cluster[i]] = cluster[i+1:]; i+1 == len(cluster) && len(args) > 0 {
				flags[cluster[i]], args = args[0].Text, args[1:]
			}
			break
		}
	}
	return flags, args
}

// has reports whether any of the letters was given.
func (flags flagSet) has(letters string) bool {
	return slices.ContainsFunc([]byte(letters), func(letter byte) bool { _, ok := flags[letter]; return ok })
}

// redefine handles the builtins that can make a name run something else.
func redefine(p point, words []process.Word) flow {
	name := words[0].Text
	flags, rest := options(words[1:], "")
	switch {
	case name == "alias" && len(rest) > 0 && p.state.has(expandAliases),
		name == "hash" && flags.has("p"),
		name == "enable" && len(rest) > 0,
		name == "compgen" && flags.has("CFW"),
		name == "fc" && !flags.has("l"):
		p.unknownCode(name+" changes what a name runs", "")
	}
	return eitherWay(p.deliver(p.unknown(value.Any)))
}

func testBuiltin(p point, words []process.Word) flow {
	args := words[1:]
	if words[0].Text == "[" && len(args) > 0 {
		args = args[:len(args)-1]
	}
	return branch(p.testArguments(args), p.state)
}

// count reads the optional number of shift, break and the like.
func count(words []process.Word, byDefault int) (n int, ok bool) {
	if len(words) < 2 {
		return byDefault, true
	}
	n, err := strconv.Atoi(words[1].Text)
	return n, err == nil && n >= 0
}

func shift(p point, words []process.Word) flow {
	s := p.state
	n, ok := count(words, 1)
	if !ok || s.moreArgs && (n > len(s.args) || !value.Known(strings.Join(s.args[:n], ""))) {
		rest := []string{p.unknown(value.Any, s.args...)}
		return eitherWay(s.with(func(s *state) { s.args, s.moreArgs = rest, true }))
	}
	if n > len(s.args) {
		return fail(s)
	}
	return succeed(s.with(func(s *state) { s.args = s.args[n:] }))
}

func unset(p point, words []process.Word) flow {
	flags, names := options(words[1:], "")
	s := p.state
	for _, arg := range names {
		p.checkSubscript(arg.Text)
		name, _, isElement := strings.Cut(arg.Text, "[")
		switch v := p.variable(s, name); {
		case isElement:
			s = p.assign(s, name, p.expander().unknownArray(v, ""))
		case flags.has("f") || !v.Set && !flags.has("v") && s.function(name) != nil:
			s = s.define(name, nil)
		case !v.ReadOnly && value.Known(name):
			s = s.bind(name, expand.Variable{})
		}
	}
	return succeed(s)
}

func setTrap(p point, words []process.Word) flow {
	flags, args := options(words[1:], "")
	if len(args) < 2 || len(flags) > 0 || args[0].Text == "-" || args[0].Text == "" {
		return succeed(p.state)
	}
	t := trap{code: args[0].Text, coarse: p.Budget.Coarse, owner: p.frame.exits}
	t.everywhere = slices.ContainsFunc(args[1:], func(signal process.Word) bool {
		return slices.Contains([]string{"DEBUG", "ERR", "ZERR", "RETURN"}, strings.ToUpper(signal.Text))
	})
	return succeed(p.state.withTrap(t))
}

func exit(p point, words []process.Word) flow {
	ends := p.frame.exits
	if words[0].Text == "return" {
		if ends = p.frame.returns; len(p.frame.proc.Callers) == 0 && p.frame.proc.Script == "" {
			p.add(ends, eitherWay(p.state))
			return fail(p.state) // outside a function it is only an error
		}
	}
	status, ok := count(words, 0)
	if ends == p.frame.exits {
		p.forgetExits(ends, p.state)
	}
	p.add(ends, branch(value.Decide(ok && len(words) > 1, status%256 == 0), p.state))
	return flow{}
}

func jump(p point, words []process.Word) flow {
	loops := p.frame.loops
	levels, ok := count(words, 1)
	if len(loops) == 0 {
		return eitherWay(p.state)
	}
	if ok {
		loops = loops[max(0, len(loops)-max(1, levels)):][:1]
	}
	for _, l := range loops {
		if words[0].Text == "break" {
			l.broken = p.join(l.broken, p.state)
		} else {
			l.continued = p.join(l.continued, p.state)
		}
	}
	return flow{}
}

func commandBuiltin(p point, words []process.Word) flow {
	defer p.Budget.Descend()()
	flags, rest := options(words[1:], "")
	switch {
	case len(rest) == 0:
		return succeed(p.state)
	case flags.has("vV"):
		return eitherWay(p.deliver(lookup.Which(p.proc(), rest[0].Text)))
	}
	return p.dispatch(rest, false)
}

func execBuiltin(p point, words []process.Word) flow {
	flags, rest := options(words[1:], "a")
	if len(rest) == 0 {
		return succeed(p.state)
	}
	proc := p.proc()
	if flags.has("c") {
		proc = proc.WithoutEnv()
	}
	p.add(p.frame.exits, eitherWay(p.deliver(proc.Exec(rest))))
	if strings.Contains(p.frame.text, "execfail") {
		return fail(p.state)
	}
	return flow{}
}

func optionNamed(name string) option {
	switch name {
	case "e", "errexit":
		return errExit
	case "a", "allexport":
		return allExport
	case "f", "noglob":
		return noGlob
	case "P", "physical":
		return physical
	case "x", "xtrace":
		return xTrace
	case "v", "verbose":
		return verbose
	case "nullglob":
		return nullGlob
	case "dotglob":
		return dotGlob
	case "globstar":
		return globStar
	case "nocaseglob":
		return noCaseGlob
	case "nocasematch":
		return noCaseMatch
	case "expand_aliases", "posix":
		return expandAliases
	case "lastpipe":
		return lastPipe
	}
	return 0
}

func (s *state) switched(name string, on bool) *state {
	if s.has(inZsh) && len(name) == 1 {
		name = s.zshLetter(rune(name[0]))
	}
	if s.has(inZsh) {
		return s.zshSwitched(name, on)
	}
	o := optionNamed(name)
	if s.has(o) == on || o == 0 {
		return s
	}
	return s.with(func(s *state) { s.options ^= o })
}

// setOptions applies leading words such as -eu, +e and -o pipefail. It returns the rest, and the letters that were on.
func setOptions(s *state, args []process.Word) (_ *state, rest []process.Word, letters string) {
	for len(args) > 0 && len(args[0].Text) > 1 && strings.ContainsAny(args[0].Text[:1], "-+") && args[0].Text != "--" {
		cluster := args[0].Text
		if args = args[1:]; strings.HasPrefix(cluster, "--") {
			if (cluster == "--rcfile" || cluster == "--init-file") && len(args) > 0 {
				args = args[1:]
			} else if s.has(inZsh) && cluster == "--emulate" && len(args) > 0 {
				s, args = s.emulating(args[0].Text), args[1:]
			} else if s.has(inZsh) {
				s = s.zshSwitched(cluster, true)
			} else if cluster == "--verbose" {
				s = s.switched("verbose", true)
			}
			continue
		}
		for i, letter := range cluster[1:] {
			name := string(letter)
			if attached := cluster[i+2:]; letter == 'o' && attached != "" && s.has(inZsh) {
				s = s.zshSwitched(attached, cluster[0] == '-')
				break
			}
			if (letter == 'o' || letter == 'O' && !s.has(inZsh)) && len(args) > 0 {
				name, args = args[0].Text, args[1:]
			}
			if s = s.switched(name, cluster[0] == '-'); cluster[0] == '-' {
				letters += string(letter)
			}
		}
	}
	return s, args, letters
}

func set(p point, words []process.Word) flow {
	if len(words) == 1 && p.Budget.Coarse {
		// A script such as configure picks its own variables from these, by patterns that are no longer known.
		return succeed(p.deliver(p.unknown(value.Any)))
	}
	if len(words) == 1 {
		return succeed(p.deliver(secrets.DumpEnvironment(p.proc())))
	}
	s, rest, _ := setOptions(p.state, words[1:])
	if len(rest) > 0 {
		s = s.withArgs(process.AfterDashes(rest))
	}
	return succeed(s)
}

func shopt(p point, words []process.Word) flow {
	flags, names := options(words[1:], "")
	s := p.state
	for _, name := range names {
		if flags.has("su") {
			s = s.switched(name.Text, flags.has("s"))
		}
		if name.Text == "expand_aliases" && flags.has("s") && strings.Contains(p.frame.text, "alias ") {
			p.unknownCode("aliases change what a name runs", "")
		}
	}
	return eitherWay(s)
}
