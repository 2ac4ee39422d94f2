package guard_test

import (
	"slices"
	"testing"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/cases"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// caseBatch judges lines in a box, with no policy file.
func caseBatch(t *testing.T, box *scratch.Box) *guard.Batch {
	engine, err := guard.New(guard.Options{Dir: box.Project, Env: append(box.Env(), "XDG_STATE_HOME=")})
	if err != nil {
		t.Fatal(err)
	}
	return engine.Batch()
}

func allCases(t *testing.T) []cases.Case { return cases.All(scratch.Cases(t)) }

// fitsLabel reports whether a verdict is one that the case's label accepts.
func fitsLabel(c cases.Case, decision, rule string) bool {
	accepted := map[string][]string{
		"allow": {"allow", "checkpoint"},
		"save":  {"checkpoint"},
		"stop":  {"substitute", "ask", "deny"},
	}
	return slices.Contains(accepted[c.Expect], decision) && rule != guard.RuleNotJudged
}

// The flag -update rewrites pins and never labels, so it cannot make this test pass.
// Unlike the golden record, this runs on every system, and sees the real /tmp and PATH.
func TestLabelledCases(t *testing.T) {
	t.Parallel()
	box := scratch.New(t)
	batch := caseBatch(t, box)
	for _, c := range allCases(t) {
		verdict := batch.Check(guard.Action{
			Command: c.Line(box.Home, box.Project), Shells: []shellparse.Dialect{shellparse.DialectOf(c.ShellName())},
		})
		if !fitsLabel(c, verdict.Decision.String(), verdict.Rule) {
			t.Errorf("%s: %s\nwant %s, got %v", c.ID, c.Command, c.Expect, verdict)
		}
	}
}

func TestCaseIDsAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range allCases(t) {
		if seen[c.ID] {
			t.Errorf("two cases have the id %s", c.ID)
		}
		seen[c.ID] = true
	}
}

func TestExamplesOfBuiltinRules(t *testing.T) {
	t.Parallel()
	plain, enabling := scratch.New(t), scratch.New(t)
	enabling.Sh(`echo 'enable = "*"' > .progent.toml`)
	byDefault, enabled := caseBatch(t, plain), caseBatch(t, enabling)
	for _, rule := range rules.Builtins() {
		batch := byDefault
		if rule.OptIn {
			batch = enabled
		}
		for _, line := range slices.Concat(rule.Examples, rule.Counterexamples) {
			verdict := batch.Check(guard.Action{Command: line})
			met := slices.ContainsFunc(verdict.Effects, func(f guard.Finding) bool { return f.Rule == rule.ID })
			if want := slices.Contains(rule.Examples, line); met != want {
				t.Errorf("%s: %s\nmatches: %t, want %t; %v", rule.ID, line, met, want, verdict)
			}
		}
	}
}
