package bash

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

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
		val, err := expand.Literal(x.config(), &syntax.Word{Parts: []syntax.WordPart{part}})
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

// splitChoices applies word splitting and globbing to the values that an unquoted word may have.
func (x *expander) splitChoices(field string) string {
	choices := x.values.Alternatives(field)
	if len(choices) == 1 && choices[0] == field ||
		!slices.ContainsFunc(choices, func(c string) bool { return strings.ContainsAny(c, blanks+"*?[") }) {
		return field
	}
	all := slices.Clone(choices)
	for _, choice := range choices {
		fields, err := expand.Fields(x.config(), &syntax.Word{Parts: []syntax.WordPart{x.part(choice)}})
		if err != nil {
			return x.unknown(value.Any, field)
		}
		all = append(all, fields...)
	}
	return x.values.SomeOf(all)
}
