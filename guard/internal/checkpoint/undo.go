package checkpoint

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/restore"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// An Undo is the difference between a checkpoint and the present. It must be closed.
type Undo struct {
	// Notes tell the user what is deliberately not restored.
	Notes []string
	// Session is the session that the checkpoint taken by Apply will belong to.
	Session string

	store   Store
	ws      *workspace.Workspace
	from    Checkpoint
	archive *archive
	files   []change
	repos   []*repoChange
	// gitFiles are git's internal files. As with the index and refs, path rules do not apply to restoring them.
	gitFiles workspace.PathSet
	// revived are the linked work trees and submodules to restore. Their index and HEAD come back as files.
	revived []*repoChange
	// fetched are scratch files with the content of committed files.
	fetched []*os.File
}

// Plan computes the changes that restore a checkpoint or, if absolute paths are given, only what it holds at
// and under them. It changes nothing.
func (s Store) Plan(ws *workspace.Workspace, c Checkpoint, paths []string) (*Undo, error) {
	a, err := c.open()
	if err != nil {
		return nil, err
	}
	u := &Undo{store: s, ws: ws, from: c, archive: a, gitFiles: workspace.PathSet{}}
	if err := u.plan(paths); err != nil {
		u.Close()
		return nil, err
	}
	return u, nil
}

// Close releases the checkpoint.
func (u *Undo) Close() {
	u.archive.close()
	for _, repo := range u.repos {
		_ = os.RemoveAll(repo.quarantine)
	}
	for _, file := range u.fetched {
		_ = file.Close()
	}
}

func (u *Undo) plan(paths []string) error {
	wanted := workspace.PathSet{workspace.Everything: len(paths) == 0}
	for _, path := range paths {
		held, ok := u.archive.storedPath(path)
		if !ok {
			return fmt.Errorf("checkpoint %s holds nothing at %s", u.from.ID, label(u.ws, path))
		}
		wanted[held] = true
	}
	nodes := map[string]node{}
	for _, n := range u.archive.nodes {
		if wanted.Covers(n.path) {
			nodes[n.path] = n
		}
	}
	for i, saved := range u.archive.Repos {
		if saved.GitDir != "" {
			u.planWorktree(saved, u.archive.packs[i], wanted, nodes)
			continue
		}
		repo := u.ws.RepoOf(string(saved.Top))
		if repo == nil || repo.Top != string(saved.Top) {
			if _, comesBack := nodes[filepath.Join(string(saved.Top), ".git")]; !comesBack {
				note := fmt.Sprintf("%s is no longer a git work tree, so only files are restored", saved.Top)
				u.Notes = append(u.Notes, note)
			}
			continue
		}
		change := &repoChange{undo: u, repo: repo, saved: saved, pack: u.archive.packs[i]}
		u.repos = append(u.repos, change)
		if err := change.plan(wanted, nodes); err != nil {
			return err
		}
	}
	var err error
	u.files, err = planFiles(u.archive.manifest, nodes)
	return err
}

// storedPath returns the name under which the checkpoint holds path. A symlink in the path may have been
// created before or after the checkpoint, so it tries resolving each prefix.
func (a *archive) storedPath(path string) (string, bool) {
	for dir := range system.Paths().Upward(filepath.Dir(path)) {
		rest, _ := system.Paths().Rel(path, dir)
		if name := filepath.Join(workspace.Resolve(dir), rest); a.holds(name) {
			return name, true
		}
	}
	return "", false
}

func (a *archive) holds(path string) bool {
	return slices.ContainsFunc(a.nodes, func(n node) bool { return system.Paths().Within(n.path, path) }) ||
		slices.ContainsFunc(a.Repos, func(repo *repoState) bool {
			return slices.ContainsFunc(slices.Concat(repo.Staged, repo.OtherStaged), func(name text) bool {
				return system.Paths().Within(filepath.Join(string(repo.Top), string(name)), path)
			})
		})
}

// Effects returns what applying the undo would do to paths, for the policy to judge.
func (u *Undo) Effects() []shellparse.Effect {
	var effects []shellparse.Effect
	changes, _ := u.workChanges()
	for _, c := range changes {
		e := shellparse.Effect{
			Kind: shellparse.Write, Source: u.action(), Dir: u.ws.Root, Path: c.path, Resolved: c.path,
		}
		switch {
		case c.now == nil:
			e.Kind = shellparse.Create
		case c.absent:
			e.Kind = shellparse.Delete
		case c.replacesFolder():
			removal := e
			removal.Kind, removal.Reach = shellparse.Delete, shellparse.Tree
			effects = append(effects, removal)
		}
		effects = append(effects, e)
	}
	return effects
}

func (u *Undo) action() string { return undoAction(u.from) }

func undoAction(c Checkpoint) string { return "guard undo " + c.ID }

// From returns the checkpoint that is restored.
func (u *Undo) From() Checkpoint { return u.from }

// Empty reports whether everything is already as the checkpoint has it.
func (u *Undo) Empty() bool { return len(slices.Concat(u.Names())) == 0 }

// Names describes what the undo restores and what it removes. Both are empty if nothing has changed.
func (u *Undo) Names() (names, removed []string) {
	changes, others := u.workChanges()
	for i, c := range changes {
		switch {
		case i+1 < len(changes) && system.Paths().Within(changes[i+1].path, c.path):
			// Omit a folder when something in it is listed.
		case c.absent:
			removed = append(removed, label(u.ws, c.path))
		default:
			names = append(names, label(u.ws, c.path))
		}
	}
	if others {
		names = append(names, gitFilesName)
	}
	for _, repo := range u.repos {
		names = append(names, repo.names()...)
	}
	return names, removed
}

// Apply saves what the undo overwrites, restores the checkpoint, and returns the id of the new checkpoint. If
// it is interrupted, running it again finishes the job.
func (u *Undo) Apply() (string, error) {
	// Time may have passed while a person approved the plan. Check it again, since only planned paths are saved.
	present := realPaths{}
	for _, c := range u.files {
		now, _ := present.lstat(c.path)
		if (now == nil) != (c.now == nil) || now != nil && now.Mode().Type() != c.now.Mode().Type() {
			return "", fmt.Errorf("nothing was restored, because %s changed meanwhile: try again", label(u.ws, c.path))
		}
	}
	for _, repo := range u.repos {
		if err := repo.prepare(); err != nil {
			return "", err
		}
	}
	for _, worktree := range u.revived {
		if err := worktree.prepareWorktree(); err != nil {
			return "", err
		}
	}
	if err := u.fetchVerbatim(); err != nil {
		return "", err
	}
	scratch, err := u.checkOutBlobs()
	defer os.RemoveAll(scratch)
	if err != nil {
		return "", err
	}
	before, err := u.saveOverwritten()
	if err != nil {
		return "", fmt.Errorf("nothing was restored, because what it would overwrite cannot be saved: %w", err)
	}
	err = restoreFiles(u.files, restore.TempPrefix+u.from.ID, scratch)
	for _, repo := range u.repos {
		if err == nil {
			err = repo.apply()
		}
	}
	if err != nil {
		return "", fmt.Errorf("only part is restored; to finish, mend this and run %s: %w", u.action(), err)
	}
	finished := before
	finished.Unfinished = false
	return finished.ID, system.Rename(before.path(), finished.path())
}

// saveOverwritten checkpoints what the undo will overwrite. It ignores the limits and expires nothing, since
// either could prevent work from being restored.
func (u *Undo) saveOverwritten() (Checkpoint, error) {
	snap := newSnapshot(u.archive.Project, u.action(), math.MaxInt64)
	snap.names, snap.session = slices.Concat(u.Names()), u.Session
	defer snap.close()
	for _, c := range u.files {
		switch {
		case c.now == nil:
			snap.Absent = append(snap.Absent, text(c.path))
		case c.replacesFolder():
			err := filepath.WalkDir(c.path, func(path string, _ fs.DirEntry, err error) error {
				snap.paths = append(snap.paths, path)
				return err
			})
			if err != nil {
				return Checkpoint{}, err
			}
		default:
			snap.paths = append(snap.paths, c.path)
		}
	}
	for _, repo := range u.repos {
		if err := u.store.addRepo(u.ws, snap, repo.before); err != nil {
			return Checkpoint{}, err
		}
	}
	for _, saved := range u.archive.Repos {
		if saved.GitDir != "" { // so that undoing this undo treats that folder as git's own
			snap.Repos = append(snap.Repos, &repoState{Top: saved.Top, GitDir: saved.GitDir, Submodule: saved.Submodule})
		}
	}
	return u.store.write(snap, true)
}
