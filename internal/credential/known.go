package credential

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Known is a set of secrets to look for. Its zero value is empty.
type Known struct {
	spellings []spelling
	starts    index
	seen      map[Secret]bool
	public    []string
}

// A spelling is one way in which a program may print a secret.
type spelling struct {
	text   string
	secret Secret
	// needsName is set for a value that could be an ordinary word. It counts only after its name, or in a URL.
	needsName bool
}

// Add adds secrets, each as it is and in its usual encodings.
func (k *Known) Add(secrets ...Secret) {
	if k.seen == nil {
		k.seen = map[Secret]bool{}
	}
	for _, s := range secrets {
		if s.isPublic {
			k.public = append(k.public, s.Value)
		}
		if len(s.Value) < minLength || s.isPublic || k.seen[s] {
			continue
		}
		k.seen[s] = true
		texts, distinctive := escaped(s.Value), isDistinctive(s.Value)
		if distinctive {
			texts = append(texts, encoded(s.Value)...)
		}
		for _, text := range texts {
			k.starts.add(text, len(k.spellings))
			k.spellings = append(k.spellings, spelling{text, s, !distinctive})
		}
	}
}

// escaped returns a value as it is, and as it stands in JSON, a URL, HTML and a shell's quotes.
func escaped(value string) []string {
	texts := []string{value}
	if runLength(value, isNameByte) == len(value) {
		return texts
	}
	replaced := func(text string, pairs ...string) string {
		for pair := range slices.Chunk(pairs, 2) {
			text = strings.ReplaceAll(text, pair[0], pair[1])
		}
		return text
	}
	quoted, query := strconv.Quote(value), url.QueryEscape(value)
	quoted = quoted[1 : len(quoted)-1]
	texts = append(texts, quoted, replaced(quoted, "/", `\/`), replaced(quoted, "&", `\u0026`, "<", `\u003c`, ">", `\u003e`),
		query, replaced(query, "+", "%20"), url.PathEscape(value),
		replaced(query, "+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*"),
		replaced(value, "&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;"),
		replaced(value, "'", `'\''`), replaced(value, `\`, `\\`, "'", `\'`), replaced(quoted, "$", `\$`, "`", "\\`"))
	slices.Sort(texts)
	return slices.Compact(texts)
}

// encoded returns a value in hexadecimal, and in base64 at each of the three offsets that it can have in a
// longer text. The characters that depend on its neighbours are left out.
func encoded(value string) []string {
	texts := []string{hex.EncodeToString([]byte(value))}
	for offset := range 3 {
		text := base64.RawStdEncoding.EncodeToString([]byte("  "[:offset] + value))
		text = text[(offset*8+5)/6 : (offset+len(value))*8/6]
		if texts = append(texts, text); strings.ContainsAny(text, "+/") {
			texts = append(texts, strings.ReplaceAll(strings.ReplaceAll(text, "+", "-"), "/", "_"))
		}
	}
	return texts
}

// Find returns each place in text that holds a known secret, and then its [Tokens] that are not known to be public.
// The matches may overlap.
func (k *Known) Find(text string) (found []Match) {
	if len(k.spellings) > 0 {
		for at, i := range k.starts.candidates(text) {
			s := &k.spellings[i]
			if end := at + len(s.text); strings.HasPrefix(text[at:], s.text) && (!s.needsName || isNamed(text, at, end, s.secret.Name)) {
				found = append(found, Match{s.secret, at, end})
			}
		}
	}
	return append(found, slices.DeleteFunc(Tokens(text), func(m Match) bool { return slices.Contains(k.public, m.Value) })...)
}

// isNamed reports a whole word that follows name and a separator, or is the password of a URL.
func isNamed(text string, start, end int, name string) bool {
	if end < len(text) && isWordByte(text[end]) {
		return false
	}
	before := text[:runStart(text, start, isSeparatorByte)]
	separator := text[len(before):start]
	return separator == ":" && strings.HasPrefix(text[end:], "@") ||
		separator != "" && strings.EqualFold(before[max(0, len(before)-len(name)):], name)
}
