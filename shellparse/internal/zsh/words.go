// Package zsh holds the small languages inside zsh's words: braces, patterns, file name generation with
// its qualifiers, modifiers and expansion flags. Package bash interprets zsh's commands, and calls on these.
//
// A word on its way through expansion is kept in pattern form: a backslash stands before each special
// character that was quoted, or that came from a variable. What is not modelled gives a wider result, or is
// reported as not determined.
package zsh

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

const (
	wildcards = `*?[]()|<>^#~=!-+@`
	specials  = wildcards + `\{},:`
)

// Escape returns the pattern form of literal text.
func Escape(text string) string {
	if !strings.ContainsAny(text, specials) {
		return text
	}
	b := make([]byte, 0, len(text)+8)
	for i := range len(text) {
		if strings.IndexByte(specials, text[i]) >= 0 {
			b = append(b, '\\')
		}
		b = append(b, text[i])
	}
	return string(b)
}

// AsPattern returns the pattern form of a value whose wildcards are active, as in ${~name}.
func AsPattern(text string) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && strings.IndexByte(wildcards+`\`, text[i+1]) >= 0:
			b.WriteByte(c)
			i++
		case c == '\\' || c == '{' || c == '}':
			b.WriteByte('\\')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// Unescape returns the text of a word in pattern form.
func Unescape(word string) string {
	if strings.IndexByte(word, '\\') < 0 {
		return word
	}
	b := make([]byte, 0, len(word))
	for i := 0; i < len(word); i++ {
		if word[i] == '\\' && i+1 < len(word) {
			i++
		}
		b = append(b, word[i])
	}
	return string(b)
}

// IndexActive returns the offset of the first of the characters that is not escaped, or -1.
func IndexActive(word, chars string) int {
	for i := 0; i < len(word); i++ {
		if word[i] == '\\' {
			i++
		} else if strings.IndexByte(chars, word[i]) >= 0 {
			return i
		}
	}
	return -1
}

// closing returns the offset of the bracket that closes the one at the start of a word, or -1.
func closing(word string, opener, closer byte) int {
	depth := 0
	for i := 0; i < len(word); i++ {
		switch word[i] {
		case '\\':
			i++
		case opener:
			depth++
		case closer:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// splitOutside splits a word at each separator that is neither escaped nor between the brackets.
func splitOutside(word string, separator, opener, closer byte) (pieces []string) {
	depth, start := 0, 0
	for i := 0; i < len(word); i++ {
		switch c := word[i]; {
		case c == '\\':
			i++
		case c == '[' && opener == '(':
			i += max(0, classLength(word[i:])-1)
		case c == opener:
			depth++
		case c == closer:
			depth--
		case c == separator && depth == 0:
			pieces, start = append(pieces, word[start:i]), i+1
		}
	}
	return append(pieces, word[start:])
}

// Braces expands {a,b} and {1..9}. unknown gives what stands for a range whose ends are not known.
func Braces(word string, budget *limit.Budget, unknown func(from string) string) []string {
	for from := 0; ; from++ {
		at := IndexActive(word[from:], "{")
		if at < 0 {
			return []string{word}
		}
		from += at
		budget.Spend(len(word) - from)
		end := from + closing(word[from:], '{', '}')
		if end < from {
			continue
		}
		inside := word[from+1 : end]
		items := splitOutside(inside, ',', '{', '}')
		if len(items) == 1 && strings.Contains(inside, "..") && !value.Known(inside) {
			items = []string{unknown(inside)}
		} else if len(items) == 1 {
			items = braceRange(Unescape(inside))
		}
		if items != nil {
			return expandItems(word[:from], items, word[end+1:], budget, unknown)
		}
	}
}

func expandItems(before string, items []string, after string, budget *limit.Budget, unknown func(string) string) (words []string) {
	defer budget.Descend()()
	for _, item := range items {
		for _, rest := range Braces(item+after, budget, unknown) {
			budget.Spend(len(before) + len(rest))
			if words = append(words, before+rest); len(words) > limit.Fields {
				limit.Exceed("more than %d words in a command", limit.Fields)
			}
		}
	}
	return words
}

// braceRange returns the items of 1..9, 01..10..2 or a..z, or nil.
func braceRange(text string) (items []string) {
	ends := strings.Split(text, "..")
	if len(ends) != 2 && len(ends) != 3 {
		return nil
	}
	numbers, width := []int{0, 0, 1}, 0
	show := func(n int) string { return fmt.Sprintf("%0*d", width, n) }
	for i, end := range ends {
		n, err := strconv.ParseInt(end, 10, 32)
		if err != nil {
			if len(ends) != 2 || utf8.RuneCountInString(ends[0]) != 1 || utf8.RuneCountInString(ends[1]) != 1 {
				return nil
			}
			numbers = []int{int([]rune(ends[0])[0]), int([]rune(ends[1])[0]), 1}
			show = func(n int) string { return Escape(string(rune(n))) }
			break
		}
		if numbers[i] = int(n); width == 0 && len(end) > 1 && strings.HasPrefix(strings.TrimPrefix(end, "-"), "0") {
			width = len(end)
		}
	}
	first, last, step := numbers[0], numbers[1], max(numbers[2], -numbers[2])
	if step == 0 || width > 64 {
		return nil
	}
	count := max(last-first, first-last)/step + 1
	if count > limit.Fields {
		limit.Exceed("more than %d words in a command", limit.Fields)
	}
	if last < first {
		step = -step
	}
	for i := range count {
		if numbers[2] < 0 {
			i = count - 1 - i
		}
		items = append(items, show(first+i*step))
	}
	return items
}

// GroupWildcards puts brackets around each wildcard of a pattern, as `zmv -w` does.
func GroupWildcards(pattern string) string {
	return replaceWildcards(pattern, func(wildcard string) string { return "(" + wildcard + ")" })
}

// NumberWildcards turns the wildcards of a pattern into ${1}, ${2} and so on, as `zmv -W` does.
func NumberWildcards(pattern string) string {
	n := 0
	return replaceWildcards(pattern, func(string) string {
		n++
		return "${" + strconv.Itoa(n) + "}"
	})
}

func replaceWildcards(pattern string, replace func(string) string) string {
	var b strings.Builder
	for at := IndexActive(pattern, "*?[<"); at >= 0; at = IndexActive(pattern, "*?[<") {
		rest, length := pattern[at:], 1
		switch {
		case strings.HasPrefix(rest, "**/"):
			length = len("**/")
		case rest[0] == '[':
			length = max(1, classLength(rest))
		case rest[0] == '<':
			length = max(1, strings.IndexByte(rest, '>')+1)
		}
		b.WriteString(pattern[:at] + replace(rest[:length]))
		pattern = rest[length:]
	}
	return b.String() + pattern
}
