package state

import (
	"encoding/json"
	"strconv"
)

// Text is a string that survives JSON byte for byte. A plain string would have its invalid UTF-8 replaced.
type Text string

// MarshalText escapes t as in a Go string literal.
func (t Text) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(t))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText reverses MarshalText.
func (t *Text) UnmarshalText(data []byte) error {
	plain, err := strconv.Unquote(`"` + string(data) + `"`)
	*t = Text(plain)
	return err
}

// A TextMap is a map whose keys are escaped in JSON. In a plain map, encoding/json unescapes such keys but does not
// escape them.
type TextMap[V any] map[Text]V

// MarshalJSON escapes the keys.
func (m TextMap[V]) MarshalJSON() ([]byte, error) {
	escaped := make(map[string]V, len(m))
	for key, value := range m {
		text, _ := key.MarshalText() // it never fails
		escaped[string(text)] = value
	}
	return json.Marshal(escaped)
}
