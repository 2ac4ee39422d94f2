package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/progent-guard/guard/guard/internal/display"
)

// JSON returns the whole report as one line. Characters that a terminal would interpret or hide are JSON escapes.
func (r *Report) JSON() (string, error) {
	var plain, out strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return "", err
	}
	for _, char := range plain.String() {
		if char <= '~' || display.Line(string(char)) == string(char) {
			out.WriteRune(char)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, char) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String(), nil
}
