package agents

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/need"
)

// runHook runs a registered command in a shell, and returns its output and status.
func runHook(t *testing.T, shell, line string) (string, int) {
	t.Helper()
	args := []string{"-c", line}
	if shell == "pwsh" {
		args = []string{"-NoProfile", "-Command", line}
	}
	cmd := exec.Command(need.Program(t, shell), args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "POWERSHELL_TELEMETRY_OPTOUT=1"}
	cmd.Stdin = strings.NewReader("payload é")
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// The real shells must find the program, and pass it the payload.
func TestCommandsForWindows(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("it starts PowerShell, and a shell script")
	}
	s := Site{Home: t.TempDir(), Project: t.TempDir(), Getenv: noEnv, OnWindows: true}
	s.Program = filepath.Join(s.Home, "Program Files (x86)", "O'Neil & $sons `é`;", "guard.exe")
	put(t, s.Program, "#!/bin/sh\necho \"$* $(cat)\"\n")
	if err := os.Chmod(s.Program, 0o755); err != nil {
		t.Fatal(err)
	}
	runs := func(shell, line, agent string) {
		t.Helper()
		if out, status := runHook(t, shell, line); out != "hook "+agent+" payload é\n" || status != 0 {
			t.Errorf("%s: %s: got %q, status %d", shell, line, out, status)
		}
	}
	found := map[string]Registration{}
	for _, agent := range All() {
		if agent.hookOf != "" {
			continue
		}
		for _, changes := range []bool{true, false} {
			if change, err := s.Install(agent, UserScope); err != nil || change.Changed != changes {
				t.Fatalf("%s: %+v, %v", agent.Name, change, err)
			}
		}
		r := s.Inspect(agent).Registrations[0]
		if found[agent.Name] = r; !slices.Equal(r.Argv, []string{s.Program, "hook", agent.Name}) {
			t.Errorf("%s: read back as %q", r.Command, r.Argv)
		}
	}
	for _, shell := range []string{"bash", "pwsh"} {
		runs(shell, found["claude"].followers[0].Command, "claude")
	}
	runs("pwsh", found["codex"].followers[0].Command, "codex")
	runs("pwsh", found["copilot"].followers[0].entry.text("powershell"), "copilot")
	runs("pwsh", found["gemini"].Command, "gemini")
	if err := os.Remove(s.Program); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]string{
		{"pwsh", found["gemini"].Command}, {"pwsh", found["copilot"].entry.text("powershell")}, {"bash", found["crush"].Command},
	} {
		if out, status := runHook(t, c[0], c[1]); status != 2 || !strings.Contains(out, "guard: not run") {
			t.Errorf("%s, without guard: got %q, status %d", c[1], out, status)
		}
	}
}

func TestRegistrationsFromAnotherSystem(t *testing.T) {
	for _, c := range []struct {
		agent     *Profile
		toWindows bool
		problem   string
	}{
		{&geminiProfile, true, "written for a POSIX shell"}, {&geminiProfile, false, "written for PowerShell"},
		{&copilotProfile, true, "does not run on Windows"},
	} {
		s := Site{Home: t.TempDir(), Project: t.TempDir(), Getenv: noEnv, Program: "guard", OnWindows: !c.toWindows}
		problems := func() string {
			return strings.Join(s.Inspect(c.agent).Registrations[0].Problems, "; ")
		}
		_, err := s.Install(c.agent, UserScope)
		if s.OnWindows = c.toWindows; err != nil || !strings.Contains(problems(), c.problem) {
			t.Errorf("%s: got %q, %v, want %q", c.agent.Name, problems(), err, c.problem)
		}
		if _, err := s.Install(c.agent, UserScope); err != nil || problems() != "" {
			t.Errorf("%s, installed again: got %q, %v", c.agent.Name, problems(), err)
		}
	}
}
