package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/shellparse"
)

// A row is one fact, for the screen or the page. Its strings are not escaped.
type row struct {
	label string
	// text may be cut short. A list in items is shortened by whole items instead.
	text  string
	items []string
	// detail follows the text, and is cut only after it.
	detail string
	// reason is a rule's, for which only the page has room.
	reason string
	// command is what to run about it. It is never cut.
	command string
}

// The labels of rows.
const (
	labelChanged  = "changed"
	labelCommit   = "commit"
	labelGit      = "git"
	labelPushed   = "pushed"
	labelLasting  = "no undo"
	labelSaved    = "saved"
	labelDeleted  = "deleted"
	labelRefused  = "refused"
	labelAsked    = "asked"
	labelObserved = "observed"
	labelRewound  = "rewound"
	labelWaiting  = "waiting"
)

// events returns a prompt's rows, other than those of its files, by kind.
func (p *Prompt) events() [][]row {
	var lasting, rewound []row
	for _, a := range p.Actions {
		for _, command := range a.Irreversible {
			r := row{label: labelLasting, text: command}
			if a.asked {
				r.detail = "(if it was approved)"
			}
			lasting = append(lasting, r)
		}
		if a.Rewind {
			rewound = append(rewound, row{
				label: labelRewound, text: quoted(a.Text), detail: "changed " + count(len(a.Files), "file"), command: rewindLine(a.Point),
			})
		}
	}
	return append(p.gitRows(), distinct(lasting), mapped(p.Saved, Saved.row), mapped(p.Deleted, Deleted.row),
		objectionRows(labelRefused, p.Refused), objectionRows(labelAsked, p.Asked), objectionRows(labelObserved, p.Observed), rewound)
}

// gitRows returns the rows for commits, for git's other state and for pushes. Staging alone is not worth one.
func (c Changes) gitRows() [][]row {
	var state []row
	isIndex := func(name string) bool { return strings.HasPrefix(name, "the index") }
	if names := slices.DeleteFunc(slices.Clone(c.Git), isIndex); len(names) > 0 {
		state = []row{{label: labelGit, items: names}}
	}
	return [][]row{
		mapped(c.Commits, func(c Commit) row { return row{label: labelCommit, text: fmt.Sprintf("%.7s %s", c.ID, c.Subject)} }),
		state,
		distinct(mapped(c.Pushes, func(branch string) row { return row{label: labelPushed, text: branch} })),
	}
}

func (s Saved) row() row {
	return row{
		label: labelSaved, text: someOf(s.Names, s.Count) + " before " + quoted(s.Action), command: "guard undo " + s.Checkpoint,
	}
}

func (d Deleted) row() row {
	const longestOperands = 40
	r := row{label: labelDeleted, text: someOf(d.Paths, len(d.Paths)) + ", not in git, by " + quoted(d.Action)}
	if d.Point == "" {
		r.detail = "(too large to keep)"
		return r
	}
	operands := shellparse.Quote(mapped(d.names, func(name string) string {
		if strings.HasPrefix(name, "-") {
			return "./" + name
		}
		return name
	}))
	if len(operands) > longestOperands || display.Line(operands) != operands || !slices.Equal(d.names, d.Paths) {
		operands = "PATH..."
	}
	r.command = rewindLine(d.Point) + " " + operands
	return r
}

func objectionRows(label string, objections []Objection) []row {
	return distinct(mapped(objections, func(o Objection) row {
		// What follows the first sentence is advice to the agent.
		reason := strings.SplitAfterN(o.Reason, ". ", 2)[0]
		return row{label: label, text: o.label, detail: "(" + cmp.Or(o.ruleLabel, o.Decision) + ")", reason: reason}
	}))
}

func (r Request) row() row {
	return row{
		label: labelWaiting, text: r.Action, detail: "(until " + r.Expires.Local().Format("15:04") + ")",
		command: "guard approve " + r.Code,
	}
}

// distinct merges rows that are the same, and says how often each came.
func distinct(rows []row) (merged []row) {
	times := map[[2]string]int{}
	for _, r := range rows {
		key := [2]string{r.text, r.detail}
		if times[key]++; times[key] == 1 {
			merged = append(merged, r)
		}
	}
	for i, r := range merged {
		if n := times[[2]string{r.text, r.detail}]; n > 1 {
			merged[i].detail = strings.TrimSpace(fmt.Sprintf("%s %d times", r.detail, n))
		}
	}
	return merged
}

// merge returns one prompt that holds all that several did. The lines of each file are added up.
func merge(prompts []*Prompt) *Prompt {
	all, at := &Prompt{}, map[string]int{}
	for _, p := range prompts {
		for _, file := range p.Files {
			i, seen := at[file.Path]
			if !seen {
				at[file.Path], all.Files = len(all.Files), append(all.Files, file)
				continue
			}
			all.Files[i].Lines = new(sum([]File{all.Files[i], file}))
			if file.Status == Removed || all.Files[i].Status == Removed {
				all.Files[i].Status = file.Status
			}
		}
		all.Point = cmp.Or(all.Point, p.Point)
		all.Commits, all.Pushes = append(all.Commits, p.Commits...), append(all.Pushes, p.Pushes...)
		all.Git, all.Actions = append(all.Git, p.Git...), append(all.Actions, p.Actions...)
		all.Saved, all.Deleted = append(all.Saved, p.Saved...), append(all.Deleted, p.Deleted...)
		all.Refused, all.Asked = append(all.Refused, p.Refused...), append(all.Asked, p.Asked...)
		all.Observed = append(all.Observed, p.Observed...)
	}
	all.Git = slices.Compact(slices.Sorted(slices.Values(all.Git)))
	return all
}

func sum(files []File) (total Lines) {
	for _, file := range files {
		if file.Lines != nil {
			total.Added, total.Removed = total.Added+file.Lines.Added, total.Removed+file.Lines.Removed
		}
	}
	return total
}

// String returns "+3 -1", without a side that is zero.
func (l Lines) String() string {
	var sides []string
	if l.Added > 0 {
		sides = append(sides, fmt.Sprintf("+%d", l.Added))
	}
	if l.Removed > 0 {
		sides = append(sides, fmt.Sprintf("-%d", l.Removed))
	}
	return strings.Join(sides, " ")
}

// tally counts what a prompt did, as in "3 files +10 -2", "1 commit", "2 refused".
func (p *Prompt) tally() (parts []string) {
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, strings.TrimSpace(text))
		}
	}
	add(len(p.Files), count(len(p.Files), "file")+" "+sum(p.Files).String())
	add(len(p.Commits), count(len(p.Commits), "commit"))
	add(len(p.Pushes), count(len(p.Pushes), "push"))
	add(p.deletedFiles(), fmt.Sprintf("%d unsaved deleted", p.deletedFiles()))
	add(len(p.Saved), fmt.Sprintf("%d saved", len(p.Saved)))
	add(len(p.Refused), fmt.Sprintf("%d refused", len(p.Refused)))
	add(len(p.Asked), fmt.Sprintf("%d asked", len(p.Asked)))
	add(len(p.Observed), fmt.Sprintf("%d observed", len(p.Observed)))
	return parts
}

func (p *Prompt) deletedFiles() (n int) {
	for _, deleted := range p.Deleted {
		n += len(deleted.Paths)
	}
	return n
}

// title returns a prompt's text on one line.
func (p *Prompt) title() string {
	return cmp.Or(strings.Join(strings.Fields(p.Text), " "), "(no prompt recorded)")
}

// place returns the project's path, with ~ for the home folder.
func (r *Report) place() string {
	if rest, inHome := system.Paths().Rel(r.Project, r.home); inHome {
		return pathText(filepath.Join("~", rest))
	}
	return pathText(r.Project)
}

// sessionName names the session of commands that were run outside any agent, whose id is the project's path.
func (r *Report) sessionName(id string) string {
	if id == r.Project {
		return "(no id)"
	}
	return id
}

// period returns "Mon 5 Jan 23:10 to 04:02", with the second day if it is more than a night later.
func (r *Report) period() string {
	start, end := r.Start.Local().Format(dayAndTime), r.End.Local().Format(dayAndTime)
	switch {
	case start == end:
		return start
	case r.spansDays():
		return start + " to " + end
	}
	return start + " to " + r.clock(r.End)
}

const dayAndTime = "Mon 2 Jan 15:04"

func (r *Report) spansDays() bool { return r.End.Sub(r.Start) > 20*time.Hour }

// clock formats a moment within the report.
func (r *Report) clock(moment time.Time) string {
	if r.spansDays() {
		return moment.Local().Format("Jan _2 15:04")
	}
	return moment.Local().Format("15:04")
}

// size returns "3 prompts, 41 actions". Actions that only read count too.
func (r *Report) size() string {
	var prompts, judged, recorded int
	for _, p := range r.Prompts {
		if recorded += len(p.Actions); p.Text != "" {
			prompts++
		}
	}
	for _, n := range r.Decisions {
		judged += n
	}
	actions := count(max(judged, recorded), "action")
	if prompts == 0 {
		return actions
	}
	return count(prompts, "prompt") + ", " + actions
}

// nothing says that a report is empty.
func (r *Report) nothing() string {
	if r.since.IsZero() {
		return "Nothing is recorded in " + r.place() + " yet. guard doctor checks the hooks."
	}
	return "Nothing is recorded in " + r.place() + " since " + r.since.Local().Format(dayAndTime) + "."
}

// byCount returns the keys, the most frequent first.
func byCount(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

func count(n int, noun string) string {
	if noun == "push" && n != 1 {
		return fmt.Sprintf("%d pushes", n)
	}
	return display.Count(n, noun)
}

// someOf lists the first few of total names.
func someOf(names []string, total int) string {
	const most = 3
	if total <= min(most, len(names)) {
		return display.List(names, most)
	}
	names = names[:min(most-1, len(names))]
	return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), total-len(names))
}

func quoted(command string) string { return "`" + command + "`" }

func rewindLine(point string) string {
	if point == "" {
		return ""
	}
	return "guard rewind " + point
}
