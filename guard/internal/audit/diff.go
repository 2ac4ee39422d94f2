package audit

import (
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/progent-guard/guard/guard/internal/display"
)

// RedactedDiff returns a unified diff that is safe to show on a terminal. It redacts the whole of each text, since
// a hunk may hold only the middle of a private key.
func RedactedDiff(fromName, from, toName, to string) string {
	shown := func(text string) []byte { return []byte(display.Text(strings.ReplaceAll(Redact(text), "\r\n", "\n"))) }
	unified := diff.Diff(display.Line(fromName), shown(from), display.Line(toName), shown(to))
	_, afterTitle, _ := strings.Cut(string(unified), "\n")
	return afterTitle
}
