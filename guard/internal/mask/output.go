package mask

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/progent-guard/guard/guard/internal/rawjson"
	"github.com/progent-guard/guard/internal/credential"
)

// A document is a JSON value with all its strings in one text. A key is followed by "=" and a value by a new line,
// so a member reads like a setting, and a list like the lines of a file.
type document struct {
	raw   json.RawMessage
	text  string
	parts []part
}

// A part is one string, by its place in the text and in the JSON.
type part struct {
	start, end, rawStart, rawEnd int
	isBase64                     bool
}

func parse(raw json.RawMessage) (document, error) {
	d := document{raw: raw}
	var text strings.Builder
	text.Grow(len(raw))
	err := rawjson.Strings(raw, func(t rawjson.Text) {
		value, isBase64 := t.Value, false
		if !t.IsKey && slices.Contains([]string{"blob", "data", "base64"}, t.Key()) {
			// An image or a resource. A placeholder in the middle of its base64 would make the result invalid.
			const minImage = 256
			switch plain, err := base64.StdEncoding.DecodeString(value); {
			case err != nil:
			case utf8.Valid(plain):
				value, isBase64 = string(plain), true
			case len(plain) >= minImage:
				return
			}
		}
		d.parts = append(d.parts, part{text.Len(), text.Len() + len(value), t.Start, t.End, isBase64})
		if text.WriteString(value); t.IsKey {
			text.WriteString("\"=\"")
		} else {
			text.WriteByte('\n')
		}
	})
	d.text = text.String()
	return d, err
}

// roomForPlaceholder is a usual length of one. It saves copying a large output again.
const roomForPlaceholder = 32

// mask puts a placeholder in place of each match. All else keeps its bytes.
func (d document) mask(matches []credential.Match) (result Result) {
	if matches = credential.Disjoint(matches); len(matches) == 0 {
		return result
	}
	for _, match := range matches {
		result.Names = append(result.Names, credential.CleanName(match.Name))
	}
	slices.Sort(result.Names)
	result.Names = slices.Compact(result.Names)
	out, done := make([]byte, 0, len(d.raw)+roomForPlaceholder*len(matches)), 0
	for _, p := range d.parts {
		n := 0
		for n < len(matches) && matches[n].Start < p.end {
			n++
		}
		if n == 0 {
			continue
		}
		out, done = d.appendMasked(append(out, d.raw[done:p.rawStart]...), p, matches[:n]), p.rawEnd
		if matches[n-1].End > p.end { // it goes on in the next string
			n--
		}
		matches = matches[n:]
	}
	result.Output = append(out, d.raw[done:]...)
	return result
}

// appendMasked appends the JSON of one string.
func (d document) appendMasked(out []byte, p part, matches []credential.Match) []byte {
	if p.isBase64 {
		value := replace(d.text[p.start:p.end], p.start, matches, credential.Placeholder)
		return rawjson.AppendString(out, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	cursor, done := rawjson.NewCursor(d.raw, p.rawStart), p.rawStart
	for _, match := range matches {
		if start, end := max(p.start, match.Start), min(p.end, match.End); start < end {
			placeholder := rawjson.AppendString(nil, credential.Placeholder(match.Name))
			out = append(append(out, d.raw[done:cursor.Advance(start-p.start)]...), placeholder[1:len(placeholder)-1]...)
			done = cursor.Advance(end - p.start)
		}
	}
	return append(out, d.raw[done:p.rawEnd]...)
}

// replace masks disjoint matches in a piece of a text that starts at offset.
func replace(piece string, offset int, matches []credential.Match, placeholder func(name string) string) string {
	var out strings.Builder
	out.Grow(len(piece) + roomForPlaceholder*len(matches))
	done := 0
	for _, match := range matches {
		if start, end := max(0, match.Start-offset), min(len(piece), match.End-offset); start < end {
			out.WriteString(piece[done:start])
			out.WriteString(placeholder(match.Name))
			done = end
		}
	}
	out.WriteString(piece[done:])
	return out.String()
}
