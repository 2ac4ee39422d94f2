package rules

import (
	"fmt"
	"testing"
)

// Each change loosens the policy only on a disk that ignores case.
func TestCompareHoldsWhereCaseIsIgnored(t *testing.T) {
	rule := func(kind, match, decision, more string) string {
		return fmt.Sprintf("[[%s]]\nmatch = %q\ndecision = %q\n%s\n", kind, match, decision, more)
	}
	denyGit, strict := rule("command", "git", "deny", ""), "default = \"deny\"\n"
	for _, change := range [][2]string{
		{denyGit, rule("command", "GIT", "allow", "priority = 1") + denyGit},
		{denyGit, rule("command", "[!g]it", "allow", "priority = 1") + denyGit},
		{denyGit, rule("command", "[!G]it", "deny", "")},
		{strict + rule("path", "./src", "allow", `except = "SRC/key"`), strict + rule("path", "./src", "allow", "")},
	} {
		var policies [2]*Policy
		for i, text := range change {
			var err error
			if policies[i], err = Parse("policy", "/project", []byte("version = 1\n"+text)); err != nil {
				t.Fatal(err)
			}
		}
		if len(Compare(policies[0], policies[1])) == 0 {
			t.Errorf("no widening from\n%s\nto\n%s", change[0], change[1])
		}
	}
}
