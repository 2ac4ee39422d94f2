package bash

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/zsh"
)

// autoload notes the functions that zsh reads from a file when they are called.
func autoload(p point, words []process.Word) flow {
	s := p.state
	for _, arg := range process.Texts(words[1:]) {
		switch {
		case !value.Known(arg) || arg == "-X":
			p.unknownCode("loads a function that cannot be determined", arg)
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			s = s.bind(autoloadPrefix+p.Paths.Base(arg), text(arg))
		}
	}
	return succeed(s)
}

// autoloaded returns what runs a function that autoload has named, or nil. Those that come with zsh and
// change files are followed even without that, since the user's settings often load them.
func (p point) autoloaded(name string) func(point, []process.Word) flow {
	source, named := p.state.variables.get(autoloadPrefix + name)
	file := source.Str
	if named && !p.Paths.HasSeparator(file) {
		file = lookup.Search(p.proc(), p.variable(p.state, "FPATH").Str, name)
	}
	switch {
	case file != "" && !lookup.IsSystemFile(p.proc(), file):
		return func(p point, words []process.Word) flow { return p.callFile(file, words) }
	case name == "zmv" || name == "zcp" || name == "zln":
		return zmv
	case name == "zargs":
		return zargs
	case !named:
		return nil
	case slices.Contains([]string{"colors", "compinit", "bashcompinit", "promptinit", "is-at-least", "vcs_info"}, name):
		return builtin("wait")
	}
	return func(p point, _ []process.Word) flow {
		p.unknownCode("runs the function "+name+", whose file is not found", "")
		return eitherWay(p.state)
	}
}

// callFile runs a file as the body of a function. If that only defines the function, it is then called.
func (p point) callFile(file string, words []process.Word) flow {
	name := words[0].Text
	code := p.parse("{ . " + Quote(file) + "\n}")
	var result flow
	for _, s := range p.both(p.call(name, &function{body: code.file.Stmts[0], text: code.text}, words[1:])) {
		if p.add(&result, eitherWay(s)); s.function(name) != nil {
			p.add(&result, p.at(s).dispatch(words, true))
		}
	}
	return result
}

// zargs runs `zargs [options] -- input… -- command…`, with all the input at once and with each word of it.
func zargs(p point, words []process.Word) flow {
	defer p.Budget.Descend()()
	isDashes := func(w process.Word) bool { return w.Text == "--" }
	start := slices.IndexFunc(words, isDashes) + 1
	end := start + slices.IndexFunc(words[start:], isDashes)
	if start == 0 || end < start {
		start, end = 1, start-1
	}
	flags, _ := options(words[1:max(1, start-1)], "nLlsP")
	if end < start || end+1 == len(words) || flags.has("eiI-") || strings.HasPrefix(words[start].Text, "-") && start == 1 {
		p.unknownCode("zargs runs a command that cannot be determined", "")
		return eitherWay(p.state)
	}
	input, command := process.Detached(words[start:end]), process.Detached(words[end+1:])
	if flags.has("nLls") && len(input) > 0 {
		input = []process.Word{p.expander().someOf(process.Texts(input))}
	}
	result := p.dispatch(append(command, input...), true)
	p.add(&result, eitherWay(p.state))
	return result
}

// zmv renames, copies or links each match of a pattern. The new name is expanded with $f and the pattern's groups.
func zmv(p point, words []process.Word) flow {
	flags, args := options(words[1:], "opP")
	if len(args) != 2 && !process.MaySplit(args) {
		return fail(p.state)
	}
	if len(args) != 2 || !value.Known(args[0].Text+args[1].Text+p.state.dir) || flags.has("opP") || !p.isLocal() {
		p.unknownCode(words[0].Text+" changes files that cannot be determined", strings.Join(process.Texts(args), ""))
		return eitherWay(p.state)
	}
	source, target := args[0].Text, args[1].Text
	if flags.has("wW") {
		source = zsh.GroupWildcards(source)
	}
	if flags.has("W") {
		target = zsh.NumberWildcards(target)
	}
	x := p.at(p.state.emulating("zsh").zshSwitched("extendedglob", true)).expander()
	pattern, q := x.syntax().CutQualifiers(x.withDirectory(zsh.AsPattern(source)), flags.has("Q"))
	paths, _ := x.search(strings.ReplaceAll(pattern, "(**/)", "**/"), q)
	x.runQualifiers(q, paths)
	groups := x.syntax().Compile(strings.ReplaceAll(pattern, "(**/)", "(*/|)"), p.Budget)
	start := x.state
	for _, path := range paths {
		captures, sure := groups.Captures(path)
		x.state = start.bind("f", text(path)).withArgs(process.Words(captures...))
		name := x.expandText(target)
		if !sure || q.Changes() {
			name = p.unknown(value.Any, path)
		}
		// Without -f, it stops at a file that is there.
		if mode := p.proc().Mode(name, true); name != path && !flags.has("n") && (flags.has("f") || mode == overlay.Missing || mode.IsDir()) {
			p.program(process.Words(append(zmvCommand(words[0].Text, flags), "--", path, name)...))
		}
	}
	return eitherWay(p.deliver(p.unknown(value.Any)))
}

func zmvCommand(name string, flags flagSet) []string {
	switch {
	case flags.has("M"):
	case flags.has("C") || name == "zcp":
		return []string{"cp"}
	case (flags.has("L") || name == "zln") && flags.has("s"):
		return []string{"ln", "-s"}
	case flags.has("L") || name == "zln":
		return []string{"ln"}
	}
	return []string{"mv"}
}
