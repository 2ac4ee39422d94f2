package rewind

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/timeline"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// visible returns the changes that concern a user: those to the work tree, and to the settings of a working repository.
func (p *Plan) visible() []snapshot.Change {
	return slices.DeleteFunc(slices.Clone(p.Files), func(c snapshot.Change) bool {
		return c.Repo != "" && (!timeline.IsGitSetting(c) || p.hasFate(c.Repo, revived) && c.From.Kind == snapshot.Absent)
	})
}

// Effects returns what the plan does to paths, for the policy to judge. routine are the changes that take back what
// the session itself did to git's settings. Like those to refs they need no question, though a policy may deny them.
func (p *Plan) Effects(source string) (effects, routine []shellparse.Effect) {
	for _, c := range p.visible() {
		e := p.effect(shellparse.Write, source, c)
		if c.From.Kind == snapshot.Absent {
			e.Kind = shellparse.Create
		} else if c.To.Kind == snapshot.Absent {
			e.Kind = shellparse.Delete
		}
		if c.Repo != "" && !p.target.All && p.target.Names == nil {
			routine = append(routine, e)
		} else {
			effects = append(effects, e)
		}
	}
	return effects, routine
}

// Worktrees returns the linked work trees that the plan brings back.
func (p *Plan) Worktrees() (revived []workspace.Repo) {
	for _, c := range p.Files {
		if c.Path != c.Repo+"/gitdir" || c.From.Kind != snapshot.Absent || timeline.Common(c.Repo) == c.Repo {
			continue
		}
		if pointer, err := p.timeline.Text(c.To); err == nil {
			revived = append(revived, workspace.Repo{
				Top:    filepath.Dir(snapshot.Abs(p.timeline.Abs(c.Repo), strings.TrimSpace(pointer))),
				GitDir: p.timeline.Abs(c.Repo), CommonDir: p.timeline.Abs(timeline.Common(c.Repo)),
			})
		}
	}
	return revived
}

// Reads returns a read of each file whose lines a diff would show.
func (p *Plan) Reads(source string) (reads []shellparse.Effect) {
	for _, c := range p.visible() {
		if c.From.Kind == snapshot.File || c.To.Kind == snapshot.File {
			reads = append(reads, p.effect(shellparse.Read, source, c))
		}
	}
	return reads
}

func (p *Plan) effect(kind shellparse.Kind, source string, c snapshot.Change) shellparse.Effect {
	path := p.timeline.Abs(c.Path)
	return shellparse.Effect{Kind: kind, Source: source, Dir: p.timeline.Workspace().Root, Path: path, Resolved: path}
}

// Names describes what the plan restores and what it removes. A folder that is removed stands for its contents.
func (p *Plan) Names() (restored, removedNames []string) {
	changes := p.visible()
	for i, c := range changes {
		name, last := string(c.Path), len(removedNames)-1
		switch {
		case c.To.Kind == snapshot.Absent:
			if last < 0 || !snapshot.Within(name, removedNames[last]) {
				removedNames = append(removedNames, name)
			}
		case c.To.Kind != snapshot.Folder || i+1 == len(changes) || !snapshot.Within(string(changes[i+1].Path), name):
			restored = append(restored, name)
		}
	}
	for _, r := range p.repos {
		switch {
		case r.fate == removed:
			if !slices.ContainsFunc(removedNames, func(dir string) bool { return snapshot.Within(string(r.name), dir) }) {
				removedNames = append(removedNames, string(r.name))
			}
		case p.revives(r) || r.lacksObjects:
			restored = append(restored, string(r.name))
		}
		for _, ref := range r.refs {
			if name := timeline.InRepo(gitstate.RefLabel(ref.Name), r.name); ref.To == "" {
				removedNames = append(removedNames, name)
			} else {
				restored = append(restored, name)
			}
		}
		if r.stashes != nil {
			restored = append(restored, timeline.InRepo("the stash list", r.name))
		}
		if r.index.anew || len(r.index.remove)+len(r.index.add) > 0 {
			restored = append(restored, timeline.InRepo("the index", r.name))
		}
	}
	if restored == nil && removedNames == nil && !p.Empty() {
		restored = []string{"git's record of a merge or rebase"}
	}
	return restored, removedNames
}

// Notes tell what the rewind keeps, leaves and cannot take back. They are safe to show on a terminal.
func (p *Plan) Notes() (notes []string) {
	const most = 5
	note := func(names []string, format string) {
		if len(names) > 0 {
			notes = append(notes, display.Line(fmt.Sprintf(format, display.List(names, most))))
		}
	}
	note(p.Kept, "keeps the changes to %s, which are not known to be this session's (--all takes those back too)")
	note(p.Unbuilt, "does not bring back %s, which a tool can build again")
	note(p.Merged, "keeps others' changes within %s")
	for why, format := range []string{
		Conflict: "leaves %s, which someone else changed too; to take back their changes as well: guard rewind --all " +
			p.Point.ID + " [PATH...]",
		NotKept:   "leaves %s, whose earlier content was too large or unreadable, or is no longer in git",
		NotSaved:  "leaves %s, which could not be recorded first",
		Forbidden: "leaves %s, which the policy protects",
	} {
		var names []string
		for _, left := range p.Left {
			if left.Why == Reason(why) {
				names = append(names, left.Name)
			}
		}
		note(names, format)
	}
	note(p.Irreversible, "cannot take back %s")
	for _, r := range p.repos {
		if p.revives(r) && !r.known.Whole && timeline.Common(r.name) == r.name {
			note([]string{string(r.name)}, "has only the commits of %s that no remote had; fetch the rest")
		}
	}
	return notes
}

// Diff writes what the plan would change. It hides the lines of the files for which secret is true.
func (p *Plan) Diff(w io.Writer, secret func(path string) bool) error {
	changes := p.visible()
	var nodes []snapshot.Node
	for _, c := range changes {
		nodes = append(nodes, c.From)
	}
	if err := p.timeline.Fetch(nodes...); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, c := range changes {
		fmt.Fprintln(out, display.Line(string(c.Path)+": "+timeline.Describe(c)))
		hasFile := c.From.Kind == snapshot.File || c.To.Kind == snapshot.File
		if hasFile && secret(p.timeline.Abs(c.Path)) {
			fmt.Fprintln(out, "  (not shown: the policy keeps this file from being read)")
		} else if diff, err := p.timeline.Diff(c, "now/", "then/"); err != nil {
			fmt.Fprintln(out, "  (not shown: "+display.Line(err.Error())+")")
		} else {
			fmt.Fprint(out, diff)
		}
	}
	for _, r := range p.repos {
		for _, line := range p.describeRepo(r) {
			fmt.Fprintln(out, display.Line(line))
		}
	}
	return out.Flush()
}

func (p *Plan) describeRepo(r *repoPlan) (lines []string) {
	add := func(what string, from, to state.Text) {
		short := func(value state.Text) string {
			if strings.HasPrefix(string(value), "refs/") {
				return gitstate.RefLabel(value)
			}
			return fmt.Sprintf("%.12s", cmp.Or(value, "missing"))
		}
		lines = append(lines, fmt.Sprintf("%s: %s -> %s", timeline.InRepo(what, r.name), short(from), short(to)))
	}
	if r.fate == removed {
		lines = append(lines, string(r.name)+": repository -> missing")
	} else if p.revives(r) || r.lacksObjects {
		lines = append(lines, string(r.name)+": missing or broken -> repository")
	}
	staged := map[state.Text][2]state.Text{}
	var names []state.Text
	for side, entries := range [][]gitstate.IndexEntry{r.index.remove, r.index.add} {
		for _, entry := range entries {
			sides := staged[entry.Path]
			sides[side] = state.Text(entry.Object)
			staged[entry.Path], names = sides, append(names, entry.Path)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		add("staged "+string(name), staged[name][0], staged[name][1])
	}
	if r.stashes != nil {
		for _, stash := range r.stashes.From {
			if !stash.In(r.stashes.To) {
				add("stash ("+string(stash.Message)+")", state.Text(stash.Commit), "")
			}
		}
		for _, stash := range r.stashes.To {
			if !stash.In(r.stashes.From) {
				add("stash ("+string(stash.Message)+")", "", state.Text(stash.Commit))
			}
		}
	}
	for _, ref := range r.refs {
		add(gitstate.RefLabel(ref.Name), ref.From, ref.To)
	}
	return lines
}
