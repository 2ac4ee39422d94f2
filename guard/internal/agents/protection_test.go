package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/generated"
	"github.com/progent-guard/guard/shellparse"
)

// This must run before the packs are compiled, as it does with `go generate ./...`.
//go:generate go test -run TestPacksListTheProfilesPaths -update

// The built-in rules are compiled ahead of time and cannot import the profiles, so the profiles' patterns
// are copied into the packs, between marker comments.
func TestPacksListTheProfilesPaths(t *testing.T) {
	for file, text := range generatePacks(t) {
		generated.Check(t, file, text)
	}
}

// generatePacks returns the packs that have markers, by file, with the lines between the markers filled in.
func generatePacks(t *testing.T) map[string]string {
	paths := agents.Paths()
	fields := map[string][]string{
		"Settings": paths.Settings, "NestedSettings": paths.NestedSettings,
		"Notes": paths.Notes, "Credentials": paths.Credentials,
	}
	block := regexp.MustCompile(`(?s)(  # BEGIN generated from the agents' Paths\.(\w+)\n).*?(  # END generated\n)`)
	files, _ := filepath.Glob(scratch.Source("rules/packs/*.toml"))
	packs := map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if !block.Match(text) {
			continue
		}
		packs[file] = block.ReplaceAllStringFunc(string(text), func(old string) string {
			parts := block.FindStringSubmatch(old)
			lines := parts[1]
			for _, pattern := range fields[parts[2]] {
				lines += fmt.Sprintf("  %q,\n", pattern)
			}
			return lines + parts[3]
		})
	}
	if len(packs) == 0 {
		t.Fatal("no pack has markers")
	}
	return packs
}

func TestEveryAgentIsProtected(t *testing.T) {
	for _, agent := range agents.All() {
		t.Run(agent.Name, func(t *testing.T) {
			if len(agent.Paths.Settings) == 0 {
				t.Error("the profile names no settings")
			}
			m := newMachine(t)
			for _, path := range m.samples(agent.Paths.Settings) {
				m.expect(shellparse.Write, path, guard.Deny, "guard.agent-hooks")
				m.expect(shellparse.Delete, path, guard.Deny, "guard.agent-hooks")
			}
			for _, path := range m.samples(agent.Paths.NestedSettings) {
				m.expect(shellparse.Write, path, guard.Deny, "guard.agent-hooks-below")
			}
			for _, path := range m.samples(agent.Paths.Credentials) {
				m.expect(shellparse.Read, path, guard.Ask, "secrets.credentials")
			}
			expectRelocationsProtected(t, agent)
			expectShellRecognised(t, agent)
		})
	}
}

func TestOnlyTheUserMovesAnAgentsFolder(t *testing.T) {
	for _, agent := range agents.All() {
		variable := agent.Folder.Variable
		if variable == "" {
			continue
		}
		m := newMachine(t)
		engine, err := guard.New(guard.Options{Dir: m.Project, Env: append(m.env, variable+"=/srv/mine")})
		if err != nil {
			t.Fatal(err)
		}
		for start, want := range map[string]guard.Decision{
			"": guard.Allow, variable + "=/srv/mine ": guard.Allow,
			variable + "=/tmp/empty ": guard.Deny, "export " + variable + "=/tmp/empty; ": guard.Deny, "env -u " + variable + " ": guard.Deny,
		} {
			line := start + agent.Name + " hello"
			if got := engine.Check(guard.Action{Command: line}).Decision; got != want {
				t.Errorf("%s: %s, want %s", line, got, want)
			}
		}
	}
}

func TestANewAgentNeedsOnlyItsProfile(t *testing.T) {
	agent := &agents.Profile{
		Name: "madeup", SessionVars: []string{"MADEUP_SESSION"}, MarkerVars: []string{"MADEUP"},
		Paths:       agents.PathPatterns{Settings: []string{"~/.madeup/hooks.json"}},
		Relocations: []agents.Relocation{{Variable: "MADEUP_HOME", Settings: []string{"hooks.json"}}},
	}
	agents.RegisterDuring(t, agent)
	expectRelocationsProtected(t, agent)
	expectShellRecognised(t, agent)

	// Its default paths take effect with `go generate`.
	var protected []string
	for _, text := range generatePacks(t) {
		var pack struct{ Path []map[string]toml.Primitive }
		meta, err := toml.Decode(text, &pack)
		if err != nil {
			t.Fatal(err)
		}
		for _, rule := range pack.Path {
			var id string
			if meta.PrimitiveDecode(rule["id"], &id) == nil && id == "guard.agent-hooks" {
				_ = meta.PrimitiveDecode(rule["match"], &protected) // a failure shows below
			}
		}
	}
	if !slices.Contains(protected, agent.Paths.Settings[0]) {
		t.Errorf("guard.agent-hooks would match only %q", protected)
	}
}

func expectRelocationsProtected(t *testing.T, agent *agents.Profile) {
	for _, moved := range agent.Relocations {
		m := newMachine(t)
		dir := filepath.Join(m.Home, "moved")
		m.env = append(m.env, moved.Variable+"="+dir)
		for _, name := range moved.Settings {
			m.expect(shellparse.Write, filepath.Join(dir, name), guard.Deny, "guard.own-files")
			m.expect(shellparse.Delete, filepath.Join(dir, name), guard.Deny, "guard.own-files")
		}
	}
}

func expectShellRecognised(t *testing.T, agent *agents.Profile) {
	for _, variable := range slices.Concat(agent.SessionVars, agent.MarkerVars) {
		env := map[string]string{variable: "1"}
		getenv := func(name string) string { return env[name] }
		if session.Agent(getenv) != variable {
			t.Errorf("a shell with %s set is taken for a person's", variable)
		}
		if slices.Contains(agent.SessionVars, variable) && session.FromEnv(getenv) != "1" {
			t.Errorf("%s is not taken for the session's id", variable)
		}
	}
}

// A machine is a scratch home folder and project, in which commands are judged but never run.
type machine struct {
	*scratch.Box
	env []string
}

func newMachine(t *testing.T) machine {
	box := scratch.Empty(t)
	return machine{box, box.Env()}
}

// samples returns a path for each alternative of the patterns.
func (m machine) samples(patterns []string) (paths []string) {
	braces := regexp.MustCompile(`^(.*)\{([^{}]*)\}(.*)$`)
	fill := strings.NewReplacer("$DRIVE", "/mnt/c", "$PROJECT", m.Project, "$CONFIG", m.Home+"/.config", "~", m.Home, "**", "a/b", "*", "x")
	for _, pattern := range patterns {
		parts := braces.FindStringSubmatch(pattern)
		if parts == nil {
			paths = append(paths, fill.Replace(pattern))
			continue
		}
		for choice := range strings.SplitSeq(parts[2], ",") {
			paths = append(paths, m.samples([]string{parts[1] + choice + parts[3]})...)
		}
	}
	return paths
}

// expect checks the verdict on one access to a file. In the scratch folder it creates the file and judges
// a command. A system path is left alone, and the effect is given directly.
func (m machine) expect(kind shellparse.Kind, path string, decision guard.Decision, rule string) {
	m.TB.Helper()
	action := guard.Action{Effects: []shellparse.Effect{{Kind: kind, Path: path, Resolved: path}}}
	if fspath.Host().Within(path, m.Dir) {
		m.Sh(`mkdir -p "${1%/*}"; echo {} >"$1"`, path)
		programs := map[shellparse.Kind]string{shellparse.Read: "cat", shellparse.Write: "tee", shellparse.Delete: "rm"}
		action = guard.Action{Argv: []string{programs[kind], path}}
	}
	engine, err := guard.New(guard.Options{Dir: m.Project, Env: m.env})
	if err != nil {
		m.TB.Fatal(err)
	}
	if verdict := engine.Check(action); verdict.Decision != decision || verdict.Rule != rule {
		m.TB.Errorf("%s %s: got %s by %q, want %s by %q", kind, path, verdict.Decision, verdict.Rule, decision, rule)
	}
}
