package bash

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A script that is large, or has taken much work, is followed coarsely, in time that grows about as its length does.
// Every command that can run is still judged, but less is known about the values:
//   - Branches are merged as soon as they meet, unless they are in different folders.
//   - A loop that cannot be unrolled runs once, and takes every branch inside it.
//   - A command that is one unknown word, such as $debug_cmd, is not judged again.
//   - A costly call of a function is not repeated with the same arguments and variables.

// coarsen follows a frame's code coarsely if it calls for that. Call the result on leaving the code.
func (sh *Interpreter) coarsen(f *frame) (leave func()) {
	was := sh.Budget.Coarse
	sh.Budget.Coarse = was || f.proc.Script != "" && len(f.text) > limit.PreciseBytes
	return func() { sh.Budget.Coarse = was }
}

// runFile runs the statements of a piece of code. In a large one, it drops each compound one from the tree once
// that has run and [Interpreter.noteConduct] has no use for it, since the tree is most of the memory in use.
func (sh *Interpreter) runFile(f *frame, s *state, file *syntax.File) flow {
	if !sh.Budget.Coarse || len(f.text) <= limit.PreciseBytes {
		return sh.list(f, states{s}, file.Stmts)
	}
	result, dropped := succeed(s), &syntax.Stmt{}
	for i, stmt := range file.Stmts {
		result = sh.statement(f, sh.both(result), stmt)
		if _, simple := stmt.Cmd.(*syntax.CallExpr); sh.MayChange && !simple && !mayHoldJob(f.text, stmt) {
			file.Stmts[i] = dropped
		}
	}
	return result
}

func mayHoldJob(text string, stmt *syntax.Stmt) bool {
	end := min(int(stmt.End().Offset()), len(text))
	return strings.Contains(text[min(int(stmt.Pos().Offset()), end):end], "&") && hasJob(stmt)
}

// countStatement turns to the coarse way in a script, once scripts have taken their share of work.
func (sh *Interpreter) countStatement(f *frame, branches int) {
	if f.proc.Script != "" {
		sh.scripted += branches
		sh.Budget.Coarse = sh.Budget.Coarse || sh.scripted > limit.PreciseSteps
	}
}

// joinCoarsely adds a branch to the one in the same folder.
func (sh *Interpreter) joinCoarsely(all states, s *state) states {
	at := slices.IndexFunc(all, func(t *state) bool { return t.dir == s.dir })
	switch {
	case at < 0 && len(all) < limit.CoarseStates:
		return append(slices.Clip(all), s)
	case at < 0:
		at = len(all) - 1
	case all[at] == s:
		return all
	}
	all = slices.Clone(all)
	all[at] = sh.merge(all[at], s, sh.joinValues)
	return all
}

// forgetExits gives the branches that have left a shell the variables of the latest. Only its traps can see them.
func (sh *Interpreter) forgetExits(exits *flow, latest *state) {
	if sh.Budget.Coarse {
		*exits = sh.mapFlow(*exits, func(s *state) *state {
			return s.with(func(s *state) { s.variables, s.functions = latest.variables, latest.functions })
		})
	}
}

// joinValues keeps a few choices. An empty one becomes unknown, since the test that rules it out is not followed.
func (sh *Interpreter) joinValues(a, b string) string {
	choices := make([]string, 0, 2*limit.CoarseChoices)
	for _, text := range []string{a, b} {
		if listed := sh.Values.First(text).Choices; len(text) == len(value.Top) && listed != nil {
			choices = append(choices, listed...)
		} else {
			choices = append(choices, text)
		}
	}
	u := sh.Values.Summary(a, b)
	u.Shape = value.Any
	rest := sh.Values.New(u)
	for i, choice := range choices {
		if choice == "" || !value.Known(choice) || strings.ContainsAny(choice, blanks) {
			choices[i] = rest
		}
	}
	slices.Sort(choices)
	if choices = slices.Compact(choices); len(choices) > limit.CoarseChoices {
		return rest
	}
	return sh.Values.OneOf(choices)
}

// iterateOnce stands for any number of iterations.
func (sh *Interpreter) iterateOnce(in states, iterate func(states) states) states {
	defer sh.setUndecided(true)()
	return sh.join(in, iterate(in)...)
}

func (sh *Interpreter) setUndecided(to bool) (restore func()) {
	was := sh.undecided
	sh.undecided = to
	return func() { sh.undecided = was }
}

// doubted returns a condition's flow. Where one iteration stands for all, it may go either way.
func (sh *Interpreter) doubted(cond flow) flow {
	if !sh.undecided {
		return cond
	}
	all := sh.both(cond)
	return flow{ok: all, fail: all}
}

// A launchKey is what a command of one word depends on.
type launchKey struct {
	word, script, dir, input string
	output                   process.Sink
}

// launch runs a program, or returns what the same unknown one gave before.
func (p point) launch(words []process.Word) process.Result {
	proc := p.proc()
	if !p.Budget.Coarse || len(words) > 1 || value.Known(words[0].Text) || !p.isLocal() {
		return p.Launcher.Launch(proc, words)
	}
	key := launchKey{words[0].Text, proc.Script, proc.Dir, proc.Stdin.Text, proc.Stdout}
	result, found := p.launches[key]
	if found {
		p.Log.NoteEscape() // its effects, which would say so, are not logged again
		return result
	}
	result = p.Launcher.Launch(proc, words)
	p.launches[key] = result
	return result
}

// A callKey is what a call of a function mostly depends on.
type callKey struct {
	body                  *syntax.Stmt
	dir, args, input, env string
}

// A callSummary is how a call has changed its shell.
type callSummary struct {
	before *state
	after  flow
}

// summarised follows a call, or does to the state what the same call did before.
func (p point) summarised(fn *function, args []process.Word, call func() flow) flow {
	if !p.Budget.Coarse {
		return call()
	}
	defer p.setUndecided(false)() // the function's own conditions mostly test its arguments
	key := callKey{body: fn.body, dir: value.Show(p.state.dir), input: p.outline(p.frame.proc.Stdin.Text)}
	for _, arg := range args {
		key.args += p.outline(arg.Text) + "\x00"
	}
	for _, name := range p.namesIn(fn.body) {
		if v, _ := p.state.variables.get(name); value.Known(v.Str) && (strings.Contains(v.Str, "/") || strings.HasPrefix(v.Str, ".")) {
			key.env += name + "=" + v.Str + "\x00"
		}
	}
	earlier, found := p.summaries[key]
	if !found {
		start := p.scripted
		result := call()
		if p.scripted-start > limit.RepeatedSteps {
			p.summaries[key] = callSummary{p.state, result}
		}
		return result
	}
	s := p.state
	for _, end := range p.both(earlier.after) {
		changed := p.state.withOutput(p.state.out)
		for name := range end.variables.differences(earlier.before.variables) {
			v := p.variable(end, name)
			changed = changed.bind(name, expand.Variable{Set: true, Exported: v.Exported, Kind: expand.String, Str: p.joinValues(v.Str, "")})
		}
		if changed.dir = end.dir; end.out != earlier.before.out {
			changed.out += p.unknown(value.Any, end.out)
		}
		s = p.merge(s, changed, p.joinValues)
	}
	return eitherWay(s)
}

// outline returns a value with all its unknown parts alike, unless one has a secret, a download or a path in it.
func (sh *Interpreter) outline(text string) string {
	u := sh.Values.Summary(text)
	if u.Downloaded || len(u.Taints) > 0 || strings.Contains(strings.Join(sh.Values.First(text).Choices, ""), "/") {
		return text
	}
	return value.Show(text)
}

// namesIn lists the variables that a function's own text expands.
func (sh *Interpreter) namesIn(body *syntax.Stmt) []string {
	names, found := sh.expanded[body]
	if !found {
		for node := range syntax.Preorder(body) {
			if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil {
				names = append(names, p.Param.Value)
			}
		}
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		sh.expanded[body] = names
	}
	return names
}
