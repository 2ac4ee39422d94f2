package credential

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

// MaxFileBytes is the size past which a file is not searched for tokens.
const MaxFileBytes = 1 << 20

// Find returns the kind of the first token or private key in text, such as "a GitHub token", or "".
// It leaves out placeholders, binary data, and the tokens that old holds too.
func Find(text, old string) (kind string) {
	if strings.Contains(text[:min(len(text), 8000)], "\x00") {
		return ""
	}
	lower := lowerASCII(text)
	for _, p := range patterns.Get() {
		if p.kind == "" {
			continue
		}
		for token := range p.matches(text, lower) {
			if looksIssued(p.kind, token) && !strings.Contains(old, token) {
				return p.kind
			}
		}
	}
	return ""
}

// lowerASCII keeps every byte's offset, unlike [strings.ToLower].
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return string(lower)
}

// matches yields what the pattern captures around each hint. That is much faster than matching all of the text.
func (p *pattern) matches(text, lower string) iter.Seq[string] {
	const before, after = 24, 400
	return func(yield func(string) bool) {
		for hint := range strings.SplitSeq(p.hints, " ") {
			for at := 0; ; at += len(hint) {
				next := strings.Index(lower[at:], hint)
				if next < 0 {
					break
				}
				at += next
				start := max(0, at-before)
				for _, m := range p.regexp.Get().FindAllStringSubmatchIndex(text[start:min(len(text), at+after)], -1) {
					if start+m[0] <= at && at < start+m[1] && !yield(text[start+m[2]:start+m[3]]) {
						return
					}
				}
			}
		}
	}
}

// looksIssued tells a token from an example of one, and from words that start as it does.
func looksIssued(kind, token string) bool {
	if kind == privateKey {
		return slices.ContainsFunc(strings.FieldsFunc(token, isNotBase64), func(run string) bool {
			return len(run) >= 40 && isRandom(run)
		})
	}
	isAWS := len(token) == 20 && token == strings.ToUpper(token) && variety(token) > 5
	return !containsAny(strings.ToLower(token), "example xxxxx 0000000 your placeholder redacted dummy") &&
		(isAWS || mayBeRandom(token))
}

// mayBeRandom is for text after a telling prefix. It also accepts many capitals among small letters, since a few
// in a hundred short tokens have no run that looks random.
func mayBeRandom(text string) bool {
	capitals := 0
	for _, r := range text {
		if unicode.IsUpper(r) {
			capitals++
		}
	}
	small := strings.ContainsFunc(text[len(text)/2:], unicode.IsLower)
	return len(text) >= 20 && capitals*4 >= len(text) && small || hasRandomRun(text, 12)
}

func containsAny(text, words string) bool {
	return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(text, word) })
}

func isNotAlphanumeric(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func isNotBase64(r rune) bool { return isNotAlphanumeric(r) && r != '+' && r != '/' }

// hasRandomRun reports whether text has that many letters and digits in a row, which look random.
func hasRandomRun(text string, length int) bool {
	return slices.ContainsFunc(strings.FieldsFunc(text, isNotAlphanumeric), func(run string) bool {
		return len(run) >= length && isRandom(run)
	})
}

// isRandom reports a run that changes between digits, capitals and small letters more often than a name does.
func isRandom(run string) bool {
	changes, last := 0, 0
	for _, r := range run {
		class := 1
		if unicode.IsDigit(r) {
			class = 2
		} else if unicode.IsUpper(r) {
			class = 3
		}
		if class != last && (last != 3 || class != 1) { // a capital may start a word
			changes++
		}
		last = class
	}
	return variety(run) > 3 && (changes*4 > len(run) || changes > 1 && len(run) >= 24 && strings.ContainsAny(run, "0123456789"))
}

// variety counts the different bytes in text.
func variety(text string) int {
	bytes := []byte(text)
	slices.Sort(bytes)
	return len(slices.Compact(bytes))
}
