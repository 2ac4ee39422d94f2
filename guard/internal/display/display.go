// Package display prepares text for a terminal. [Line] and [Text] escape the characters in untrusted text that
// a terminal would interpret or hide. The other functions shorten text, and format counts and lists.
package display

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s as one line of visible text. Line breaks, control characters, escape sequences,
// direction marks, invisible characters and invalid bytes appear as Go escapes, such as \x1b.
func Line(s string) string {
	return escape(s, "")
}

// Text is like [Line], but keeps line feeds and tabs.
func Text(s string) string {
	return escape(s, "\n\t")
}

func escape(s, keep string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case visible(r) || strings.ContainsRune(keep, r):
			out.WriteString(s[:size])
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
		s = s[size:]
	}
	return out.String()
}

func visible(r rune) bool {
	return unicode.IsPrint(r) && !unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r)
}

// Clip shortens s to about limit bytes. It keeps both ends, and says how much it left out.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	head, tail := limit*2/3, len(s)-limit/3
	for head > 0 && !utf8.RuneStart(s[head]) {
		head--
	}
	for tail < len(s) && !utf8.RuneStart(s[tail]) {
		tail++
	}
	return fmt.Sprintf("%s[… %s …]%s", s[:head], Count(tail-head, "byte"), s[tail:])
}

// Count returns "1 file" or "3 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Size returns "12 bytes" or "1.5 MiB".
func Size(bytes int64) string {
	size, unit := float64(bytes), "bytes"
	for _, larger := range []string{"KiB", "MiB", "GiB"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	return fmt.Sprintf("%.4g %s", size, unit)
}

// List returns "a", "a and b", "a, b and c" or, past limit names, "a, b and 7 more".
func List(names []string, limit int) string {
	switch last := len(names) - 1; {
	case len(names) > limit:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
	case last > 0:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
