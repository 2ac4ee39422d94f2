package spelling

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold returns what all spellings of a name share on a disk that ignores case and Unicode form.
func Fold(name string) string {
	if IsFolded(name) {
		return name
	}
	if isASCII(name) {
		return strings.ToLower(name)
	}
	var folded strings.Builder
	for _, r := range norm.NFD.String(name) {
		switch r = unicode.ToLower(unicode.ToUpper(r)); {
		case r == 'ß':
			folded.WriteString("ss")
		case r >= 'ﬀ' && r <= 'ﬆ': // the Latin ligatures, which APFS and ext4 also take for their letters
			folded.WriteString(norm.NFKD.String(string(r)))
		default:
			folded.WriteRune(r)
		}
	}
	return norm.NFC.String(folded.String())
}

// IsFolded reports a name that is plainly its own folded form: ASCII, with no capital.
func IsFolded(name string) bool {
	for i := range len(name) {
		if c := name[i]; c >= utf8.RuneSelf || c >= 'A' && c <= 'Z' {
			return false
		}
	}
	return true
}

// mayStartAlike cheaply rules out most paths that do not start with any spelling of a prefix.
func mayStartAlike(path, prefix string) bool {
	shared, end := 0, min(len(path), len(prefix))
	for shared+8 <= end && path[shared:shared+8] == prefix[shared:shared+8] {
		shared += 8
	}
	for i := shared; i < end; i++ {
		if a, b := path[i], prefix[i]; a != b && (a|b >= utf8.RuneSelf || a|0x20 != b|0x20) {
			return a|b >= utf8.RuneSelf
		}
	}
	return len(path) >= len(prefix)
}

// Alike reports whether two names differ at most in case and Unicode form.
func Alike(a, b string) bool {
	if isASCII(a) && isASCII(b) {
		return len(a) == len(b) && strings.EqualFold(a, b)
	}
	return Fold(a) == Fold(b)
}

func isASCII(name string) bool {
	for i := range len(name) {
		if name[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// otherCase swaps the case of a name's ASCII letters, on which all disks that ignore case agree.
func otherCase(name string) string {
	swapped := []byte(name)
	for i, c := range swapped {
		if lower := c | 0x20; lower >= 'a' && lower <= 'z' {
			swapped[i] = c ^ 0x20
		}
	}
	return string(swapped)
}
