package rawjson

import (
	"math/rand/v2"
	"testing"
)

func TestCursorAgreesWithTheDecoder(t *testing.T) {
	pieces := []string{"a", "é", "😀", `\n`, `\\`, `\"`, `\/`, `\u0041`, `\u00e9`, `\u20ac`, `\ud83d\ude00`, `\ud83d`, `\ude00`, `\ufffd`, "\xff", "\xe2\x82", "u"}
	valueOf := func(raw string) (value string) {
		if err := Strings([]byte(raw), func(text Text) { value = text.Value }); err != nil {
			t.Fatalf("%q: %v", raw, err)
		}
		return value
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		raw := `"`
		for range 8 {
			raw += pieces[random.IntN(len(pieces))]
		}
		raw += `"`
		value, cursor := valueOf(raw), NewCursor([]byte(raw), 0)
		for offset := range value + "." {
			at := cursor.Advance(offset)
			if got, want := valueOf(raw[:at]+"|"+raw[at:]), value[:offset]+"|"+value[offset:]; got != want {
				t.Fatalf("%q at %d: got %q, want %q", raw, offset, got, want)
			}
		}
	}
}
