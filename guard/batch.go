package guard

import (
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
)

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
