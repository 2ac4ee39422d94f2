package timeline

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/snapshot"
)

// A Diff is a change to a file's lines.
type Diff struct {
	// Unified is the diff, with secrets redacted and control characters escaped.
	Unified string
}

// Diff compares the two sides of a change, which it labels with the given prefixes. The error says why their lines
// cannot be compared, as in "binary". To compare many files, first [Timeline.Fetch] them all.
func (t *Timeline) Diff(c snapshot.Change, fromLabel, toLabel string) (diff Diff, err error) {
	from, err := t.Text(c.From)
	if err != nil {
		return diff, err
	}
	to, err := t.Text(c.To)
	if err != nil {
		return diff, err
	}
	// Redact whole files, since a hunk may hold only the middle of a private key.
	shown := func(text string) string { return display.Text(strings.ReplaceAll(audit.Redact(text), "\r\n", "\n")) }
	name := display.Line(strings.TrimPrefix(string(c.Path), "/"))
	diff.Unified = udiff.Unified(fromLabel+name, toLabel+name, shown(from), shown(to))
	return diff, nil
}

// Describe says how a change alters a path, apart from its lines: "file 644 -> missing", or "changed".
func Describe(c snapshot.Change) string {
	describe := func(n snapshot.Node) string {
		if n.Kind == snapshot.File || n.Kind == snapshot.Folder {
			return fmt.Sprintf("%s %o", n.Kind, n.Perm)
		}
		return n.Kind.String()
	}
	if from, to := describe(c.From), describe(c.To); from != to {
		return from + " -> " + to
	}
	return "changed"
}
