// Package value is the abstract domain of the analysis: strings of which some parts are unknown.
//
// An abstract value is an ordinary Go string. Each unknown part is one placeholder, a rune from a
// private-use plane, so it passes through quoting, concatenation and nested shells like any other
// character. The placeholder indexes a [Table], which holds what is known about that part: its
// shape, its taint, and the strings that it may be. A placeholder that the user's line contains can
// only make the analysis more careful.
package value

import (
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
)

const (
	firstPlaceholder = '\U00100000'
	lastPlaceholder  = '\U0010FFFD'
	placeholderByte  = 0xF4 // the first byte of each

	// Top is the value about which nothing is known. Every placeholder has its length.
	Top = string(firstPlaceholder)
)

func isPlaceholder(r rune) bool { return r >= firstPlaceholder && r <= lastPlaceholder }

// Known reports whether a value has no unknown part.
func Known(text string) bool {
	return strings.IndexByte(text, placeholderByte) < 0 || IndexUnknown(text) < 0
}

// AllKnown reports whether no value has an unknown part.
func AllKnown(texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !Known(text) })
}

// IndexUnknown returns the offset of the first unknown part, or -1.
func IndexUnknown(text string) int { return strings.IndexFunc(text, isPlaceholder) }

// StartsUnknown reports whether a value starts with an unknown part.
func StartsUnknown(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return isPlaceholder(r)
}

// ReplaceUnknown replaces each placeholder. It leaves all other bytes as they are, valid UTF-8 or not.
func ReplaceUnknown(text string, replace func(placeholder string) string) string {
	if Known(text) {
		return text
	}
	var b strings.Builder
	for at := IndexUnknown(text); at >= 0; at = IndexUnknown(text) {
		end := at + len(Top)
		b.WriteString(text[:at])
		b.WriteString(replace(text[at:end]))
		text = text[end:]
	}
	return b.String() + text
}

// Fill puts the same text in place of each unknown part.
func Fill(text, with string) string {
	return ReplaceUnknown(text, func(string) string { return with })
}

// Show returns a value as effects present it.
func Show(text string) string { return Fill(text, effect.Unknown) }

// Excerpt is [Show] for a value that may be too long to quote whole.
func Excerpt(text string) string {
	if len(text) <= limit.SourceBytes {
		return Show(text)
	}
	end := limit.SourceBytes
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return Show(text[:end]) + effect.Unknown
}

// Split returns the records of a list in which sep ends each one.
func Split(list, sep string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(list, sep), sep)
}

// OrElse returns a list, or the fallback if that is empty.
func OrElse[T any](list []T, fallback ...T) []T {
	if len(list) == 0 {
		return fallback
	}
	return list
}

// JoinLines returns the output of a program that prints one item a line.
func JoinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// RecordEnd returns what ends each record of a list: a NUL if it has any, and otherwise a newline.
func RecordEnd(list string) string {
	if strings.Contains(list, "\x00") {
		return "\x00"
	}
	return "\n"
}

// Unescape replaces backslash escapes such as \n and \0.
func Unescape(text string) string {
	text, _, _ = expand.Format(nil, text, nil) // with no arguments there are no verbs to get wrong
	return text
}

// A Truth is the outcome of a test in three-valued logic. "And" is min, and "or" is max.
type Truth int

// The outcomes.
const (
	No Truth = iota
	Maybe
	Yes
)

// Decide returns Maybe unless the outcome is certain.
func Decide(certain, holds bool) Truth {
	switch {
	case !certain:
		return Maybe
	case holds:
		return Yes
	}
	return No
}

// Not negates an outcome.
func (t Truth) Not() Truth { return Yes - t }
