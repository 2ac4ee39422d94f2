package report

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/timeline"
)

// addChanges works out what each action, each prompt and everyone else changed.
func (b *builder) addChanges() {
	others := b.othersChanges()
	all := []*timeline.Point{others}
	for _, p := range b.Prompts {
		all = append(all, mapped(p.Actions, func(a *Action) *timeline.Point { return a.source })...)
	}
	b.fetch(all)
	b.Others = b.changesOf(others)
	for _, p := range b.Prompts {
		var forward []*timeline.Point
		for _, a := range p.Actions {
			if a.Changes = b.changesOf(a.source); a.Rewind {
				continue
			}
			forward = append(forward, a.source)
			if len(a.source.Names()) > 0 {
				p.Point = forward[0].ID
			}
		}
		p.Changes = b.changesOf(forward...)
	}
}

// othersChanges returns, as if it were one action, what else changed from the report's first point until a later
// session took over.
func (b *builder) othersChanges() *timeline.Point {
	others, own := &timeline.Point{}, map[string]bool{}
	isOwn := func(id string) bool { return own[id] }
	for _, entry := range b.log {
		if len(own) > 0 {
			for _, c := range entry.Changes {
				if !slices.ContainsFunc(c.By, isOwn) {
					others.Files = append(others.Files, c.Change)
				}
			}
			for _, c := range entry.Repos {
				if !slices.ContainsFunc(c.By, isOwn) {
					others.Git = append(others.Git, c)
				}
			}
		}
		if entry.IsPoint() && b.covers(entry.Session, entry.Time) {
			own[entry.ID] = true
		} else if entry.IsPoint() && entry.Time.After(b.End) {
			break
		}
	}
	return others
}

// fetch gets from git, at once, the content that was left to it.
func (b *builder) fetch(points []*timeline.Point) {
	var nodes []snapshot.Node
	for _, point := range points {
		for _, c := range point.Files {
			for _, node := range []snapshot.Node{c.From, c.To} {
				if c.Repo == "" && node.Size <= timeline.MaxText {
					nodes = append(nodes, node)
				}
			}
		}
	}
	if err := b.contents.Fetch(nodes...); err != nil {
		b.note("Some lines are not counted: %v", err)
	}
}

// changesOf returns the net changes of a run of actions.
func (b *builder) changesOf(points ...*timeline.Point) Changes {
	changes := Changes{Files: []File{}, Commits: []Commit{}, Pushes: []string{}, Git: []string{}}
	var files []snapshot.Change
	for _, point := range points {
		files = append(files, point.Files...)
		rest := timeline.Point{
			Files: slices.DeleteFunc(slices.Clone(point.Files), func(c snapshot.Change) bool { return c.Repo == "" }),
		}
		for _, repo := range point.Git {
			for _, commit := range slices.Backward(repo.Commits) {
				changes.Commits = append(changes.Commits, Commit(commit))
			}
			if len(repo.Commits) == 0 {
				rest.Git = append(rest.Git, repo)
			}
		}
		changes.Pushes = append(changes.Pushes, mapped(point.Pushes(), pathText)...)
		changes.Git = append(changes.Git, mapped(rest.Names(), pathText)...)
	}
	slices.Sort(changes.Git)
	changes.Git = slices.Compact(changes.Git)
	net := timeline.Net(files)
	for i, c := range net {
		holdsNext := i+1 < len(net) && snapshot.Within(string(net[i+1].Path), string(c.Path))
		if !holdsNext || !isFolder(c) {
			changes.Files = append(changes.Files, b.fileOf(c))
		}
	}
	return changes
}

// isFolder reports whether neither side of a change has content.
func isFolder(c snapshot.Change) bool {
	isBare := func(n snapshot.Node) bool { return n.Kind == snapshot.Folder || n.Kind == snapshot.Absent }
	return isBare(c.From) && isBare(c.To)
}

func (b *builder) fileOf(c snapshot.Change) File {
	file := File{Path: pathText(string(c.Path)), Status: Modified, change: c}
	if c.From.Kind == snapshot.Absent {
		file.Status = Created
	} else if c.To.Kind == snapshot.Absent {
		file.Status = Removed
	}
	if isFolder(c) {
		file.Path += "/"
	}
	if isFolder(c) || c.From.Unsaved() || c.To.Unsaved() {
		return file
	}
	key := [2]content.ID{c.From.Content, c.To.Content}
	if _, known := b.counted[key]; !known {
		b.counted[key] = nil
		from, fromErr := b.contents.Text(c.From)
		to, toErr := b.contents.Text(c.To)
		if fromErr == nil && toErr == nil {
			b.counted[key] = new(countLines(from, to))
		}
	}
	file.Lines = b.counted[key]
	return file
}

// pathText redacts a name. If it is not UTF-8, which JSON cannot hold, it is escaped too.
func pathText(name string) string {
	if name = audit.Redact(name); !utf8.ValidString(name) {
		return display.Line(name)
	}
	return name
}

// addDeleted lists the files that existed before a prompt and that it destroyed, unless git has them, a checkpoint
// names them, or their content has turned up again.
func (b *builder) addDeleted() {
	lastSeen := map[content.ID]int{}
	type loss struct {
		point string
		snapshot.Change
	}
	lostAt := map[loss]int{}
	for i, entry := range b.log {
		for _, c := range entry.Changes {
			if !c.To.Content.IsZero() {
				lastSeen[c.To.Content] = i + 1
			}
			for _, id := range c.By {
				if timeline.Destroys(c.Change) {
					lostAt[loss{id, c.Change}] = i + 1
				}
			}
		}
	}
	var candidates []timeline.Change
	for _, p := range b.Prompts {
		gone := map[string]bool{}
		for _, file := range p.Files {
			gone[string(file.change.Path)] = timeline.Destroys(file.change)
		}
		for _, a := range p.Actions {
			for _, c := range a.source.Files {
				if !a.Rewind && gone[string(c.Path)] && lastSeen[c.From.Content] < lostAt[loss{a.Point, c}] && !p.saves(a, c) {
					candidates = append(candidates, timeline.Change{Change: c, By: []string{a.Point}})
				}
			}
		}
	}
	lost := map[string][]snapshot.Change{}
	for _, c := range b.contents.NotInGit(candidates) {
		lost[c.By[0]] = append(lost[c.By[0]], c.Change)
	}
	for _, p := range b.Prompts {
		for _, a := range p.Actions {
			held, unheld := Deleted{Action: a.Text, Point: a.Point}, Deleted{Action: a.Text}
			for _, c := range lost[a.Point] {
				if c.From.Unsaved() {
					unheld.names = append(unheld.names, string(c.Path))
				} else {
					held.names = append(held.names, string(c.Path))
				}
			}
			for _, deleted := range []Deleted{unheld, held} {
				if deleted.Paths = mapped(deleted.names, pathText); deleted.names != nil {
					p.Deleted = append(p.Deleted, deleted)
				}
			}
		}
	}
}

// saves reports whether an action's checkpoint names the path of a change.
func (p *Prompt) saves(a *Action, c snapshot.Change) bool {
	return slices.ContainsFunc(p.Saved, func(saved Saved) bool {
		return saved.Checkpoint == a.source.Checkpoint && slices.ContainsFunc(saved.Names, func(name string) bool {
			return snapshot.Within(string(c.Path), strings.TrimSuffix(name, "/"))
		})
	})
}
