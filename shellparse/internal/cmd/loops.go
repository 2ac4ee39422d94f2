package cmd

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/wildcard"
)

// A round holds the values of a loop's variable and of the letters after it, for one iteration.
type round []string

func (l loop) run(p point) []state {
	set := p.expandLate(l.set)
	p.proc.Source = value.Excerpt("for %" + string(l.variable) + " in (" + set + ")")
	var rounds []round
	var exact bool
	switch {
	case strings.Contains(l.switches, "l"):
		rounds, exact = p.numbers(tokens(set))
	case strings.Contains(l.switches, "f"):
		rounds, exact = p.records(parseFormat(unquote(p.expandLate(l.option))), strings.Trim(set, " \t"))
	default:
		rounds, exact = l.files(p, tokens(set))
	}
	p.proc.InLoop, p.proc.Listed = true, strings.Contains(l.switches, "r")
	all := func(states []state) []state {
		for _, values := range rounds {
			p.items = maps.Collect(maps.All(p.items))
			for i, text := range values {
				p.items[l.variable+byte(i)] = text
			}
			if after := p.then(states, func(p point) []state { return p.run(l.body) }); exact {
				states = after
			} else {
				states = p.join(append(states, after...))
			}
		}
		return states
	}
	if exact {
		return all(p.done())
	}
	// Any round may be missing or repeated, so run them until nothing changes.
	seen, ends := history{p.state}, p.done()
	for todo := p.done(); len(todo) > 0; {
		after := all(todo)
		ends, todo = p.join(append(ends, after...)), nil
		for _, s := range after {
			if s, isNew := seen.enter(p.at(s)); isNew && s.jump == "" {
				todo = append(todo, s)
			}
		}
	}
	return ends
}

// numbers counts from a start by a step to an end.
func (p point) numbers(words []string) (rounds []round, exact bool) {
	var bounds [3]int64
	for i, word := range words[:min(len(words), len(bounds))] {
		bounds[i], _ = strconv.ParseInt(word, 0, 32)
	}
	start, step, end := bounds[0], bounds[1], bounds[2]
	if step == 0 || !value.AllKnown(words) || (end-start)/step > limit.Unrolled {
		return []round{{p.proc.Unknown(value.Name)}}, false
	}
	for n := start; step > 0 && n <= end || step < 0 && n >= end; n += step {
		rounds = append(rounds, round{strconv.FormatInt(n, 10)})
	}
	return rounds, true
}

// files lists the words of a set, with what their wildcards match.
func (l loop) files(p point, words []string) (rounds []round, exact bool) {
	exact = value.AllKnown(words)
	for _, word := range p.proc.Values.Each(words...) {
		names, complete, folders := []string{word}, true, strings.Contains(l.switches, "d")
		if strings.Contains(l.switches, "r") {
			names = p.inTree(cmp.Or(unquote(p.expandLate(l.option)), "."), unquote(word), folders)
			complete = value.AllKnown(names)
		} else if wildcard.In(word) {
			names, complete = p.matches(unquote(word), folders)
		}
		for _, name := range names {
			rounds = append(rounds, round{name})
		}
		exact = exact && complete
	}
	return rounds, exact
}

// inTree returns what a word matches in each folder of a tree. One with no wildcard is given for each, whether it is there or not.
func (p point) inTree(root, word string, folders bool) (names []string) {
	proc := p.process()
	root = p.path(p.fullName(root))
	if wildcard.In(word) && !strings.ContainsAny(word, `\/`) {
		for _, name := range wildcard.Under(proc, root, word) {
			if proc.IsDir(name) == folders || !value.Known(name) {
				names = append(names, fspath.ToWindows(name))
			}
		}
		return names
	}
	for _, folder := range wildcard.Folders(proc, root) {
		found := []string{strings.TrimRight(fspath.ToWindows(folder), `\/`) + `\` + word}
		if wildcard.In(word) {
			found, _ = p.matches(found[0], folders)
		}
		names = append(names, found...)
	}
	return names
}

// matches returns the files or the folders that a pattern matches, spelled as the pattern is.
func (p point) matches(pattern string, folders bool) (names []string, complete bool) {
	proc, dir := p.process(), pattern[:strings.LastIndexAny(pattern, `\/:`)+1]
	if !value.Known(pattern) || !proc.IsDir(p.path(dir+".")) { // it cannot be seen from here, or not yet
		return []string{dir + strings.NewReplacer("*", proc.Unknown(value.Name), "?", proc.Unknown(value.Name)).Replace(pattern[len(dir):])}, false
	}
	complete = true
	for _, name := range wildcard.Existing(proc, p.path(pattern)) {
		if path, _ := proc.Local(name, false); proc.IsDir(name) == folders {
			names, complete = append(names, dir+proc.Paths.Base(name)), complete && !proc.Files.MayBeGone(path)
		}
	}
	return names, complete
}

// A format holds the options of for /f.
type format struct {
	delimiters, comment string
	skip                int
	// tokens are the numbers of the words to take, and takesRest adds what follows the last.
	tokens    []int
	takesRest bool
	// backquotes is set if `…` is a command, '…' a text and "…" a file.
	backquotes bool
}

// maxTokens is how many words for /f can take.
const maxTokens = 31

func parseFormat(options string) format {
	f := format{delimiters: " \t", comment: ";", tokens: []int{1}}
	for options = strings.TrimLeft(options, " "); options != ""; options = strings.TrimLeft(options, " ") {
		option, rest, spaced := strings.Cut(options, " ")
		switch name, text, _ := strings.Cut(option, "="); strings.ToLower(name) {
		case "usebackq", "useback":
			f.backquotes = true
		case "skip":
			f.skip, _ = strconv.Atoi(text)
		case "eol":
			f.comment = text[:min(len(text), 1)]
		case "delims":
			if f.delimiters = text; spaced && !strings.Contains(rest, "=") && !strings.Contains(strings.ToLower(rest), "useback") {
				f.delimiters += " " + rest
			}
		case "tokens":
			text, f.takesRest = strings.CutSuffix(text, "*")
			f.tokens = parseTokens(text)
		}
		options = rest
	}
	return f
}

func parseTokens(list string) (numbers []int) {
	for item := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(item, "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		for n := max(first, 1); n <= min(max(first, last), maxTokens); n++ {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// records splits the lines of a text, of files or of a command's output.
func (p point) records(f format, set string) (rounds []round, exact bool) {
	textQuote, commandQuote := `"`, "'"
	if f.backquotes {
		textQuote, commandQuote = "'", "`"
	}
	var text string
	switch proc := p.process(); {
	case len(set) > 1 && strings.HasPrefix(set, textQuote) && strings.HasSuffix(set, textQuote):
		text = set[1 : len(set)-1]
	case len(set) > 1 && strings.HasPrefix(set, commandQuote) && strings.HasSuffix(set, commandQuote):
		proc.Log.NoteEscape()
		text = p.capture(func(p point) []state {
			p.delayed = false
			return p.eval(p.withoutOuterQuotes(set[1:len(set)-1], false))
		})
	default:
		for _, name := range tokens(set) {
			text += p.readLines(p.path(unquote(name)))
		}
	}
	lines, exact := p.proc.Values.Items(text, "\n")
	if exact {
		lines = lines[min(max(f.skip, 0), len(lines)):]
	}
	for _, line := range lines {
		if values := f.split(p, strings.TrimSuffix(line, "\r")); values != nil {
			rounds = append(rounds, values)
		}
	}
	return rounds, exact
}

// readLines returns a file's text. What a confidential one sets is not disclosed until it is shown.
func (p point) readLines(name string) (text string) {
	proc := p.process()
	for _, path := range proc.Touch(process.Load, name) {
		if !proc.World.Confidential(path) {
			continue
		}
		file := secrets.ReadDotenv(proc, path)
		for _, name := range file.Names {
			text += name + "=" + secrets.ValueFrom(proc, path, name, file) + "\n"
		}
		text = cmp.Or(text, secrets.ValueFrom(proc, path, "", file))
	}
	return strings.TrimSuffix(cmp.Or(text, proc.Values.Force(proc.Content(name))), "\n") + "\n"
}

// split returns the values that a line gives, or nil if the loop passes over it.
func (f format) split(p point, line string) (values round) {
	if line = strings.TrimLeft(line, f.delimiters); f.comment != "" && strings.HasPrefix(line, f.comment) {
		return nil
	}
	for n := 1; len(values) < len(f.tokens); n++ {
		end := strings.IndexAny(line, f.delimiters)
		if end < 0 {
			end = len(line)
		}
		if slices.Contains(f.tokens, n) {
			values = append(values, line[:end])
		}
		if value.Known(line[:end]) || f.delimiters == "" {
			line = strings.TrimLeft(line[end:], f.delimiters)
		} else { // the unknown part may hold delimiters too
			line = p.proc.Unknown(p.proc.Values.Shape(line), line)
		}
	}
	if f.takesRest {
		values = append(values, line)
	}
	if strings.Join(values, "") == "" {
		return nil
	}
	return values
}
