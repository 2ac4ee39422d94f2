package rewind

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/timeline"
	"github.com/progent-guard/guard/shellparse"
)

// ErrNothing says that the session has no action to take back.
var ErrNothing = errors.New("nothing to take back")

// Choose returns the target that a user means by name: an id, "prompt", "session", a time, or "" for the latest
// action that changed something. All but an id are looked for in the given session.
func Choose(log timeline.Log, session, name string) (timeline.Target, error) {
	points := log.Points()
	if slices.ContainsFunc(points, func(p *timeline.Point) bool { return p.ID == name }) {
		return timeline.Target{Point: name}, nil
	}
	points = slices.DeleteFunc(points, func(p *timeline.Point) bool { return p.Session != session })
	var isFrom func(*timeline.Point) bool
	why := "the session has no point"
	switch name {
	case "":
		target, err := latest(points)
		if other := log.LatestSession(""); err != nil && other != session {
			err = fmt.Errorf("%w; for the session before: %s", err,
				display.Line(shellparse.Quote([]string{"guard", "rewind", "--session", other})))
		}
		return target, err
	case "session":
		isFrom = func(*timeline.Point) bool { return true }
	case "prompt":
		var prompt *timeline.Entry
		for _, entry := range log {
			if entry.Kind == timeline.Prompt && entry.Session == session {
				prompt = entry
			}
		}
		if prompt == nil {
			return timeline.Target{}, errors.New("no prompt of this session is recorded: name a point of " +
				"guard rewind --list, and see guard doctor")
		}
		isFrom, why = func(p *timeline.Point) bool { return p.Prompt == prompt }, "no action has run since the latest prompt"
	default:
		since, err := audit.ParseSince(name)
		// An unknown id such as 12345d is no number of days.
		if err != nil || len(name) > 3 && strings.Trim(name, "0123456789abcdef") == "" {
			return timeline.Target{}, fmt.Errorf("%q is not a point's id, prompt, session, or a time such as 2h: "+
				"see guard rewind --list (paths go after the point)", name)
		}
		isFrom = func(p *timeline.Point) bool { return !p.Time.Before(since) }
		why = "the session has run no action since " + since.Format(time.DateTime)
	}
	if i := slices.IndexFunc(points, isFrom); i >= 0 {
		return timeline.Target{Point: points[i].ID}, nil
	}
	return timeline.Target{}, fmt.Errorf("%w: %s", ErrNothing, why)
}

// latest returns the last of the points whose action changed something. If that is a rewind which was interrupted, it
// returns that rewind's own target, to finish it.
func latest(points []*timeline.Point) (timeline.Target, error) {
	for i, p := range slices.Backward(points) {
		if p.Interrupted && slices.ContainsFunc(points[:i], func(to *timeline.Point) bool { return to.ID == p.Rewind.Point }) {
			return *p.Rewind, nil
		}
		if len(p.Names()) > 0 || p.Doubtful {
			return timeline.Target{Point: p.ID}, nil
		}
	}
	return timeline.Target{}, fmt.Errorf("%w: no action of the session has changed the project", ErrNothing)
}

// Finishes reports whether a session's latest rewind was interrupted. The next one must then be recorded even if it
// has nothing left to do.
func Finishes(log timeline.Log, session string) bool {
	for _, p := range slices.Backward(log.Points()) {
		if p.Session == session && p.Kind == timeline.BeforeRewind {
			return p.Interrupted
		}
	}
	return false
}
