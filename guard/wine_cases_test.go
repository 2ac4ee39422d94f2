//go:build linux

package guard_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/wine"
)

// differsOnWindows says why a labelled case gets another verdict from the Windows binary.
var differsOnWindows = map[string]string{
	"cmd-wrapper-05":     onDriveC,
	"cmd-line-61":        onDriveC,
	"cmd-wrapper-16":     inWSL,
	"cmd-line-67":        inWSL,
	"outside-project-10": holdsTemp,
	"outside-project-12": holdsTemp,
	"outside-project-60": holdsTemp,
	"cd-earlier-17":      holdsTemp,
	"zsh-28":             holdsTemp,
	"powershell-harm-09": holdsTemp,
	"powershell-harm-49": "the folder above the temp folder is not the root",
	"temp-files-11":      "Git Bash's /var/tmp lies in Git's own folder",
	"downloaded-code-36": inTemp,
	"siblings-65":        inTemp,
}

const (
	holdsTemp = "the profile holds the temp folder, which may not be deleted"
	onDriveC  = "guard's own files lie on drive C:"
	inWSL     = "from Windows, WSL is another machine"
	inTemp    = "on this side, the test's home folder lies in the temp folder"
)

// TestLabelledCasesUnderWine compares the Windows binary's verdicts with this system's. Wine has no git,
// so neither side gets a PATH.
func TestLabelledCasesUnderWine(t *testing.T) {
	machine, box := wine.New(t), scratch.New(t)
	machine.Build(scratch.Source("."), `C:\guard.exe`)
	const home = `C:\users\jo` // some cases leave $HOME unquoted, so it has no space
	box.Sh(`cp -a "$HOME" "$1"`, machine.Path(home))

	for _, folder := range []string{"bin", "etc", "usr"} {
		machine.Write(`C:\Program Files\Git\`+folder+`\file`, "")
	}

	all := allCases(t)
	batch := func(home string) string {
		var lines strings.Builder
		for _, c := range all {
			line := map[string]string{"command": c.Line(home, home+"/project"), "shell": c.ShellName()}
			if err := json.NewEncoder(&lines).Encode(line); err != nil {
				t.Fatal(err)
			}
		}
		return lines.String()
	}
	check := box.Command(scratch.Guard(t), "check", "--batch")
	check.Env, check.Stdin = append(check.Env, "PATH=/nowhere", "XDG_STATE_HOME="), strings.NewReader(batch(box.Home))
	output, err := check.Output()
	if err != nil {
		t.Fatal(err)
	}
	machine.Write(`C:\check.cmd`, strings.Join([]string{
		"@echo off", "set USERPROFILE=" + home, "set HOME=", "set HOMEPATH=" + home[len("C:"):],
		`set LOCALAPPDATA=%USERPROFILE%\AppData\Local`, `set APPDATA=%USERPROFILE%\AppData\Roaming`,
		`set TEMP=%LOCALAPPDATA%\Temp`, `set TMP=%TEMP%`, `mkdir %TEMP%`, `C:\guard.exe check --batch`,
	}, "\r\n"))
	result := machine.Run(home+`\project`, batch("C:/users/jo"), "cmd", "/c", `C:\check.cmd`)
	here, there := verdictsOf(t, string(output)), verdictsOf(t, result.Stdout)
	if len(here) != len(all) || len(there) != len(all) {
		t.Fatalf("%d cases got %d verdicts here and %d under Wine\n%s", len(all), len(here), len(there), result.Stderr)
	}
	for i, c := range all {
		if why, listed := differsOnWindows[c.ID]; listed != (here[i] != there[i]) {
			t.Errorf("%s: %s\n%s here, %s under Wine; the reason listed is %q", c.ID, c.Command, here[i], there[i], why)
		}
	}
	t.Logf("%d cases, of which %d differ", len(all), len(differsOnWindows))
}

func verdictsOf(t *testing.T, output string) (verdicts []string) {
	for line := range strings.Lines(output) {
		var v struct{ Decision, Rule string }
		if err := json.Unmarshal([]byte(line), &v); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		verdicts = append(verdicts, fmt.Sprint(v.Decision, " ", v.Rule))
	}
	return verdicts
}
