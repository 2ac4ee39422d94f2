package credential

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/lazy"
)

// A Match is a secret in a text. Its Value differs from the text between Start and End where that is encoded.
type Match struct {
	Secret
	Start, End int
}

// A format is one way to tell a secret by its looks. find is called wherever the hint occurs, in either case.
type format struct {
	hint string
	find func(text string, at int) []Match
}

// A formatTable has every format, and an index of their hints.
type formatTable struct {
	all   []format
	hints *index
}

var formats = lazy.Value[formatTable]{Make: makeFormats}

func makeFormats() formatTable {
	all := []format{{"://", findPassword}, {"eyj", findJWT}, {"bearer ", findBearer}, {"basic ", findBearer}}
	for _, p := range patterns.Get() {
		for hint := range strings.SplitSeq(p.hints, " ") {
			if p.kind == privateKey {
				all = append(all, format{hint, findPrivateKey})
			} else if p.kind != "" {
				all = append(all, format{hint, p.findIssued})
			}
		}
	}
	for _, word := range []string{"token", "secret", "pass", "key", "credential"} {
		all = append(all, format{word, findNamed})
	}
	hints := new(index)
	for i, f := range all {
		hints.add(f.hint, i)
	}
	return formatTable{all, hints}
}

// Tokens returns the secrets in text that their looks give away: tokens in their issuer's format, the lines of
// private keys, passwords in URLs, and random values after a secret's name. It leaves out examples.
func Tokens(text string) (found []Match) {
	table := formats.Get()
	// Each try may read to the end of a word, so a long word that is full of hints gets only a few.
	const maxTries = 16
	done, wordEnd, tries := 0, 0, 0
	for at, i := range table.hints.candidates(text) {
		f := &table.all[i]
		if at < done || !strings.EqualFold(text[at:min(len(text), at+len(f.hint))], f.hint) {
			continue
		}
		if at >= wordEnd {
			wordEnd, tries = at+runLength(ahead(text, at), isTokenByte), 0
		}
		if tries++; tries > maxTries {
			continue
		}
		if matches := f.find(text, at); len(matches) > 0 {
			found, done, tries = append(found, matches...), matches[len(matches)-1].End, 0
		}
	}
	return found
}

func matchOf(name, text string, start, end int) Match {
	return Match{Secret{Name: name, Value: text[start:end]}, start, end}
}

// maxToken bounds how far a format looks, so that the time stays linear in a text without spaces.
const maxToken = 8 << 10

func ahead(text string, at int) string { return text[at:min(len(text), at+maxToken)] }

// startsWord also accepts a place after an escape that ends in a letter or digit: \n, %3D, or a terminal's colour.
func startsWord(text string, at int) bool {
	before := text[max(0, at-16):at]
	n := len(before)
	if n == 0 || !isWordByte(before[n-1]) || n >= 2 && before[n-2] == '\\' || n >= 3 && before[n-3] == '%' {
		return true
	}
	if before[n-1] != 'm' && before[n-1] != 'K' {
		return false
	}
	return strings.HasSuffix(strings.TrimRight(before[:n-1], "0123456789;"), "[")
}

// findIssued runs the pattern, which is slow, only where something random follows the hint.
func (p *pattern) findIssued(text string, at int) []Match {
	const before, window = 24, 100
	start := max(0, at-before)
	isPrefix := strings.HasPrefix(p.regexp.Expression, `\b`)
	if isPrefix && !slices.ContainsFunc([]int{0, 1, 3}, func(back int) bool { return at >= back && startsWord(text, at-back) }) {
		return nil
	}
	end := at + runLength(ahead(text, at), isTokenByte)
	if !isPrefix {
		end = max(end, min(len(text), at+window))
	} else if startsWord(text, at) && text[at] != '_' {
		start = at
	}
	if near := text[at:min(end, at+window)]; len(near) < 16 || !mayBeRandom(near) && near[:4] != "AKIA" && near[:4] != "ASIA" {
		return nil
	}
	m := p.regexp.Get().FindStringSubmatchIndex(text[start:end])
	if m == nil || start+m[0] > at || start+m[1] <= at || !looksIssued(p.kind, text[start+m[2]:start+m[3]]) {
		return nil
	}
	return []Match{matchOf(nameOfKind(p.kind), text, start+m[2], start+m[3])}
}

// nameOfKind turns "a GitHub token" into "github-token".
func nameOfKind(kind string) string {
	_, kind, _ = strings.Cut(strings.ReplaceAll(kind, "'s", ""), " ")
	return strings.ToLower(strings.ReplaceAll(kind, " ", "-"))
}

// findPrivateKey matches each line of a key, so that what is between them stays: line numbers, quotes, file names.
func findPrivateKey(text string, at int) (found []Match) {
	const maxGap, fullLine = 300, 40
	label, _, closed := strings.Cut(text[at+5:min(len(text), at+60)], "-----")
	if !closed || !strings.Contains(label, "PRIVATE KEY") {
		return nil
	}
	var short []Match
	for at, last := at+len(label)+10, at; at < min(len(text), last+maxGap); {
		if strings.HasPrefix(text[at:], "-----END") {
			return append(found, short...)
		}
		if text[at] == '\\' && at+1 < len(text) && text[at+1] != '\\' {
			at += 2
			continue
		}
		end := at + runLength(text[at:], isBase64Byte)
		line := matchOf(nameOfKind(privateKey), text, at, end)
		endsLine := end == len(text) || strings.IndexByte("\r\n\\\"'", text[end]) >= 0
		switch n := end - at; {
		case n >= fullLine && isRandom(line.Value):
			found, short, last = append(found, line), nil, end
		case n >= 8 && n%4 == 0 && endsLine && found != nil && short == nil:
			short = []Match{line}
		}
		at = max(end, at+1)
	}
	return found
}

// findPassword matches the password of a URL, or a token that stands in place of its user.
func findPassword(text string, at int) []Match {
	start := at + len("://")
	authority := ahead(text, start)
	authority = authority[:runLength(authority, func(b byte) bool { return b > ' ' && strings.IndexByte("/\"'`\\", b) < 0 })]
	end := strings.LastIndexByte(authority, '@')
	if end < 0 {
		return nil
	}
	user, password, _ := strings.Cut(authority[:end], ":")
	switch {
	case len(user) >= 20 && hasRandomRun(user, 20) && !isExample(user) && !isDistinctive(password):
		return []Match{matchOf("url-token", text, start, start+len(user))}
	case len(password) < minLength || isExample(password) || strings.ContainsAny(user, "?#,[") || strings.ContainsAny(password, "{<"),
		strings.IndexAny(strings.TrimLeft(password, "0123456789"), "?#,") == 0 && password[0] <= '9' && password[0] >= '0': // a port
		return nil
	}
	return []Match{matchOf("url-password", text, start+len(user)+1, start+end)}
}

func findJWT(text string, at int) []Match {
	if !startsWord(text, at) {
		return nil
	}
	token := strings.TrimRight(text[at:at+runLength(ahead(text, at), isNameByte)], ".")
	parts := strings.Split(token, ".")
	if len(parts) != 3 || !strings.HasPrefix(parts[0], "eyJ") || !strings.HasPrefix(parts[1], "eyJ") || len(parts[2]) < 20 {
		return nil
	}
	return []Match{matchOf("jwt", text, at, at+len(token))}
}

// findBearer matches the credential of an Authorization header.
func findBearer(text string, at int) []Match {
	start := at + strings.IndexByte(text[at:], ' ') + 1
	end := start + runLength(ahead(text, start), isTokenByte)
	if end-start < 20 || !strings.Contains(lowerASCII(text[max(0, at-24):at]), "authorization") || !looksIssued("", text[start:end]) {
		return nil
	}
	if plain, err := base64.StdEncoding.DecodeString(text[start:end]); err == nil {
		if _, password, _ := strings.Cut(string(plain), ":"); password != "" && isExample(string(plain)) {
			return nil
		}
	}
	return []Match{matchOf("authorization", text, start, end)}
}

// Disjoint sorts matches, and joins those that overlap under the name of the first. Of two that start
// together, that is the earlier in the list.
func Disjoint(matches []Match) (joined []Match) {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	for _, m := range matches {
		if last := len(joined) - 1; last >= 0 && m.Start < joined[last].End {
			joined[last].End = max(joined[last].End, m.End)
		} else {
			joined = append(joined, m)
		}
	}
	return joined
}
