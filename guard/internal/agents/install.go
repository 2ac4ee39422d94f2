package agents

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// timeoutSeconds is the time-out that guard registers. It is well beyond Deadline.
const timeoutSeconds = 60

// A Site is the machine and the project in which agents are set up.
type Site struct {
	Home, Project string
	Getenv        func(string) string
	// Program is the command that registrations use for guard: "guard", or an absolute path.
	Program string
	// OnWindows is set if agents run their hooks in PowerShell or Git Bash.
	OnWindows bool
}

// A Scope selects the project's settings or the user's.
type Scope int

// The scopes.
const (
	ProjectScope Scope = iota
	UserScope
)

func (s Site) inProject(path string) string { return filepath.Join(s.Project, path) }

// folder returns the absolute path in a variable, or else fallback under the home folder.
func (s Site) folder(variable, fallback string) string {
	if dir := s.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(s.Home, fallback)
}

// A setup says how guard is registered with an agent.
type setup struct {
	// evidence lists files and folders whose presence shows that the agent is in use.
	evidence []string
	// sharesName is set if another program has the name of the agent's, which is then no evidence.
	sharesName bool
	// files are the files that Install writes, by Scope; "" if the agent has none there.
	// others are further files that the agent reads hooks from.
	files  [2]string
	others []string
	format format
	// formatOf is set in place of format where the files differ in it.
	formatOf func(file string) format
	// conflict, if set, fails where a registration in a file would harm the user's other settings.
	conflict func(file string) error
	// manifest is set if each of files is the hooks/hooks.json of a plugin. It is the text of its plugin.json.
	manifest string
	// steps are what the user must do after Install, by Scope.
	steps [2]string
	// obstacles, if set, returns the reasons why the agent would not run a registered hook.
	obstacles func(Registration) []string
	// skips, if set, returns the followed events whose registered hooks the agent would not run, and why.
	skips func(Registration) []string
	// blindSpots are the known limits of the agent's hooks, for `guard doctor`.
	blindSpots []string
	// sample is a payload that proposes a command line, with %s in place of the line.
	sample string
}

func (s setup) formatFor(file string) format {
	if s.formatOf != nil {
		return s.formatOf(file)
	}
	return s.format
}

// A format edits one kind of settings file. A missing file is passed and returned as an empty one.
type format interface {
	// with and without return the file with guard's registration added or removed.
	with(file []byte, cmd hookCommand) ([]byte, error)
	without(file []byte, cmd hookCommand) ([]byte, error)
	find(file []byte, cmd hookCommand) ([]Registration, error)
}

// A Registration is one entry in an agent's settings that calls guard.
type Registration struct {
	File, Command string
	// Argv is Command split into words. It is nil if the command does more than call guard's hook.
	Argv []string
	// Problems say why it would not be run, or would let something through.
	Problems []string
	// Lacks say which events after a prompt, a tool or a turn do not reach guard. It judges calls without them.
	Lacks []string

	event string
	// followers are guard's entries for those events, in the same file.
	followers []Registration
	// entry holds the hook's own settings, and matcher is that of its group.
	entry                  object
	matcher                string
	groupIndex, entryIndex int
}

// Uses reports whether the agent appears to be in use on the machine or in the project.
func (s Site) Uses(agent *Profile) bool {
	setup := agent.setup(s)
	return slices.ContainsFunc(setup.evidence, exists) || !setup.sharesName && slices.ContainsFunc(agent.programs, onPath)
}

func exists(path string) bool { _, err := os.Stat(path); return err == nil }
func onPath(name string) bool { _, err := exec.LookPath(name); return err == nil }

// A Change is what Install or Uninstall did.
type Change struct {
	File    string
	Changed bool
	// Step is what the user has to do for it to take effect.
	Step string
}

// ErrUserOnly is the error of Install for a project, if the agent has no hooks there.
var ErrUserOnly = errors.New("it takes hooks only from the user's settings")

// Install registers guard, or brings its registration up to date. It changes nothing else.
func (s Site) Install(agent *Profile, scope Scope) (Change, error) {
	setup := agent.setup(s)
	file := setup.files[scope]
	if file == "" {
		return Change{}, fmt.Errorf("%w: guard install --user %s", ErrUserOnly, agent.Name)
	}
	change, err := s.edit(agent, file, func(old []byte, cmd hookCommand) ([]byte, error) {
		if setup.conflict != nil {
			if err := setup.conflict(file); err != nil {
				return nil, err
			}
		}
		return setup.formatFor(file).with(old, cmd)
	})
	change.Step = setup.steps[scope]
	if manifest := manifestOf(change.File); err == nil && setup.manifest != "" && !exists(manifest) {
		change.Changed, err = true, writeFile(manifest, []byte(setup.manifest))
	}
	return change, err
}

func manifestOf(hooks string) string {
	return filepath.Join(filepath.Dir(filepath.Dir(hooks)), "plugin.json")
}

// Uninstall removes the registration, and the file if it holds nothing else.
func (s Site) Uninstall(agent *Profile, scope Scope) (Change, error) {
	setup := agent.setup(s)
	change, err := s.edit(agent, setup.files[scope], setup.formatFor(setup.files[scope]).without)
	if manifest := manifestOf(change.File); err == nil && setup.manifest != "" && !exists(change.File) {
		if text, _ := readFile(manifest); string(text) == setup.manifest {
			err = os.Remove(manifest)
		}
		// An empty plugin would hide the user's. A folder that holds anything else stays.
		_, _ = os.Remove(filepath.Dir(change.File)), os.Remove(filepath.Dir(manifest))
	}
	return change, err
}

// edit applies change to a file. An empty result removes the file, unless it is a symlink to JSON settings.
func (s Site) edit(agent *Profile, path string, change func([]byte, hookCommand) ([]byte, error)) (Change, error) {
	var text []byte
	old, err := readFile(path)
	if err == nil {
		text, err = change(old, s.command(agent))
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

// A Report describes guard's registrations with one agent.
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
			found, err = setup.formatFor(file).find(data, s.command(agent))
		}
		if err != nil {
			report.Unreadable = append(report.Unreadable, fmt.Errorf("%s: %w", file, err))
		}
		for _, r := range found {
			if r.File = file; setup.obstacles != nil {
				r.Problems = append(r.Problems, setup.obstacles(r)...)
			}
			if file == setup.files[UserScope] && file != setup.files[ProjectScope] {
				for i, lack := range r.Lacks {
					r.Lacks[i] = strings.Replace(lack, "`guard install`", "`guard install --user`", 1)
				}
			}
			if setup.skips != nil {
				r.Lacks = append(r.Lacks, setup.skips(r)...)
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

// withoutEvents says what is lost without the events after a prompt, a tool and a turn.
const withoutEvents = ", so the timeline may take your edits for the agent's, and tells of lost work late"
