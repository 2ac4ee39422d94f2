package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/scratch"
)

// A shell runs guard in-process, in a scratch project. No test here may give it a command that it
// would admit and run, since that would replace the test's process.
//
// The tests are not parallel, because the flag library writes to its global help flag.
type shell struct {
	t     *testing.T
	dir   string
	getwd func() (string, error)
	env   []string
	stdin string
}

type result struct {
	status         int
	stdout, stderr string
}

func newShell(t *testing.T) shell {
	box := scratch.Empty(t)
	s := shell{t: t, dir: box.Project, env: box.Env(), getwd: func() (string, error) { return box.Project, nil }}
	s.write(".progent.toml", "version = 1\n[[command]]\nid = 'no-deploy'\nmatch = 'deploy'\ndecision = 'deny'\n")
	return s
}

func (s shell) write(name, text string) {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644); err != nil {
		s.t.Fatal(err)
	}
}

func (s shell) withInput(text string) shell {
	s.stdin = text
	return s
}

func (s shell) guard(args ...string) result {
	var stdout, stderr bytes.Buffer
	a := &app{stdin: strings.NewReader(s.stdin), stdout: &stdout, stderr: &stderr}
	a.exit = func(status int) { s.t.Errorf("guard %q exits early with %d", args, status) }
	a.inv = &invocation.Context{Env: s.env, Getwd: s.getwd, Warn: a.warn}
	status := a.run(args)
	return result{status, stdout.String(), stderr.String()}
}

// expect checks the status, and that each stream contains its text. An empty text means an empty stream.
func (s shell) expect(want result, args ...string) {
	s.t.Helper()
	matches := func(got, want string) bool { return strings.Contains(got, want) && (want != "" || got == "") }
	got := s.guard(args...)
	if got.status != want.status || !matches(got.stdout, want.stdout) || !matches(got.stderr, want.stderr) {
		s.t.Errorf("guard %q:\n got %+v\nwant %+v", args, got, want)
	}
}

func (s shell) hookCall(line string) string {
	payload, err := json.Marshal(map[string]any{
		"hook_event_name": "PreToolUse", "cwd": s.dir, "tool_name": "Bash", "tool_input": map[string]string{"command": line},
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return string(payload)
}

func TestExplainDoesNotTreatACheckpointAsARefusal(t *testing.T) {
	s := newShell(t)
	s.write("draft.txt", "work\n")
	s.expect(result{0, "To run this without a checkpoint, add to", ""}, "explain", "--", "rm", "draft.txt")
}

func TestResultsGoToStdoutAndMessagesToStderr(t *testing.T) {
	s := newShell(t)
	for _, test := range []struct {
		args string
		want result
	}{
		{"check -- ls", result{0, "allow\n", ""}},
		{"check -- deploy", result{1, "rule no-deploy", ""}},
		{"check --json -- deploy", result{1, `{"decision":"deny","rule":"no-deploy"`, ""}},
		{"explain -- deploy", result{1, "To allow this, change rule no-deploy", ""}},
		{"-- deploy", result{126, "", "guard: not run: deploy"}},
		{"lint", result{0, ".progent.toml: ok", ""}},
		{"doctor", result{1, "Nothing calls guard here", ""}},
		{"session", result{0, "session " + s.dir + ": active", ""}},
		{"undo --list", result{0, "", "has no checkpoint"}},
		{"completion words che", result{0, "check", ""}},
		{"man", result{0, ".TH", ""}},
		{"check", result{125, "", "guard: no command given"}},
		{"check --frob", result{125, "", "see guard check --help"}},
		{"frob", result{125, "", `"frob" is not one of guard's commands`}},
		{"--policy", result{125, "", "--policy needs a file"}},
		{"--sandbox --ticket none -c deploy", result{126, "", "guard: not run: the ticket is spent"}},
	} {
		s.expect(test.want, strings.Fields(test.args)...)
	}
}

func TestHelpNamesEveryAgent(t *testing.T) {
	s := shell{t: t}
	for _, command := range []string{"hook", "install", "uninstall"} {
		s.expect(result{0, strings.Join(agents.Names(), "|"), ""}, command, "--help")
	}
}

func TestPolicyFlagIsRelativeToTheWorkingDirectory(t *testing.T) {
	s := newShell(t)
	s.write("extra.toml", "version = 1\ndefault = 'deny'\n")
	s.expect(result{1, "deny", ""}, "--policy", "extra.toml", "check", "--", "ls")
}

func TestFileOperandsAreRelativeToTheWorkingDirectory(t *testing.T) {
	s := newShell(t)
	s.write("empty.toml", "version = 1\n")
	s.write("tools.json", "[{}]")
	s.expect(result{0, "empty.toml: ok", ""}, "lint", "empty.toml")
	s.expect(result{1, "no-deploy", ""}, "diff", ".progent.toml", "empty.toml")
	s.expect(result{125, "", "tools.json: tool 1 has no name"}, "lint", "--tools", "tools.json")
}

func TestCommandsReadStdin(t *testing.T) {
	s := newShell(t)
	got := s.withInput(`{"command": "ls"}`+"\nnot JSON\n"+`{"command": "deploy"}`).guard("check", "--batch")
	answers := strings.Split(strings.TrimSpace(got.stdout), "\n")
	for i, want := range []string{`"allow"`, "guard.bad-input", "no-deploy"} {
		if len(answers) != 3 || !strings.Contains(answers[i], want) {
			t.Fatalf("answer %d lacks %s: %+v", i, want, got)
		}
	}
	s.withInput("version = 1\n").expect(result{1, "no-deploy", ""}, "diff", filepath.Join(s.dir, ".progent.toml"), "-")
	s.withInput("[{}]").expect(result{125, "", "tool 1 has no name"}, "lint", "--tools", "-")
}

func TestHookAnswersAndLogs(t *testing.T) {
	s := newShell(t)
	s.withInput(s.hookCall("ls")).expect(result{0, "{}\n", ""}, "hook", "claude")
	s.withInput(s.hookCall("deploy")).expect(result{0, `"permissionDecision":"deny"`, ""}, "hook", "claude")
	s.withInput(s.hookCall("ls")).expect(result{0, "--sandbox --ticket", ""}, "--sandbox", "hook", "claude")
	s.expect(result{0, "deploy  (rule no-deploy)", ""}, "log", "--here", "--decision", "deny")
}

func TestMistakesInAHookCallBlock(t *testing.T) {
	s := newShell(t)
	s.expect(result{0, `"permissionDecision":"deny"`, ""}, "hook", "claude")
	s.expect(result{2, "", "not one of the agents"}, "hook", "nobody")
	s.expect(result{2, "", "guard:"}, "--polcy", "x", "hook", "claude")
}

func TestMissingWorkingDirectory(t *testing.T) {
	s := newShell(t)
	s.getwd = func() (string, error) { return "", errors.New("it is gone") }
	s.expect(result{125, "", "cannot tell the working directory: it is gone"}, "check", "--", "ls")
	s.expect(result{0, "", ""}, "log")
}

func TestPanicIsAnInternalError(t *testing.T) {
	s := newShell(t)
	s.getwd = func() (string, error) { panic("boom") }
	s.expect(result{125, "", "internal error, and nothing was run: boom"}, "doctor")
}

func TestGoosesTerminalIntegrationLeavesAPersonOne(t *testing.T) {
	s := newShell(t)
	s.env = append(s.env, "AGENT_SESSION_ID=20260101_1")
	s.expect(result{0, "", "nothing that needs trust"}, "trust")
	if !slices.Contains(agents.UnmarkedPrograms(), "goose") {
		t.Error("Goose's own shell may pass for a person's")
	}
}

func TestNoAgentPassesForAPerson(t *testing.T) {
	s := newShell(t)
	s.expect(result{0, "", "nothing that needs trust"}, "trust")
	for _, agent := range agents.All() {
		variables := slices.Concat(agent.SessionVars, agent.MarkerVars)
		if len(variables) == 0 && !slices.Contains(agents.UnmarkedPrograms(), agent.Name) {
			t.Errorf("nothing tells the shell of %s from a person's", agent.Name)
		}
		for _, variable := range variables {
			inAgent := s
			inAgent.env = append([]string{variable + "=1"}, s.env...)
			for _, command := range []string{"trust", "approve", "uninstall", "session reset", "task --drop"} {
				inAgent.expect(result{126, "", "this is an agent's shell (" + variable}, strings.Fields(command)...)
			}
		}
	}
}
