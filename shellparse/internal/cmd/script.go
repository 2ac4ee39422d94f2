package cmd

import (
	"maps"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A batch is one call of a batch file, or of a label in it.
type batch struct {
	lines []string
	// labels holds the lines on which each label stands.
	labels map[jump][]int
	// file is the absolute path.
	file string
	// arguments are %0 and those after it, with their quotes, and all is %*.
	arguments []string
	all       string
	// outerLocals counts the setlocal calls that were in force at the start.
	outerLocals int
}

// A caller is the environment of a batch file that cmd runs itself, and so in its own state.
type caller struct {
	state
	arguments string
	ends      []state
}

// linesOf splits text as cmd does, which drops each carriage return and takes Ctrl-Z for a line's end.
func linesOf(text string) []string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r", ""), "\x1a", "\n")
	return strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n")
}

// labelOf returns the label that text starts with, after any colon.
func labelOf(text string) jump {
	text = strings.TrimLeft(text, ":"+delimiters)
	if end := strings.IndexAny(text, delimiters+":+&|<>"); end >= 0 {
		text = text[:end]
	}
	return jump(":" + strings.ToLower(text))
}

// eval runs a command line, and reports one that does not parse as unknown code.
func (p point) eval(text string) (ends []state) {
	for _, text := range p.alternatives(text) {
		more, err := p.runText(text)
		p.reportUnread(err)
		ends = append(ends, more...)
	}
	return p.join(ends)
}

// alternatives returns each text that code may be.
func (p point) alternatives(text string) []string {
	if all := p.proc.Values.Alternatives(text); len(all) <= limit.Unrolled {
		return all
	}
	return []string{text}
}

func (p point) reportUnread(err error) {
	if err != nil {
		p.proc.UnknownCode("cmd code that does not parse: "+err.Error(), "")
	}
}

func (p point) runText(text string) ([]state, error) {
	p.batch, p.items = nil, nil
	return p.runLines(linesOf(text), 0)
}

// runBatch runs a batch file with the arguments that follow its name.
func (p point) runBatch(code process.Code, arguments string) (ends []state) {
	for _, text := range p.alternatives(code.Text) {
		p.proc.Budget.Spend(len(text))
		b := batch{lines: linesOf(text), labels: map[jump][]int{}, file: p.proc.Paths.Clean(p.process().Abs(code.Name))}
		for i, line := range b.lines {
			if line = strings.TrimLeft(line, "@"+delimiters); strings.HasPrefix(line, ":") {
				b.labels[labelOf(line)] = append(b.labels[labelOf(line)], i)
			}
		}
		ends = append(ends, p.callAt(b, 0, code.Name, arguments)...)
	}
	return ends
}

// callAt runs a batch file from a line on, until it returns.
func (p point) callAt(b batch, line int, name, arguments string) []state {
	defer p.proc.Budget.Descend()()
	b.all, b.outerLocals = strings.Trim(arguments, " \t"), len(p.locals)
	b.arguments = append([]string{name}, tokens(arguments)...)
	shifted := p.shifted
	p.batch, p.items, p.shifted = &b, nil, 0
	ends, err := p.runLines(b.lines, line)
	p.reportUnread(err)
	for i := range ends {
		for len(ends[i].locals) > b.outerLocals {
			ends[i] = ends[i].leavingLocal()
		}
		if ends[i].shifted, ends[i].succeeded = shifted, value.Maybe; ends[i].jump != exitShell {
			ends[i].jump = ""
		}
	}
	return p.join(ends)
}

// runLines follows every branch from a line to the end. It takes the earliest line first, so that branches meet again.
// A branch that comes to a statement which does not parse ends there.
func (p point) runLines(lines []string, first int) (ends []state, failure error) {
	waiting, loops := map[int][]state{first: {p.state}}, map[int]*history{}
	for len(waiting) > 0 {
		line := slices.Min(slices.Collect(maps.Keys(waiting)))
		states := p.join(waiting[line])
		delete(waiting, line)
		if line >= len(lines) {
			ends = append(ends, states...)
			continue
		}
		for _, s := range states {
			reader := parser{lines: lines, next: line, expand: p.at(s).expandPercents, budget: p.proc.Budget}
			parsed, err := reader.statement()
			if err != nil {
				ends, failure = append(ends, s), err
				continue
			}
			for _, s := range p.at(s).run(parsed) {
				targets := p.targets(s.jump, reader.next)
				if len(targets) == 0 {
					ends = append(ends, s)
				}
				for _, target := range targets {
					if s, isNew := p.arrive(s, loops, line, target); isNew {
						waiting[target] = append(waiting[target], s)
					}
				}
			}
		}
	}
	return p.join(ends), failure
}

// arrive returns the state in which to go on at a line, or false if a loop has been there in that state.
func (p point) arrive(s state, loops map[int]*history, from, to int) (state, bool) {
	if s.jump = ""; to > from {
		return s, true
	}
	if loops[to] == nil {
		loops[to] = &history{}
	}
	return loops[to].enter(p.at(s))
}

// targets returns the lines at which a statement may go on. cmd searches for a label from the next line on, and then from the top.
func (p point) targets(to jump, next int) (lines []int) {
	switch {
	case to == "":
		return []int{next}
	case to == endOfFile || to == exitShell || p.batch == nil:
		return nil
	case !value.Known(string(to)):
		for _, at := range p.batch.labels {
			lines = append(lines, at...)
		}
		slices.Sort(lines)
		return append(lines, len(p.batch.lines))
	}
	if lines = p.batch.labels[to]; len(lines) == 0 {
		return nil
	}
	at, _ := slices.BinarySearch(lines, next)
	return []int{lines[at%len(lines)]}
}
