package shellparse

import (
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/shellparse/internal/programs/data"
)

func TestDescriptions(t *testing.T) {
	all, err := data.All()
	if err != nil {
		t.Fatal(err)
	}
	names, exemplified := map[string][]string{}, map[string]bool{}
	for _, spec := range all {
		header := spec.Header
		first := strings.Split(strings.Fields(header)[0], "|")
		if !strings.Contains(header, " ") {
			names[first[0]] = first
		}
		exemplified[first[0]] = exemplified[first[0]] || len(spec.Examples) > 0 || spec.Like != ""
	}
	for _, spec := range all {
		t.Run(spec.Header, func(t *testing.T) {
			program := strings.Split(strings.Fields(spec.Header)[0], "|")[0]
			if !exemplified[program] {
				t.Errorf("%s has no example", program)
			}
			for line, want := range spec.Examples {
				workspace().expect(t, line, want, names[program]...)
			}
			if spec.Reader == nil {
				return
			}
			for _, line := range slices.Concat(spec.Reader.Examples, spec.Reader.Counterexamples) {
				result, err := AnalyseLine(workspace(), workspace().project(), line)
				if want := slices.Contains(spec.Reader.Examples, line); err != nil || result.ChangesNothing != want {
					t.Errorf("%s: changes nothing: %t, want %t (%v)", line, result.ChangesNothing, want, err)
				}
			}
		})
	}
	t.Logf("%d programs are described", len(names))
}
