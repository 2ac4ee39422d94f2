package programs

import (
	"slices"
	"strconv"
	"strings"
)

// NextWords returns the subcommands that the description knows to follow the call's words.
func (c *Call) NextWords() (words []string) {
	if len(c.Operands) == 0 {
		words = c.last.subcommandNames()
	}
	return append(words, c.last.Spec.wordsAt("$"+strconv.Itoa(len(c.Operands)+1)+"=")...)
}

// KnownFlags returns the described flags that the call may have, the innermost subcommand's first.
func (c *Call) KnownFlags() (flags []Parameter) {
	for _, flag := range slices.Backward(c.flagSpecs) {
		flags = append(flags, Parameter{Names: withoutDashes(flag.spellings), IsSwitch: flag.arity == noValue})
	}
	return flags
}

// Vocabulary returns the subcommands and the flags, without dashes, of every program.
func (c *Catalog) Vocabulary() (words []string) {
	for todo := slices.Clone(c.Sections); len(todo) > 0; todo = append(todo[1:], todo[0].Subs...) {
		s := todo[0]
		words = append(append(words, s.subcommandNames()...), s.Spec.wordsAt("$")...)
		for _, flag := range s.parsedFlags() {
			words = append(words, withoutDashes(flag.spellings)...)
		}
	}
	return words
}

func (s *Section) subcommandNames() (names []string) {
	for _, sub := range s.Subs {
		names = append(names, sub.Names...)
	}
	return names
}

// wordsAt returns the plain words with which the terms that start with prefix compare an operand.
func (s *Spec) wordsAt(prefix string) (words []string) {
	for _, when := range s.When {
		for term := range strings.FieldsSeq(when.If) {
			if _, patterns, _ := strings.Cut(term, "="); strings.HasPrefix(strings.TrimPrefix(term, "!"), prefix) {
				words = append(words, strings.Split(patterns, "|")...)
			}
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return len(word) < 2 || strings.ContainsAny(word, "*@") })
}

func withoutDashes(spellings []string) (names []string) {
	for _, spelling := range spellings {
		names = append(names, strings.TrimLeft(spelling, "-/"))
	}
	return names
}
