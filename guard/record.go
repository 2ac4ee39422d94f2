package guard

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/checkpoint"
	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/timeline"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// An EventKind says what has happened in a session, besides an action being proposed.
type EventKind int

// The kinds of event.
const (
	ActionEnded     EventKind = iota // the action with the event's Key has run, or has failed
	PromptSubmitted                  // the user has given the agent a prompt
	TurnEnded                        // the agent waits for the next prompt
)

// An Event tells the timeline when an agent is at work, so that it can tell the agent's changes from other people's.
type Event struct {
	Kind EventKind
	// Session and Key are as in the [Action].
	Session, Key string
	// Prompt is the text of a prompt. It is stored redacted and shortened.
	Prompt string
	// Background says that the action is still running although its tool has returned.
	Background bool
	// Failed says that the action failed or was refused. Otherwise its end shows a yes to a delegated question.
	Failed bool
	// Quiet says that a notice would not reach the agent now. It is then kept for the session's next event or
	// action. At the end of a turn it is returned as well, for the person.
	Quiet bool
}

// Observe records an event on the timeline. It returns what to tell the agent and its user, such as that the action
// deleted unsaved work. That is safe to show on a terminal, and usually empty.
func (e *Engine) Observe(event Event) (notice string) {
	id, project := scope.Session(e.stateDir, event.Session, e.getenv)
	e.settleOffers(id, event)
	loader := e.newLoader(project)
	ws := loader.Workspace
	recorded := timeline.Event{Key: event.Key, Quiet: event.Quiet, Background: event.Background}
	recorded.Session = cmp.Or(id, ws.Root)
	recorded.Kind = map[EventKind]timeline.Kind{
		ActionEnded: timeline.AfterAction, PromptSubmitted: timeline.Prompt, TurnEnded: timeline.TurnEnd,
	}[event.Kind]
	if event.Kind != PromptSubmitted && !timeline.Awaits(e.stateDir, ws.Root, recorded) {
		return ""
	}
	// Without the policy, the timeline might be off. Every action is refused then, so nothing is missed.
	opened, err := loader.Open(scope.Request{Dirs: []string{e.options.Dir}})
	if err != nil || !opened.Stack.Timeline() {
		return ""
	}
	if event.Kind == PromptSubmitted {
		about := evaluation{engine: e, scope: opened, dir: e.options.Dir}
		recorded.Text = summarize(about.hide(event.Prompt), maxPromptLength)
		if id != "" && project == "" {
			_ = session.In(e.stateDir).Start(id, ws.Root) // the first action tries again, and reports a failure
		}
	}
	_, notices := e.record(opened, recorded)
	return strings.Join(append(notices, e.tidy(opened)...), "\n")
}

const maxPromptLength = 1000

// record adds an event to the project's timeline, and returns its point and what to tell the session.
func (e *Engine) record(in *scope.Scope, event timeline.Event) (point string, notices []string) {
	var failure error
	panicked := catchPanic(func() {
		var t *timeline.Timeline
		if t, failure = timeline.Open(in.Workspace, e.stateDir, limitsOf(in)); failure != nil {
			return
		}
		defer t.Close()
		var entry *timeline.Entry
		if entry, notices, failure = t.Record(event); failure == nil {
			point = entry.ID
		}
	})
	switch err := cmp.Or(panicked, failure); {
	case err == nil:
		return point, notices
	case event.IsPoint():
		return "", []string{"guard: cannot record a point on the timeline, so guard rewind may not be able to take " +
			"this action back: " + printable(err.Error())}
	default:
		return "", []string{"guard: cannot update the timeline: " + printable(err.Error())}
	}
}

func limitsOf(in *scope.Scope) retention.Limits { return retention.Limits(in.Stack.Checkpoints()) }

// tidy keeps checkpoints and timelines within their limits, and returns notices of what went early. It must
// name every holder of content, since all other content is removed.
func (e *Engine) tidy(in *scope.Scope) []string {
	limits, project := limitsOf(in), in.Workspace.Root
	if !retention.Due(e.stateDir, limits) {
		return nil
	}
	notices, err := retention.Enforce(e.stateDir, limits, project, checkpoint.NewStore(e.stateDir, limits).Holder(),
		timeline.Holder{StateDir: e.stateDir, Limits: limits, Current: project})
	if err != nil {
		notices = append(notices, "guard: cannot remove old saved work: "+printable(err.Error()))
	}
	return notices
}

// recordPoint records the project before an action that may change it, and reports whether it wrote anything.
// A failure is only a warning, or a full disk would block the command that frees it.
func (a *admission) recordPoint() bool {
	if a.action.Git != "" || a.action.NoPoint {
		return false
	}
	in := a.scope
	if in == nil { // a person has approved an action that could not be judged
		_, project := scope.Session(a.engine.stateDir, a.action.Session, a.engine.getenv)
		in, _ = a.engine.newLoader(project).Open(scope.Request{Dirs: []string{a.dir}})
	}
	if !in.Stack.Timeline() {
		return false
	}
	event := timeline.Event{Key: a.action.Key}
	event.Session, event.Kind = a.session.ID, timeline.Look
	switch {
	case a.scope == nil || !a.changesNothing():
		a.describeAction(&event, in)
	case a.action.Key != "" || !timeline.Awaits(a.engine.stateDir, a.project, event):
		// Where the ends of actions are not reported, even a read is the first chance to see what the last one did.
		return false
	}
	point, notices := a.engine.record(in, event)
	a.outcome.Point, a.warnings = point, append(a.warnings, notices...)
	return true
}

// describeAction fills in the event for the point before the action.
func (a *admission) describeAction(event *timeline.Event, in *scope.Scope) {
	const maxIrreversible = 5
	action, ws := a.action, in.Workspace
	event.Kind, event.Checkpoint = timeline.BeforeAction, a.outcome.Checkpoint
	event.Text = summarize(a.hideEnds(cmp.Or(a.Substitute, action.String())), maxSummaryLength)
	event.Background = action.Background || a.leavesRunning()
	event.Exact = len(action.Files) > 0 && action.line() == "" && action.Tool == "" && len(action.Effects) == 0 && a.scope != nil
	event.Folders = in.Stack.WritableFolders(in.Facts)
	for _, f := range a.Effects {
		if f.Irreversible() && len(event.Irreversible) < maxIrreversible {
			event.Irreversible = slices.Compact(append(event.Irreversible, summarize(a.hide(f.Source), maxSummaryLength)))
		}
		switch {
		case f.Remote != "":
		case f.Kind == shellparse.Run && f.Dir != "" && f.Dir != a.project:
			// A program may write wherever it runs.
			if repo := ws.RepoOf(workspace.Resolve(f.Dir)); repo != nil && repo.Top != ws.Root && isWorthCovering(ws, repo.Top) {
				event.Folders = append(event.Folders, repo.Top)
			}
		case f.Kind == shellparse.Create, f.Kind == shellparse.Write, f.Kind == shellparse.Delete:
			if isWorthCovering(ws, f.Resolved) {
				event.Paths = append(event.Paths, f.Resolved)
			}
		}
	}
	event.Folders = slices.Compact(event.Folders)
}

// isWorthCovering leaves out unknown paths, temp files, caches, devices and the notes that agents keep for themselves.
func isWorthCovering(ws *workspace.Workspace, path string) bool {
	if path == "" || strings.Contains(path, shellparse.Unknown) {
		return false
	}
	if place := ws.Place(path); place != rules.Outside {
		return place == rules.Project
	}
	inHome := "~" + filepath.ToSlash(strings.TrimPrefix(path, ws.Home))
	for name, dir := range agents.MovedFolders(ws.Getenv) {
		if rel, ok := system.Paths().Rel(path, workspace.Resolve(dir)); ok {
			inHome = "~/" + name + "/" + filepath.ToSlash(rel)
		}
	}
	return !workspace.IsVirtual(path) && !slices.ContainsFunc(agents.Paths().Notes, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern+"/**", inHome)
	})
}
