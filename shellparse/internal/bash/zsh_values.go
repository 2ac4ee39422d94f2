package bash

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/zsh"
)

// A zshValue is a parameter's value on its way through an expansion. A scalar has one item.
type zshValue struct {
	items          []string
	isArray, unset bool
	// table is the associative array that the items come from, until a subscript is applied.
	table map[string]string
	// separated is set after word splitting, where an empty item is a word unless a gap says that it only
	// parts the first or last from the text beside it. dropsEmpty is set where quotes do not keep one.
	separated, gapBefore, gapAfter, dropsEmpty bool
}

func scalar(text string) zshValue    { return zshValue{items: []string{text}} }
func listOf(items []string) zshValue { return zshValue{items: items, isArray: true} }

func (v zshValue) keeps(i int) bool {
	return v.separated && (i > 0 || !v.gapBefore) && (i < len(v.items)-1 || !v.gapAfter)
}

func (v zshValue) whole() string { return strings.Join(v.items, "") }

// isCounted reports whether the number of items is known. An unknown value may stand for a whole array.
func (x *expander) isCounted(v zshValue) bool {
	return x.Values.Summary(v.items...).Shape <= value.Name
}

// anyOf returns a list of any of the items, in any order.
func (x *expander) anyOf(items []string) zshValue {
	if len(items) == 0 {
		return listOf(nil)
	}
	return listOf([]string{x.someOf(items).Text})
}

func (x *expander) unknownValue(from ...string) zshValue {
	return listOf([]string{x.unknown(value.Any, from...)})
}

func (x *expander) valueOf(v expand.Variable, flags zsh.Flags) zshValue {
	switch v.Kind {
	case expand.Indexed:
		return listOf(v.List)
	case expand.Associative:
		var items []string
		for _, key := range slices.Sorted(maps.Keys(v.Map)) {
			if flags.Has("k") {
				items = append(items, key)
			}
			if flags.Has("v") || !flags.Has("k") {
				items = append(items, v.Map[key])
			}
		}
		result := listOf(items)
		if len(v.Map) > 1 && !flags.Has("oO") { // their order is that of a hash table
			result = x.anyOf(items)
		}
		if result.table = v.Map; v.Map == nil {
			result.table = map[string]string{}
		}
		return result
	}
	return zshValue{items: []string{v.Str}, unset: !v.Set}
}

// separator is what joins the elements of an array.
func (x *expander) separator() string {
	for _, r := range x.parameter("IFS").String() {
		return string(r)
	}
	if !x.parameter("IFS").Set {
		return " "
	}
	return ""
}

func (x *expander) joined(v zshValue, separator string) zshValue {
	if !v.isArray {
		return v
	}
	x.Budget.Spend(len(v.items) * len(separator))
	return scalar(strings.Join(v.items, separator))
}

// mapped converts each item, and each value that it may have.
func (x *expander) mapped(v zshValue, convert func(string) string) zshValue {
	v.items, v.table = slices.Clone(v.items), nil
	for i, item := range v.items {
		v.items[i] = x.Values.Map(x.Values.Alternatives(item), convert)
		if x.Budget.Spend(len(v.items[i])); !value.Known(item) && value.Known(v.items[i]) {
			v.items[i] = x.Values.SomeOf([]string{v.items[i]}) // it may still be several, or none
		}
	}
	return v
}

// filtered keeps the items that pass a test.
func (x *expander) filtered(v zshValue, passes func(string) value.Truth) zshValue {
	var kept []string
	for _, item := range v.items {
		if outcome := passes(item); outcome == value.Maybe {
			choices := slices.DeleteFunc(x.Values.Alternatives(item), func(choice string) bool { return passes(choice) == value.No })
			kept = append(kept, x.anyOf(choices).items...)
		} else if outcome == value.Yes {
			kept = append(kept, item)
		}
	}
	if !v.isArray {
		return scalar(strings.Join(kept, ""))
	}
	return listOf(kept)
}

// splitWords splits a text at the characters of IFS.
func (x *expander) splitWords(text string) zshValue {
	ifs := x.parameter("IFS")
	separators := ifs.String()
	if !ifs.Set || separators == blanks {
		separators = blanks + "\x00"
	}
	if !value.Known(separators) {
		return x.unknownValue(text)
	}
	v := splitAt(text, separators)
	return x.withChoicesSplit(v, func(choice string) []string { return splitAt(choice, separators).items })
}

func splitAt(text, separators string) zshValue {
	isSeparator := func(r rune) bool { return strings.ContainsRune(separators, r) }
	isBlank := func(r rune) bool { return isSeparator(r) && strings.ContainsRune(blanks, r) }
	if !strings.ContainsFunc(text, isSeparator) {
		return scalar(text)
	}
	v := zshValue{isArray: true, separated: true}
	for {
		end := strings.IndexFunc(text, isSeparator)
		if end < 0 {
			v.items = append(v.items, text)
			return v
		}
		v.items = append(v.items, text[:end])
		text, v.gapAfter = strings.TrimLeftFunc(text[end:], isBlank), true
		for _, r := range text {
			if isSeparator(r) {
				text, v.gapAfter = strings.TrimLeftFunc(text[len(string(r)):], isBlank), false
			}
			break
		}
		if len(v.items) == 1 {
			v.gapBefore = v.gapAfter
		}
	}
}

// withChoicesSplit lets each unknown item also be the fields of any value that it may have.
func (x *expander) withChoicesSplit(v zshValue, split func(string) []string) zshValue {
	for i, item := range v.items {
		if value.Known(item) {
			continue
		}
		choices := x.Values.Alternatives(item)
		var all []string
		for _, choice := range choices {
			all = append(all, split(choice)...)
		}
		if len(all) > len(choices) {
			v.items[i] = x.someOf(all).Text
		}
		v.isArray = true
	}
	return v
}

// number evaluates a text as arithmetic.
func (x *expander) number(text string) (n int, ok bool) {
	if n, err := strconv.Atoi(text); err == nil {
		return n, true
	}
	x.Budget.Spend(len(text))
	x.checkSubscript("[" + text)
	expr, err := newParser(syntax.LangZsh).Arithmetic(strings.NewReader(text))
	if err != nil || !value.Known(text) || hasSubstitution(text) {
		return 0, false
	}
	n, err = strconv.Atoi(x.arithmetic(expr))
	return n, err == nil
}

// subscriptText expands a subscript. One with flags searches.
func (x *expander) subscriptText(index syntax.ArithmExpr) (text, flags string) {
	if flagged, ok := index.(*syntax.FlagsArithm); ok {
		index, flags = flagged.X, flagged.Flags.Value
		x.checkSubscript("[" + flags)
	}
	if w, ok := index.(*syntax.Word); ok {
		text = x.quotedText(w.Parts, inDocument+"[](){}")
	}
	return text, flags
}

// span returns the offsets that a subscript selects among count items. isRange tells a[i,j] from a[i].
func (x *expander) span(subscript string, count int) (start, end int, isRange, ok bool) {
	from, to, isRange := strings.Cut(subscript, ",")
	position := func(text string) (int, bool) {
		n, ok := x.number(text)
		if n < 0 {
			return n + count + 1, ok && (n+count >= 0 || !isRange)
		} else if x.state.has(kshArrays) {
			n++
		}
		return n, ok
	}
	first, ok := position(from)
	if !isRange {
		return first - 1, first, false, ok
	}
	last, lastOK := position(to)
	return max(first, 1) - 1, last, true, ok && lastOK
}

// subscripted applies a subscript other than @ and *.
func (x *expander) subscripted(v zshValue, index syntax.ArithmExpr, wanted zsh.Flags) zshValue {
	subscript, flags := x.subscriptText(index)
	searches := flags != "" && (flags != "e" || v.table == nil)
	switch {
	case v.table != nil && (searches || !value.Known(subscript) || wanted.Has("k")):
		all := slices.AppendSeq([]string{""}, maps.Values(v.table))
		if searches || wanted.Has("k") {
			all = slices.AppendSeq(all, maps.Keys(v.table))
		}
		return x.anyOf(all)
	case v.table != nil:
		item, found := v.table[subscript]
		return zshValue{items: []string{item}, unset: !found}
	case searches && strings.ContainsAny(flags, "iI") || wanted.Has("k"):
		return scalar(x.unknown(value.Name, subscript))
	}
	items := v.items
	if !v.isArray {
		items = strings.Split(v.items[0], "")
	}
	var start, end int
	var isRange, ok bool
	if !searches {
		start, end, isRange, ok = x.span(subscript, len(items))
	}
	if !isRange && ok && v.isArray && x.isCounted(v) && (start < 0 || end > len(items)) {
		return zshValue{items: []string{""}, unset: true}
	}
	result := x.sliced(v, start, end, ok)
	if !isRange && len(result.items) == 1 && value.Known(result.items[0]) {
		result.isArray = false
	}
	return result
}

// sliced returns the elements of an array, or the letters of a scalar, between two offsets.
func (x *expander) sliced(v zshValue, start, end int, sure bool) zshValue {
	between := func(items []string) []string {
		end = max(0, min(end, len(items)))
		return items[min(max(start, 0), end):end]
	}
	switch {
	case v.isArray && sure && x.isCounted(v):
		return listOf(between(v.items))
	case v.isArray:
		return x.anyOf(v.items)
	case sure && value.Known(v.items[0]):
		return zshValue{items: []string{strings.Join(between(strings.Split(v.items[0], "")), "")}, unset: v.unset}
	}
	return x.unknownValue(v.items...)
}
