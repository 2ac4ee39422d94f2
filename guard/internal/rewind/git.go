package rewind

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/timeline"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// A fate says how a rewind treats a git folder.
type fate int

const (
	// updated is a working repository. Its refs, stashes and index are set through git.
	updated fate = iota
	// revived is one that is gone or broken. All its recorded files are written back, and its archived objects.
	revived
	// removed is one that the session made.
	removed
	untouched
)

// A repoPlan is what a rewind does to one git folder.
type repoPlan struct {
	name  state.Text
	fate  fate
	known timeline.Repo
	now   timeline.RepoState
	// top is the absolute path of its work tree. shared says that this is someone else's: it exists and is not covered.
	top    string
	shared bool
	// lacksObjects says that it needs the archive's objects even for its present state.
	lacksObjects bool
	// sharedIndexes are the files that earlier split indexes need and that are gone.
	sharedIndexes map[string]snapshot.Node

	refs    []timeline.RefChange // from the present to the planned value
	stashes *timeline.StashChange
	index   indexPlan
}

func (r *repoPlan) changes() bool {
	return r.fate == removed || r.lacksObjects || r.index.anew || len(r.refs) > 0 || r.stashes != nil || len(r.index.remove)+len(r.index.add) > 0
}

// isPlainGitFile reports whether one of git's files is restored as a file even in a working repository.
func isPlainGitFile(name, repo state.Text) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(string(name), string(repo)+"/"), "/")
	return timeline.IsGitSetting(snapshot.Change{Path: name, Repo: repo}) || slices.Contains(gitstate.OperationFiles, first) ||
		first == "worktrees" || first == "modules" || first == "gitdir" || first == "locked"
}

// planRepos plans each git folder, and keeps of git's files only those that its fate calls for.
func (p *Plan) planRepos(steps fileSteps) error {
	byName := map[state.Text]*repoPlan{}
	names := p.timeline.RepoNames()
	for _, c := range p.Files {
		if c.Path == c.Repo && c.From.Kind == snapshot.Folder && c.To.Kind != snapshot.Folder && !slices.Contains(names, c.Path) {
			names = append(names, c.Path) // one that git could never read
		}
	}
	for _, name := range names {
		r := &repoPlan{name: name, top: p.workTreeOf(name)}
		var err error
		if r.known, r.now, err = p.timeline.Repo(name); err != nil {
			return err
		}
		_, covered := p.table.Lookup(snapshot.Name(p.timeline.Workspace().Root, r.top))
		r.shared = !covered && workspace.Exists(r.top)
		r.fate = p.fateOf(r)
		if node, _ := p.table.Lookup(string(name)); node.Kind == snapshot.Folder && (r.fate == updated || r.fate == revived) {
			r.lacksObjects = p.lacksObjects(r)
		}
		byName[name], p.repos = r, append(p.repos, r)
	}
	for _, r := range p.repos {
		if r.fate == updated {
			r.sharedIndexes = removedSharedIndexes(r.name, steps)
			if err := p.planState(r, steps[r.name+"/index"]); err != nil {
				return err
			}
		}
	}
	p.Files = slices.DeleteFunc(p.Files, func(c snapshot.Change) bool {
		r := byName[c.Path]
		if r == nil {
			r = byName[c.Repo]
		}
		switch {
		case r == nil || r.fate == revived: // a folder that git could never read is just files
			return false
		case r.fate == removed:
			return c.Path != r.name || c.To.Kind == snapshot.Absent // a .git file may take its place
		case r.fate == updated:
			return c.Path != r.name && (!isPlainGitFile(c.Path, r.name) || r.shared && !timeline.IsGitSetting(c))
		}
		return true
	})
	return nil
}

// workTreeOf returns the absolute path of a git folder's work tree.
func (p *Plan) workTreeOf(name state.Text) string {
	dir := p.timeline.Abs(name)
	pointer := ".."
	if timeline.Common(name) != name {
		text, _ := os.ReadFile(dir + "/gitdir") // without it, the work tree is gone
		pointer = filepath.Dir(strings.TrimSpace(string(text)))
	} else if filepath.Base(dir) != ".git" && workspace.Exists(dir) {
		text, _ := p.timeline.Git(name).Run("config", "--local", "core.worktree")
		pointer = strings.TrimSpace(text)
	}
	if filepath.IsAbs(pointer) {
		return filepath.Clean(pointer)
	}
	return filepath.Join(dir, pointer)
}

func (p *Plan) fateOf(r *repoPlan) fate {
	if _, err := os.Lstat(p.timeline.Abs(r.name)); errors.Is(err, fs.ErrPermission) {
		return untouched
	}
	at := slices.IndexFunc(p.Files, func(c snapshot.Change) bool { return c.Path == r.name })
	if now, _ := p.table.Lookup(string(r.name)); at < 0 && now.Kind != snapshot.Folder && p.target.Names == nil {
		return untouched // it was not there at the point either
	}
	if at < 0 || p.Files[at].To.Kind == snapshot.Folder {
		if r.known.Broken || p.hasDamagedRefs(r) {
			return revived
		}
		return updated
	}
	usedByOthers := slices.ContainsFunc(p.since, func(entry *timeline.Entry) bool {
		return slices.ContainsFunc(entry.Repos, func(c timeline.RepoChange) bool { return c.Repo == r.name && !p.takes(c.By) })
	})
	isLinked := timeline.Common(r.name) != r.name
	switch {
	case p.Files[at].From.Kind != snapshot.Folder:
		return revived
	case usedByOthers || r.shared:
		p.leave(string(r.name), Conflict)
	case !isLinked && (!r.known.Whole && p.hasObjects(r) || workspace.Exists(p.timeline.Abs(r.name+"/lfs/objects"))):
		p.leave(string(r.name), NotSaved)
	default:
		return removed
	}
	return untouched
}

// planState plans the refs, the stashes and the index of a working repository.
func (p *Plan) planState(r *repoPlan, indexSteps []step[snapshot.Node]) error {
	refSteps, stashSteps := map[state.Text][]step[state.Text]{}, []step[[]gitstate.Stash]{}
	head := r.now.Refs[timeline.Head]
	// Once a change to what is checked out stays, so do the earlier ones: HEAD, its branch and the index go together.
	barrier := -1
	for i, entry := range p.since {
		for _, c := range entry.Repos {
			taken := p.takes(c.By) && p.target.Names == nil
			for _, ref := range c.Refs {
				if c.Repo == r.name {
					refSteps[ref.Name] = append(refSteps[ref.Name], step[state.Text]{ref.From, ref.To, taken, i})
				}
				if !taken && (c.Repo == r.name && ref.Name == timeline.Head || c.Repo == timeline.Common(r.name) && ref.Name == head) {
					barrier = i
				}
			}
			if c.Stashes != nil && c.Repo == r.name {
				stashSteps = append(stashSteps, step[[]gitstate.Stash]{c.Stashes.From, c.Stashes.To, taken, i})
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(refSteps)) {
		if name == timeline.Head && r.shared {
			p.planRef(r, name, takenSteps(p.renames(r, refSteps[name]), equal))
			continue
		}
		if p.isCheckedOutByOthers(r.name, name) {
			if takenSteps(refSteps[name], equal) != nil {
				p.Kept = append(p.Kept, timeline.InRepo(gitstate.RefLabel(name), r.name))
			}
			continue
		}
		steps := refSteps[name]
		if name == timeline.Head || name == head {
			before := func(s step[state.Text]) bool { return s.entry <= barrier }
			if slices.ContainsFunc(steps, func(s step[state.Text]) bool { return s.taken && before(s) }) {
				p.leave(timeline.InRepo(gitstate.RefLabel(name), r.name), Conflict)
			}
			steps = slices.DeleteFunc(steps, before)
		}
		p.planRef(r, name, takenSteps(steps, equal))
		if name == timeline.Head && len(r.refs) > 0 {
			head = r.refs[0].To // HEAD sorts first
		}
	}
	if planned := reverseStashes(r.now.Stashes, stashSteps); !slices.EqualFunc(planned, r.now.Stashes, gitstate.Stash.Same) {
		r.stashes = &timeline.StashChange{From: r.now.Stashes, To: planned}
	}
	if r.shared {
		return nil
	}
	return p.planIndex(r, slices.DeleteFunc(indexSteps, func(s step[snapshot.Node]) bool { return s.entry <= barrier }))
}

// renames returns those steps of a HEAD with which it only followed a branch that was renamed.
func (p *Plan) renames(r *repoPlan, steps []step[state.Text]) []step[state.Text] {
	return slices.DeleteFunc(steps, func(s step[state.Text]) bool {
		return !slices.ContainsFunc(p.since[s.entry].Repos, func(c timeline.RepoChange) bool {
			deletes := func(ref timeline.RefChange) bool { return ref.Name == s.from && ref.To == "" }
			return c.Repo == timeline.Common(r.name) && slices.ContainsFunc(c.Refs, deletes) && !p.isCheckedOutByOthers(c.Repo, s.to)
		})
	})
}

// isCheckedOutByOthers reports whether someone else's work tree is on a branch, and the session's has not been.
func (p *Plan) isCheckedOutByOthers(common, branch state.Text) (byOthers bool) {
	for _, r := range p.repos {
		isOn := !r.known.Broken && r.now.Refs[timeline.Head] == branch
		switch {
		case timeline.Common(r.name) != common:
		case r.shared:
			byOthers = byOthers || isOn
		case isOn || p.hasUsed(r.name, branch):
			return false
		}
	}
	return byOthers
}

// hasUsed reports whether, since the point, the HEAD of a git folder has left a branch, or a rewind has moved it.
func (p *Plan) hasUsed(repo, branch state.Text) bool {
	for _, entry := range p.since {
		for _, c := range entry.Repos {
			byRewind := c.Repo == timeline.Common(repo) && slices.ContainsFunc(c.By, func(id string) bool { return p.rewinds[id] })
			for _, ref := range c.Refs {
				if c.Repo == repo && ref.Name == timeline.Head && ref.From == branch || byRewind && ref.Name == branch {
					return true
				}
			}
		}
	}
	return false
}

// planRef moves a ref back, as far as nobody else has moved it.
func (p *Plan) planRef(r *repoPlan, name state.Text, steps []step[state.Text]) {
	now := r.now.Refs[name]
	planned := now
	for _, s := range steps {
		if planned == s.to {
			planned = s.from
		} else if planned != s.from {
			if !strings.HasPrefix(string(name), timeline.RemotePrefix) {
				p.leave(timeline.InRepo(gitstate.RefLabel(name), r.name), Conflict)
			}
			break
		}
	}
	// A remote-tracking ref says where the remote is, which a rewind does not change. It comes back only if it is gone.
	if planned != now && (now == "" || !strings.HasPrefix(string(name), timeline.RemotePrefix)) {
		r.refs = append(r.refs, timeline.RefChange{Name: name, From: now, To: planned})
	}
}

// reverseStashes drops the entries that the steps added and brings back those that they dropped, under any that
// others added.
func reverseStashes(now []gitstate.Stash, steps []step[[]gitstate.Stash]) []gitstate.Stash {
	for _, s := range slices.Backward(steps) {
		if !s.taken {
			continue
		}
		var planned []gitstate.Stash
		for _, stash := range now {
			if !stash.In(s.to) && !stash.In(s.from) {
				planned = append(planned, stash)
			}
		}
		for _, stash := range s.from {
			if stash.In(now) || !stash.In(s.to) {
				planned = append(planned, stash)
			}
		}
		now = planned
	}
	return now
}
