// Package rewind takes back what a session did since a point of the timeline.
//
// It starts from the present, and reverses the changes of the session's actions, the latest first. What others
// changed is not reversed, so it stays. Where both changed a file, the reversal is a three-way merge (files.go), and
// if that fails the file is left as it is. Refs, stashes and index entries are treated alike (git.go, index.go).
//
// A rewind is itself an action on the timeline. So it can be taken back, and planning an interrupted one again
// gives the same result.
package rewind

import (
	"fmt"
	"slices"

	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/timeline"
)

// A Plan is what a rewind would do. It is valid while its timeline is open.
type Plan struct {
	// Point is where it goes back to.
	Point *timeline.Point
	// Files go from their present state to the planned one. Each folder precedes its contents.
	Files []snapshot.Change
	// Merged names the files in which others' changes are kept, and Kept those that only others changed.
	Merged, Kept []string
	// Left are the things that should go back and cannot.
	Left []Left
	// Unbuilt names the deleted folders that were not covered.
	Unbuilt []string
	// Irreversible describes what the actions did beyond the timeline's reach.
	Irreversible []string
	// Unlocks says that the plan only makes paths readable, so that they can be recorded. Another must follow it.
	Unlocks bool

	timeline *timeline.Timeline
	table    *snapshot.Table
	target   timeline.Target
	// taken holds the points whose actions are taken back, and earlier those of the session before them.
	// rewinds are those of taken that are rewinds.
	taken, earlier, rewinds map[string]bool
	// since are the entries after the point.
	since timeline.Log
	repos []*repoPlan
	// output holds the paths that are probable build output. It is restored where it can be, but not spoken of.
	output map[state.Text]bool
}

// A Left is a file or a part of git's state that a rewind leaves as it is.
type Left struct {
	Name string
	Why  Reason
}

// A Reason says why something is left.
type Reason int

// The reasons.
const (
	Conflict  Reason = iota // someone else changed it too
	NotKept                 // its earlier content is gone
	NotSaved                // its present content could not be recorded
	Forbidden               // the policy does not allow changing it
)

// A step is a change to one thing, such as a file or a ref.
type step[T any] struct {
	from, to T
	// taken is set if the change is to be taken back.
	taken bool
	// entry is its position in Plan.since.
	entry int
}

// Make plans a rewind. The timeline's last entry must be that of the present. The absolute paths in forbidden are left.
func Make(t *timeline.Timeline, log timeline.Log, target timeline.Target, forbidden map[string]bool) (*Plan, error) {
	table, err := t.Table()
	if err != nil {
		return nil, err
	}
	p := &Plan{timeline: t, table: table, target: target}
	p.output = map[state.Text]bool{}
	if err := p.choosePoints(log); err != nil {
		return nil, err
	}
	steps, repoOf := p.fileSteps()
	p.planFiles(steps, repoOf)
	if !p.Unlocks {
		if err := p.planRepos(steps); err != nil {
			return nil, err
		}
	}
	p.Files = slices.DeleteFunc(p.Files, func(c snapshot.Change) bool {
		return forbidden[t.Abs(c.Path)] && p.leave(string(c.Path), Forbidden)
	})
	if p.Unlocks {
		return p, nil
	}
	if err := p.leaveUnavailable(); err != nil {
		return nil, err
	}
	p.leaveObstructed()
	p.leaveRespelled()
	return p, nil
}

func (p *Plan) choosePoints(log timeline.Log) error {
	points := log.Points()
	for _, point := range points {
		if point.ID == p.target.Point {
			p.Point = point
		}
	}
	if p.Point == nil {
		return fmt.Errorf("point %s has expired", p.target.Point)
	}
	p.since = log[slices.Index(log, p.Point.Entry)+1:]
	p.taken, p.earlier, p.rewinds = map[string]bool{}, map[string]bool{}, map[string]bool{}
	at := slices.Index(points, p.Point)
	for i, point := range points {
		switch {
		case i < at:
			p.earlier[point.ID] = point.Session == p.Point.Session
		case point.Session == p.Point.Session || p.target.All:
			p.taken[point.ID], p.rewinds[point.ID] = true, point.Kind == timeline.BeforeRewind
			p.noteIrreversible(point)
		}
	}
	return nil
}

func (p *Plan) noteIrreversible(point *timeline.Point) {
	var acts []string
	for _, command := range point.Irreversible {
		acts = append(acts, "`"+command+"`")
	}
	if acts == nil {
		for _, branch := range point.Pushes() {
			acts = append(acts, "the push to "+branch)
		}
	}
	for _, act := range acts {
		if p.target.Names == nil && !slices.Contains(p.Irreversible, act) {
			p.Irreversible = append(p.Irreversible, act)
		}
	}
}

// takes reports whether a change with these owners is to be taken back.
func (p *Plan) takes(by []string) bool {
	return slices.ContainsFunc(by, func(id string) bool { return p.taken[id] }) || p.target.All && p.isOthers(by)
}

// isOthers reports that a change is not by an earlier action of the session. Those are found after the point if
// the point's scan looked only at a few paths.
func (p *Plan) isOthers(by []string) bool {
	return !slices.ContainsFunc(by, func(id string) bool { return p.earlier[id] })
}

// wants reports whether a name is among those that the rewind is limited to.
func (p *Plan) wants(name state.Text) bool {
	return p.target.Names == nil ||
		slices.ContainsFunc(p.target.Names, func(dir state.Text) bool { return snapshot.Within(string(name), string(dir)) })
}

// leave notes something that is left. It returns true, for use in a filter.
func (p *Plan) leave(name string, why Reason) bool {
	if !p.output[state.Text(name)] {
		p.Left = append(p.Left, Left{name, why})
	}
	p.Merged = slices.DeleteFunc(p.Merged, func(merged string) bool { return merged == name })
	return true
}

// Empty reports that the rewind would change nothing.
func (p *Plan) Empty() bool {
	return len(p.Files) == 0 && !slices.ContainsFunc(p.repos, (*repoPlan).changes)
}

// takenSteps returns the steps to reverse, the latest first. It joins those that follow on from each other.
func takenSteps[T any](steps []step[T], same func(a, b T) bool) (taken []step[T]) {
	for _, s := range slices.Backward(steps) {
		switch last := len(taken) - 1; {
		case !s.taken:
		case last >= 0 && same(s.to, taken[last].from):
			taken[last].from = s.from
		default:
			taken = append(taken, s)
		}
	}
	return taken
}

func equal[T comparable](a, b T) bool { return a == b }
