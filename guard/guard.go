// Package guard decides whether a coding agent's action may run.
//
// Make an [Engine] with [New] and describe what the agent proposes as an [Action]. Then call
// [Engine.Check] for a [Verdict], which changes nothing, or [Engine.Admit] just before running it,
// which also asks, saves and records whatever the verdict calls for. Neither runs the action, and
// neither fails: whatever goes wrong becomes a verdict under which the action does not run unasked.
// [Engine.Mask] takes the secrets out of its output. [Engine.Checkpoints] lists what was saved, and [Engine.Undo] restores it.
//
// What this package exports, and the JSON form of a Verdict, stay compatible; structs may gain
// fields. The wording of messages may change, and so may verdicts, as guard learns more programs.
package guard

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// Options configure an [Engine]. The zero value stands for this process.
type Options struct {
	// Dir is the working directory of actions that name none.
	Dir string
	// Env is the environment in which actions run, as NAME=value. It also says where the
	// user's policy and guard's state are.
	Env []string
	// Project is a folder of the project, where the caller knows it. Otherwise the project is
	// the one in which the action's session started, or that of Dir.
	Project string
	// PolicyFiles are further layers of policy. They are trusted, and must exist.
	PolicyFiles []string
	// Via names the caller in the audit log.
	Via string
	// Person reports that the actions are a person's own, for the keys `who` and `unattended`. It is called only
	// where one of them needs it. If it is nil, they are an agent's.
	Person func() bool
	// Timeout limits how long one action is judged, after which the decision is Ask. It defaults to 4 s.
	Timeout time.Duration
}

// An Engine judges actions. It is safe for concurrent use, and notices changes of policy.
type Engine struct {
	options  Options
	stateDir string
}

// New returns an engine. It reads no policy yet: a broken one shows in the verdicts.
func New(options Options) (*Engine, error) {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot tell the working directory: %w", err)
	}
	options.Dir, options.Timeout = dir, cmp.Or(options.Timeout, 4*time.Second)
	e := &Engine{options: options}
	if e.stateDir, err = state.Dir(e.getenv); err != nil {
		return nil, err
	}
	return e, nil
}

// Check judges an action in the present state of its session, and changes nothing.
func (e *Engine) Check(action Action) Verdict {
	return e.evaluate(action, true).Verdict
}

// evaluate judges an action against the policies, the session and the files as they are now.
func (e *Engine) evaluate(action Action, dryRun bool) *evaluation {
	id, project := scope.Session(e.stateDir, action.Session, e.getenv)
	loader := e.newLoader(project)
	loader.Workspace.Revive(action.revives)
	current, err := session.In(e.stateDir).Read(cmp.Or(id, loader.Workspace.Root))
	ev := e.newEvaluation(loader, action, current)
	ev.dryRun, ev.startsSession, ev.taskSession = dryRun, id != "" && project == "", current.ID
	if err != nil {
		return ev.fail(RuleBrokenState, err)
	}
	return ev.run()
}

func (e *Engine) abs(path string) string {
	if path = system.NativePath(path, e.getenv); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(e.options.Dir, path)
}

func (e *Engine) getenv(name string) string { return workspace.Getenv(e.options.Env, name) }

// A Batch checks many actions and caches what it learns of the workspace and the policies, which
// is much faster than [Engine.Check].
//
// Its sessions start empty and live in memory, and each action counts
// as having run unless it is denied. A Batch is not safe for concurrent use.
type Batch struct {
	engine   *Engine
	loader   *scope.Loader
	sessions map[string]session.State
}

// Batch starts a batch.
func (e *Engine) Batch() *Batch {
	return &Batch{engine: e, sessions: map[string]session.State{}}
}

// Refresh forgets what the batch knows of files, git and policies, and keeps its sessions.
func (b *Batch) Refresh() {
	b.loader = nil
}

// Check judges an action. One without a session shares nothing with any other.
func (b *Batch) Check(action Action) Verdict {
	if b.loader == nil {
		b.loader = b.engine.newLoader("")
	}
	current := b.sessions[action.Session]
	current.ID = action.Session
	ev := b.engine.newEvaluation(b.loader, action, current)
	ev.dryRun = true
	ev = ev.run()
	b.loader = ev.loader
	if action.Session != "" {
		ev.updateSession(&current)
		b.sessions[action.Session] = current
	}
	return ev.Verdict
}
