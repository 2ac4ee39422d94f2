package timeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// A Present is an open timeline whose log is up to date, for a command that shows it or goes back on it.
type Present struct {
	*Timeline
	Entries Log
	// Session is the one that the caller means. It is empty if the log has no point.
	Session string
}

// OpenPresent opens a project's timeline, and records what has changed since its last entry. If the project has no
// timeline, or the state folder is read-only, it records nothing.
//
// The session is the named one, which must be on the timeline; or else the caller's own, if it is; or else the latest.
func OpenPresent(ws *workspace.Workspace, stateDir string, limits retention.Limits, named, own string) (*Present, error) {
	t, err := openLooked(ws, stateDir, limits)
	if err != nil {
		return nil, err
	}
	log, err := t.Log()
	session := log.LatestSession(own)
	if err == nil && named != "" && session != named {
		err = fmt.Errorf("the timeline of %s has no session %q", display.Line(ws.Root), named)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return &Present{t, log, session}, nil
}

func openLooked(ws *workspace.Workspace, stateDir string, limits retention.Limits) (*Timeline, error) {
	if !Exists(stateDir, ws.Root) || errors.Is(state.RequireWritable(stateDir, "", ""), state.ErrReadOnly) {
		return Read(ws, stateDir)
	}
	t, err := Open(ws, stateDir, limits)
	if err != nil {
		return nil, err
	}
	if _, _, err := t.Record(Event{Entry: Entry{Kind: Look}}); err != nil {
		t.Close()
		return nil, fmt.Errorf("cannot record the present state of the project: %w", err)
	}
	return t, nil
}

// Touches reports whether any change is at or under a name.
func (log Log) Touches(name string) bool {
	return slices.ContainsFunc(log, func(entry *Entry) bool {
		return slices.ContainsFunc(entry.Changes, func(c Change) bool { return snapshot.Within(string(c.Path), name) })
	})
}
