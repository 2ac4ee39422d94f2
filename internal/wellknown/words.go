package wellknown

import (
	"slices"
	"strings"
	"unicode"
)

// Words splits a name in snake, kebab or camel case into its words, in lower case.
func Words(name string) []string {
	var spaced strings.Builder
	last := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// ListHas reports whether a list of words, separated by spaces, has a word. Unlike a set, such a list costs nothing at start-up.
func ListHas(list, word string) bool {
	if !strings.Contains(list, word) {
		return false
	}
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}

// ListHasAny is [ListHas] for any of several words.
func ListHasAny(list string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return ListHas(list, word) })
}
