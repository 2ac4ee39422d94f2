package timeline

import (
	"fmt"
	"strings"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/snapshot"
)

// Diff returns a change's redacted diff, with its sides labelled by the given prefixes. The error says why their
// lines cannot be compared, as in "binary". To compare many files, first [Timeline.Fetch] them all.
func (t *Timeline) Diff(c snapshot.Change, fromLabel, toLabel string) (string, error) {
	from, err := t.Text(c.From)
	if err != nil {
		return "", err
	}
	to, err := t.Text(c.To)
	if err != nil {
		return "", err
	}
	name := strings.TrimPrefix(string(c.Path), "/")
	return audit.RedactedDiff(fromLabel+name, from, toLabel+name, to), nil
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
