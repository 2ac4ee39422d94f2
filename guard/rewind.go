package guard

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/rewind"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/timeline"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// A Point is the moment before an action, to which the project can be taken back. Its strings are not escaped for
// a terminal.
type Point struct {
	ID      string
	Time    time.Time
	Session string
	// Action and Prompt are the action and the prompt that led to it, with secrets redacted. Prompt may be empty.
	Action, Prompt string
	// Changed names the files and the parts of git's state that the action changed, as messages do.
	Changed []string
	// Merged counts the later points that were merged into this one to save space. Changed includes their changes.
	Merged int
	// Interrupted reports that the action is a rewind which did not finish.
	Interrupted bool
}

// Points returns the points of a session, the latest first. An empty session means the caller's own, or else the
// project's latest. It first records what has changed since the last one.
func (e *Engine) Points(session string) ([]Point, error) {
	present, err := e.present(session)
	if err != nil {
		return nil, err
	}
	defer present.Close()
	var points []Point
	for _, p := range slices.Backward(present.Entries.Points()) {
		if p.Session != present.Session {
			continue
		}
		point := Point{
			ID: p.ID, Time: p.Time, Session: p.Session, Action: p.Text, Changed: p.Names(), Merged: p.Merged,
			Interrupted: p.Interrupted,
		}
		if p.Prompt != nil {
			point.Prompt = p.Prompt.Text
		}
		points = append(points, point)
	}
	return points, nil
}

// present opens the timeline of a session's project, and brings it up to date.
func (e *Engine) present(session string) (*timeline.Present, error) {
	own, project := scope.Session(e.stateDir, session, e.getenv)
	in, _ := e.newLoader(project).Open(scope.Request{Dirs: []string{e.options.Dir}}) // a broken policy refuses the rewind later
	return timeline.OpenPresent(in.Workspace, e.stateDir, limitsOf(in), session, own)
}

// A RewindRequest says what [Engine.Rewind] is to take back.
type RewindRequest struct {
	// Point is a point's id; "prompt" or "session" for the first point of the latest prompt or of the session; or a
	// time such as "2h" or "2026-01-31". Without one, it is the point before the latest action that changed something.
	Point string
	// Paths, if any, limit the rewind to the files at and under them.
	Paths []string
	// Session is as for [Engine.Points]. A point's id implies its session.
	Session string
	// All also takes back what others have changed since the point.
	All bool
	// Diff, if set, receives what would change, and nothing is restored.
	Diff io.Writer
}

// A RewindOutcome says what [Engine.Rewind] did.
type RewindOutcome struct {
	// Outcome is the policy's answer. Admitted reports that the request was carried out, Point is the id that takes
	// the rewind back, and Notice tells what happened.
	Outcome
	// To is the id of the point that was chosen. It is empty if the session has nothing to take back.
	To string
	// Restored and Removed name the files and the parts of git's state that changed, as messages do.
	// Left names those that should have gone back and could not, as when someone else changed the same lines.
	Restored, Removed, Left []string
}

// Rewind takes back what a session has done since a point, as `guard rewind` does. It keeps what it can tell is
// other people's work. Its changes are admitted like those of any action, with ask as in [Engine.Admit]; a refusal
// is an outcome and not an error. It first records the present. After an interruption, the same request finishes the job.
func (e *Engine) Rewind(request RewindRequest, ask func(Question) Answer) (RewindOutcome, error) {
	if request.Diff == nil {
		if err := state.RequireWritable(e.stateDir, e.options.Dir, request.line()); err != nil {
			return RewindOutcome{}, err
		}
	}
	r := &rewinding{engine: e, request: request, ask: ask, forbidden: map[string]bool{}}
	err := r.run()
	for err == nil && r.unlocked {
		r.outcome, r.unlocked = RewindOutcome{}, false
		err = r.run()
	}
	if errors.Is(err, rewind.ErrNothing) {
		r.outcome.Admitted, r.outcome.Notice, err = true, "guard: "+err.Error(), nil
	}
	return r.outcome, err
}

// line returns the request as a command line.
func (r RewindRequest) line() string {
	argv := []string{"guard", "rewind"}
	if r.Session != "" {
		argv = append(argv, "--session", r.Session)
	}
	if r.All {
		argv = append(argv, "--all")
	}
	if r.Point != "" {
		argv = append(argv, r.Point)
	}
	if slices.ContainsFunc(r.Paths, func(path string) bool { return strings.HasPrefix(path, "-") }) {
		argv = append(argv, "--")
	}
	return shellparse.Quote(append(argv, r.Paths...))
}

// A rewinding is one request on its way through [Engine.Rewind].
type rewinding struct {
	engine  *Engine
	request RewindRequest
	ask     func(Question) Answer
	outcome RewindOutcome

	target timeline.Target
	// session is the point's, and action what the policy is asked about.
	session string
	action  Action
	// routine are the effects that the policy may deny, but does not ask about.
	routine []shellparse.Effect
	// forbidden are the paths that the policy does not let it change.
	forbidden map[string]bool
	// unlocked is set once it has only made paths readable, and must start again.
	unlocked bool
}

// run plans twice, because the timeline must not stay locked while a person is asked.
func (r *rewinding) run() error {
	done, err := r.propose()
	if done || err != nil {
		return err
	}
	if r.outcome.Outcome = r.engine.Admit(r.action, r.ask); !r.outcome.Admitted {
		return nil
	}
	r.outcome.Admitted = false
	return r.apply()
}

// propose chooses the target and works out the action. It reports whether that is all there is to do.
func (r *rewinding) propose() (done bool, err error) {
	present, err := r.engine.present(r.request.Session)
	if err != nil {
		return false, err
	}
	defer present.Close()
	if r.target.Point == "" {
		if err := r.choose(present); err != nil {
			return false, err
		}
	}
	plan, err := rewind.Make(present.Timeline, present.Entries, r.target, nil)
	if err != nil {
		return false, err
	}
	r.outcome.To, r.session = plan.Point.ID, plan.Point.Session
	r.action = Action{
		Argv: []string{"guard", "rewind", plan.Point.ID}, Session: r.request.Session, NoCheckpoint: true, NoPoint: true,
	}
	r.action.Effects, r.action.revives = slices.Concat(plan.Effects(r.action.line())), plan.Worktrees()
	for _, f := range r.engine.Check(r.action).Effects {
		if f.Decision >= Deny && f.Resolved != "" {
			r.forbidden[f.Resolved] = true
		}
	}
	if len(r.forbidden) > 0 {
		if plan, err = rewind.Make(present.Timeline, present.Entries, r.target, r.forbidden); err != nil {
			return false, err
		}
	}
	r.action.Effects, r.routine = plan.Effects(r.action.line())
	switch {
	case plan.Empty() && !rewind.Finishes(present.Entries, r.session):
		r.conclude(plan)
		return true, nil
	case r.request.Diff != nil:
		return true, r.diff(plan)
	}
	return false, nil
}

func (r *rewinding) choose(present *timeline.Present) (err error) {
	if r.target, err = rewind.Choose(present.Entries, present.Session, r.request.Point); err != nil {
		return err
	}
	r.target.All = r.target.All || r.request.All
	for _, path := range r.request.Paths {
		name := r.nameOf(present, path)
		if !present.Entries.Touches(string(name)) && !workspace.Exists(present.Abs(name)) {
			return fmt.Errorf("the timeline knows nothing at %s", display.Line(path))
		}
		r.target.Names = append(r.target.Names, name)
	}
	return nil
}

// nameOf returns the timeline's name for a path that a user gave. Notices name paths from the top of the project,
// so that is tried too.
func (r *rewinding) nameOf(present *timeline.Present, path string) state.Text {
	project, path := present.Workspace().Root, system.NativePath(path, r.engine.getenv)
	typed := snapshot.Abs(workspace.Resolve(r.engine.options.Dir), filepath.Clean(path))
	inResolved := filepath.Join(workspace.Resolve(filepath.Dir(typed)), filepath.Base(typed))
	for _, candidate := range []string{typed, inResolved, workspace.Resolve(typed), snapshot.Abs(project, path)} {
		if name := snapshot.Name(project, candidate); present.Entries.Touches(name) {
			return state.Text(name)
		}
	}
	return state.Text(snapshot.Name(project, typed))
}

func (r *rewinding) diff(plan *rewind.Plan) error {
	action := Action{Effects: plan.Reads(r.action.line() + " --diff"), Session: r.request.Session, revives: r.action.revives}
	outcome, readable := r.engine.admitReads(action, r.ask)
	if r.outcome.Outcome = outcome; !outcome.Admitted {
		return nil
	}
	r.addNotes(plan)
	return r.engine.writeDiff(r.request.Diff, r.request.Session, plan.Diff, readable)
}

// apply records the present as a point, and carries out the plan.
func (r *rewinding) apply() error {
	present, err := r.engine.present(r.request.Session)
	if err != nil {
		return err
	}
	defer present.Close()
	plan, err := rewind.Make(present.Timeline, present.Entries, r.target, r.forbidden)
	if err != nil {
		return err
	}
	admitted := map[[2]string]bool{}
	for _, e := range slices.Concat(r.action.Effects, r.routine) {
		admitted[[2]string{string(e.Kind), e.Path}] = true
	}
	for _, e := range slices.Concat(plan.Effects("")) {
		if !admitted[[2]string{string(e.Kind), e.Path}] {
			return fmt.Errorf("nothing was restored, because %s changed meanwhile: try again", display.Line(e.Path))
		}
	}
	if err := plan.Prepare(); err != nil {
		return fmt.Errorf("nothing was restored, because %w", err)
	}
	r.conclude(plan)
	done := r.outcome
	r.outcome.Admitted, r.outcome.Notice = false, ""
	start := timeline.Event{Key: timeline.RewindKey, Paths: plan.Paths(), Exact: !plan.Unlocks}
	start.Kind, start.Session, start.Rewind = timeline.BeforeRewind, r.session, &r.target
	start.Text = summarize(RewindRequest{Point: r.target.Point, Paths: r.request.Paths, All: r.target.All}.line(), maxSummaryLength)
	// Its notices are dropped, since they are about what is now being restored.
	point, _, err := present.Record(start)
	if err != nil {
		return fmt.Errorf("nothing was restored, because the present cannot be recorded first: %w", err)
	}
	if err := plan.Apply(); err != nil {
		return fmt.Errorf("only part is restored; to finish, mend this and run %s: %w", start.Text, err)
	}
	r.outcome, r.unlocked = done, plan.Unlocks && !plan.Empty()
	r.outcome.Point = point.ID
	if !plan.Empty() {
		first, rest, _ := strings.Cut(r.outcome.Notice, "\n")
		r.outcome.Notice = joinNonEmpty([]string{first + "; to take that back: guard rewind " + point.ID, rest}, "\n")
	}
	end := timeline.Event{Key: timeline.RewindKey, Quiet: true}
	end.Kind, end.Session = timeline.AfterAction, r.session
	if _, _, err := present.Record(end); err != nil {
		r.outcome.Notice += "\nguard: cannot update the timeline: " + printable(err.Error())
	}
	return nil
}

// conclude sets the outcome of a plan that is carried out.
func (r *rewinding) conclude(plan *rewind.Plan) {
	const mostNames = 5
	o := &r.outcome
	o.Admitted = true
	o.Restored, o.Removed = plan.Names()
	var did []string
	if o.Restored != nil {
		did = append(did, "restored "+display.List(o.Restored, mostNames))
	}
	if o.Removed != nil {
		did = append(did, "removed "+display.List(o.Removed, mostNames))
	}
	o.Notice = display.Line(fmt.Sprintf("guard: %s, back to before `%s`", strings.Join(did, ", and "), plan.Point.Text))
	if did == nil {
		o.Notice = "guard: nothing to take back " + where(r.target) + "since point " + plan.Point.ID
	}
	r.addNotes(plan)
}

func where(target timeline.Target) string {
	var names []string
	for _, name := range target.Names {
		names = append(names, string(name))
	}
	if names == nil {
		return ""
	}
	return "at " + printable(display.List(names, 3)) + " "
}

func (r *rewinding) addNotes(plan *rewind.Plan) {
	r.outcome.Left = nil
	for _, left := range plan.Left {
		r.outcome.Left = append(r.outcome.Left, left.Name)
	}
	for _, note := range plan.Notes() {
		r.outcome.Notice = joinNonEmpty([]string{r.outcome.Notice, "guard: the rewind " + note}, "\n")
	}
}
