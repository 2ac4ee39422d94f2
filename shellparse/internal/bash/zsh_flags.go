package bash

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/zsh"
)

// resplit joins and splits an expansion's value as its flags ask.
func (x *expander) resplit(e *expansion, v zshValue, c context, spreads bool) zshValue {
	byFlag := e.flags.Has("s") && !c.single
	if !byFlag && !x.splits(e, c) {
		if e.flags.Has("j") {
			return x.joined(v, e.flags.Joiner)
		}
		return v
	}
	if !byFlag {
		return x.splitWords(x.joined(v, e.joiner(x)).items[0])
	}
	split := func(text string) []string { return strings.Split(text, e.flags.Separator) }
	text := x.joined(v, e.joiner(x)).items[0]
	if e.flags.Separator == "" && !value.Known(text) {
		return x.unknownValue(text)
	}
	items := value.OrElse(split(text), "")
	v = x.withChoicesSplit(zshValue{items: items, isArray: len(items) > 1, dropsEmpty: !spreads}, split)
	if last := len(items) - 1; last > 1 && (!spreads || !c.quoted) {
		inner := slices.DeleteFunc(slices.Clone(items[1:last]), func(item string) bool { return item == "" })
		v.items = slices.Concat(items[:1], inner, items[last:])
	}
	return v
}

// flagged applies the flags that change, order and expand the items.
func (x *expander) flagged(e *expansion, v zshValue) zshValue {
	if e.Flags == nil {
		return v
	}
	flags := e.flags
	steps := []struct {
		flag    string
		convert func(string) string
	}{
		{"L", x.onKnown(strings.ToLower)},
		{"U", x.onKnown(strings.ToUpper)},
		{"%", x.prompt},
		{"q", func(item string) string { return zsh.Quoted(x.proc(), item, flags.Count("q")) }},
		{"Q", func(item string) string { return zsh.Unquoted(x.proc(), item) }},
	}
	if len(v.items) == 0 && flags.Has("q") {
		v = scalar("")
	}
	for _, step := range steps {
		if flags.Has(step.flag) {
			v = x.mapped(v, step.convert)
		}
	}
	if flags.Has("z") {
		text := strings.Join(v.items, " ")
		if v = listOf(value.OrElse(strings.Fields(text), "")); strings.ContainsAny(text, "\"'`$\\;&|()<>{}\n") || !value.Known(text) {
			v = x.unknownValue(text)
		}
	}
	if flags.Has("u") && v.isArray {
		seen := map[string]bool{}
		v = listOf(slices.DeleteFunc(slices.Clone(v.items), func(item string) bool {
			defer func() { seen[item] = true }()
			return seen[item] && value.Known(item)
		}))
	}
	if flags.Has("oOina") && len(v.items) > 1 {
		v = x.ordered(v, flags)
	}
	if flags.Has("e") {
		v = x.mapped(v, x.expandText)
	}
	return v
}

func (x *expander) onKnown(convert func(string) string) func(string) string {
	return func(text string) string {
		if !value.Known(text) {
			return x.unknown(value.Any, text)
		}
		return convert(text)
	}
}

// ordered sorts an array. Where the order depends on more than letters of one case, it may be any.
func (x *expander) ordered(v zshValue, flags zsh.Flags) zshValue {
	items := slices.Clone(v.items)
	if !flags.Has("a") {
		if strings.ContainsFunc(v.whole(), func(r rune) bool { return r < 'a' || r > 'z' }) {
			return x.anyOf(items)
		}
		slices.Sort(items)
	}
	if flags.Has("O") {
		slices.Reverse(items)
	}
	return listOf(items)
}

// prompt expands a text as a prompt. Of its sequences, only the name of the script is known.
func (x *expander) prompt(text string) string {
	if x.state.has(promptSubst) {
		text = x.expandText(text)
	}
	script, inFile := x.state.variables.get(x.sourceVariable())
	switch {
	case text == "%x" && inFile:
		return script.Str
	case text == "%N":
		return x.state.name
	case strings.Contains(text, "%"):
		return x.unknown(value.Any, text)
	}
	return text
}
