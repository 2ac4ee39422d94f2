package shellparse

import (
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/programs/data"
)

func TestCmdletDescriptions(t *testing.T) {
	all, err := data.Cmdlets()
	must(t, err)
	w := workspace()
	for _, spec := range all {
		t.Run(strings.Split(spec.Header, "|")[0], func(t *testing.T) {
			if len(spec.Examples) == 0 {
				t.Error("it has no example")
			}
			for line, want := range spec.Examples {
				result, err := AnalyseLineAs(w, w.project(), line, PowerShell)
				if got := w.summary(result.Effects, programsLike(spec.Header, result.Effects)...); err != nil || got != normalize(want) {
					t.Errorf("%s\n got: %s\nwant: %s\nerror: %v", line, got, normalize(want), err)
				}
			}
			if spec.Reader == nil {
				return
			}
			for _, line := range slices.Concat(spec.Reader.Examples, spec.Reader.Counterexamples) {
				result, err := AnalyseLineAs(w, w.project(), line, PowerShell)
				if want := slices.Contains(spec.Reader.Examples, line); err != nil || result.ChangesNothing != want {
					t.Errorf("%s: changes nothing: %t, want %t (%v)", line, result.ChangesNothing, want, err)
				}
			}
		})
	}
}

// programsLike lists the commands among some effects whose names match patterns.
func programsLike(patterns string, effects []Effect) (names []string) {
	for _, e := range effects {
		if e.Kind == Run && match.Any(patterns, e.Command.Program) {
			names = append(names, e.Command.Program)
		}
	}
	return names
}
