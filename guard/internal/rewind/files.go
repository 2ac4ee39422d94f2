package rewind

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/progent-guard/guard/guard/internal/restore"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

type fileSteps map[state.Text][]step[snapshot.Node]

// fileSteps returns the changes to each path since the point, and the git folder of those paths that have one.
func (p *Plan) fileSteps() (steps fileSteps, repoOf map[state.Text]state.Text) {
	steps, repoOf = fileSteps{}, map[state.Text]state.Text{}
	for i, entry := range p.since {
		for _, c := range entry.Changes {
			switch taken := p.takes(c.By); {
			case c.From.Kind == snapshot.Absent && c.To.Kind == snapshot.Absent:
				if taken && p.wants(c.Path) && !workspace.Exists(p.timeline.Abs(c.Path)) && !slices.Contains(p.Unbuilt, string(c.Path)) {
					p.Unbuilt = append(p.Unbuilt, string(c.Path))
				}
			case taken || p.isOthers(c.By):
				p.output[c.Path] = c.Output
				steps[c.Path] = append(steps[c.Path], step[snapshot.Node]{c.From, c.To, taken, i})
				repoOf[c.Path] = c.Repo
			}
		}
	}
	return steps, repoOf
}

// planFiles reverses the steps of each path. It includes git's files, which planRepos then sorts out.
func (p *Plan) planFiles(all fileSteps, repoOf map[state.Text]state.Text) {
	byPath := func(a, b state.Text) int { return restore.ComparePaths(string(a), string(b)) }
	var unlocks []snapshot.Change
	for _, name := range slices.SortedFunc(maps.Keys(all), byPath) {
		steps, isGit := all[name], repoOf[name] != ""
		now, covered := p.table.Lookup(string(name))
		if !covered { // as when a root has expired: the last that is known may be out of date
			now = steps[len(steps)-1].to
		}
		holdsWanted := func(wanted state.Text) bool { return snapshot.Within(string(wanted), string(name)) }
		isNeededAbove := now.Kind != snapshot.Folder && slices.ContainsFunc(p.target.Names, holdsWanted)
		if !p.wants(name) && !isNeededAbove {
			continue
		}
		taken := takenSteps(steps, snapshot.Node.Same)
		if taken == nil && isNeededAbove {
			// A file that is asked for by name is wanted back, whoever changed it.
			taken = []step[snapshot.Node]{{from: steps[0].from, to: now}}
		}
		if c, ok := p.unlocking(name, now); ok && taken != nil && covered {
			unlocks = append(unlocks, c)
		}
		planned, merged, ok := p.reverseFile(now, taken)
		switch {
		case taken == nil:
			if !isGit && !p.output[name] && now.Kind != snapshot.Folder && steps[0].from.Kind != snapshot.Folder && !now.Same(steps[0].from) {
				p.Kept = append(p.Kept, string(name))
			}
		case !ok && isGit && !isPlainGitFile(name, repoOf[name]):
		case !ok:
			p.leave(string(name), Conflict)
		case planned == now:
		case !covered || now.Unsaved() || p.isLocked(name, now):
			p.leave(string(name), NotSaved)
		default:
			p.Files = append(p.Files, snapshot.Change{Path: name, From: now, To: planned, Repo: repoOf[name]})
			if merged && !isGit && !p.output[name] {
				p.Merged = append(p.Merged, string(name))
			}
		}
	}
	if p.Unlocks = unlocks != nil; p.Unlocks {
		p.Files, p.Left = unlocks, nil
	}
}

// reverseFile returns the state of a path once the steps are reversed, and whether that took a merge. It is not ok
// if the steps conflict with what others did.
func (p *Plan) reverseFile(now snapshot.Node, steps []step[snapshot.Node]) (planned snapshot.Node, merged, ok bool) {
	planned = now
	for _, s := range steps {
		switch {
		case planned.Same(s.to):
			planned = s.from
		case planned.Same(s.from), s.from.Same(s.to) && !s.from.Unsaved():
		case planned.Kind != s.to.Kind || planned.Kind != s.from.Kind || planned.Kind == snapshot.Link:
			return now, false, false
		default:
			if planned, ok = p.merge(s.to, planned, s.from); !ok {
				return now, false, false
			}
			merged = planned.Kind == snapshot.File
		}
	}
	return planned, merged, true
}

// merge applies to ours the change from base to theirs. All three are files, or all are folders.
func (p *Plan) merge(base, ours, theirs snapshot.Node) (merged snapshot.Node, ok bool) {
	merged = ours
	if ours.Perm == base.Perm {
		merged.Perm = theirs.Perm
	}
	switch {
	case ours.Unsaved() || base.Unsaved() || theirs.Unsaved():
		return ours, false
	case theirs.Content == base.Content || theirs.Content == ours.Content:
		return merged, true
	case ours.Content == base.Content:
		merged.Content, merged.Size = theirs.Content, theirs.Size
		return merged, true
	}
	text, ok := p.mergeLines(ours, base, theirs)
	merged.Content, merged.Size = p.timeline.Hold([]byte(text)), int64(len(text))
	return merged, ok
}

// mergeLines has git merge three text files: ours, the base and theirs.
func (p *Plan) mergeLines(files ...snapshot.Node) (merged string, ok bool) {
	dir, err := os.MkdirTemp("", "guard-merge-")
	if err != nil {
		return "", false
	}
	defer os.RemoveAll(dir)
	for i, node := range files {
		text, err := p.timeline.Text(node)
		if err != nil || os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), []byte(text), 0o600) != nil {
			return "", false
		}
	}
	merged, err = p.timeline.Workspace().GitIn(dir).Run("merge-file", "--quiet", "--stdout", "0", "1", "2")
	return merged, err == nil
}

// leaveUnavailable leaves the files whose planned content is neither stored nor in git.
func (p *Plan) leaveUnavailable() error {
	var nodes []snapshot.Node
	for _, c := range p.Files {
		nodes = append(nodes, c.To)
	}
	if err := p.timeline.Fetch(nodes...); err != nil {
		return err
	}
	p.Files = slices.DeleteFunc(p.Files, func(c snapshot.Change) bool {
		return !p.timeline.Has(c.To) && p.leave(string(c.Path), NotKept)
	})
	return nil
}

// leaveObstructed leaves each folder that still holds something, and each path under what stays a file or a symlink.
func (p *Plan) leaveObstructed() {
	planned := map[string]snapshot.Kind{}
	for _, repo := range p.repos {
		if repo.fate == removed {
			planned[string(repo.name)] = snapshot.Absent
		}
	}
	stays := func(name string) bool { kind, changes := planned[name]; return !changes || kind != snapshot.Absent }
	for _, c := range slices.Backward(p.Files) {
		name := string(c.Path)
		switch {
		case !stays(name), c.From.Kind != snapshot.Folder || c.To.Kind == snapshot.Folder,
			!slices.ContainsFunc(p.table.Children(name), stays):
			planned[name] = c.To.Kind
		case c.To.Kind != snapshot.Absent:
			p.leave(name, Conflict)
		}
	}
	p.Files = slices.DeleteFunc(p.Files, func(c snapshot.Change) bool {
		if _, ok := planned[string(c.Path)]; !ok || c.To.Kind == snapshot.Absent {
			return !ok
		}
		for dir := snapshot.Parent(string(c.Path)); dir != snapshot.Parent(dir); dir = snapshot.Parent(dir) {
			kind, changes := planned[dir]
			if !changes {
				now, _ := p.table.Lookup(dir)
				kind = now.Kind
			}
			if kind == snapshot.File || kind == snapshot.Link {
				return p.leave(string(c.Path), Conflict)
			}
		}
		return false
	})
}
