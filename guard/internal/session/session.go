// Package session stores what has happened in an agent's session, so that later guard processes can see it.
//
// Each session has a few files in the state folder, named by a hash of its id: a JSON [State], a symlink that
// pins it to its project, and optionally a task policy. A session without an id uses its project's path as one.
// [FromEnv] finds the current session, and [Agent] detects an agent's shell.
package session

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

// pinLifetime is how long a session stays pinned to the project that it started in.
const pinLifetime = 30 * 24 * time.Hour

// State is the stored history of a session.
type State struct {
	ID      string `json:"id"`
	Project string `json:"project,omitempty"`
	// Matched lists the named rules that have matched, for `after`.
	Matched []string `json:"matched,omitempty"`
	// Stopped is set once a rule has terminated the session.
	Stopped *Stop `json:"stopped,omitempty"`
	// Approved lists the actions that a person approved for the rest of the session.
	Approved []Approval `json:"approved,omitempty"`
	// Editable lists the files and checkouts outside the project that a person has agreed to have edited.
	Editable []string `json:"editable,omitempty"`
	// Offers has the paths that become editable if an action runs, by its key. The agent is asking its user about it.
	Offers map[string][]string `json:"offers,omitempty"`
	// Grants says which secrets an action may show, by its key. Shown has the digests of those that the model has seen.
	Grants map[string]Grant `json:"grants,omitempty"`
	Shown  []string         `json:"shown,omitempty"`
	// SecretFiles lists the secret files that actions have named, which may lie anywhere.
	SecretFiles []string `json:"secret_files,omitempty"`
	// Edits has the changes that were asked about, by the key of their action, until that has run.
	Edits map[string][]Edit `json:"edits,omitempty"`
	// Running is the latest action, if it runs git and a person has been asked about it.
	Running *Running `json:"running,omitempty"`
}

// An Edit is a rule's question about changing a file.
type Edit struct {
	Rule string `json:"rule"`
	Path string `json:"path"`
}

// Running has the questions that git's hooks need not repeat while an action runs.
type Running struct {
	// Key is the action's. If it has none, Process is the process under which it runs.
	Key       string   `json:"key,omitempty"`
	Process   int      `json:"process,omitempty"`
	Questions []string `json:"questions"`
}

// A Stop says what terminated a session.
type Stop struct {
	Rule   string `json:"rule"`
	Action string `json:"action"`
}

// An Approval is a person's consent to an action, valid until the session ends.
type Approval struct {
	Key    string `json:"key"`
	Action string `json:"action"`
	By     string `json:"by"`
}

// Match adds rules to those that have matched.
func (s *State) Match(rules []string) {
	s.Matched = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Matched, rules))))
}

// AllowEdits adds paths to those that are editable.
func (s *State) AllowEdits(paths []string) {
	s.Editable = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Editable, paths))))
}

// maxOffers bounds the offers of a session whose agent never reports that a tool has run.
const maxOffers = 16

// Offer records the paths that become editable if the action with that key runs.
func (s *State) Offer(key string, paths []string) {
	if s.Offers == nil || len(s.Offers) >= maxOffers {
		s.Offers = map[string][]string{}
	}
	s.Offers[key] = paths
}

// AwaitEdits records the changes that a person has agreed to if the action with that key runs.
func (s *State) AwaitEdits(key string, edits []Edit) {
	if s.Edits == nil || len(s.Edits) >= maxOffers {
		s.Edits = map[string][]Edit{}
	}
	s.Edits[key] = edits
}

// Approve adds an approval, unless there is one with its key.
func (s *State) Approve(approval Approval) {
	if s.Approver(approval.Key) == "" {
		s.Approved = append(s.Approved, approval)
	}
}

// Approver returns who approved key for the session, or "".
func (s *State) Approver(key string) string {
	for _, approval := range s.Approved {
		if approval.Key == key {
			return approval.By
		}
	}
	return ""
}

// A Store holds the sessions of one state folder.
type Store struct {
	dir string
	// NoSync makes Update return without waiting for the disk.
	NoSync bool
}

// In returns the store of a state folder.
func In(stateDir string) Store {
	return Store{dir: filepath.Join(stateDir, "sessions")}
}

func (s Store) path(id, suffix string) string {
	return filepath.Join(s.dir, state.Key(id)+suffix)
}

func (s Store) record(path string) state.Record[State] {
	return state.Record[State]{Path: path, Version: 1, NoSync: s.NoSync}
}

// Read returns a session's state, which is empty for a new one.
func (s Store) Read(id string) (State, error) {
	current, err := s.record(s.path(id, ".json")).Read()
	current.ID = id
	return current, err
}

// Update changes a session's state under a lock, so that concurrent updates are not lost.
func (s Store) Update(id string, change func(*State)) error {
	return s.record(s.path(id, ".json")).Update(func(current *State) error {
		current.ID = id
		change(current)
		return nil
	})
}

// All returns the sessions that have any state, and an error for those that cannot be read.
func (s Store) All() ([]State, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var all []State
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		current, readErr := s.record(filepath.Join(s.dir, entry.Name())).Read()
		if err = errors.Join(err, readErr); readErr == nil {
			all = append(all, current)
		}
	}
	return all, err
}

// Reset forgets a session's state, task policy and project, and reports whether it had any.
func (s Store) Reset(id string) (known bool, err error) {
	if known, err = s.DropTask(id); err != nil {
		return known, err
	}
	if err := os.Remove(s.path(id, ".project")); err == nil {
		known = true
	} else if !errors.Is(err, fs.ErrNotExist) {
		return known, err
	}
	if _, err := os.Lstat(s.path(id, ".json")); errors.Is(err, fs.ErrNotExist) {
		return known, nil
	}
	return true, s.record(s.path(id, ".json")).Remove()
}

// TaskPolicy returns the path of the session's task policy, which may not exist.
func (s Store) TaskPolicy(id string) string {
	return s.path(id, ".task.toml")
}

// TaskPolicies returns the paths of the task policies that apply to a session: its own and its project's. A
// person sets a task for the project, because the id of the agent's session is not known in advance.
func (s Store) TaskPolicies(id, project string) []string {
	return slices.Compact([]string{s.TaskPolicy(id), s.TaskPolicy(project)})
}

// TaskRecord returns the path of package task's record for that policy.
func (s Store) TaskRecord(id string) string {
	return s.path(id, ".task")
}

// DropTask ends a session's task, and reports whether it had one. It removes the record first, which stops a
// draft in progress from installing a new policy.
func (s Store) DropTask(id string) (known bool, err error) {
	for _, path := range []string{s.TaskRecord(id), s.TaskPolicy(id)} {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if known, err = true, s.record(path).Remove(); err != nil {
			break
		}
	}
	return known, err
}

// Project returns the project that a session started in, or "" if it is unknown or no longer exists.
func (s Store) Project(id string) string {
	project, err := system.ReadPointer(s.path(id, ".project"))
	if err != nil {
		return ""
	}
	if _, err := os.Stat(project); err != nil {
		return ""
	}
	return project
}

// Start pins a session to its project. Of concurrent callers, the first wins.
func (s Store) Start(id, project string) error {
	if err := state.MkdirAll(s.dir); err != nil {
		return err
	}
	s.dropOldPins()
	pin := s.path(id, ".project")
	err := system.CreatePointer(pin, project)
	if errors.Is(err, fs.ErrExist) && s.Project(id) == "" {
		// The pin is damaged or its project is gone. Replace it, or the project would change with every cd.
		_ = os.Remove(pin)
		err = system.CreatePointer(pin, project)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func (s Store) dropOldPins() {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > pinLifetime {
			os.Remove(filepath.Join(s.dir, entry.Name()))
		}
	}
}

// Drafting is the variable set for the command that drafts a task policy. If that command is itself an agent,
// guard's hook refuses all its tool calls.
const Drafting = "GUARD_DRAFTING"

// Agent returns the variable which shows that a coding agent started this process, or "".
func Agent(getenv func(string) string) string {
	for _, name := range agentVariables() {
		if getenv(name) != "" {
			return name
		}
	}
	return ""
}

// FromEnv returns the agent's session id, else $GUARD_SESSION, else "".
func FromEnv(getenv func(string) string) string {
	for _, name := range append(agents.SessionVars(), "GUARD_SESSION") {
		if id := getenv(name); id != "" {
			return id
		}
	}
	return ""
}

// WithoutAgent returns env without any agent's variables. An agent may refuse to start when it sees them.
func WithoutAgent(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(agentVariables(), name)
	})
}

func agentVariables() []string {
	return append(agents.MarkerVars(), Drafting)
}
