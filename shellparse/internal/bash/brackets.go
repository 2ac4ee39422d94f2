package bash

import "strings"

// maxBrackets is how deep constructLength follows nested constructs.
const maxBrackets = 200

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// isDelimiter reports whether a byte ends an unquoted word.
func isDelimiter(c byte) bool { return strings.IndexByte(" \t\n;&|()<>", c) >= 0 }

func opensExpansion(text string) bool {
	return text[0] == '`' || text[0] == '$' && len(text) > 1 && strings.IndexByte("({[", text[1]) >= 0
}

// constructLength returns the length of the quotation, expansion or pair of brackets that text starts with,
// or 0 if that is not closed. Like Bash's own first pass, it knows no grammar.
func constructLength(text string) int {
	var closers []byte
	for i := 0; i < len(text) && len(closers) < maxBrackets; i++ {
		var closer byte
		if len(closers) > 0 {
			closer = closers[len(closers)-1]
		}
		switch c := text[i]; {
		case c == closer:
			if closers = closers[:len(closers)-1]; len(closers) == 0 {
				return i + 1
			}
		case closer == '\'':
		case c == '\\':
			i++
		case closer == '`':
		case c == '$' && opensExpansion(text[i:]):
			i++
			closers = append(closers, closerOf(text[i]))
		case c == '`', closer != '"' && (c == '"' || c == '\''), i == 0, c != '{' && closerOf(c) == closer:
			closers = append(closers, closerOf(c))
		}
	}
	return 0
}

func closerOf(opener byte) byte {
	if i := strings.IndexByte("([{", opener); i >= 0 {
		return ")]}"[i]
	}
	return opener
}

// wordLength returns the length of the word that text starts with.
func wordLength(text string) int {
	i := 0
	for i < len(text) && !isDelimiter(text[i]) {
		switch c := text[i]; {
		case c == '\\':
			i += 2
		case c == '"' || c == '\'' || opensExpansion(text[i:]):
			i += max(1, constructLength(text[i:]))
		default:
			i++
		}
	}
	return min(i, len(text))
}
