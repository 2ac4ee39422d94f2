package checkpoint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/progent-guard/guard/guard/internal/workspace"
)

// OfSession returns those of a project's checkpoints that were taken in a session, the newest first.
func (s Store) OfSession(ws *workspace.Workspace, session string) ([]Checkpoint, error) {
	if session == "" {
		return nil, nil
	}
	list, err := s.List(ws)
	own := slices.DeleteFunc(list, func(c Checkpoint) bool {
		summary, err := c.Summary()
		// One that cannot be read may be the session's. Its error is better than restoring an older one.
		return err == nil && string(summary.Session) != session
	})
	if !slices.ContainsFunc(own, func(c Checkpoint) bool { _, err := c.Summary(); return err == nil && !c.Unfinished }) {
		return nil, err
	}
	return own, err
}

// PlanLatest plans the undo of the first of candidates that has something to restore. Guard saves before an agent
// asks its user, so a checkpoint may be of a line that never ran. If there is none, the plan is empty.
func (s Store) PlanLatest(ws *workspace.Workspace, candidates []Checkpoint) (*Undo, error) {
	var latest *Undo
	for _, c := range candidates {
		if c.Unfinished {
			continue // so that a second `guard undo` completes the interrupted one
		}
		undo, err := s.Plan(ws, c, nil)
		if err != nil || !undo.Empty() {
			if latest != nil {
				latest.Close()
			}
			return undo, err
		}
		if latest = cmp.Or(latest, undo); latest != undo {
			undo.Close()
		}
		if s.wasRestored(ws, c) {
			break // repeating an undo must not go further back
		}
	}
	if latest == nil {
		return nil, fmt.Errorf("%s has no checkpoint", ws.Root)
	}
	return latest, nil
}

// wasRestored reports whether an undo of c has begun, in any session.
func (s Store) wasRestored(ws *workspace.Workspace, c Checkpoint) bool {
	list, _ := s.List(ws)
	for _, newer := range list {
		if newer.ID == c.ID {
			break
		}
		if summary, err := newer.Summary(); err == nil && summary.Action == undoAction(c) {
			return true
		}
	}
	return false
}
