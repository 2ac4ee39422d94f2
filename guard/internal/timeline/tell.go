package timeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/shellparse"
)

// The reasons for a gap, besides those of a scan.
const (
	tooWide   snapshot.Reason = "too wide"
	noHistory snapshot.Reason = "history not copied"
)

const (
	maxUntold, maxGaps = 8, 50
	// A notice names up to maxNamed files, and its command up to maxOperands.
	maxNamed, maxOperands = 3, 10
)

// tell queues a notice for a session's next event that can show one.
func (t *Timeline) tell(id, notice string) {
	if own := t.head.Sessions[id]; own != nil && len(own.Untold) < maxUntold {
		own.Untold = append(own.Untold, notice)
	}
}

// tellLosses tells each action's session of the unsaved work that it turns out to have deleted or emptied.
func (t *Timeline) tellLosses(entry *Entry) {
	moved := map[content.ID]bool{}
	for _, c := range entry.Changes {
		moved[c.To.Content] = !c.To.Content.IsZero()
	}
	for _, r := range t.head.Running {
		var lost []Change
		for _, c := range entry.Changes {
			toldAlready := r.Rewind || r.Saved && r.expects(c.Path)
			isOwn := slices.Contains(c.By, r.ID) || c.By == nil && !r.Exact && r.abandoned && r.ID == entry.Unended[len(entry.Unended)-1]
			if Destroys(c.Change) && c.Repo == "" && !moved[c.From.Content] && !toldAlready && isOwn {
				lost = append(lost, c)
			}
		}
		if lost = t.NotInGit(lost); len(lost) > 0 {
			t.tell(r.Session, lossNotice(r, lost))
		}
		isGitFolder := func(c Change) bool {
			return c.Path == c.Repo+"/HEAD" && Common(c.Repo) == c.Repo && c.To.Kind == snapshot.Absent &&
				!moved[c.From.Content] && slices.Contains(c.By, r.ID)
		}
		if i := slices.IndexFunc(entry.Changes, isGitFolder); i >= 0 && !r.Rewind && !r.Saved {
			t.tell(r.Session, display.Line(fmt.Sprintf("guard: `%s` deleted the repository %s; to restore: guard rewind %s",
				r.Text, entry.Changes[i].Repo, r.ID)))
		}
	}
}

// Destroys reports whether a change deletes or empties a file that had content, and is not build output.
func Destroys(c snapshot.Change) bool {
	return !c.Output && c.From.Kind == snapshot.File && c.From.Size > 0 && (c.To.Kind != snapshot.File || c.To.Size == 0)
}

func lossNotice(r running, lost []Change) string {
	var deleted, emptied, operands, did []string
	for _, c := range lost {
		name := string(c.Path)
		if c.To.Kind == snapshot.File {
			emptied = append(emptied, name)
		} else {
			deleted = append(deleted, name)
		}
		if strings.HasPrefix(name, "-") {
			name = "./" + name
		}
		if !c.From.Unsaved() {
			operands = append(operands, name)
		}
	}
	if deleted != nil {
		did = append(did, "deleted "+display.List(deleted, maxNamed))
	}
	if emptied != nil {
		did = append(did, "emptied "+display.List(emptied, maxNamed))
	}
	notice := fmt.Sprintf("guard: `%s` %s, which git cannot give back", r.Text, strings.Join(did, ", and "))
	all := ""
	if r.abandoned {
		notice = fmt.Sprintf("guard: the user, or else `%s`, whose end was not reported, %s", r.Text, strings.Join(did, ", and "))
		all = "--all "
	}
	switch {
	case operands == nil:
		return display.Line(notice + ", and which the timeline could not hold")
	case len(operands) > maxOperands:
		return display.Line(notice + "; to take back that action and all since: guard rewind " + all + r.ID)
	}
	return display.Line(notice + "; to restore: " + shellparse.Quote(append([]string{"guard", "rewind", r.ID}, operands...)))
}

// tellGaps tells a session of the gaps that are new, and forgets those that have closed.
func (t *Timeline) tellGaps(id string, table *snapshot.Table, found []snapshot.Gap, scansAll bool) {
	t.head.Gaps = slices.DeleteFunc(t.head.Gaps, func(gap snapshot.Gap) bool {
		node, _ := table.Lookup(string(gap.Path))
		switch {
		case !scansAll || slices.Contains(found, gap):
			return false
		case gap.Why == snapshot.TooLarge:
			return !node.Unsaved() && node.Kind != snapshot.Folder
		case gap.Why == noHistory:
			return node.Kind != snapshot.Folder || t.head.Repos[gap.Path].Whole && !t.head.Repos[gap.Path].Broken
		}
		return true
	})
	if t.head.Sessions[id] == nil {
		return
	}
	known := len(t.head.Gaps)
	for _, gap := range found {
		if len(t.head.Gaps) < maxGaps && !slices.Contains(t.head.Gaps, gap) {
			t.head.Gaps = append(t.head.Gaps, gap)
		}
	}
	for _, sentence := range describeGaps(t.head.Gaps[known:]) {
		t.tell(id, "guard: "+sentence)
	}
}

// Gaps says what the timeline does not cover, in sentences that are safe to show on a terminal.
func (t *Timeline) Gaps() []string {
	if len(t.head.Gaps) == 0 && TooWide(t.ws, t.ws.Root) {
		return describeGaps([]snapshot.Gap{{Path: ".", Why: tooWide}})
	}
	return describeGaps(t.head.Gaps)
}

func describeGaps(gaps []snapshot.Gap) (sentences []string) {
	for _, kind := range []struct {
		why    snapshot.Reason
		format string
	}{
		{tooWide, "this folder is too large for the timeline, which covers only the paths that an action names%.0s; " +
			"start in a project's own folder"},
		{snapshot.TooLarge, "too large for the timeline, so not covered: %s (see max_size and max_total under [checkpoints])"},
		{snapshot.Unreadable, "unreadable, so not covered by the timeline: %s"},
		{snapshot.OutOfTime, "not yet covered by the timeline, which ran out of time: %s"},
		{noHistory, "the timeline has no copy of the commits in %s, which is too large or cannot be read by git"},
	} {
		var names []string
		for _, gap := range gaps {
			if gap.Why == kind.why {
				names = append(names, string(gap.Path))
			}
		}
		if names != nil {
			sentences = append(sentences, display.Line(fmt.Sprintf(kind.format, display.List(names, maxNamed))))
		}
	}
	return sentences
}
