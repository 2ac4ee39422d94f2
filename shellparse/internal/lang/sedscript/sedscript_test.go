package sedscript

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/need"
)

const nothing = "{[] [] [] false}"

var examples = map[string]string{
	"s/a/b/w out":             "{[] [out] [] false}",
	"/x/I,+2{r in\nW o; p\n}": "{[in] [o; p] [] false}",
	`\,a,!e echo hi`:          "{[] [] [echo hi] false}",
	"s|a|b|ge":                "{[] [] [] true}",
	":a;$!ba;e":               "{[] [] [] true}",
	"s/[/]/w x/;y/we/ew/":     nothing,
	"1a\\\nw x\\\ne y":        nothing,
	"$i w x; e y":             nothing,
	"/[[:alpha:]/]w/p # w x":  nothing,
}

func requireGNU(t *testing.T) {
	if exec.Command("sed", "--sandbox", "p").Run() != nil {
		need.Lacking(t, "needs GNU sed")
	}
}

func TestScan(t *testing.T) {
	for script, want := range examples {
		if got := fmt.Sprint(Scan(script)); got != want {
			t.Errorf("%q: got %s, want %s", script, got, want)
		}
	}
	requireGNU(t)
	for script, want := range examples {
		if err := exec.Command("sed", "--sandbox", script).Run(); (err == nil) != (want == nothing) {
			t.Errorf("%q: sed --sandbox disagrees: %v", script, err)
		}
	}
}

func TestApplyAgreesWithSed(t *testing.T) {
	requireGNU(t)
	for _, script := range []string{`s/\.go$/.o/`, `s|^|x/|;2d`, `/b/!d`, `2,$p`, `s/\(.\)\./&\1$/gp`, `/a/,/b/d`, `s/x*/-/g`} {
		for _, input := range []string{"a.go\nb.c\nc+.go\n", "a\nb", ""} {
			sed := exec.Command("sed", script)
			sed.Stdin = strings.NewReader(input)
			want, err := sed.Output()
			if got, ok := Apply(script, false, false, input); err != nil || !ok || got != string(want) {
				t.Errorf("%q on %q: got %q, %v; want %q, %v", script, input, got, ok, want, err)
			}
		}
	}
	if _, ok := Apply("N;p", false, false, "a\n"); ok {
		t.Error("claimed to know N")
	}
}

func FuzzScript(f *testing.F) {
	for script := range examples {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		found := fmt.Sprint(Scan(script))
		if _, ok := Apply(script, false, false, "a\nb\n"); ok && found != nothing {
			t.Errorf("applied a script that does %s", found)
		}
	})
}
