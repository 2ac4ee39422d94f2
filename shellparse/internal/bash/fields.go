package bash

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// blanks is the white space at which words split, unless IFS says otherwise.
const blanks = " \t\n"

// keepEmptyFields puts an empty string before each separator that is no white space, as in IFS=/.
// The library drops the empty fields between those, which would shift all that follow.
func (x *expander) keepEmptyFields(w *syntax.Word) *syntax.Word {
	ifs := x.parameter("IFS").String()
	if strings.Trim(ifs, blanks) == "" || !value.Known(ifs) {
		return w
	}
	separates := func(r rune) bool { return strings.ContainsRune(ifs, r) && !strings.ContainsRune(blanks, r) }
	pads := func(r rune) bool { return strings.ContainsRune(ifs, r) && !separates(r) }
	var parts []syntax.WordPart
	for _, part := range w.Parts {
		_, isParameter := part.(*syntax.ParamExp)
		if _, isCommand := part.(*syntax.CmdSubst); !isCommand && !isParameter || isList(part) {
			parts = append(parts, part)
			continue
		}
		val, err := expand.Literal(x.config(), wordOf(part))
		if err != nil {
			return w
		}
		start := 0
		for i, r := range val {
			if separates(r) {
				field := strings.TrimRightFunc(val[start:i], pads)
				parts = append(parts, x.part(field), &syntax.SglQuoted{})
				start += len(field)
			}
		}
		parts = append(parts, x.part(val[start:]))
	}
	return &syntax.Word{Parts: parts}
}

// maySplit reports a field that holds a separator of some of the values that IFS may have. The library has left it whole.
func (x *expander) maySplit(field string) bool {
	ifs, _ := x.state.variables.get("IFS")
	return !value.Known(ifs.Str) && slices.ContainsFunc(x.Values.Alternatives(ifs.Str), func(separators string) bool {
		return strings.ContainsAny(field, strings.Trim(value.Fill(separators, ""), blanks))
	})
}

// splitChoices applies word splitting and globbing to the values that an unquoted word may have.
func (x *expander) splitChoices(field string) string {
	choices := x.Values.Alternatives(field)
	if len(choices) == 1 && choices[0] == field ||
		!slices.ContainsFunc(choices, func(c string) bool { return strings.ContainsAny(c, blanks+"*?[") }) {
		return field
	}
	all := slices.Clone(choices)
	for _, choice := range choices {
		fields, err := expand.Fields(x.config(), wordOf(x.part(choice)))
		if err != nil {
			return x.unknown(value.Any, field)
		}
		all = append(all, fields...)
	}
	return x.Values.SomeOf(all)
}

// globDir gives the library the real folder as PWD, whatever the line assigned to that variable.
type globDir struct{ *expander }

func (g globDir) Get(name string) expand.Variable {
	if name == "PWD" {
		return text(g.state.dir)
	}
	return g.expander.Get(name)
}

func (x *expander) globEntries(dir string) ([]fs.DirEntry, error) {
	// The library also opens each folder on the way to the root, only to see that it is one.
	if !strings.HasPrefix(x.globRoot, dir+"/") {
		x.globStep(dir)
	}
	entries, err := process.GlobEntries(x.proc(), dir)
	x.sawMade = x.sawMade || slices.ContainsFunc(entries, overlay.IsMade)
	return entries, err
}

// literalRoot returns the absolute folder in which a glob starts to match, or "" if it may lead anywhere.
func literalRoot(w *syntax.Word) string {
	pattern := w.Lit()
	at := strings.IndexAny(pattern, "*?[")
	if at < 0 || pattern[0] != '/' || strings.ContainsAny(pattern, `{\`) || strings.Contains(pattern, "..") {
		return ""
	}
	return path.Dir(pattern[:at] + "x")
}

// orUnmade covers a glob's matches both with and without the files that the line makes, since the
// branch that makes them may not run.
func (x *expander) orUnmade(matches []process.Word, w *syntax.Word) []process.Word {
	again := *x
	config := again.config()
	config.ReadDir2 = func(dir string) ([]fs.DirEntry, error) {
		entries, err := again.globEntries(dir)
		return slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool {
			return overlay.IsMade(e) && x.Files.OnDisk(x.Files.Resolve(dir+"/"+e.Name(), false)) == overlay.Missing
		}), err
	}
	if unmade, err := expand.Fields(config, w); err == nil && !slices.Equal(unmade, process.Texts(matches)) {
		all := slices.Compact(slices.Sorted(slices.Values(append(unmade, process.Texts(matches)...))))
		return []process.Word{{Text: x.Values.SomeOf(all), Splits: true}}
	}
	return matches
}
