package shellparse

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// generatedConfigure has autoconf make a script in a new project, and returns its text.
func generatedConfigure(tb testing.TB) (diskWorld, string) {
	if _, err := exec.LookPath("autoconf"); err != nil && os.Getenv("GUARD_TEST_ALL") == "" {
		tb.Skip("needs autoconf")
	}
	home, err := filepath.EvalSymlinks(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	w := diskWorld{home: home}
	autoconf := exec.Command("sh", "-c", "mkdir project && cd project && cat >configure.ac && autoconf && cat configure")
	autoconf.Dir = home
	autoconf.Stdin = strings.NewReader("AC_INIT([d],[1])\nAC_PROG_CC\nAC_CHECK_HEADERS([stdlib.h])\n# here\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n")
	script, err := autoconf.Output()
	if err != nil {
		tb.Fatal(err)
	}
	return w, string(script)
}

func TestConfigureIsJudgedWhole(t *testing.T) {
	w, script := generatedConfigure(t)
	for added, deletes := range map[string]bool{
		"":                   false,
		"rm -rf ~/Documents": true,
		`d=~/Documents; if test -f a; then d=b; fi; rm -rf "$d"`:                       true,
		`w() { rm -rf "$1/Documents"; }; for a in 1 2 3 4 5 6 7 8 9; do w ~; done`:     true,
		`n=0; while test -f a; do test $n = 1 && rm -rf ~/Documents; n=1; done`:        true,
		`unused() { rm -rf ~/Documents; }; case $1 in purge) rm -rf ~/Documents; esac`: false,
	} {
		must(t, os.WriteFile(filepath.Join(w.project(), "configure"), []byte(strings.Replace(script, "# here", added, 1)), 0o755))
		effects, err := Line(w, w.project(), "./configure")
		must(t, err)
		if slices.ContainsFunc(effects, func(e Effect) bool { return isPastLimit(e) || isUnreadable(e) || slices.Contains(e.Does, PrintSecret) }) {
			t.Errorf("with %q, it would be a question", added)
		}
		if got := strings.Contains(w.summary(effects), "delete ~/Documents"); got != deletes {
			t.Errorf("with %q, the delete is found: %v", added, got)
		}
	}
}

// TestDeepCallsAreNotRepeated follows a library whose calls would number 3 to the 30th.
func TestDeepCallsAreNotRepeated(t *testing.T) {
	w := diskWorld{home: t.TempDir()}
	script := "f0() { test -f \"$1\" && seen=$(date); }\n"
	for i := range 30 {
		script += fmt.Sprintf("f%d() { local v; v=$(f%d \"$1\"); f%[2]d \"$v\" || f%[2]d x; }\n", i+1, i)
	}
	must(t, os.Mkdir(w.project(), 0o755))
	must(t, os.WriteFile(filepath.Join(w.project(), "lib.sh"), []byte(script+"f30 a\nnpm publish\n"), 0o644))
	effects, err := Line(w, w.project(), ". ./lib.sh")
	must(t, err)
	if slices.ContainsFunc(effects, isPastLimit) || !strings.Contains(w.summary(effects), "publish") {
		t.Errorf("it was not followed to its end: %s", w.summary(effects))
	}
}

// A separator that only some branches have chosen must not leave a list whole, as one path.
func TestUndeterminedSeparators(t *testing.T) {
	workspace().expect(t, `IFS=$(test -f a && printf : || printf ';'); list=a:b; rm $list`, "unknown-target", "rm")
}

func BenchmarkConfigure(b *testing.B) {
	w, _ := generatedConfigure(b)
	for b.Loop() {
		if _, err := Line(w, w.project(), "./configure"); err != nil {
			b.Fatal(err)
		}
	}
}
