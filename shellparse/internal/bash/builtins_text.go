package bash

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// echoOptions reads the flags of echo, and returns what ends its output and whether it replaces escapes.
func echoOptions(args []string, escapes bool) (rest []string, end string, _ bool) {
	for end = "\n"; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		if strings.Contains(args[0], "n") {
			end = ""
		}
		if last := strings.LastIndexAny(args[0], "eE"); last >= 0 {
			escapes = args[0][last] == 'e'
		}
	}
	return args, end, escapes
}

func echo(p point, words []process.Word) flow {
	args, end, escapes := echoOptions(process.Texts(words[1:]), false)
	output := strings.Join(args, " ") + end
	if escapes {
		output = value.Unescape(output)
	}
	return succeed(p.deliver(output))
}

func (p point) printf(args []string) string {
	if len(args) == 0 {
		return ""
	}
	format, values := args[0], append([]string{}, args[1:]...)
	// Only %s passes an unknown value on as it is.
	otherVerbs := strings.Contains(strings.NewReplacer("%s", "", "%%", "").Replace(format), "%")
	if !value.Known(format) && strings.Contains(format, "%") || !value.Known(strings.Join(values, "")) && otherVerbs {
		return p.unknown(value.Any, args...)
	}
	if format == "%q" && len(values) == 1 {
		return Quote(values[0])
	}
	var output strings.Builder
	for {
		text, used, err := expand.Format(nil, format, values)
		if err != nil {
			return p.unknown(value.Any, args...)
		}
		p.Budget.Spend(len(text))
		output.WriteString(text)
		if values = values[used:]; used == 0 || len(values) == 0 {
			return output.String()
		}
	}
}

func printfBuiltin(p point, words []process.Word) flow {
	flags, args := options(words[1:], "v")
	output := p.printf(process.Texts(args))
	if name, assigns := flags['v']; assigns {
		return succeed(p.setNamed(p.state, name, text(output)))
	}
	return succeed(p.deliver(output))
}

// setNamed assigns to a name that a builtin was given, which may have a subscript.
func (p point) setNamed(s *state, name string, val expand.Variable) *state {
	if p.checkSubscript(name); p.isZsh {
		p.checkSpecial(name)
	}
	if name, _, isElement := strings.Cut(name, "["); isElement {
		return p.assign(s, name, text(p.unknown(value.Any, val.Str)))
	}
	return p.assign(s, name, val)
}

func read(p point, words []process.Word) flow {
	flags, args := options(words[1:], "adinNptu")
	return p.read(flags, process.Texts(args))
}

func (p point) read(flags flagSet, names []string) flow {
	isRecord := p.frame.proc.Stdin.IsRecord
	input := p.Values.Force(p.proc().Input())
	end := "\n"
	if delimiter, ok := flags['d']; ok && !isRecord {
		end = (delimiter + "\x00")[:1]
	}
	line, _, ended := strings.Cut(input, end)
	if isRecord {
		line = strings.TrimSuffix(input, "\n")
	}
	status := value.Decide(value.Known(input) || isRecord, ended)
	if flags.has("nNu") || isRecord && flags['d'] != "" {
		line, status = p.unknown(value.Any, input), value.Maybe
	}
	x := p.expander()
	cut := func(line string, n int) []string { return expand.ReadFields(x.config(), line, n, flags.has("r")) }
	if name, ok := flags['a']; ok {
		val := array(cut(line, -1))
		if p.isZsh && len(cut(line+"x", -1)) > len(val.List) {
			val.List = append(val.List, "") // a separator at the end is followed by an empty field
		}
		if !value.Known(line) {
			val = text(p.unknown(value.Any, line))
		}
		return branch(status, p.setNamed(p.state, name, val))
	}
	if len(names) == 0 {
		return branch(status, p.assign(p.state, "REPLY", text(line)))
	}
	s := p.state
	for i, name := range names {
		s = p.setNamed(s, name, text(p.Values.Map(p.Values.Alternatives(line), func(line string) string {
			if len(names) > 1 && p.Values.Shape(line) > value.Subpath {
				return p.unknown(value.Any, line)
			}
			return append(cut(line, len(names)), make([]string, len(names))...)[i]
		})))
	}
	return branch(status, s)
}

func mapfile(p point, words []process.Word) flow {
	flags, args := options(words[1:], "dnOsuCc")
	input := p.Values.Force(p.proc().Input())
	lines, exact := p.Values.Records(input)
	switch {
	case flags.has("C"):
		p.unknownCode("mapfile runs a callback", "")
	case flags.has("uO") || flags['d'] != "":
		lines = []string{p.unknown(value.Any, input)}
	case len(lines) > 0 && (!exact || flags.has("ns")):
		lines = []string{p.Values.SomeOf(lines)}
	}
	name := value.OrElse(process.Texts(args), "MAPFILE")[0]
	if !flags.has("t") && value.RecordEnd(input) == "\n" {
		for i := range lines {
			lines[i] += "\n"
		}
	}
	return succeed(p.setNamed(p.state, name, array(lines)))
}

// getopts gives any of the letters that stand in the arguments, with any argument as its value.
func getopts(p point, words []process.Word) flow {
	args := p.parameter("@").List
	if len(words) > 3 {
		args = process.Texts(words[3:])
	}
	letters, values := []string{}, slices.Clone(args)
	for _, arg := range args {
		if !value.Known(arg) {
			letters = append(letters, p.unknown(value.Name))
		} else if len(arg) > 1 && arg[0] == '-' {
			letters, values = append(letters, strings.Split(arg[1:], "")...), append(values, arg[2:])
		}
	}
	if len(words) < 3 || len(letters) == 0 {
		return fail(p.assign(p.state, "OPTIND", text("1")))
	}
	done := p.assign(p.state, "OPTIND", text(p.unknown(value.Name)))
	result := fail(done)
	for _, letter := range letters {
		s := p.setNamed(done, words[2].Text, text(letter))
		p.add(&result, succeed(p.assign(s, "OPTARG", text(p.Values.OneOf(values)))))
	}
	return result
}
