package agents

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// timeoutSeconds is the time-out that guard registers, well past its own Deadline.
const timeoutSeconds = 60

// A Site is the machine and the project in which agents are set up.
type Site struct {
	Home, Project string
	Getenv        func(string) string
	// Program is how registrations are to call guard: "guard", or an absolute path.
	Program string
	Follows Follows
}

// Follows says which events, beside the one before a tool, an agent is to call guard for.
type Follows struct {
	Prompts, Results bool
}

// A Scope is whose settings are meant.
type Scope int

// The scopes.
const (
	ProjectScope Scope = iota
	UserScope
)

func (s Site) inProject(path string) string { return filepath.Join(s.Project, path) }

// folder returns what a variable names, or else a folder in the home folder.
func (s Site) folder(variable, fallback string) string {
	if dir := s.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(s.Home, fallback)
}

// A setup says how guard is registered with an agent.
type setup struct {
	// marks are files or folders that show that the agent is in use.
	marks []string
	// files are what Install writes, by Scope. others are further files that the agent takes hooks from.
	files  [2]string
	others []string
	format format
	// steps are left to the user, by Scope.
	steps [2]string
	// obstacles, if set, returns whatever keeps the agent from running a registered hook.
	obstacles  func(Registration) []string
	blindSpots []string
	// sample is the payload that proposes the command line which stands for its %s.
	sample string
}

// A format is a kind of file that holds a registration. To it, a missing file is an empty one.
type format interface {
	with(file []byte, cmd hookCommand) ([]byte, error)
	without(file []byte, cmd hookCommand) ([]byte, error)
	find(file []byte, cmd hookCommand) ([]Registration, error)
}

// A Registration is one place where an agent is told to call guard.
type Registration struct {
	File, Command string
	// Argv is Command without a shell. It is nil where the command does more than call guard's hook.
	Argv []string
	// Problems say why it would not be run, or would let something through.
	Problems []string

	// entry is the hook's own settings, matcher its group's, and place the positions of the two.
	entry   object
	matcher string
	place   [2]int
}

// Uses reports whether there is a sign of the agent on the machine or in the project.
func (s Site) Uses(agent *Profile) bool {
	setup := agent.setup(s)
	return slices.ContainsFunc(setup.marks, func(path string) bool { _, err := os.Stat(path); return err == nil }) ||
		slices.ContainsFunc(agent.programs, func(name string) bool { _, err := exec.LookPath(name); return err == nil })
}

// A Change is what Install or Uninstall did.
type Change struct {
	File    string
	Changed bool
	// Step is what the user has to do for it to take effect.
	Step string
}

// Install registers guard, or brings its registration up to date. It changes nothing else.
func (s Site) Install(agent *Profile, scope Scope) (Change, error) {
	setup := agent.setup(s)
	change, err := edit(setup.files[scope], func(old []byte) ([]byte, error) { return setup.format.with(old, s.command(agent)) })
	change.Step = setup.steps[scope]
	return change, err
}

// Uninstall removes the registration, and the file where that was all it held.
func (s Site) Uninstall(agent *Profile, scope Scope) (Change, error) {
	setup := agent.setup(s)
	return edit(setup.files[scope], func(old []byte) ([]byte, error) { return setup.format.without(old, s.command(agent)) })
}

func edit(path string, change func([]byte) ([]byte, error)) (Change, error) {
	var text []byte
	old, err := readFile(path)
	if err == nil {
		text, err = change(old)
	}
	switch info, _ := os.Lstat(path); {
	case err != nil || bytes.Equal(text, old):
	case len(text) > 0:
		err = writeFile(path, text)
	case info != nil && info.Mode()&fs.ModeSymlink != 0 && filepath.Ext(path) == ".json":
		err = writeFile(path, []byte("{}\n"))
	default:
		err = os.Remove(path)
	}
	if err != nil {
		return Change{File: path}, fmt.Errorf("%s is left as it is: %w", path, err)
	}
	return Change{File: path, Changed: !bytes.Equal(text, old)}, nil
}

// A Report is how guard stands with an agent.
type Report struct {
	Registrations []Registration
	// Unreadable has an error for each settings file that the agent would not get hooks from.
	Unreadable []error
	BlindSpots []string
}

// Inspect finds the agent's registrations, in the user's settings and the project's.
func (s Site) Inspect(agent *Profile) Report {
	setup := agent.setup(s)
	report := Report{BlindSpots: setup.blindSpots}
	files := slices.Concat(setup.files[:], setup.others)
	for i, file := range files {
		if slices.Contains(files[:i], file) {
			continue
		}
		var found []Registration
		data, err := readSettings(file)
		if err == nil && len(data) > 0 {
			found, err = setup.format.find(data, s.command(agent))
		}
		if err != nil {
			report.Unreadable = append(report.Unreadable, fmt.Errorf("%s: %w", file, err))
		}
		for _, r := range found {
			if r.File = file; setup.obstacles != nil {
				r.Problems = append(r.Problems, setup.obstacles(r)...)
			}
			report.Registrations = append(report.Registrations, r)
		}
	}
	return report
}

// Sample returns a payload in which the agent proposes a command line, in the folder that the hook runs in.
func (s Site) Sample(agent *Profile, line string) []byte {
	return fmt.Appendf(nil, agent.setup(s).sample, encode(line))
}

// filesIn lists a folder's files that end in a suffix.
func filesIn(dir, suffix string) []string {
	var files []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}
