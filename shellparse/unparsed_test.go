package shellparse

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// passedByBash are constructs that Bash runs, or runs past, and that the parser rejects or misreads.
var passedByBash = []string{
	"# Ren\xe9", "ok caf\xe9 'th\xe9' \"\xff\"", "ok a\x00b", "ok \U000FFE41", "ok a\r", "ok a\r#; ok b", "ok a \\\r\nok b",
	"cd sub\r\nok here", "\uFEFFcd sub", "\uFEFF# a; ok b", ": <<E\r\nE\nok a\nE\r", "f\xe9() { ok in; }; f\xe9",
	`[ -n "$Z" ] && d=${(%):-%x}`, `: ${var.name}`, `: "${}"`, `: ${a b}`, `: ${{ github.ref }}`, `: ${+x} ${=x} ${~x} ${^x}`,
	`: ${x:h} ${x:}`, `: ${${x}#a}`, `: ${x[1][2]}`, `: ${#x:-1}`, `: ${x@Z}`, `: ${x~~}`, `: ${1[0]}`, `: ${%x}`, `: ${!}x ${!#}`,
	`: ${x:1:#2}`, `: ${x:-${y.z}}`, `: ${x[$(ok a) b]}`, `: ${x[]}`, `: "${x[(i)a]}"`, `: ${$(ok a)}`, `: ${a.b} ${c.d}; : ${e.f}`,
	`declare -A m=([x:y]=2); ok "${m[x:y]}"`, `declare -A m; m[a b]=1; ok "${m[a b]}"`, `declare -A m=([/a/b]=1 [*.c]=2 [--x]=3 [a@b]=4)`,
	`declare -A m; m[$a:$b]=1; m[%]=2`, `a=([i])`, `a=([ab].txt); ok "${a[@]}"`, `a[$i] b`, `a=(x y) ok a`, `a[2]=x ok a`,
	`: $(())`, `: $((1 +))`, `: $((1.5 * 2))`, `: $((a b))`, `: $(($(ok a) x y))`, `: $[1 +]`, `(())`, `((1 +))`, `(($x = 2))`, `: $(($0=2))`,
	`: $((ok a) | ok b)`, `: $((ok a); (ok b))`, `((ok a); (ok b))`, `((ok a) || ok b)`, `for ((i = 0; i < 1 1; i++)); do :; done`,
	`let`, `let 1+`, `let x=1 ++`, `let i++ 2>/dev/null`, `export a.b=1`, `local a-b=1`, `declare 1=2`, `export =`, `readonly a{1,2}=3`,
	"! ! ok a", "!", "time ! ok a", `for 1 in a; do :; done`, `for $x in a; do :; done`, `for "i" in a; do :; done`,
	`function "f" { :; }`, `function a$b { :; }`, `[[ a =~ ^(a|b)\ [^\"]*$ ]]`, `[[ a =~ (;) ]]`, "[[ a == a\n]]",
	": <<E\n${var.name}\nE", ": <<E\n${a\nE", ": <<E\nit`s\nE", ": <<E\n$(ok a) $(b\nE", ": <<E\n$((a b)) ${x.y} $(ok a)\nE",
	": <<E\n`\nE\nok a\n: <<E\n`\nE", ": <<-E\n\t${a.b} `\n\tE", ": <<$x\n$(ok a)\n$x", ": <<\"$x\"\n`\n$x", ": <<E\n```sh\nok a\n```\nE",
	"x=$(ok <<E\na\nE)", "x=`ok <<E\na\nE`", "ok <<E\nno end", ": <<E\n$(ok a)", ": `ok ${a.b}`", ": '${'; : ${a.b}\nok a; : '}'",
	"f() {\n  : ${a.b}\n}\nif no; then\n  : $((1 1))\nelse\n  ok a\nfi", "case a in\n b) : ${(f)x};;\n a) ok a;;\nesac",
}

// faultsAtRunTime hold code that Bash parses only when it gets there, and which cannot be read.
var faultsAtRunTime = []string{": `if`", ": `ok \"`", "eval 'ok ('", ": <<E\n$(a (b))\nE", `"f"() { :; }`}

// TestScriptsAreReadAsBashReadsThem runs each construct in Bash, and expects every call that it makes.
func TestScriptsAreReadAsBashReadsThem(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	bin, record := installStandIns(t, root, Bash), filepath.Join(root, "record")
	w := diskWorld{home: filepath.Join(root, "home")}
	w.env = []string{"PATH=" + bin, "TOP=" + w.project(), "RECORD=" + record}
	plantProject(t, w)
	for _, construct := range slices.Concat(passedByBash, faultsAtRunTime) {
		script := "ok first\n" + construct + "\nok last\n"
		if strings.HasPrefix(construct, "\uFEFF") {
			script = construct + "\nok last\n"
		} else if strings.Contains(construct, "\x00") {
			script = "#\n" + script
		}
		must(t, os.WriteFile(filepath.Join(w.project(), "job.sh"), []byte(script), 0o644))
		must(t, os.WriteFile(record, nil, 0o644))
		effects, err := Line(w, w.project(), "bash job.sh")
		must(t, err)
		bash := exec.Command(filepath.Join(bin, "bash"), "job.sh")
		bash.Dir, bash.Env = w.project(), w.Environ()
		_, _ = bash.CombinedOutput() // the construct may fail

		if asks := slices.ContainsFunc(effects, isUnreadable); asks != slices.Contains(faultsAtRunTime, construct) {
			t.Errorf("%q: unreadable is %v", construct, asks)
			continue
		} else if asks {
			continue
		}
		calls := recordedCalls(t, record)
		endless := strings.HasSuffix(construct, "no end") || strings.HasSuffix(construct, "\n$(ok a)")
		if !endless && calls[len(calls)-1].argv[1] != "last" {
			t.Errorf("%q: Bash did not get past it", construct)
		}
		for _, call := range calls {
			if !slices.ContainsFunc(effects, call.isExactly) {
				t.Errorf("%q: Bash ran %q in %s", construct, call.argv, call.dir)
			}
		}
	}
}

func isUnreadable(e Effect) bool { return e.Script == "" && slices.Contains(e.Does, UnknownCode) }
