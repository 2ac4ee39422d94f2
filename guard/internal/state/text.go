package state

import "strconv"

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
