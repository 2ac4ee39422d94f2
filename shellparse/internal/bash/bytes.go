package bash

import (
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// Bash reads bytes, and takes a carriage return for a letter. The parser rejects invalid UTF-8, and takes a
// carriage return for a blank. So such a byte is masked as a private-use letter while the code is parsed.
const (
	firstMask = '\U000FFE00'
	lastMask  = firstMask + 0xFF
	// maskPrefix is how the encoding of each mask starts.
	maskPrefix = "\xF3\xBF"
)

func isMask(r rune) bool { return r >= firstMask && r <= lastMask }

// mask returns text of which each byte is a letter to the parser.
func mask(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		b.WriteRune(firstMask + rune(c))
	}
	return b.String()
}

// maskBytes masks the bytes that the parser would misread, and drops NULs as Bash does.
func maskBytes(code string) string {
	code = strings.ReplaceAll(code, "\x00", "")
	if utf8.ValidString(code) && !strings.Contains(code, "\r") && !strings.Contains(code, maskPrefix) {
		return code
	}
	var b strings.Builder
	for code != "" {
		r, size := utf8.DecodeRuneInString(code)
		if r == '\r' || r == utf8.RuneError && size == 1 || isMask(r) {
			b.WriteString(mask(code[:size]))
		} else {
			b.WriteString(code[:size])
		}
		code = code[size:]
	}
	return b.String()
}

// unmask gives text its own bytes back.
func unmask(text string) string {
	if !strings.Contains(text, maskPrefix) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if isMask(r) {
			b.WriteByte(byte(r - firstMask))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func unmaskTree(root syntax.Node) {
	for node := range syntax.Preorder(root) {
		switch n := node.(type) {
		case *syntax.Lit:
			n.Value = unmask(n.Value)
		case *syntax.SglQuoted:
			n.Value = unmask(n.Value)
		}
	}
}

// withoutWindowsMarks returns code as it is read by a shell that accepts a byte order mark and CRLF.
func withoutWindowsMarks(code string) string {
	return strings.ReplaceAll(strings.TrimPrefix(code, "\uFEFF"), "\r\n", "\n")
}
