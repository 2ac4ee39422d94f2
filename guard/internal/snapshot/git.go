package snapshot

import (
	"os"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/gitstate"
)

// A role says which of a folder's entries are covered.
type role uint8

const (
	workFolder role = iota // all but the rebuildable ones
	gitFolder              // a git folder: those of gitNames
	gitFolders             // .git/modules or .git/worktrees: the git folders under it
	gitFiles               // a folder such as .git/refs: all but locks and samples
	gitLogs                // .git/logs: only the list of stashes
	gitObjects             // .git/objects: only its folder of packs, empty, so that the loss of either is seen
)

// gitNames are what a git folder needs. The objects themselves are too large to treat as files.
var gitNames = []string{
	"HEAD", "index", "config", "config.worktree", "packed-refs", "refs", "reftable", "shallow", "commondir", "gitdir",
	"locked", "hooks", "info", "logs", "modules", "worktrees", "objects",
}

// covers reports whether an entry of a folder with this role may be covered.
func (r role) covers(name string) bool {
	switch r {
	case gitFolder:
		return slices.Contains(gitNames, name) || slices.Contains(gitstate.OperationFiles, name) ||
			strings.HasPrefix(name, "sharedindex.")
	case gitFiles:
		return !strings.HasSuffix(name, ".lock") && !strings.HasSuffix(name, ".sample")
	case gitLogs:
		return name == "refs" || name == "stash"
	case gitObjects:
		return name == "pack"
	default:
		return true
	}
}

// of returns the role of a subfolder, which has a name and an absolute path.
func (r role) of(name, path string) role {
	switch {
	case r == workFolder && name == ".git", r == gitFolders && isGitFolder(path):
		return gitFolder
	case r != gitFolder:
		return r
	case name == "modules" || name == "worktrees":
		return gitFolders
	case name == "objects":
		return gitObjects
	case name == "logs":
		return gitLogs
	}
	return gitFiles
}

// isGitFolder reports whether a folder under .git/modules or .git/worktrees is a git folder, even a damaged one,
// and not part of a submodule's name. Taken for the latter, its objects would count as new files.
func isGitFolder(path string) bool {
	return slices.ContainsFunc([]string{"HEAD", "config", "index", "gitdir", "objects/pack"}, func(name string) bool {
		info, err := os.Lstat(path + "/" + name)
		return err == nil && info.IsDir() == (name == "objects/pack")
	})
}
