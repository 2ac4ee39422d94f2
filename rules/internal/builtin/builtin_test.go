package builtin

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

func TestEveryPackIsInUse(t *testing.T) {
	files, _ := filepath.Glob("../../packs/*.toml")
	written := 0
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		rules, err := policy.ParsePack(file, data)
		if err != nil {
			t.Fatal(err)
		}
		written += len(rules)
	}
	if got := len(All()); got != written {
		t.Errorf("All has %d rules, and the packs have %d", got, written)
	}
}

func TestPlainCommandNeedsNoPack(t *testing.T) {
	if rules := For(shellparse.Effect{Kind: shellparse.Run}); rules != nil {
		t.Errorf("a plain command is matched with %d built-in rules", len(rules))
	}
}

// The packs are compiled once for all systems, and macOS needs globs in lower case.
func TestGlobsHaveNoCapitals(t *testing.T) {
	for _, r := range All() {
		if r.Path == nil {
			continue
		}
		for _, p := range slices.Concat(r.Path.Patterns, r.Path.Except) {
			for _, g := range p.Rest {
				if g.Text != strings.ToLower(g.Text) {
					t.Errorf("%s has the glob %q", r.ID, g)
				}
			}
		}
	}
}
