package task

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

// A Task is what guard keeps beside a session's task policy.
type Task struct {
	Session string `json:"session"`
	Project string `json:"project"`
	// ID distinguishes it from an earlier task of the session, for which a model may still be drafting.
	ID      string   `json:"id"`
	Prompts []string `json:"prompts"`
	// Waiting is a draft that is not proved to be narrower.
	Waiting *Proposal `json:"waiting,omitempty"`
	// Failure says why the last draft in the background failed.
	Failure string `json:"failure,omitempty"`

	// Prompted and Results are what the model has yet to see. Revisions counts its turns since the last prompt.
	Prompted  bool     `json:"prompted,omitempty"`
	Results   []Result `json:"results,omitempty"`
	Revisions int      `json:"revisions,omitempty"`
}

// A Proposal is a valid draft.
type Proposal struct {
	Policy string `json:"policy"`
	// Prompt is set where the draft is for a new task, which replaces the present one.
	Prompt string `json:"prompt,omitempty"`
	// FromResults is set where the model had read tools' results, and so perhaps an attacker's text.
	FromResults bool `json:"from_results,omitempty"`
}

// A Store is the task of one session.
type Store struct {
	StateDir, Session, Project string
}

// Open returns the store of a session and the workspace of its project. If id or project is empty,
// it is found as the engine finds it.
func Open(inv *invocation.Context, id, project string) (Store, *workspace.Workspace, error) {
	stateDir, err := inv.StateDir()
	if err != nil {
		return Store{}, nil, err
	}
	id, started := scope.Session(stateDir, id, inv.Getenv)
	if project, err = inv.Abs(cmp.Or(project, started)); err != nil {
		return Store{}, nil, err
	}
	ws := workspace.Open(project, inv.Env)
	return Store{StateDir: stateDir, Session: cmp.Or(id, ws.Root), Project: ws.Root}, ws, nil
}

var errChanged = errors.New("the task changed meanwhile; look at it again with `guard task`")

func (s Store) policyFile() string { return session.In(s.StateDir).TaskPolicy(s.Session) }

func record(path string) state.Record[Task] {
	// Only the policy must survive a crash, and it has a file of its own.
	return state.Record[Task]{Path: path, Version: 1, NoSync: true}
}

func (s Store) record() state.Record[Task] {
	return record(session.In(s.StateDir).TaskRecord(s.Session))
}

// Read returns the task, whose ID is empty where there is none, and the text of its policy.
func (s Store) Read() (task Task, policy string, err error) {
	if task, err = s.record().Read(); err != nil {
		return task, "", err
	}
	policy, err = s.policy()
	return task, policy, err
}

func (s Store) policy() (string, error) {
	text, err := state.ReadFile(s.policyFile())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}

func (s Store) newTask() Task { return Task{Session: s.Session, Project: s.Project, ID: rand.Text()} }

// Widenings returns the ways in which next may permit more than policy, which may be empty.
func (s Store) Widenings(policy, next string) ([]rules.Widening, error) {
	old, err := rules.Parse("task", s.Project, []byte(policy))
	if err != nil {
		return nil, err
	}
	revised, err := rules.Parse("draft", s.Project, []byte(next))
	if err != nil {
		return nil, err
	}
	return rules.Compare(old, revised), nil
}

// Propose installs a draft that is proved no wider than the policy in force, and leaves any other
// waiting for a person. A revision names the task that it was made for.
func (s Store) Propose(taskID string, p Proposal) (installed bool, err error) {
	const tries = 3
	for range tries {
		// The proof is made outside the lock, which decisions also take.
		var policy string
		var widenings []rules.Widening
		if policy, err = s.policy(); err == nil {
			widenings, err = s.Widenings(policy, p.Policy)
		}
		if err != nil {
			return false, err
		}
		installed = len(widenings) == 0
		err = s.change(policy, func(t *Task) error {
			switch {
			case p.Prompt == "" && t.ID != taskID:
				return errChanged
			case installed:
				return s.install(t, p)
			case t.Waiting == nil || t.Waiting.FromResults || !p.FromResults:
				// A draft made from tool results never replaces a waiting one made from the user's words alone.
				t.Waiting = &p
			}
			return nil
		})
		if !errors.Is(err, errChanged) {
			break
		}
	}
	if err == nil && installed {
		s.log("install", "")
	} else if err == nil {
		s.log("propose", "")
	}
	return installed && err == nil, err
}

// change alters the task under its lock, provided that the policy is still the one that was seen.
func (s Store) change(seen string, alter func(*Task) error) error {
	return s.record().Update(func(t *Task) error {
		policy, err := s.policy()
		if err != nil {
			return err
		}
		if policy != seen {
			return errChanged
		}
		if t.ID == "" {
			*t = s.newTask()
		}
		return alter(t)
	})
}

func (s Store) install(t *Task, p Proposal) error {
	if p.Prompt != "" {
		*t = s.newTask()
		t.Prompts = []string{p.Prompt}
	} else if !p.FromResults {
		t.Waiting = nil
	}
	return state.WriteFile(s.policyFile(), []byte(p.Policy), 0o600)
}

// Accept installs the waiting draft, if it and the policy are those that a person was shown.
func (s Store) Accept(policy string, shown Proposal, by string) error {
	err := s.change(policy, func(t *Task) error {
		if t.Waiting == nil || *t.Waiting != shown {
			return errChanged
		}
		t.Waiting = nil
		return s.install(t, shown)
	})
	if err == nil {
		s.log("accept", by)
	}
	return err
}

// Reject discards the waiting draft.
func (s Store) Reject(by string) error {
	s.log("reject", by)
	return s.record().Update(func(t *Task) error {
		t.Waiting = nil
		return nil
	})
}

// Drop ends the task and removes its policy.
func (s Store) Drop(by string) error {
	s.log("drop", by)
	_, err := session.In(s.StateDir).DropTask(s.Session)
	return err
}

func (s Store) log(what, by string) {
	// As with decisions, a failure to log does not stop the change.
	_ = audit.In(s.StateDir).Append(audit.Entry{
		Via: "task", Session: s.Session, Dir: s.Project, Project: s.Project,
		Action: "guard task: " + what, Outcome: audit.Recorded, ApprovedBy: by,
	})
}

// InProject returns the stores of a project's sessions that have a task.
func InProject(stateDir, project string) (stores []Store, err error) {
	example := session.In(stateDir).TaskRecord("")
	entries, _ := os.ReadDir(filepath.Dir(example))
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != filepath.Ext(example) {
			continue
		}
		task, readErr := record(filepath.Join(filepath.Dir(example), entry.Name())).Read()
		if err = errors.Join(err, readErr); task.Project == project {
			stores = append(stores, Store{stateDir, task.Session, project})
		}
	}
	return stores, err
}

// toolsRecord holds, by server, the tools that proxies have seen in a project.
func (s Store) toolsRecord() state.Record[map[string][]Tool] {
	path := filepath.Join(s.StateDir, "tools", state.Key(s.Project)+".json")
	return state.Record[map[string][]Tool]{Path: path, Version: 1, NoSync: true}
}

// NoteTools keeps a server's tools for the project's later drafts.
func (s Store) NoteTools(server string, tools []Tool) error {
	return s.toolsRecord().Update(func(known *map[string][]Tool) error {
		if *known == nil {
			*known = map[string][]Tool{}
		}
		(*known)[state.Key(server)] = tools
		return nil
	})
}

// Tools returns the tools that have been noted for the project.
func (s Store) Tools() (tools []Tool, err error) {
	known, err := s.toolsRecord().Read()
	for _, server := range slices.Sorted(maps.Keys(known)) {
		tools = append(tools, known[server]...)
	}
	return tools, err
}
