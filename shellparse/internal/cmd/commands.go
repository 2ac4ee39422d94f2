package cmd

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/cmdline"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/wildcard"
)

// described are the builtins that the launcher has descriptions of.
var described = []string{
	"assoc", "copy", "date", "del", "dir", "erase", "ftype", "md", "mkdir", "mklink", "move", "rd", "ren", "rename", "rmdir", "time", "type",
}

// programExtensions are those that cmd tries, in order.
var programExtensions = []string{".com", ".exe", ".bat", ".cmd"}

func hasProgramExtension(name string) bool { return match.Any("*.com|*.exe|*.bat|*.cmd", name) }

func (c command) run(p point) (ends []state) {
	if strings.Trim(string(c), delimiters) == "" {
		return []state{p.state}
	}
	for _, text := range p.alternatives(p.expandLate(string(c))) {
		ends = append(ends, p.execute(text)...)
	}
	return p.join(ends)
}

// execute runs a command in which nothing is left to expand.
func (p point) execute(text string) []state {
	defer p.proc.Budget.Descend()()
	text = strings.TrimLeft(text, "@"+delimiters)
	p.proc.Source = value.Excerpt(strings.TrimSpace(text))
	switch name, rest := p.cutBuiltin(text); {
	case text == "":
		return p.done()
	case builtin(name) != nil:
		return builtin(name)(p, rest)
	case name != "":
		return p.launch(p.process(), append([]process.Word{{Text: name, Builtin: true}}, builtinWords(rest)...))
	case driveOf(text) != "" && strings.Trim(text[2:], delimiters) == "":
		return p.changeDrive(driveOf(text))
	}
	return p.runProgram(text)
}

// cutBuiltin returns the builtin that a command starts with, or "". No space need follow it, as in "cd.." and "rd/s".
func (p point) cutBuiltin(text string) (name, rest string) {
	text = strings.TrimLeft(text, delimiters)
	end := strings.IndexAny(text+" ", delimiters+`/("\.:+[]`)
	name, rest = strings.ToLower(text[:end]), text[end:]
	if builtin(name) == nil && !slices.Contains(described, name) {
		return "", text
	}
	if token, _ := cutToken(text, delimiters+"/("); len(token) > end && (hasProgramExtension(token) || p.findProgram(unquote(token)) != "") {
		return "", text
	}
	return name, rest
}

// maxSwitches is how many switches a builtin has that can end a word.
const maxSwitches = 5

// builtinWords splits a builtin's arguments. A backslash does not escape a quote here, and a switch may end a word.
func builtinWords(text string) (words []process.Word) {
	for _, token := range tokens(text) {
		var switches []process.Word
		for len(switches) < maxSwitches && token[0] != '/' && match.Any("*/s|*/q|*/f|*/y|*/b", token) && strings.Count(token, `"`)%2 == 0 {
			token, switches = token[:len(token)-2], append(switches, process.Word{Text: token[len(token)-2:]})
		}
		if before, after, isQuoted := strings.Cut(token, `"`); isQuoted && len(before) > 1 && before[0] == '/' && len(before) <= len("/s/q/f") {
			words, token = append(words, process.Word{Text: before}), `"`+after
		}
		if rest, isEscaped := strings.CutPrefix(token, `\"`); isEscaped && (driveOf(rest) != "" || strings.HasPrefix(rest, "/") || value.StartsUnknown(rest)) {
			// The caller meant to escape a quote. What is left of that is the drive's root, and a path that it cannot precede.
			words, token = append(words, process.Word{Text: `\`}), `"`+rest
		}
		words = append(words, process.Word{Text: unquote(token), Splits: !value.Known(token) && !strings.Contains(token, `"`)})
		words = append(words, switches...)
	}
	return words
}

// runProgram runs a program or a batch file. A program gets the rest of the line, and splits that itself.
func (p point) runProgram(text string) []state {
	token, rest := cutToken(text, delimiters)
	if slash := strings.IndexByte(token, '/'); slash > 0 && !strings.ContainsAny(token[:slash], `"\`) && value.Known(token[:slash]) &&
		driveOf(token) == "" && !p.process().IsDir(token[:slash]) {
		token, rest = token[:slash], " "+text[slash:] // as in ipconfig/all
	}
	name := unquote(token)
	if p.opened != nil && name == p.opened.Name {
		code := *p.opened
		p.opened = nil
		return p.runBatch(code, rest)
	}
	first := process.Word{Text: name, Raw: token, Splits: !value.Known(token) && token == name}
	if file := p.findProgram(name); file != "" {
		first.Text = file
	} else if strings.Contains(name, `\`) {
		first.Text = p.path(name)
	} else if value.Known(name) && !strings.Contains(name, "/") {
		first.Text = strings.ToLower(name)
	}
	words := append([]process.Word{first}, cmdline.WithPaths(p.process(), cmdline.Split(rest))...)
	if !match.Any("*.bat|*.cmd", first.Text) {
		p.ranProgram = true
		return p.launch(p.process(), words)
	}
	proc, called := p.process(), &caller{state: p.state, arguments: rest}
	proc.Env.Shell, p.ranProgram = called, true
	if ends := p.launch(proc, words); len(called.ends) == 0 {
		return ends
	}
	return p.join(called.ends)
}

// findProgram returns the file that a name runs without a search of PATH, or "". cmd looks in the working directory first.
func (p point) findProgram(name string) string {
	if !value.Known(name) || wildcard.In(name) {
		return ""
	}
	proc, path, extensions := p.process(), p.path(name), programExtensions
	if hasProgramExtension(name) {
		extensions = []string{""}
	}
	if !proc.Paths.HasSeparator(path) {
		path = "./" + path
	}
	for _, extension := range extensions {
		if proc.Mode(path+extension, true).IsRegular() {
			return path + extension
		}
	}
	return ""
}

func (p point) launch(proc process.Process, words []process.Word) []state {
	if len(words) > limit.Fields {
		limit.Exceed("a command of more than %d words", limit.Fields)
	}
	result := proc.Launcher.Launch(proc, words)
	p = p.printing(result.Output)
	p.errorLevel = ""
	return p.ending(value.Decide(result.Succeeds, true))
}
