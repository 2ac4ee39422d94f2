package bash

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// aliasPrefix and autoloadPrefix start the names under which a state keeps aliases, and functions yet to be loaded.
const (
	aliasPrefix    = "alias "
	autoloadPrefix = "autoload "
)

// defineFunction runs the definition of a function, which in zsh may have several names or none.
func (p point) defineFunction(decl *syntax.FuncDecl) flow {
	f, s := p.frame, p.state
	fn := &function{body: decl.Body, text: f.text, inLine: f.proc.InLine, script: f.proc.Script}
	if s.has(sticky) {
		fn.options = s.options
	}
	names := decl.Names
	if decl.Name != nil {
		names = []*syntax.Lit{decl.Name}
	}
	if len(names) == 0 && !p.isZsh { // Bash rejects a function without a name, but sh may be zsh
		return p.statement(f, states{s}, decl.Body)
	} else if len(names) == 0 {
		x := p.expander()
		args := x.fields(decl.Args...)
		return x.call(anonymous, fn, args)
	}
	for _, name := range names {
		if s = s.define(name.Value, []*function{fn}); p.isZsh {
			s = p.at(s).withHook(name.Value)
		}
	}
	return succeed(s)
}

const anonymous = "(anon)"

// withHook notes a function that zsh calls by itself.
func (p point) withHook(name string) *state {
	switch {
	case slices.Contains([]string{"chpwd", "TRAPDEBUG", "command_not_found_handler", "zsh_directory_name"}, name):
		p.unknownCode("the shell calls the function "+name+" by itself", "")
	case name == "zshexit" || strings.HasPrefix(name, "TRAP"):
		return p.state.withTrap(trap{code: name, everywhere: name == "TRAPZERR" || name == "TRAPERR", inSubshells: true, owner: p.frame.exits})
	}
	return p.state
}

// enteringZsh returns the state in which a function or a sourced file starts.
func (s *state) enteringZsh(name string, options option) *state {
	return s.with(func(s *state) {
		if options != 0 {
			s.options, s.doubtful = options, 0
		}
		if !s.has(plainZero) {
			s.name = name
		}
	})
}

// leavingZsh returns the state after a function has ended in s. A trap on EXIT that it has set runs now.
func (p point) leavingZsh(s *state, fn *function) *state {
	for _, t := range s.traps[min(len(p.state.traps), len(s.traps)):] {
		p.runTrap(p.frame, s, t)
	}
	if s.has(localOptions) || fn.options != 0 {
		s = p.state.lendOptions(s)
	}
	return s.with(func(s *state) { s.name = p.state.name })
}

// afterZshStartup runs code after the start-up files of a folder that the line itself has chosen.
func (p point) afterZshStartup(code string) (result flow) {
	starts := states{p.state}
	dir, chosen := p.state.variables.get("ZDOTDIR")
	if !chosen {
		dir, chosen = p.state.variables.get("HOME")
	}
	for _, name := range []string{".zshenv", ".zprofile", ".zshrc", ".zlogin"} {
		if file := dir.Str + "/" + name; chosen && (!value.Known(file) || p.proc().Mode(file, true).IsRegular()) {
			for _, s := range starts {
				starts = p.join(starts, p.both(source(p.at(s), process.Words(".", file)))...)
			}
		}
	}
	for _, s := range starts {
		p.add(&result, p.at(s).eval(code))
	}
	return result
}

// alias defines each alias as a function that passes its arguments on.
func alias(p point, words []process.Word) flow {
	flags, args := options(words[1:], "")
	s := p.state
	for _, arg := range args {
		name, code, defines := strings.Cut(arg.Text, "=")
		if !defines && value.Known(name) {
			continue
		}
		body := p.parse("{ " + code + " \"$@\"\n}")
		if flags.has("gs") || !value.Known(arg.Text) || body.fault != nil || len(body.file.Stmts) != 1 ||
			strings.HasSuffix(code, " ") || syntax.IsKeyword(name) || isDeclaration(name) || strings.Contains(code, "noglob") {
			p.unknownCode("alias changes what a name runs", arg.Text)
			continue
		}
		fn := &function{body: body.file.Stmts[0], text: body.text, script: p.frame.proc.Script}
		if key := aliasPrefix + name; !slices.ContainsFunc(s.function(key), func(old *function) bool { return old.text == fn.text }) {
			s = s.define(key, append(slices.Clip(s.function(key)), fn))
		}
	}
	return eitherWay(p.at(s).deliver(p.unknown(value.Any)))
}

func isDeclaration(name string) bool {
	return slices.Contains([]string{"export", "local", "declare", "typeset", "readonly", "let"}, name)
}

// aliased runs each alias that a name has had. Whether one applies depends on when the command was parsed,
// so the caller runs the name as it is too.
func (p point) aliased(words []process.Word) (result flow) {
	name := aliasPrefix + words[0].Text
	if slices.Contains(p.frame.proc.Callers, functionCaller(name)) {
		return result
	}
	for _, fn := range p.state.function(name) {
		if fn != nil {
			p.add(&result, p.call(name, fn, words[1:]))
		}
	}
	return result
}

// nullCommand returns what zsh runs for redirections without a command, where that does anything.
func (p point) nullCommand(redirects []*syntax.Redirect) []process.Word {
	name := "NULLCMD"
	if len(redirects) == 1 && redirects[0].Op == syntax.RdrIn {
		name = "READNULLCMD"
	}
	for _, name := range []string{name, "NULLCMD"} {
		if v, _ := p.state.variables.get(name); v.Str != "" {
			return process.Words(v.Str)
		}
	}
	if p.frame.proc.Stdin.Inherited {
		return process.Words(":")
	}
	return process.Words("cat")
}

func (p point) repeatClause(clause *syntax.RepeatClause) flow {
	x := p.expander()
	count, exact := x.number(x.literal(clause.Count))
	if exact = exact && count <= limit.Unrolled; !exact {
		count = 1
	}
	l, iterate := p.enterLoop(p.frame, clause.Do)
	return p.leaveLoop(l, p.forEach(states{x.state}, make([]string, max(count, 0)), exact, func(in states, _ string) states {
		return iterate(in)
	}))
}

// forSeveral runs a loop that takes an item for each of several names at a time.
func (p point) forSeveral(names []*syntax.Lit, list []string, body []*syntax.Stmt) flow {
	rounds := slices.Collect(slices.Chunk(list, len(names)))
	exact := value.AllKnown(list) && len(rounds) <= limit.CoarseUnrolled
	if !exact {
		rounds = [][]string{slices.Repeat([]string{p.Values.SomeOf(list)}, len(names))}
	}
	numbers := make([]string, len(rounds))
	for i := range numbers {
		numbers[i] = strconv.Itoa(i)
	}
	l, iterate := p.enterLoop(p.frame, body)
	return p.leaveLoop(l, p.forEach(states{p.state}, numbers, exact, func(in states, number string) (set states) {
		items := append(slices.Clip(rounds[slices.Index(numbers, number)]), make([]string, len(names))...)
		for _, s := range in {
			for i, name := range names {
				s = p.assign(s, name.Value, text(items[i]))
			}
			set = p.join(set, s)
		}
		return iterate(set)
	}))
}

// tryClause runs the always block on each branch that leaves the first, which then goes on its way.
func (p point) tryClause(clause *syntax.TryClause) flow {
	var exits, returns flow
	loops := make([]*loop, len(p.frame.loops))
	for i := range loops {
		loops[i] = &loop{}
	}
	inside := p.frame.with(func(f *frame) { f.exits, f.returns, f.loops = &exits, &returns, loops })
	tried := p.list(inside, states{p.state}, clause.Try.Stmts)
	always := func(in states) states { return p.both(p.list(p.frame, in, clause.Always.Stmts)) }
	finish := func(f flow) flow { return flow{ok: always(f.ok), fail: always(f.fail)} }
	for i, l := range p.frame.loops {
		broken, continued := always(loops[i].broken), always(loops[i].continued)
		l.broken, l.continued = p.join(l.broken, broken...), p.join(l.continued, continued...)
	}
	p.add(p.frame.exits, exits)
	p.add(p.frame.exits, finish(exits))
	p.add(p.frame.returns, finish(returns))
	return finish(tried)
}

// markDisowned makes a job of each statement that ends in &! or &|.
func markDisowned(file *syntax.File) {
	for node := range syntax.Preorder(file) {
		if stmt, ok := node.(*syntax.Stmt); ok && stmt.Disown {
			stmt.Background = true
		}
	}
}

// hasZshArithmetic reports an expression whose value in zsh may differ from the library's: there shifts and
// bit operators bind more tightly, and a leading zero does not make a number octal.
func hasZshArithmetic(expr syntax.ArithmExpr) bool {
	operators, differs := 0, false
	for node := range syntax.Preorder(expr) {
		switch n := node.(type) {
		case *syntax.Lit:
			if len(n.Value) > 1 && n.Value[0] == '0' && n.Value[1] != 'x' {
				return true
			}
		case *syntax.UnaryArithm:
			operators++
		case *syntax.BinaryArithm:
			operators++
			differs = differs || slices.Contains([]string{"<<", ">>", "&", "|", "^", "**"}, n.Op.String())
		}
	}
	return differs && operators > 1
}
