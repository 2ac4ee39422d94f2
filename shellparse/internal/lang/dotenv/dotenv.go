// Package dotenv reads the names that a file of NAME=value lines sets.
//
// The analysis never needs the values, which are usually secrets. It needs to know how regular the
// file is, since a filter that cuts each line at "=" hides the values only if every line has one.
package dotenv

import (
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// maxNameBytes tells a name from a line of base64 that ends in "=".
const maxNameBytes = 51

// A File describes the lines of a dotenv file.
type File struct {
	// Names are the variables that it sets, in order.
	Names []string
	// Regular is set if every line is an assignment, a comment or empty. A value of several lines is not.
	Regular bool
	// OneWord is set if every line is a comment, is empty, or is an assignment with no white space in it.
	OneWord bool
}

// Parse reads a file's content.
func Parse(content string) File {
	file := File{Regular: true, OneWord: true}
	for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
		line = strings.TrimSpace(line)
		body, isComment := strings.CutPrefix(line, "#")
		name, _, assigns := strings.Cut(strings.TrimPrefix(body, "export "), "=")
		isSetting := assigns && IsName(name)
		hasBlank := strings.ContainsFunc(line, unicode.IsSpace)
		switch {
		case isComment:
			// A comment may be a setting that is switched off.
			file.Regular = file.Regular && (!assigns || IsName(strings.TrimSpace(name)))
			file.OneWord = file.OneWord && (!isSetting || !hasBlank || strings.HasPrefix(body, "export "))
		case isSetting:
			file.Names = append(file.Names, name)
			file.Regular = file.Regular && len(name) <= maxNameBytes
			file.OneWord = file.OneWord && !hasBlank
		case line != "":
			file.Regular, file.OneWord = false, false
		}
	}
	return file
}

// IsName reports whether text can be the name of an environment variable.
func IsName(text string) bool { return syntax.ValidName(text) }
