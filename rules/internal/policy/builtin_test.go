package policy

import (
	"testing"

	"github.com/progent-guard/guard/shellparse"
)

func TestConditionCanRequireEitherAnswer(t *testing.T) {
	rules, err := ParsePack("pack", []byte(`effect = [
		{ does = "unknown-code", unscripted = true, decision = "ask" },
		{ does = "unknown-code", unscripted = false, decision = "ask" },
	]`))
	if err != nil {
		t.Fatal(err)
	}
	outside, inside := rules[0].Builtin.Conditions[0], rules[1].Builtin.Conditions[0]
	for _, script := range []string{"", "build.sh"} {
		e := shellparse.Effect{Script: script}
		if outside.Holds(e) != (script == "") || inside.Holds(e) != (script != "") {
			t.Errorf("in script %q: true holds: %t, false holds: %t", script, outside.Holds(e), inside.Holds(e))
		}
	}
}
