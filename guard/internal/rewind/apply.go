package rewind

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/restore"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/timeline"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// Prepare gives each repository the objects that the plan needs. If some are lost, it fails before anything is changed.
func (p *Plan) Prepare() error {
	for _, r := range p.repos {
		if r.lacksObjects {
			if err := p.timeline.CopyArchive(r.name); err != nil {
				return err
			}
		}
		planned := timeline.RepoState{Refs: map[state.Text]state.Text{}}
		for _, ref := range r.refs {
			planned.Refs[ref.Name] = ref.To
		}
		if r.stashes != nil {
			planned.Stashes = r.stashes.To
		}
		for _, entry := range r.index.add {
			if entry.Mode != gitstate.GitlinkMode && !entry.IntentToAdd {
				planned.Staged = append(planned.Staged, entry.Object)
			}
		}
		if err := p.timeline.ImportObjects(r.name, planned.Tips()); err != nil {
			return fmt.Errorf("%s no longer has commits that the point builds on (fetch them, or name the files to "+
				"restore): %w", r.name, err)
		}
	}
	return nil
}

// Apply carries out the plan: first the files, and then git's state.
func (p *Plan) Apply() error {
	// A git folder gets its HEAD last, so that git takes it for broken until it is whole.
	// What might stop git comes after its work: a working repository's config, and modes that lock a folder.
	var files, heads, last []restore.File
	for _, c := range p.Files {
		file, err := p.fileOf(c)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", c.Path, err)
		case c.Path == c.Repo+"/HEAD" && !file.Absent:
			heads = append(heads, file)
		case c.Path == c.Repo+"/config" && p.hasFate(c.Repo, updated):
			last = append(last, file)
		case file.Mode.IsDir() && file.Mode&0o500 != 0o500:
			last = append(last, file)
			file.Mode |= 0o500
			fallthrough
		default:
			files = append(files, file)
		}
	}
	for _, r := range p.repos {
		if r.fate == removed {
			if err := restore.RemoveTree(p.timeline.Abs(r.name)); err != nil {
				return err
			}
		}
	}
	const temp = restore.TempPrefix + "rewind"
	if err := restore.Apply(files, temp); err != nil {
		return err
	}
	for _, r := range p.repos {
		if p.revives(r) && timeline.Common(r.name) == r.name {
			if err := p.timeline.CopyArchive(r.name); err != nil {
				return err
			}
		}
	}
	if err := restore.Apply(heads, temp); err != nil {
		return err
	}
	for _, r := range p.repos {
		if err := p.applyState(r); err != nil {
			return err
		}
	}
	for _, r := range p.repos {
		if p.revives(r) || r.lacksObjects {
			p.dropStale(r)
		}
	}
	return restore.Apply(last, temp)
}

func (p *Plan) fileOf(c snapshot.Change) (file restore.File, err error) {
	file = restore.File{Path: p.timeline.Abs(c.Path), Absent: c.To.Kind == snapshot.Absent, Mode: c.To.Mode()}
	switch {
	case c.To.Kind == snapshot.Link:
		file.Target, err = p.timeline.Text(c.To)
	case c.To.Kind == snapshot.File && (c.From.Kind != snapshot.File || c.From.Content != c.To.Content ||
		!p.Unlocks && system.HasOtherLinks(file.Path)): // a change of mode would reach those too
		file.Open = func() (io.ReadCloser, error) { return p.timeline.Reader(c.To) }
	}
	return file, err
}

func (p *Plan) hasFate(name state.Text, f fate) bool {
	return slices.ContainsFunc(p.repos, func(r *repoPlan) bool { return r.name == name && r.fate == f })
}

// revives reports whether the plan writes back files of a git folder that does not work.
func (p *Plan) revives(r *repoPlan) bool {
	return r.fate == revived && slices.ContainsFunc(p.Files, func(c snapshot.Change) bool {
		isPointer := c.Path == r.name && c.To.Kind != snapshot.Folder // a .git file in the folder's place
		return c.Repo == r.name && c.To.Kind != snapshot.Absent && !isPointer
	})
}

func (p *Plan) applyState(r *repoPlan) error {
	switch {
	case p.revives(r) && timeline.Common(r.name) != r.name:
		return p.timeline.ImportObjects(r.name, r.now.Tips())
	case r.fate != updated:
		return nil
	}
	git, reason := p.timeline.Git(r.name), "guard rewind "+p.Point.ID
	if err := p.applyIndex(r); err != nil {
		return err
	}
	if r.stashes != nil {
		if len(r.stashes.From) == 0 { // the ref or its reflog may be left without the other
			if _, err := git.Run("update-ref", "-d", gitstate.StashRef); err != nil {
				return err
			}
		}
		if err := gitstate.SetStashes(git, r.stashes.From, r.stashes.To); err != nil {
			return err
		}
	}
	// Delete first, since a branch x/y is in the way of a branch x. HEAD, which sorts first, moves last.
	for _, deletes := range []bool{true, false} {
		for _, ref := range slices.Backward(r.refs) {
			var err error
			switch {
			case (ref.To == "") != deletes:
			case ref.Name == timeline.Head:
				err = gitstate.SetHead(git, string(ref.To), reason)
			default:
				err = gitstate.SetRef(git, ref.Name, string(ref.To), string(ref.From), reason)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Plan) applyIndex(r *repoPlan) error {
	if r.index.anew {
		return p.replaceIndex(r, r.index.add)
	}
	return gitstate.SetIndex(p.gitWithTree(r), r.index.remove, r.index.add)
}

// replaceIndex makes a new index of some entries, and renames it into place.
func (p *Plan) replaceIndex(r *repoPlan, entries []gitstate.IndexEntry) error {
	path, temp := p.timeline.Abs(r.name+"/index"), p.timeline.Abs(r.name+"/"+restore.TempPrefix+"index")
	_ = os.Remove(temp) // an interrupted rewind may have left it
	if len(entries) == 0 {
		return os.RemoveAll(path)
	}
	if err := gitstate.SetIndex(p.gitWithTree(r).WithEnv("GIT_INDEX_FILE="+temp), nil, entries); err != nil {
		return err
	}
	return system.Rename(temp, path)
}

// gitWithTree returns a runner for a git folder and its work tree, if that exists.
func (p *Plan) gitWithTree(r *repoPlan) workspace.Runner {
	if !workspace.Exists(r.top) {
		return p.timeline.Git(r.name)
	}
	return p.timeline.Workspace().GitIn(r.top).WithEnv("GIT_DIR="+p.timeline.Abs(r.name), "GIT_WORK_TREE="+r.top)
}

// Paths returns the absolute paths of all that the plan changes, with the git folders.
func (p *Plan) Paths() (paths []string) {
	for _, r := range p.repos {
		if r.changes() || slices.ContainsFunc(p.Files, func(c snapshot.Change) bool { return c.Repo == r.name }) {
			paths = append(paths, p.timeline.Abs(r.name))
		}
	}
	for _, c := range p.Files {
		if path := p.timeline.Abs(c.Path); len(paths) == 0 || !system.Paths().Within(path, paths[len(paths)-1]) {
			paths = append(paths, path)
		}
	}
	return paths
}
