// Package guess reads a command line by the conventions that most programs share, for a program that has
// no description.
//
// It answers three questions from the words alone: whether they hold a known command that the program
// probably runs ([Wrapped]), whether a subcommand plainly says that it destroys or publishes something
// ([Verb]), and whether it signs the user out ([RemovesCredential]). The vocabulary is in words.go.
// A guess only adds effects, so a wrong one costs a question and hides nothing.
package guess

import (
	"slices"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// maxDepth is how many words may lead up to a verb, as in `cloud compute disks delete`.
const maxDepth = 4

// among reports whether a word is in a list of the vocabulary.
func among(list, word string) bool {
	for entry := range strings.FieldsSeq(list) {
		if entry == word {
			return true
		}
	}
	return false
}

// anyAmong reports whether one of the words, or its singular, is in a list.
func anyAmong(list string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return among(list, word) || among(list, strings.TrimSuffix(word, "s"))
	})
}

// terms splits a name such as delete-user, db:drop or deleteUser into words in lower case.
// It returns nil for anything else, such as a path, an address or a sentence.
func terms(name string) []string {
	var spaced strings.Builder
	var last rune
	for _, r := range name {
		switch {
		case r == '-' || r == '_' || r == ':':
			r = ' '
		case r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r):
			return nil
		case unicode.IsUpper(r) && unicode.IsLower(last):
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.Fields(spaced.String())
}

// onlyRehearses reports a dry run or a request for help.
func onlyRehearses(args *programs.Call) bool {
	return args.Has(strings.Fields(rehearsalFlags)...) ||
		slices.ContainsFunc(args.Flags, func(f programs.Flag) bool { return f.Is("-h") && f.Text == "" })
}
