package shellparse

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestAgainstZsh is TestAgainstBash for zsh.
func TestAgainstZsh(t *testing.T) { compareWithShell(t, Zsh, zshGrammar(), 75) }

// FuzzZsh is FuzzLine for zsh.
func FuzzZsh(f *testing.F) { fuzzDialect(f, Zsh, zshGrammar()) }

// TestDamagedZshLines cuts and splices generated lines. None may trip the analysis.
func TestDamagedZshLines(t *testing.T) {
	if testing.Short() {
		t.Skip("analyses thousands of lines")
	}
	lines, w := zshGrammar(), gitless{workspace()}
	for seed := range 10 * *generatedLines {
		random := rand.New(rand.NewPCG(seed, 2))
		line := lines.generate(random, "<line>", 3)
		for range 1 + random.IntN(3) {
			at, other := random.IntN(len(line)+1), lines.generate(random, "<word>", 0)
			from := random.IntN(len(other))
			line = line[:at] + other[from:min(len(other), from+random.IntN(4))] + line[min(len(line), at+random.IntN(3)):]
		}
		if _, err := AnalyseLineAs(w, w.project(), line, Zsh); err != nil && !strings.HasPrefix(err.Error(), "the line does not parse") {
			t.Errorf("%q: %v", line, err)
		}
	}
}

func (w diskWorld) zshSummary(t *testing.T, line string) string {
	t.Helper()
	result, err := AnalyseLineAs(w, w.project(), line, Zsh)
	if err != nil {
		t.Errorf("%s: %v", line, err)
	}
	return w.summary(result.Effects, "rm", "mv", "cp", "cat", "sh", "zsh", "bash", "ls", "tidy")
}

// TestZshLines covers what the generated lines cannot: they show that nothing is missed, and these that nothing is added.
func TestZshLines(t *testing.T) {
	for line, want := range map[string]string{
		`d='src notes.txt'; rm $d`:                        "delete src notes.txt",
		`d='a b'; rm ${=d}`:                               "delete a; delete b",
		`d='note*'; rm $d ${~d}`:                          "delete note*; delete notes.txt",
		`rm **/app.py`:                                    "delete src/app.py",
		`rm -f **/*.none(N)`:                              "",
		`rm -f (src|notes.txt)(.)`:                        "delete notes.txt",
		`rm -f (README.md|notes.txt)(om[1])`:              "delete README.md; delete notes.txt",
		`rm ^notes.txt`:                                   "delete ^notes.txt",
		`setopt extended_glob; rm src/*.py~*util*`:        "delete src/app.py",
		`noglob rm note*`:                                 "delete note*",
		`a=(x y z); rm $a[1] ${a[-1]}`:                    "delete x; delete z",
		`f=src/app.py; rm $f:t ${f:r}.o`:                  "delete app.py; delete src/app.o",
		`: note*(e:'rm $REPLY':)`:                         "delete notes.txt",
		`echo src | read d; rm -r $d`:                     "delete src/**",
		`command cd src; rm x`:                            "run cd; delete x",
		`cd src; cd src docs; rm x`:                       "delete docs/x",
		`hash -d s=$PWD/src; rm ~s/app.py`:                "delete src/app.py",
		`echo 'rm a' >s1 >s2; sh s1`:                      "create s1; create s2; load s1; delete a",
		`echo x >>! notes.txt`:                            "edit notes.txt",
		`<.env`:                                           "read .env",
		`autoload zmv; zmv -n '(*).txt' '$1.md'`:          "",
		`zmv '(note*).txt' '$1.md'`:                       "read notes.txt; delete notes.txt; create notes.md",
		`alias ls='rm -f'; eval ls a`:                     "delete a",
		`d='a b' sh -c 'rm $d'`:                           "delete a; delete b",
		`d='a b' bash -c 'zsh -c "rm \$d"'`:               "delete a b",
		`rm() { : }; sh -c 'rm a'`:                        "delete a",
		`f() { emulate -L sh; rm $1 }; f 'a b'; rm 'c d'`: "delete a; delete b; delete c d",
		`if [[ -f a ]] { rm a } elif [[ -f b ]] { rm b }`: "delete a; delete b",
		`for i (1) { { break; rm a } always { rm b } }`:   "delete b",
		`x='$(rm a)'; : ${(e)x}`:                          "delete a",
		`: "${nothing:-'$(rm a)'}"`:                       "delete a",
		`setopt promptsubst; print -P '$(rm a)'`:          "delete a",
		`setopt extendedglob; [[ -n src(#qe:'rm a':) ]]`:  "delete a",
		`[[ a == (b|$(rm a)) ]]`:                          "delete a",
	} {
		if got := workspace().zshSummary(t, line); got != normalize(want) {
			t.Errorf("%s\n got: %s\nwant: %s", line, got, normalize(want))
		}
	}
}

// zsh may run a command in each of these that is not followed.
func TestWhatZshHidesIsOpaque(t *testing.T) {
	for _, line := range []string{
		`functions[ls]='rm a'; ls`, `alias -g X='; rm a'`, `hash ls=/bin/rm; ls a`, `commands[ls]=/bin/rm; ls a`,
		`setopt rcquotes; ls`, `setopt $(cat options); ls`, `zmodload zsh/mapfile`, `autoload tidy; tidy`, `chpwd() { rm a }`,
		`: *(e:$(cat code):)`, `: ${(e)"$(date)$(ls)"}`, `: ${x::=a}`, `x=a(b;rm a;: ")" #"`, `: ${x:-=(rm a)}`, `zpty p rm a`,
		`rm *(e:'REPLY=../x':)`, `rm ${(l:9::x:)PWD}`,
	} {
		result, err := AnalyseLineAs(workspace(), workspace().project(), line, Zsh)
		if err == nil && !slices.ContainsFunc(result.Effects, func(e Effect) bool { return e.Kind == Opaque }) {
			t.Errorf("%s has only %s", line, workspace().summary(result.Effects))
		}
	}
}

func TestTheDialectFollowsTheShellThatReadsAFile(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	w := diskWorld{home: home}
	const code, asZsh, asBash = "d='a b'; rm $d\n", "delete a b", "delete a; delete b"
	for name, head := range map[string]string{
		"direct": "#!/bin/zsh -f\n", "env": "#!/usr/bin/env zsh\n", "plain": "#!/bin/bash\n", "dot/.zshenv": "", "fn/tidy": "",
	} {
		path := filepath.Join(w.project(), name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(head+code), 0o755))
	}
	for line, want := range map[string]string{
		"./direct": asZsh, "bash -c ./env": asZsh, "./plain": asBash, "zsh plain": asZsh, "bash env": asBash,
		"source ./plain": asZsh, "bash -c '. ./env'": asBash, "zsh -o shwordsplit env": asBash, "zsh --emulate sh env": asBash,
		"ZDOTDIR=dot zsh -c :": asZsh, "fpath=(fn $fpath); autoload tidy; tidy": asZsh,
	} {
		deletes := slices.DeleteFunc(strings.Split(w.zshSummary(t, line), "; "), func(e string) bool { return !strings.HasPrefix(e, "delete") })
		if got := strings.Join(deletes, "; "); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", line, got, want)
		}
	}
}

func TestZshLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("analyses very large lines")
	}
	for name, line := range map[string]string{
		"braces":    "echo {1..999}{1..999}{1..999}",
		"range":     "echo {1..999999999}",
		"crossing":  "a=({1..999}); echo $^a$^a$^a",
		"growth":    "a=(a b); " + strings.Repeat("a=($a $a); ", 40),
		"replacing": "a=aaaaaaaa; " + strings.Repeat("a=${a//a/$a}; ", 10),
		"modifying": "a=aaaaaaaa; " + strings.Repeat("a=${a:gs/a/&&&&&&&&/}; ", 20),
		"nesting":   "echo " + strings.Repeat("${", 300) + "a" + strings.Repeat("}", 300),
		"expanding": `a='${(e)a}'; echo ${(e)a}`,
		"qualifier": `a=': *(e:eval \$a:)'; eval $a`,
		"modifiers": strings.Repeat("noglob ", 1000) + "ls",
		"matching":  "a=" + strings.Repeat("a", 100_000) + "; echo ${a//(a|aa)(a|aa)(a|aa)(a|aa)(a|aa)(a|aa)(a|aa)(a|aa)b/}",
	} {
		result, err := AnalyseLineAs(workspace(), workspace().project(), line, Zsh)
		if err != nil || !slices.ContainsFunc(result.Effects, isPastLimit) {
			t.Errorf("%s: no effect says that a limit was passed (error: %v)", name, err)
		}
	}
}

// BenchmarkDialects analyses the same lines as Bash and as zsh.
func BenchmarkDialects(b *testing.B) {
	w := gitless{workspace()}
	lines := []string{
		`ls -la src/*.py | head -30`,
		`cd src && grep -n "def main" app.py 2>&1 | tail -5`,
		`rm -rf build dist && mkdir -p build/{a,b}`,
		`for f in src/*.py; do echo "== $f"; wc -l "${f%.py}.py"; done`,
		`d=$(pwd); cat "$d/README.md" >/dev/null || echo missing`,
		"cat >out.txt <<'END'\nsome text\nEND",
	}
	for _, dialect := range []Dialect{Bash, Zsh} {
		b.Run(string(dialect), func(b *testing.B) {
			for b.Loop() {
				for _, line := range lines {
					if _, err := AnalyseLineAs(w, w.project(), line, dialect); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
