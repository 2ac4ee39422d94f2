package ticket

import (
	"os/exec"
	"strings"
	"testing"
)

func TestShownLineNeverRuns(t *testing.T) {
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
		"# nothing":                                 "outline",
	} {
		code := deadCode(line)
		cmd := exec.Command("bash", "-c", code+"echo after")
		cmd.Dir = t.TempDir()
		if out, err := cmd.CombinedOutput(); err != nil || string(out) != "after\n" || !strings.Contains(code, shown) {
			t.Errorf("%q became %q, which printed %q: %v", line, code, out, err)
		}
	}
}
