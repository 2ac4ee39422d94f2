package timeline

import (
	"os"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

// A change belongs to the actions that were running since the scan before. An action starts at its point, and
// is then in one of these states:
//
//   - live: it owns the changes that it was expected to make and, unless it is exact, all that nothing else was.
//   - returned: its end was reported, but it left a job running. It stays live until the turn ends.
//   - superseded: no end is expected, and a later action has begun. It owns only what no live action does, and only
//     if it is exact. An end that comes after all makes it live for that scan.
//   - abandoned: the next prompt came before its end, so it was declined or interrupted. It owns nothing, since a
//     person who declines a call often does the work by hand.
//
// Its end, the end of its turn and the next prompt each remove it.

// RewindKey is the key of a rewind's own events.
const RewindKey = "guard rewind"

const (
	// An action whose end should be reported is superseded only after this long, since its agent may have died.
	longestAction = time.Hour
	maxRunning    = 24
	// An action that is expected to change more paths than this counts as one that may change any.
	maxNames = 64
)

// A running is an action that has a point and no end yet.
type running struct {
	ID      string    `json:"id"`
	Session string    `json:"session"`
	Key     string    `json:"key,omitempty"`
	Time    time.Time `json:"time"`
	Text    string    `json:"text"`
	// Process is set if the action has no key. `guard --` becomes the command, so this is then the command's id.
	Process int `json:"process,omitempty"`
	// Names are the paths that it is expected to change.
	Names      []state.Text `json:"names,omitempty"`
	Exact      bool         `json:"exact,omitempty"`
	Background bool         `json:"background,omitempty"`
	Rewind     bool         `json:"rewind,omitempty"`
	// Saved is set if a checkpoint was taken for it.
	Saved bool `json:"saved,omitempty"`
	// Returned is set for a background action whose end has been reported.
	Returned   bool `json:"returned,omitempty"`
	Superseded bool `json:"superseded,omitempty"`
	abandoned  bool
}

func (r running) expects(name state.Text) bool {
	return slices.ContainsFunc(r.Names, func(dir state.Text) bool { return snapshot.Within(string(name), string(dir)) })
}

// isAlive reports whether the action's process, if it is known, still runs.
func (r running) isAlive() bool {
	return r.Process > 0 && r.Process != os.Getpid() && time.Since(r.Time) < longestAction &&
		system.IsRunning(r.Process)
}

func (r running) in(list []running) bool {
	return slices.ContainsFunc(list, func(other running) bool { return other.ID == r.ID })
}

// ending returns the actions that an event ends.
func (h *head) ending(event Event) (ending []running) {
	for _, r := range slices.Backward(h.Running) {
		switch {
		case event.Kind == Look:
			if r.Key == "" && !r.Returned && !r.isAlive() {
				ending = append(ending, r)
			}
		case r.Session != event.Session:
		case event.Kind == AfterAction && r.Key == event.Key && !r.Returned:
			return []running{r}
		case event.Kind == Prompt, event.Kind == TurnEnd:
			ending = append(ending, r)
		}
	}
	return ending
}

// abandon marks the actions of a session whose end should have been reported by now, and returns their points.
func (h *head) abandon(session string) (ids []string) {
	for i, r := range h.Running {
		if r.Session == session && r.Key != "" && !r.Returned && !r.Rewind {
			h.Running[i].abandoned, ids = true, append(ids, r.ID)
		}
	}
	return ids
}

// owners returns the points of the actions that may have changed a path: in each session, the latest that could have.
func (h *head) owners(c snapshot.Change, ending []running) (ids []string) {
	// An action also makes the folders on the way to its paths.
	isNewFolder := c.From.Kind == snapshot.Absent && c.To.Kind == snapshot.Folder
	expects := func(r running) bool {
		return r.expects(c.Path) || isNewFolder &&
			slices.ContainsFunc(r.Names, func(name state.Text) bool { return snapshot.Within(string(name), string(c.Path)) })
	}
	isLive := func(r running) bool { return !r.abandoned && (!r.Superseded || r.in(ending) && r.Key != "") }
	for _, claims := range []func(running) bool{
		func(r running) bool { return isLive(r) && expects(r) },
		func(r running) bool { return isLive(r) && !r.Exact },
		func(r running) bool { return !r.abandoned && r.Exact && expects(r) },
	} {
		var sessions []string
		for _, r := range slices.Backward(h.Running) {
			// An action whose end never came, as when its user refused it, must not claim the work of a later one.
			ownSessionClaims := func(other running) bool { return other.Session == r.Session && claims(other) }
			if !slices.Contains(sessions, r.Session) && (claims(r) || isLive(r) && !r.Exact && slices.ContainsFunc(h.Running, ownSessionClaims)) {
				ids, sessions = append(ids, r.ID), append(sessions, r.Session)
			}
		}
		if ids != nil {
			break
		}
	}
	return ids
}

// advance ends and supersedes the actions that an event does, and starts the event's own.
func (t *Timeline) advance(entry *Entry, event Event, ending []running, scansAll bool) {
	var still []running
	for _, r := range t.head.Running {
		own := t.head.Sessions[r.Session]
		awaited := own != nil && own.ReportsEnds && r.Key != "" && !r.Rewind && time.Since(r.Time) < longestAction
		switch {
		case r.in(ending) && (r.Background || event.Background) && (event.Kind == AfterAction || event.Kind == Look):
			r.Returned = true
		case r.in(ending):
			continue
		case entry.IsPoint() && !awaited && (scansAll || r.Exact) && !r.isAlive():
			r.Superseded = true
		}
		if !r.Superseded || r.Key != "" {
			still = append(still, r)
		}
	}
	if entry.IsPoint() {
		still = append(still, t.start(entry, event))
	}
	for len(still) > maxRunning {
		at := max(slices.IndexFunc(still, func(r running) bool { return r.Superseded }), 0)
		still = slices.Delete(still, at, at+1)
	}
	t.head.Running = still
}

func (t *Timeline) start(entry *Entry, event Event) running {
	r := running{
		ID: entry.ID, Session: entry.Session, Key: event.Key, Time: entry.Time, Text: entry.Text,
		Background: event.Background, Rewind: entry.Kind == BeforeRewind, Saved: entry.Checkpoint != "",
	}
	if r.Key == "" {
		r.Process = os.Getpid()
	}
	names := t.names(event.Paths)
	r.Exact = event.Exact && len(names) <= maxNames
	for _, name := range names[:min(len(names), maxNames)] {
		r.Names = append(r.Names, state.Text(name))
	}
	return r
}
