package checkpoint

import (
	"maps"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/cases"
	"github.com/progent-guard/guard/internal/need"
)

func TestSaveCasesComeBack(t *testing.T) {
	t.Parallel()
	for _, c := range cases.All(scratch.Cases(t)) {
		if c.Expect == "save" {
			t.Run(c.ID, func(t *testing.T) {
				sample(t, 30)
				t.Parallel()
				runAndUndo(t, c)
			})
		}
	}
}

func runAndUndo(t *testing.T, c cases.Case) {
	if c.CannotRun != "" {
		t.Skip(c.CannotRun)
	}
	if c.Needs != "" {
		need.Program(t, c.Needs)
	}
	need.Program(t, c.Program())
	f := inBox(scratch.New(t))
	if c.Setup != "" {
		f.Sh(c.Setup)
	}
	before, filesBefore := f.WorkAndGit(), f.Work()
	out, status := f.Confined(nil, `guard --shell "$3" -c "$1" <<<"$2"`, c.Line(f.Home, f.Project), c.Input, c.ShellName())
	if !strings.Contains(out, "guard: saved ") {
		t.Fatalf("%s\nwas not saved first, and exited %d:\n%s", c.Command, status, out)
	}
	// Files come first, since asking git costs more and most cases destroy a file.
	if maps.Equal(filesBefore, withoutAdditions(filesBefore, f.Work())) && maps.Equal(before, withoutAdditions(before, f.WorkAndGit())) {
		t.Fatalf("%s\nwas saved first, but destroyed nothing. Does it lack \"needs\" or \"setup\"?\n%s", c.Command, out)
	}
	f.Collect()
	f.mustGuard("undo")
	f.same(c.Command, before, withoutAdditions(before, f.WorkAndGit()))
}

// withoutAdditions leaves out the new files and stashes that a command made, since undo keeps those.
func withoutAdditions(before, after map[string]string) map[string]string {
	maps.DeleteFunc(after, func(name, _ string) bool { _, old := before[name]; return !old })
	for _, part := range []string{"git stashes", "git refs"} {
		if after[part] == "" {
			continue
		}
		var kept strings.Builder
		for line := range strings.Lines(after[part]) {
			if strings.Contains(before[part], line) {
				kept.WriteString(line)
			}
		}
		after[part] = kept.String()
	}
	return after
}
