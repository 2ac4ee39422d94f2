package bash

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/internal/dotenv"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/script"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// simpleCommand runs assignments and words. substituted reports that expanding the words ran a command.
func (p point) simpleCommand(assigns []*syntax.Assign, words []process.Word, substituted bool) flow {
	for _, t := range p.state.traps {
		if t.everywhere {
			p.runTrap(p.frame, p.state, t)
		}
	}
	if p.state.has(unmodelled) {
		p.unknownCode("runs with an option of zsh that is not followed", "")
	}
	for _, w := range words {
		p.trace(w.Text)
	}
	if len(assigns) == 0 && len(words) > 0 {
		return p.dispatch(words, true)
	}
	x := p.expander()
	if len(words) == 0 {
		for _, as := range assigns {
			x.store(as.Name.Value, x.assigned(as, x.current(as.Name.Value)))
		}
		return branch(value.Decide(!substituted && !x.substituted, true), x.state)
	}
	x.state = x.state.enterScope()
	for _, as := range assigns {
		val := x.assigned(as, x.current(as.Name.Value))
		val.Exported = true
		if !x.state.hides(as.Name.Value) {
			x.state = x.state.hide(as.Name.Value)
		}
		x.state = x.state.bind(as.Name.Value, val)
	}
	if name := words[0].Text; value.Known(name) && p.isProgram(name) {
		// A program changes nothing in the shell, so there is nothing to restore.
		return eitherWay(p.deliver(x.proc().Exec(words)))
	}
	return p.mapFlow(x.dispatch(words, true), (*state).leaveScope)
}

// trace records that the shell prints a value, if `set -x` is on.
func (p point) trace(text string) {
	if p.state.has(xTrace) && !value.Known(text) {
		p.proc().Disclose(text)
	}
}

// builtin returns what runs one of the shell's own commands, or nil.
func (p point) builtin(name string) func(point, []process.Word) flow {
	if !p.isZsh {
		return builtin(name)
	}
	if run := p.autoloaded(name); run != nil {
		return run
	}
	return zshBuiltin(name)
}

func (p point) isProgram(name string) bool {
	return p.state.function(name) == nil && p.builtin(name) == nil && (!p.isZsh || p.state.function(aliasPrefix+name) == nil)
}

// dispatch runs a function, a builtin or a program.
func (p point) dispatch(words []process.Word, functions bool) flow {
	var result flow
	if names := p.Values.Alternatives(words[0].Text); len(names) > 1 && len(names) <= limit.Unrolled && !words[0].Splits {
		for _, name := range names {
			p.add(&result, p.dispatch(append([]process.Word{{Text: name}}, words[1:]...), functions))
		}
		return result
	}
	name := words[0].Text
	definitions := []*function{nil}
	if functions {
		definitions = p.state.definitions(name)
	}
	if functions && p.isZsh && p.state.functions != nil {
		result = p.aliased(words)
	}
	for _, definition := range definitions {
		if definition != nil {
			p.add(&result, p.summarised(definition, words[1:], func() flow { return p.call(name, definition, words[1:]) }))
		} else if run := p.builtin(name); run != nil {
			p.MayChange = p.MayChange || !isReadingBuiltin(name)
			p.builtinStep(words)
			p.LeavesRunning = p.LeavesRunning || name == "disown"
			p.add(&result, run(p, words))
		} else {
			p.add(&result, p.program(words))
		}
	}
	return result
}

// program runs a command that is not the shell's own.
func (p point) program(words []process.Word) flow {
	result := p.launch(words)
	after := p.deliver(result.Output)
	if result.Succeeds {
		p.assumed++
		return succeed(after)
	}
	succeeded := after
	for _, b := range result.OnSuccess {
		succeeded = succeeded.bind(b.Name, fromVar(b.Var))
	}
	return flow{ok: states{succeeded}, fail: states{after}}
}

// maxRecursion is how deep a function that calls itself is followed.
const maxRecursion = 3

func functionCaller(name string) string { return "function " + name }

func (p point) call(name string, fn *function, args []process.Word) flow {
	key := functionCaller(name)
	calls := slices.DeleteFunc(slices.Clone(p.frame.proc.Callers), func(caller string) bool { return caller != key })
	if len(calls) >= maxRecursion {
		p.unknownCode("the function "+name+" keeps calling itself", "")
		return eitherWay(p.state)
	}
	var result flow
	f := p.frame.with(func(f *frame) {
		f.proc, f.text, f.returns, f.loops = f.proc.CalledBy(key), fn.text, &result, nil
		f.proc.InLine = fn.inLine && f.proc.Script == "" && f.proc.Remote == nil
		f.proc.Script = cmp.Or(fn.script, f.proc.Script)
	})
	defer p.coarsen(f)()
	start := p.state.enterScope().withArgs(args)
	if p.isZsh {
		start = start.enteringZsh(name, fn.options)
	}
	p.add(&result, p.statement(f, states{start}, fn.body))
	return p.mapFlow(result, func(s *state) *state {
		for s.scope != nil && s.scope.depth() > p.state.scope.depth() {
			s = s.leaveScope()
		}
		if p.isZsh {
			s = p.leavingZsh(s, fn)
		}
		return s.with(func(s *state) { s.args, s.moreArgs = p.state.args, p.state.moreArgs })
	})
}

// eval runs code in this shell.
func (p point) eval(code string) flow {
	defer p.Budget.Descend()()
	var result flow
	versions := p.Values.Alternatives(code)
	if len(versions) > limit.Unrolled {
		versions = []string{p.unknown(value.Any, code)}
	}
	for _, code := range versions {
		p.add(&result, p.evalVersion(code))
	}
	return result
}

func (p point) evalVersion(code string) flow {
	// Any unknown text may hold a command of its own, whatever it looks like where it stands.
	if p.Values.Shape(code) == value.Any {
		p.unknownCode("runs code that cannot be determined", code)
		if len(strings.TrimSpace(code)) == len(value.Top) {
			return eitherWay(p.state)
		}
	}
	var result flow
	readings, err := p.readings(code)
	for _, r := range readings {
		f := p.frame.with(func(f *frame) { f.text, f.proc.InLine = r.text, false })
		leave := p.coarsen(f)
		p.add(&result, p.runFile(f, p.state, r.file))
		leave()
		p.noteConduct(p.frame.proc, code, r)
	}
	// What follows an exit, such as an archive, is no code.
	if err != nil && len(p.both(result)) > 0 {
		p.unreadable(code, err)
	}
	return result
}

// unreadable records code that the shell may run on from a fault. That is not put down to the script that
// holds it, unless the script has computed it.
func (p point) unreadable(code string, fault error) {
	proc, detail := p.proc(), "runs code that does not parse: "
	if proc.Script != "" && (!p.frame.computed || value.Known(code) && !p.Budget.Coarse) {
		proc.Script, detail = "", detail+proc.Script+": "
	}
	proc.UnknownCode(detail+value.Show(unmask(fault.Error())), code)
}

// source runs `source` and `.`.
func source(p point, words []process.Word) flow {
	args := process.AfterDashes(words[1:])
	if len(args) == 0 {
		return fail(p.state)
	}
	name, proc := args[0].Text, p.proc()
	if path, local := proc.Local(name, true); local && p.Files.Made(path) == nil && proc.World.Confidential(path) {
		proc.Touch(process.Access{Kind: effect.Read, Quiet: p.state.options&(xTrace|verbose) == 0}, name)
		return eitherWay(sourceSecrets(p, path))
	}
	code, proc, ok := script.Open(proc.WithArguments(args[1:]), name)
	if !ok {
		return eitherWay(p.state)
	}
	var result flow
	inside, outer := p.at(p.state.bind(p.sourceVariable(), text(name))), p.variable(p.state, p.sourceVariable())
	inside.frame = p.frame.with(func(f *frame) { f.proc, f.returns, f.computed = proc, &result, false })
	if len(args) > 1 {
		inside.state = inside.state.withArgs(args[1:])
	}
	if p.isZsh {
		inside.state = inside.state.enteringZsh(name, 0)
	}
	p.add(&result, inside.eval(code))
	return p.mapFlow(result, func(s *state) *state {
		if s = s.bind(p.sourceVariable(), outer); len(args) > 1 {
			s.args, s.moreArgs = p.state.args, p.state.moreArgs
		}
		s.name = p.state.name
		return s
	})
}

// sourceSecrets sources a confidential file: its variables are set, and their values stay unknown.
func sourceSecrets(p point, path string) *state {
	s, proc := p.state, p.proc()
	content, _ := proc.World.ReadFile(path, limit.ScriptBytes) // if it cannot be read, nothing is set
	code := string(content)
	file := dotenv.Parse(code)
	for _, name := range file.Names {
		s = s.export(name, secrets.ValueFrom(proc, path, name, file))
	}
	if strings.Contains(code, "$(") || strings.Contains(code, "`") {
		proc.InScript(path).UnknownCode("the commands in a confidential file", "")
	}
	return s
}
