package policy

import (
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules/internal/glob"
)

func TestPatternsAgreeWithDoublestar(t *testing.T) {
	elements := func(choices ...string) *rapid.Generator[string] {
		join := func(s []string) string { return "/" + strings.Join(s, "/") }
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(choices), 1, 5), join)
	}
	patterns, files := elements("a", "b", "*", "**", "a*", "?b", "[ab]"), elements("a", "b", "ab")
	for seed := range 2000 {
		pattern, file := patterns.Example(2*seed), files.Example(2*seed+1)
		want := false
		for end := range file + "/" {
			want = want || end > 0 && (file + "/")[end] == '/' &&
				doublestar.MatchUnvalidated(trimAll(pattern, "/**"), file[:end])
		}
		compiled, err := compilePath(pattern, false)
		rel, got := fspath.POSIX.Rel(file, "/"+compiled.Stem)
		got = got && glob.MatchPath(compiled.Rest, rel, true)
		if err != nil || got != (want || trimAll(pattern, "/**") == "") {
			t.Fatalf("%s on %s: got %t, %v", pattern, file, got, err)
		}
	}
}

func trimAll(text, suffix string) string {
	for strings.HasSuffix(text, suffix) {
		text = strings.TrimSuffix(text, suffix)
	}
	return text
}
