package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/timeline"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// Via names guard report in the audit log. Reports leave its entries out.
const Via = "report"

// A Query says what to report on.
type Query struct {
	Workspace *workspace.Workspace
	StateDir  string
	Limits    retention.Limits
	// TimelineOff says that the policy has turned recording off.
	TimelineOff bool
	// Session is the one that the user named, and Own the caller's. Either may be empty.
	Session, Own string
	// Since, if set, asks for a span: of the named session, or else of all the project's.
	Since time.Time
}

// readTimeline brings the timeline up to date if it can, and reads its log. It keeps recorders out only meanwhile.
func (b *builder) readTimeline() (err error) {
	if b.TimelineOff {
		b.note("The timeline is off (timeline = false), so changes are not recorded.")
	} else if present, err := timeline.OpenPresent(b.Workspace, b.StateDir, b.Limits, "", ""); err != nil {
		b.note("The latest changes may be missing: %v", err)
	} else {
		b.log = present.Entries
		present.Close()
	}
	if b.contents, err = timeline.Read(b.Workspace, b.StateDir); err != nil || b.log != nil {
		return err
	}
	if b.log, err = b.contents.Log(); err != nil {
		b.Close()
	}
	return err
}

// readDecisions reads the project's entries of the audit log, the oldest first. Those of a session on the timeline
// count too, since the project may have been renamed.
func (b *builder) readDecisions() error {
	sessions := map[string]string{}
	for _, entry := range b.log {
		sessions[asLogged(entry.Session)] = entry.Session
	}
	project, skipped := asLogged(b.Workspace.Root), 0
	sessions[project] = b.Workspace.Root
	for entry, err := range audit.In(b.StateDir).Backward() {
		if errors.Is(err, audit.ErrUnreadable) {
			skipped++
			continue
		}
		if err != nil {
			return err
		}
		if entry.Time.Before(b.Since) {
			break
		}
		id := sessions[entry.Session]
		if (entry.Project == project || id != "") && entry.Outcome != audit.Recorded && entry.Secrets == nil && entry.Via != Via {
			entry.Session, entry.Args = cmp.Or(id, entry.Session), nil
			b.decisions = append(b.decisions, entry)
		}
	}
	slices.Reverse(b.decisions)
	if skipped > 0 {
		b.note("Skipped %s of the audit log that cannot be read.", display.Count(skipped, "line"))
	}
	return nil
}

// asLogged returns a name as the audit log stores it: redacted, and with each invalid byte replaced.
func asLogged(name string) string { return string([]rune(audit.Redact(name))) }

// chooseSession sets the session to report on. It leaves it empty for a span, and in a project without any.
func (b *builder) chooseSession() error {
	switch {
	case !b.Since.IsZero():
	case b.Session != "" && !b.knows(b.Session):
		return fmt.Errorf("%s has no session %q: guard report --since 24h lists the latest", display.Line(b.Workspace.Root), b.Session)
	case b.Session != "":
	case b.Own != "" && b.knows(b.Own):
		b.Session = b.Own
	default:
		b.Session = b.latestSession()
	}
	return nil
}

func (b *builder) knows(session string) bool {
	return slices.ContainsFunc(b.log, func(e *timeline.Entry) bool { return e.Session == session }) ||
		slices.ContainsFunc(b.decisions, func(e audit.Entry) bool { return e.Session == session })
}

// latestSession returns the session of the latest action. A person who commits or restores something in the morning
// does not displace the night's session.
func (b *builder) latestSession() (fallback string) {
	for _, entry := range slices.Backward(b.decisions) {
		if entry.Via != "undo" && entry.Via != "rewind" && !strings.HasPrefix(entry.Via, "git") {
			return entry.Session
		}
		fallback = cmp.Or(fallback, entry.Session)
	}
	return cmp.Or(b.log.LatestSession(""), fallback)
}

// covers reports whether a moment of a session belongs in the report.
func (b *builder) covers(session string, moment time.Time) bool {
	return session != "" && (b.Session == "" || session == b.Session) && !moment.Before(b.Since)
}

// noteGaps says which changes the report cannot know of.
func (b *builder) noteGaps() {
	if b.TimelineOff || len(b.Prompts) == 0 {
		return
	}
	for _, gap := range b.contents.Gaps() {
		b.note("%s.", strings.ToUpper(gap[:1])+gap[1:])
	}
	switch readOnly := errors.Is(state.RequireWritable(b.StateDir, "", ""), state.ErrReadOnly); {
	case readOnly && b.log == nil:
		b.note("Changes are missing: a sandbox may hide the timeline. Run this outside it.")
	case readOnly:
		b.note("The state folder is read-only here, so the latest changes may be missing.")
	case b.log == nil:
		b.note("This project has no timeline yet, so no changes are known.")
	}
}
