package dbscript

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// Decode returns the text of a script that may be in UTF-16, which sqlcmd reads and Windows tools write.
// Other text comes back without its NULs, which clients skip or take for the end of a line's text.
func Decode(script string) string {
	var order binary.ByteOrder
	switch {
	case strings.HasPrefix(script, "\xFF\xFE"):
		order = binary.LittleEndian
	case strings.HasPrefix(script, "\xFE\xFF"):
		order = binary.BigEndian
	case strings.Contains(script, "\x00"):
		// psql drops the rest of the line, and with it any quote or comment that opens there.
		var cut strings.Builder
		for line := range strings.Lines(script) {
			before, _, _ := strings.Cut(line, "\x00")
			cut.WriteString(before)
		}
		return cut.String() + "\n;\n" + strings.ReplaceAll(script, "\x00", "")
	default:
		return script
	}
	data := []byte(script[2:])
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return strings.ReplaceAll(string(utf16.Decode(units)), "\x00", "") // which also reads the ASCII of UTF-32
}
