package cmd

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/wildcard"
)

func (p point) run(s statement) []state {
	defer p.proc.Budget.Descend()()
	return s.run(p)
}

func (l list) run(p point) []state {
	if l.operator == "|" {
		return l.runPipeline(p)
	}
	states := []state{p.state}
	for i, item := range l.items {
		states = p.then(states, func(p point) (ends []state) {
			runs, skipped := value.Yes, value.No
			if i > 0 && l.operator == "&&" {
				runs = p.succeeded
			} else if i > 0 && l.operator == "||" {
				runs, skipped = p.succeeded.Not(), value.Yes
			}
			if runs != value.Yes {
				ends = p.ending(skipped)
			}
			if runs != value.No {
				ends = append(ends, p.run(item)...)
			}
			return ends
		})
	}
	return states
}

// runPipeline runs each stage in a shell of its own.
func (l list) runPipeline(p point) []state {
	stage, start := p, p.proc.Log.Position()
	for i, item := range l.items {
		run := func(p point) []state { return p.runStage(item) }
		if i == len(l.items)-1 {
			stage.out = ""
			p.out += p.output(run(stage))
			break
		}
		text := stage.capture(run)
		stage.proc.Stdin = &process.Stream{Text: text, From: p.proc.Log.Contained(start), Next: len(p.proc.Log.All())}
	}
	p.errorLevel = ""
	return p.ending(value.Maybe)
}

// runStage runs one side of a pipe. A builtin goes to the new shell as text, and so is parsed once more.
func (p point) runStage(s statement) []state {
	if text, isCommand := s.(command); isCommand {
		line := p.expandLate(string(text))
		if name, _ := p.cutBuiltin(line); name != "" {
			p.delayed = false
			return p.eval(line)
		}
	}
	return p.run(s)
}

func (r redirected) run(p point) []state {
	if text, isCommand := r.body.(command); isCommand {
		p.proc.Source = r.source(string(text))
	}
	proc, inner := p.process(), p
	var files []string
	var appends, mayFail bool
	for _, to := range r.redirections {
		name := p.path(unquote(p.expandLate(to.target)))
		sink := process.Shown
		switch {
		case to.operator == "<&":
		case to.operator == "<":
			proc.Touch(process.Read, name)
			inner.proc.Stdin = &process.Stream{Text: proc.Content(name)}
		case strings.HasSuffix(to.operator, "&"):
		case name == "/dev/null":
			sink = process.Dropped
		case !overlay.IsStream(name):
			sink = process.Captured
			paths := proc.Touch(process.Access{Kind: effect.Write, Keeps: to.operator == ">>", OneWord: true}, name)
			if to.handle == '1' {
				files, appends = paths, to.operator == ">>"
			}
		}
		mayFail = mayFail || !strings.HasSuffix(to.operator, "&") && !overlay.IsStream(name)
		if to.handle == '1' && to.operator[0] == '>' {
			inner.proc.Stdout = sink
		}
	}
	takesOutput := slices.ContainsFunc(r.redirections, func(to redirection) bool { return to.handle == '1' })
	if takesOutput {
		inner.out = ""
	}
	ends := inner.run(r.body)
	for _, path := range files {
		proc.Store(path, p.output(ends), appends)
	}
	if takesOutput && files == nil {
		proc.DiscloseDeferred(p.output(ends))
	}
	for i := range ends {
		if takesOutput {
			ends[i].out = p.out
		}
		if mayFail {
			ends[i].succeeded = min(ends[i].succeeded, value.Maybe)
		}
	}
	return ends
}

// source returns a redirected command much as it was written.
func (r redirected) source(text string) string {
	words := []string{strings.TrimSpace(text)}
	for _, to := range r.redirections {
		words = append(words, strings.Trim(string(to.handle), "\x001")+to.operator+to.target)
	}
	return value.Excerpt(strings.Join(words, " "))
}

func (c conditional) run(p point) (ends []state) {
	holds := c.holds(p)
	if c.negated {
		holds = holds.Not()
	}
	if holds != value.No {
		ends = p.run(c.then)
	}
	if holds != value.Yes {
		ends = append(ends, p.run(c.otherwise)...)
	}
	return p.join(ends)
}

func (c conditional) holds(p point) value.Truth {
	left, operator, right := p.expandLate(c.left), c.operator, p.expandLate(c.right)
	switch operator {
	case "exist":
		return p.exists(unquote(right))
	case "defined":
		_, defined := p.variable(right)
		return value.Decide(value.Known(right) && defined != value.Maybe, defined == value.Yes)
	case "errorlevel", "cmdextversion":
		left, _ = p.variable(operator)
		operator = "geq"
	}
	if !value.Known(left + right) {
		return value.Maybe
	}
	if c.ignoresCase {
		left, right = strings.ToLower(left), strings.ToLower(right)
	}
	a, errA := strconv.ParseInt(left, 0, 32)
	b, errB := strconv.ParseInt(right, 0, 32)
	if operator == "==" || errA != nil || errB != nil { // the order of texts depends on the locale
		return value.Decide(match.Any("==|equ|neq", operator), (left == right) != (operator == "neq"))
	}
	outcomes := [...]string{"lss leq neq", "equ leq geq", "gtr geq neq"}
	return value.Decide(true, strings.Contains(outcomes[cmp.Compare(a, b)+1], operator))
}

// exists is sure of a file that is missing only while no program has run that could have made it.
func (p point) exists(name string) value.Truth {
	proc := p.process()
	if strings.HasSuffix(strings.ToLower(name), `\nul`) {
		name = name[:len(name)-len("nul")]
	}
	path, isLocal := proc.Local(p.path(name), true)
	switch {
	case !isLocal || wildcard.In(name) || overlay.IsStream(path) || proc.Files.Made(path) != nil || proc.Files.MayBeGone(path):
		return value.Maybe
	case proc.Files.Mode(path) != overlay.Missing:
		return value.Decide(!p.ranProgram && (proc.Files.IsDir(path) || !strings.HasSuffix(name, `\`)), true)
	}
	// Only the project is surely the same as cmd sees it.
	isSeen := proc.Paths.Within(path, proc.Project()) && proc.Files.IsDir(proc.Paths.Dir(path))
	return value.Decide(isSeen && !p.ranProgram && !proc.Files.Changed(), false)
}
