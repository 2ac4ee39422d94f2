package powershell

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/cmdline"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// program runs a native program with the words that PowerShell makes of its arguments.
func (s *session) program(name string, call invocation) {
	p := s.process()
	p.Stdin = s.stdin(call.feed)
	p.DiscloseDeferred(p.Stdin.Text)
	var readings [][]process.Word
	// cmd reads its line itself, and every edition writes that in the legacy way.
	ownLine := readsOwnLine(p.Paths.Base(name))
	if ownLine {
		words := s.words(name, call, false, true)
		readings = append(readings, append(process.Words(name), cmdline.Legacy(words[1:])...))
	} else if s.legacy != value.Yes {
		readings = append(readings, s.words(name, call, false, false))
	}
	if s.legacy != value.No && !ownLine {
		words := s.words(name, call, true, false)
		if legacy := append(words[:1:1], cmdline.Legacy(words[1:])...); !slices.Equal(process.Texts(legacy), process.Texts(words)) {
			words = legacy
		}
		if len(readings) == 0 || !slices.Equal(process.Texts(readings[0]), process.Texts(words)) {
			readings = append(readings, words)
		}
	}
	var result process.Result
	var outputs []string
	for _, words := range readings {
		result = p.Launcher.Launch(p, words)
		outputs = append(outputs, result.Output)
	}
	if output := s.Values.OneOf(outputs); output != "" {
		s.emit(object{kind: lines, text: output})
	}
	if s.sure = result.Succeeds; !s.sure {
		s.mayThrow()
	}
	if len(result.OnSuccess) > 0 {
		if !s.sure {
			s.failed = new(s.now)
		}
		s.move(func(at *place) {
			for _, b := range result.OnSuccess {
				at.env = at.env.with(b.Name, b.Var)
			}
		})
	}
}

func readsOwnLine(program string) bool { return match.Any("cmd|cmd.exe|*.bat|*.cmd", program) }

// words returns a program's name and arguments. They have their place in the line only if each stands there as one.
func (s *session) words(name string, call invocation, legacy, ownLine bool) []process.Word {
	words := process.Words(name)
	inLine := s.proc.InLine && call.written != nil
	locate := func(w *process.Word, at syntax.Span) {
		w.Written, w.Start, w.End = s.code[at.Start:at.End], at.Start, at.End
	}
	if inLine {
		// A substitute must be able to start where the name does, after any call operator.
		written, ok := call.written.Name.Value.(*syntax.String)
		inLine = ok && written.Bare && len(call.args) == len(call.written.Args)
		locate(&words[0], call.written.Name.Span)
	}
	for _, arg := range call.args {
		made := s.argumentWords(arg, legacy)
		for i, w := range made {
			if !value.Known(w.Text) {
				s.Log.NoteEscape()
			}
			if !ownLine && w.Raw == "" {
				made[i].Text = s.withSlashes(w.Text)
			}
		}
		if inLine = inLine && len(made) == 1 && arg.written != nil && !arg.written.Verbatim; inLine {
			locate(&made[0], arg.written.Span)
		}
		words = append(words, made...)
	}
	for i := range words {
		if !inLine {
			words[i].Written, words[i].Start, words[i].End = "", 0, 0
		}
	}
	return words
}

func (s *session) argumentWords(arg argument, legacy bool) (words []process.Word) {
	switch {
	case arg.written != nil && arg.written.Verbatim:
		return cmdline.Split(s.expandPercents(arg.value.text))
	case arg.name != "" && !arg.valued:
		return process.Words("-" + arg.name)
	}
	var node syntax.Node
	if arg.written != nil {
		node = arg.written.Value
	}
	if array, ok := node.(*syntax.Array); ok && !legacy && arg.value.kind == list {
		words = s.arrayWords(array, arg.value.cell.items)
	} else {
		words = s.valueWords(arg.value, node)
	}
	switch {
	case arg.name == "":
	case len(words) == 0, arg.written != nil && strings.ContainsAny(s.code[arg.written.Start+len(arg.name):][:3], " \t"):
		words = append(process.Words("-"+arg.name+":"), words...)
	default:
		words[0].Text = "-" + arg.name + ":" + words[0].Text
	}
	return words
}

// arrayWords keeps the commas of an array that is written out, so that a,b is one word.
func (s *session) arrayWords(array *syntax.Array, items []object) (words []process.Word) {
	joins := false
	for i, item := range items {
		t := s.text(item)
		if i < len(array.Gaps) && array.Gaps[i][0] == ',' {
			t += ","
		}
		if joins {
			words[len(words)-1].Text += t
		} else {
			words = append(words, process.Word{Text: t})
		}
		if joins = i < len(array.Gaps) && strings.HasSuffix(array.Gaps[i], ","); i < len(array.Gaps) && array.Gaps[i][0] != ',' {
			words = append(words, process.Word{Text: ","})
		}
	}
	return words
}

// valueWords returns a word for each item of a value. Outside Windows, one with no quotes may be a glob.
func (s *session) valueWords(o object, written syntax.Node) (words []process.Word) {
	switch n := written.(type) {
	case *syntax.Number:
		return process.Words(n.Text)
	case *syntax.String:
		if n.Bare {
			return process.Words(s.glob(n.Text)...)
		}
	case *syntax.Template:
		if n.Bare {
			return process.Words(s.glob(o.text)...)
		}
	}
	mayBeSeveral := o.kind == lines
	items, exact := s.items(o)
	for _, item := range items {
		if !item.isNull() {
			t := s.text(item)
			words = append(words, process.Word{Text: t, Splits: !exact && !value.Known(t) && (mayBeSeveral || item.kind == opaque)})
		}
	}
	return words
}

func (s *session) glob(word string) []string {
	if word == "~" || strings.HasPrefix(word, "~/") || strings.HasPrefix(word, `~\`) {
		if home, _ := s.constant("home"); s.legacy != value.Yes {
			word = home.text + word[1:]
		}
	}
	if !s.windows && value.Known(word) && hasWildcard(word) {
		isHidden := func(name string) bool { return s.Paths.Base(name)[0] == '.' }
		if matches := slices.DeleteFunc(s.expand(s.withSlashes(word), false), isHidden); len(matches) > 0 {
			return matches
		}
	}
	return []string{word}
}

// withSlashes turns an argument that is plainly a Windows path into the name of that file. Elsewhere a
// backslash may be part of a pattern, and stays.
func (s *session) withSlashes(word string) string {
	if !value.Known(word) && s.Values.First(word).Choices != nil {
		return s.Values.Map(s.Values.Alternatives(word), func(word string) string {
			if s.Values.First(word).Choices != nil {
				return word
			}
			return s.withSlashes(word)
		})
	}
	first, _, nested := strings.Cut(word, `\`)
	if !nested || s.Paths.Volumes || strings.ContainsAny(word, "\n\"|<>;^$") || first == "" || fspath.StartsWithDrive(word) {
		return word
	}
	isAbsolute := first[0] == '/' && strings.Count(first, "/") > 1 && !strings.Contains(first, " ")
	if !isAbsolute && !s.process().IsDir(first) {
		return word
	}
	return strings.ReplaceAll(word, `\`, "/")
}

// expandPercents replaces each %NAME% that is set.
func (s *session) expandPercents(line string) string {
	parts := strings.Split(line, "%")
	for i := 1; i < len(parts); i++ {
		if i == len(parts)-1 || parts[i] == "" || strings.ContainsAny(parts[i], " \t") {
			parts[i] = "%" + parts[i]
			continue
		}
		parts[i] = s.getenv(parts[i])
		i++
	}
	return s.concat(parts, "")
}
