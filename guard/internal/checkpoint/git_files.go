package checkpoint

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// Some of git's state has no plumbing command, and is saved as the files that hold it.

const gitFilesName = "git's record of a merge, rebase or work tree"

// operationFiles returns git's record of the merge, rebase, cherry-pick or revert in progress.
// Without it, restored conflicts would be committed as an ordinary change.
func operationFiles(repo *workspace.Repo) []text {
	var found []text
	for _, name := range gitstate.OperationFiles {
		if path := filepath.Join(repo.GitDir, name); workspace.Exists(path) {
			found = append(found, text(path))
		}
	}
	return found
}

// addGitFiles copies git's record of an operation in progress, and of each linked work tree and submodule in
// deleted, since git may prune or change that.
func (s Store) addGitFiles(ws *workspace.Workspace, snap *snapshot, deleted map[string]bool) error {
	var roots []text
	for _, state := range snap.Repos {
		roots = append(roots, state.Operation...)
	}
	for _, top := range slices.Sorted(maps.Keys(deleted)) {
		repo := ws.RepoOf(top)
		if repo == nil || repo.Top != top {
			continue
		}
		state := &repoState{Top: text(top), GitDir: text(repo.GitDir)}
		if parent, name := superproject(ws, *repo); parent != nil && repo.GitDir == repo.CommonDir {
			state.Submodule, state.Settings = true, submoduleSettings(ws, parent, name)
		} else if filepath.Dir(repo.GitDir) != filepath.Join(repo.CommonDir, "worktrees") {
			continue
		}
		state.Head = readHead(ws, top)
		if state.captureIndex(ws, repo, []string{top}) != nil {
			continue // git failed, so its files are copied as unsaved
		}
		if state.Head != nil {
			state.Head.AtRisk = true
			snap.noteBranch(ws, repo, state.Head.Ref)
		}
		if err := s.addRepo(ws, snap, state); err != nil {
			return err
		}
		roots = append(roots, state.records()...)
	}
	for _, root := range roots {
		err := filepath.WalkDir(string(root), func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) != ".lock" {
				snap.paths = append(snap.paths, path)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// noteBranch records the branch of a deleted work tree, so that the undo restores it if it has been deleted too.
func (snap *snapshot) noteBranch(ws *workspace.Workspace, deleted *workspace.Repo, branch text) {
	if branch == "HEAD" || ws.Repo == nil || ws.Repo == deleted || ws.Repo.CommonDir != deleted.CommonDir {
		return
	}
	refs, _ := readRefs(ws, ws.Repo.Top, []text{branch}) // without it, no commit is lost
	i := slices.IndexFunc(snap.Repos, func(state *repoState) bool { return state.Top == text(ws.Repo.Top) })
	if i < 0 {
		i, snap.Repos = len(snap.Repos), append(snap.Repos, &repoState{Top: text(ws.Repo.Top)})
	}
	snap.Repos[i].Named = append(snap.Repos[i].Named, refs...)
}

// records returns the files and folders in which git describes a deleted work tree.
func (state *repoState) records() []text {
	if !state.Submodule {
		return []text{state.GitDir}
	}
	var paths []text
	for _, name := range submoduleRecords {
		paths = append(paths, text(filepath.Join(string(state.GitDir), name)))
	}
	return paths
}

// commonDir returns the git folder with the objects of a deleted work tree.
func (state *repoState) commonDir() string {
	if state.Submodule {
		return string(state.GitDir)
	}
	return filepath.Dir(filepath.Dir(string(state.GitDir)))
}

// stashedFolders returns the untracked folders, if the action may stash them. git removes them, and a stash
// does not record empty folders.
func (impact *repoImpact) stashedFolders(ws *workspace.Workspace) (folders []string) {
	takesUntracked := func(word text) bool {
		if name, long := strings.CutPrefix(string(word), "--"); long {
			return strings.HasPrefix(name, "inc") || strings.HasPrefix(name, "a")
		}
		return strings.HasPrefix(string(word), "-") && strings.ContainsAny(string(word), "ua")
	}
	if !slices.Contains(impact.targets, "stash") || !slices.ContainsFunc(impact.targets, takesUntracked) {
		return nil
	}
	// If this fails, so will the action.
	out, _ := ws.Git(impact.repo.Top, "ls-files", "-z", "--others", "--directory", "--exclude-standard")
	for _, name := range workspace.Records(out) {
		if !strings.HasSuffix(name, "/") {
			continue
		}
		tree := shellparse.Effect{Resolved: filepath.Join(impact.repo.Top, name), Reach: shellparse.Tree}
		for item := range ws.Reached(tree) {
			if item.Status == workspace.Folder {
				folders = append(folders, item.Path)
			}
		}
	}
	return folders
}

// planGitFiles adds the saved files at and under roots to nodes if restore is set, and removes them otherwise.
func (u *Undo) planGitFiles(nodes map[string]node, restore bool, roots ...text) {
	for _, root := range roots {
		u.gitFiles[string(root)] = true
		for _, n := range u.archive.nodes {
			switch {
			case !system.Paths().Within(n.path, string(root)):
			case restore:
				nodes[n.path] = n
			default:
				delete(nodes, n.path)
			}
		}
	}
}

// planWorktree restores git's records of a linked work tree that git has pruned, or of a submodule that is not
// checked out. Otherwise they are left as they are.
func (u *Undo) planWorktree(saved *repoState, pack *io.SectionReader, wanted workspace.PathSet, nodes map[string]node) {
	if !workspace.Exists(saved.commonDir()) {
		return // the repository was deleted too, and is restored as a whole
	}
	link := filepath.Join(string(saved.GitDir), "gitdir")
	if saved.Submodule {
		link = filepath.Join(string(saved.Top), ".git")
	}
	revive := wanted.Covers(string(saved.Top)) && !workspace.Exists(link)
	u.planGitFiles(nodes, revive, saved.records()...)
	if revive {
		u.revived = append(u.revived, &repoChange{undo: u, saved: saved, pack: pack})
	}
}

// prepareWorktree gives git what it needs of a deleted work tree besides its files.
func (c *repoChange) prepareWorktree() error {
	if c.pack != nil {
		// A submodule's configuration may name its work tree, which git would fail to enter.
		dir := c.saved.commonDir()
		git := c.undo.ws.GitIn(dir).WithEnv("GIT_DIR="+dir, "GIT_WORK_TREE="+dir).WithInput(rewound(c.pack))
		if _, err := git.Run("index-pack", "--stdin"); err != nil {
			return err
		}
	}
	return c.undo.registerSubmodule(c.saved)
}

// Worktrees returns the linked work trees and submodules that the checkpoint's action removed.
func (u *Undo) Worktrees() (removed []workspace.Repo) {
	for _, saved := range u.archive.Repos {
		if saved.GitDir != "" {
			removed = append(removed,
				workspace.Repo{Top: string(saved.Top), GitDir: string(saved.GitDir), CommonDir: saved.commonDir()})
		}
	}
	return removed
}

// workChanges returns the changes to everything but git's internal files, and whether any of those change too.
func (u *Undo) workChanges() (changes []change, others bool) {
	changes = slices.DeleteFunc(slices.Clone(u.files), func(c change) bool { return u.gitFiles.Covers(c.path) })
	return changes, len(changes) < len(u.files)
}

// git records only whether a file is executable. Any other permissions are lost when git rewrites the file,
// which it may do even if the content is unchanged.

// checkoutMode returns the permissions that git gives a file with a mode from the index.
func checkoutMode(mode string) fs.FileMode {
	if mode == "100755" {
		return system.CreatedMode(0o777)
	}
	return system.CreatedMode(0o666)
}

func checksOut(word text) bool {
	commands := []text{"checkout", "switch", "reset", "restore", "read-tree", "stash", "merge", "rebase", "cherry-pick"}
	return slices.Contains(commands, word)
}

// customModes returns the tracked files whose permissions differ from those that a checkout gives.
func customModes(ws *workspace.Workspace, top string) (files []blobFile) {
	out, _ := ws.Git(top, "ls-files", "-z", "--stage") // if this fails, so will the action
	for _, record := range workspace.Records(out) {
		head, name, _ := strings.Cut(record, "\t")
		fields, path := strings.Fields(head), filepath.Join(top, name)
		info, err := os.Lstat(path)
		if err == nil && len(fields) == 3 && info.Mode().IsRegular() && info.Mode().Perm() != checkoutMode(fields[0]) {
			files = append(files, blobFile{
				Path: text(path), Top: text(top), Object: fields[1], Perm: uint32(info.Mode().Perm()), Verbatim: true,
			})
		}
	}
	return files
}

// planModes restores those permissions on the files that are, or will be, exactly as a checkout leaves them.
func (c *repoChange) planModes(wanted workspace.PathSet, nodes map[string]node) {
	for i, file := range c.saved.Modes {
		path := string(file.Path)
		n, planned := nodes[path]
		if !planned && wanted.Covers(path) {
			info, err := os.Lstat(path)
			if err == nil && (info.Mode() == checkoutMode("100644") || info.Mode() == checkoutMode("100755")) &&
				workspace.HasContent(path, file.Object) {
				n = node{path: path, blob: &c.saved.Modes[i]}
			}
		}
		if n.blob != nil && n.blob.Object == file.Object {
			n.mode = fs.FileMode(file.Perm)
			nodes[path] = n
		}
	}
}
