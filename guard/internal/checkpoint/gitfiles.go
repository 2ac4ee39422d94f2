package checkpoint

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse"
)

// Some of git's state has no plumbing command, and is saved as the files that hold it.

const gitFilesName = "git's record of a merge, rebase or work tree"

// operationFiles returns git's record of the merge, rebase, cherry-pick or revert in progress.
// Without it, restored conflicts would be committed as an ordinary change.
func operationFiles(repo *workspace.Repo) []text {
	var found []text
	for _, name := range []string{
		"MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD",
		"rebase-merge", "rebase-apply", "sequencer",
	} {
		if path := filepath.Join(repo.GitDir, name); exists(path) {
			found = append(found, text(path))
		}
	}
	return found
}

// addGitFiles copies the operations in progress, and what the repository keeps for each linked
// work tree that is deleted, since git may prune that. It returns the room that is left.
func (s Store) addGitFiles(ws *workspace.Workspace, snap *snapshot, doomed map[string]bool, room int64) (int64, error) {
	var roots []text
	for _, state := range snap.Repos {
		roots = append(roots, state.Operation...)
	}
	for _, top := range slices.Sorted(maps.Keys(doomed)) {
		repo := ws.RepoOf(top)
		if repo == nil || repo.Top != top || filepath.Dir(repo.GitDir) != filepath.Join(repo.CommonDir, "worktrees") {
			continue
		}
		state := &repoState{Top: text(top), Head: readHead(ws, top), GitDir: text(repo.GitDir)}
		if state.captureIndex(ws, repo, []string{top}) != nil {
			continue // git refuses to answer, and its files are copied as unsaved
		}
		if state.Head != nil {
			state.Head.AtStake = true
		}
		size, err := s.addRepo(ws, snap, state, room)
		if err != nil {
			return 0, err
		}
		roots, room = append(roots, state.GitDir), room-size
	}
	for _, root := range roots {
		err := filepath.WalkDir(string(root), func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) != ".lock" {
				snap.paths = append(snap.paths, path)
			}
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return room, nil
}

// sweptFolders returns the untracked folders, if the action may stash them: git removes them, and keeps no empty one.
func (at *stake) sweptFolders(ws *workspace.Workspace) (folders []string) {
	takesUntracked := func(word text) bool {
		if name, long := strings.CutPrefix(string(word), "--"); long {
			return strings.HasPrefix(name, "inc") || strings.HasPrefix(name, "a")
		}
		return strings.HasPrefix(string(word), "-") && strings.ContainsAny(string(word), "ua")
	}
	if !slices.Contains(at.targets, "stash") || !slices.ContainsFunc(at.targets, takesUntracked) {
		return nil
	}
	out, _ := ws.Git(at.repo.Top, "ls-files", "-z", "--others", "--directory", "--exclude-standard") // where git refuses, so does the action
	for _, name := range workspace.Records(out) {
		if !strings.HasSuffix(name, "/") {
			continue
		}
		for item := range ws.Reached(shellparse.Effect{Resolved: filepath.Join(at.repo.Top, name), Reach: shellparse.Tree}) {
			if item.Status == workspace.Folder {
				folders = append(folders, item.Path)
			}
		}
	}
	return folders
}

// planGitFiles puts the saved files at and under some roots among those to restore, or takes them out.
func (u *Undo) planGitFiles(nodes map[string]node, restore bool, roots ...text) {
	for _, root := range roots {
		u.gitFiles[string(root)] = true
		for _, n := range u.archive.nodes {
			switch {
			case !fspath.POSIX.Within(n.path, string(root)):
			case restore:
				nodes[n.path] = n
			default:
				delete(nodes, n.path)
			}
		}
	}
}

// planWorktree brings back what the repository kept for a linked work tree. While git still
// has that, its index and HEAD are as they were left.
func (u *Undo) planWorktree(saved *repoState, pack *io.SectionReader, wanted workspace.PathSet, nodes map[string]node) {
	commonDir := filepath.Dir(filepath.Dir(string(saved.GitDir)))
	if !exists(commonDir) {
		return // the repository went too, and comes back whole
	}
	revive := wanted.Covers(string(saved.Top)) && !exists(filepath.Join(string(saved.GitDir), "gitdir"))
	u.planGitFiles(nodes, revive, saved.GitDir)
	if revive && pack != nil {
		u.revived = append(u.revived, &repoChange{undo: u, repo: &workspace.Repo{Top: commonDir}, pack: pack})
	}
}

// workChanges returns the changes to all but git's own files, and whether there are others.
func (u *Undo) workChanges() (changes []change, others bool) {
	changes = slices.DeleteFunc(slices.Clone(u.files), func(c change) bool { return u.gitFiles.Covers(c.path) })
	return changes, len(changes) < len(u.files)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
