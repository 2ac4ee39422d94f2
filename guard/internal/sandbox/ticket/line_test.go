package ticket

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/need"
	"github.com/progent-guard/guard/shellparse"
)

func TestShownLineNeverRuns(t *testing.T) {
	need.Program(t, "zsh")
	for line, shown := range map[string]string{
		"echo ran > out":                            "echo ran > out",
		"echo ran # note":                           "echo ran # note",
		"echo ran &":                                "echo ran &",
		"echo ran \\":                               "echo ran",
		"cat <<END\n$(echo ran)\nEND":               "$(echo ran)",
		"if true; then echo ran \"$1\"; fi":         "echo ran _",
		"echo a\r#; fi; echo ran; if :; then :":     "outline",
		"echo a\r#; f\\\ni; echo ran; if :; then :": "outline",
		"fi; echo ran; if :; then :":                "outline",
		"\\fi; x=1 else; echo ran":                  "echo ran",
		"echo 'ran":                                 "outline",
		"shopt -s extglob\necho ran !(a|b) x@(c)":   "echo ran ",
		"!(echo ran)":                               "if false",
		"# nothing":                                 "outline",
	} {
		for _, shell := range []shellparse.Dialect{shellparse.Bash, shellparse.Zsh} {
			code := deadCode(line, shell)
			cmd := exec.Command(string(shell), "-c", code+"echo after")
			cmd.Dir, cmd.Env = t.TempDir(), []string{}
			if out, err := cmd.CombinedOutput(); err != nil || string(out) != "after\n" || !strings.Contains(code, shown) {
				t.Errorf("in %s, %q became %q, which printed %q: %v", shell, line, code, out, err)
			}
		}
	}
}
