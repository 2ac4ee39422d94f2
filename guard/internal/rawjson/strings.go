package rawjson

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// A Text is a string in a JSON value.
type Text struct {
	Value string
	// IsKey is set for the name of a member. For any other string, Keys names the members that hold it, outermost first.
	// It is valid only during the visit.
	IsKey bool
	Keys  []string
	// Start and End are the offsets of its quoted form.
	Start, End int
}

// Key returns the last of Keys, or "".
func (t Text) Key() string {
	if len(t.Keys) == 0 {
		return ""
	}
	return t.Keys[len(t.Keys)-1]
}

// Strings calls visit for each string at any depth of data, in order.
func Strings(data []byte, visit func(Text)) error {
	decoder := newDecoder(data)
	var keys []string
	for {
		from := int(decoder.InputOffset())
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch token.Kind() {
		case '{':
			keys = append(keys, "")
		case '}':
			keys = keys[:len(keys)-1]
		case '"':
			for data[from] != '"' {
				from++
			}
			parent, read := decoder.StackIndex(decoder.StackDepth())
			text := Text{token.String(), parent == '{' && read%2 == 1, keys, from, int(decoder.InputOffset())}
			if text.IsKey {
				keys[len(keys)-1] = text.Value
			}
			visit(text)
		}
	}
}

// AppendString appends text as a JSON string. Invalid UTF-8 is replaced.
func AppendString(data []byte, text string) []byte {
	data, _ = jsontext.AppendQuote(data, text) // the only error is that
	return data
}
