package credential

import (
	"fmt"
	"hash/fnv"
	"strings"
)

const placeholderMark = "masked:"

// Placeholder returns what stands for a masked secret, such as [masked:API_TOKEN:0000]. The last part is a checksum
// of the name, which tells a real placeholder from one in a manual or a test.
func Placeholder(name string) string {
	name = CleanName(name)
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(name))
	return fmt.Sprintf("[%s%s:%04x]", placeholderMark, name, sum.Sum32()%0xffff+1)
}

// CleanName returns a name that is short, and needs no quoting in any language.
func CleanName(name string) string {
	const maxLength = 64
	name = strings.Map(func(r rune) rune {
		if r < 0x80 && isNameByte(byte(r)) {
			return r
		}
		return '-'
	}, name)
	return name[max(0, len(name)-maxLength):]
}

// Placeholders returns the real placeholders in text. It finds them also where their brackets are escaped or gone.
func Placeholders(text string) (found []string) {
	for {
		_, rest, ok := strings.Cut(text, placeholderMark)
		if text = rest; !ok {
			return found
		}
		name := text[:runLength(text, isNameByte)]
		if real := Placeholder(name); strings.HasPrefix(text, real[1+len(placeholderMark):len(real)-1]) {
			found = append(found, real)
		}
	}
}

func isAlphanumeric(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9'
}

func isWordByte(b byte) bool   { return isAlphanumeric(b) || b == '_' }
func isNameByte(b byte) bool   { return isWordByte(b) || b == '.' || b == '-' }
func isBase64Byte(b byte) bool { return isAlphanumeric(b) || b == '+' || b == '/' || b == '=' }
func isTokenByte(b byte) bool  { return isNameByte(b) || isBase64Byte(b) }

// runLength counts the bytes at the start of text that are in a class.
func runLength(text string, in func(byte) bool) int {
	n := 0
	for n < len(text) && in(text[n]) {
		n++
	}
	return n
}

// runStart returns where the run of bytes in a class starts that ends at end.
func runStart(text string, end int, in func(byte) bool) int {
	for end > 0 && in(text[end-1]) {
		end--
	}
	return end
}
