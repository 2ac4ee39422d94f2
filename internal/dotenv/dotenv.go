// Package dotenv reads a file of NAME=value lines.
//
// The analysis uses the values, which are usually secrets, only to name a target. It needs to know how regular
// the file is, since a filter that cuts each line at "=" hides the values only if every line has one.
package dotenv

import (
	"os"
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
	// Values has the last value of each, without quotes, and with the earlier variables in it replaced.
	Values map[string]string
	// Regular is set if every line is an assignment, a comment or empty. A value of several lines is not.
	Regular bool
	// OneWord is set if every line is a comment, is empty, or is an assignment with no white space in it.
	OneWord bool
}

// Parse reads a file's content.
func Parse(content string) File {
	file := File{Values: map[string]string{}, Regular: true, OneWord: true}
	for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
		line = strings.TrimSpace(line)
		body, isComment := strings.CutPrefix(line, "#")
		name, text, assigns := strings.Cut(strings.TrimPrefix(body, "export "), "=")
		isSetting := assigns && IsName(name)
		hasBlank := strings.ContainsFunc(line, unicode.IsSpace)
		switch {
		case isComment:
			// A comment may be a setting that is switched off.
			file.Regular = file.Regular && (!assigns || IsName(strings.TrimSpace(name)))
			file.OneWord = file.OneWord && (!isSetting || !hasBlank || strings.HasPrefix(body, "export "))
		case isSetting:
			file.Names, file.Values[name] = append(file.Names, name), file.ValueOf(text)
			file.Regular = file.Regular && len(name) <= maxNameBytes
			file.OneWord = file.OneWord && !hasBlank
		case line != "":
			file.Regular, file.OneWord = false, false
		}
	}
	return file
}

// maxValueBytes bounds a value, which references could double on each line.
const maxValueBytes = 4096

// ValueOf returns the value that the text after the "=" of a line stands for.
func (f File) ValueOf(text string) string {
	text = strings.TrimSpace(text)
	if literal, ok := strings.CutPrefix(text, "'"); ok {
		text, _, _ = strings.Cut(literal, "'")
		return text
	}
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		text, _, _ = strings.Cut(quoted, `"`)
	} else {
		text, _, _ = strings.Cut(text, " #")
	}
	text = os.Expand(text[:min(len(text), maxValueBytes)], func(name string) string {
		if known, ok := f.Values[name]; ok {
			return known
		}
		return "$" + name
	})
	return strings.TrimSpace(text[:min(len(text), maxValueBytes)])
}

// IsName reports whether text can be the name of an environment variable.
func IsName(text string) bool { return syntax.ValidName(text) }
