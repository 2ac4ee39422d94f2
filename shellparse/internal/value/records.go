package value

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// Split returns the records of a list in which sep ends each one.
func Split(list, sep string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(list, sep), sep)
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
