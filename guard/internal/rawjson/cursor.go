package rawjson

import (
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A Cursor finds the places of a string's value in its JSON, so that a part can be replaced without encoding the rest again.
type Cursor struct {
	raw        []byte
	at, offset int
}

// NewCursor returns a cursor for the valid JSON string whose opening quote is raw[start].
func NewCursor(raw []byte, start int) *Cursor { return &Cursor{raw: raw, at: start + 1} }

// Advance returns the index in the JSON for an offset in the value. Offsets must not decrease.
func (c *Cursor) Advance(offset int) int {
	raw, at, reached := c.raw, c.at, c.offset
	for reached < offset {
		switch b := raw[at]; {
		case b < utf8.RuneSelf && b != '\\':
			at, reached = at+1, reached+1
		case b != '\\':
			r, size := utf8.DecodeRune(raw[at:])
			at, reached = at+size, reached+utf8.RuneLen(r)
		case raw[at+1] != 'u':
			at, reached = at+2, reached+1
		default:
			r, size := decodeEscape(raw[at:])
			at, reached = at+size, reached+utf8.RuneLen(r)
		}
	}
	c.at, c.offset = at, reached
	return at
}

// decodeEscape reads \uXXXX, or a pair of them. Half a pair is the replacement character.
func decodeEscape(raw []byte) (r rune, size int) {
	const one = len(`\u0000`)
	unit := func(raw []byte) rune {
		if len(raw) < one || string(raw[:2]) != `\u` {
			return utf8.RuneError
		}
		n, _ := strconv.ParseUint(string(raw[2:one]), 16, 16) // the JSON is valid
		return rune(n)
	}
	if r = unit(raw); !utf16.IsSurrogate(r) {
		return r, one
	}
	if r = utf16.DecodeRune(r, unit(raw[one:])); r == utf8.RuneError {
		return r, one
	}
	return r, 2 * one
}
