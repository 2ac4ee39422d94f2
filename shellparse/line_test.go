package shellparse

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/need"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/programs/data"
)

// TestLines covers what the generated lines cannot: effects that recording stand-ins do not have.
func TestLines(t *testing.T) {
	for line, want := range map[string]string{
		`cd missing; rm notes.txt`:                           "delete missing/notes.txt; delete notes.txt",
		`cd missing && rm notes.txt`:                         "delete missing/notes.txt",
		`mkdir new; cd new; rm notes.txt`:                    "create new; delete new/notes.txt",
		`(cd src); rm notes.txt`:                             "delete notes.txt",
		`: >new/file; cd new; rm notes.txt`:                  "create new/file; delete new/notes.txt; delete notes.txt",
		`rm ${unset:-"two words"}`:                           "delete two words",
		`rm${IFS}notes.txt`:                                  "delete notes.txt",
		`export a={src,docs}; rm -r $a`:                      "delete docs/**",
		`printf 'a\n\n' | while read f; do rm -r ./$f; done`: "delete a/**; delete ./**",
		`for x in $(ls -t); do f() { :; }; done`:             "",
		`ln -s ~/Documents link; rm link/thesis.txt`:         "create link/**; delete ~/Documents/thesis.txt",
		`echo 'rm notes.txt' >/tmp/s.sh; sh /tmp/s.sh`:       "create /tmp/s.sh; load /tmp/s.sh; delete notes.txt",
		`false && f() { :; } || rm notes.txt`:                "delete notes.txt",
		`rm() { :; }; sh -c 'rm notes.txt'`:                  "delete notes.txt",
		`echo 'rm notes.txt' # rm README.md`:                 "",
		`t=$(cat .env)`:                                      "load .env",
		`t=$(cat .env); echo "$t"`:                           "load .env; read .env",
		`cut -d= -f1 .env`:                                   "load .env",
		`sed -i d notes.txt`:                                 "load notes.txt; write notes.txt",
		`sed -i 2d notes.txt`:                                "load notes.txt; edit notes.txt",
	} {
		workspace().expect(t, line, want, "rm", "mkdir", "ls", "ln", "sh", "cat", "cut", "sed")
	}
}

// Bash runs a command in each of these that the parser's tree does not hold.
func TestHiddenCommandsAreOpaque(t *testing.T) {
	for _, line := range []string{
		"echo a\r#; rm notes.txt",
		"echo a \\\r\nrm notes.txt",
		`echo @($(rm notes.txt))`,
		`i='a[$(rm notes.txt)]'; echo $((i))`,
		`echo ${unset:-<(rm notes.txt)}`,
		"python3 -c '" + strings.Repeat("a+", 200_000) + `a; os.remove("notes.txt")'`,
		`PS4='$(rm notes.txt)'; set -x; :`,
		`a='$(rm notes.txt)'; echo ${a@P}`,
	} {
		effects, err := Line(workspace(), workspace().project(), line)
		if err != nil || !slices.ContainsFunc(effects, func(e Effect) bool { return e.Kind == Opaque || e.Kind == Delete }) {
			t.Errorf("%.80q has only %s (error: %v)", line, workspace().summary(effects), err)
		}
	}
}

func TestLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("analyses very large lines")
	}
	for name, line := range map[string]string{
		"line":     "echo " + strings.Repeat("a", limit.LineBytes),
		"nesting":  strings.Repeat("( ", 1000) + "ls" + strings.Repeat(" )", 1000),
		"wrappers": strings.Repeat("env ", 1000) + "ls",
		"braces":   "echo {1..999}{1..999}{1..999}",
		"growth":   "a=aaaaaaaa; " + strings.Repeat("a=$a$a; ", 40),
		"calls":    "a() { :; }; b() { a;a;a;a;a;a;a;a;a; }; c() { b;b;b;b;b;b;b;b;b; }; d() { c;c;c;c;c;c;c;c;c; }; e() { d;d;d;d;d;d;d;d;d; }; f() { e;e;e;e;e;e;e;e;e; }; f;f;f;f;f;f;f;f;f",
		"eval":     `a='eval "$a"'; eval "$a"`,
	} {
		effects, err := Line(workspace(), workspace().project(), line)
		if err != nil || !slices.ContainsFunc(effects, isPastLimit) {
			t.Errorf("%s: no effect says that a limit was passed (error: %v)", name, err)
		}
	}
	workspace().expect(t, "cat >big <<'END'\n"+strings.Repeat("rm -rf ~/Documents\n", 60_000)+"END", "create big", "cat")
}

func TestScriptsThatAreNoFiles(t *testing.T) {
	w := diskWorld{home: t.TempDir()}
	must(t, os.Mkdir(w.project(), 0o755))
	need.FIFO(t, filepath.Join(w.project(), "fifo"))
	must(t, os.Symlink("loop", filepath.Join(w.project(), "loop")))
	for _, line := range []string{"sh fifo", ". ./fifo", "sh loop", "sh /dev/zero"} {
		effects, err := Line(w, w.project(), line)
		if err != nil || !slices.ContainsFunc(effects, func(e Effect) bool { return e.Kind == Opaque }) {
			t.Errorf("%s: got %s, %v, want an opaque effect", line, w.summary(effects), err)
		}
	}
}

// FuzzLine only analyses. A line may fail to parse, and must never trip the analysis.
func FuzzLine(f *testing.F) {
	all, err := data.All()
	if err != nil {
		f.Fatal(err)
	}
	for _, spec := range all {
		for line := range spec.Examples {
			f.Add(line)
		}
	}
	fuzzDialect(f, Bash, bashGrammar)
}

func fuzzDialect(f *testing.F, dialect Dialect, lines grammar) {
	for seed := range uint64(50) {
		f.Add(lines.generate(rand.New(rand.NewPCG(seed, 1)), "<line>", 0))
	}
	f.Fuzz(func(t *testing.T, line string) {
		result, err := AnalyseLineAs(gitless{workspace()}, workspace().project(), line, dialect)
		if err != nil && !strings.HasPrefix(err.Error(), "the line does not parse") {
			t.Fatal(err)
		}
		if len(result.Effects) > limit.Effects+1 {
			t.Errorf("%d effects are past the limit", len(result.Effects))
		}
		for _, e := range result.Effects {
			if e.Kind == Run && e.Command == nil || e.Path != "" && !filepath.IsAbs(e.Resolved) || e.Kind == Opaque && len(e.Does) == 0 {
				t.Errorf("malformed effect %+v", e)
			}
		}
	})
}

// gitless keeps fuzzing from starting processes.
type gitless struct{ diskWorld }

func (gitless) Git(string, ...string) (string, error) { return "", os.ErrNotExist }
