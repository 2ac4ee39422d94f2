package state

import (
	"testing"
	"unicode/utf8"
)

func TestTextKeepsAnyBytes(t *testing.T) {
	for _, want := range []Text{"", "é \"\\\n", "\xff\xc3"} {
		var got Text
		data, _ := want.MarshalText()
		if err := got.UnmarshalText(data); got != want || err != nil || !utf8.Valid(data) {
			t.Errorf("%q was stored as %q and read as %q, %v", want, data, got, err)
		}
	}
}
