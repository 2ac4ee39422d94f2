package githooks

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
)

// mirrorDeletion returns the remote's default branch if a mirror push is about to delete it. git passes every
// other update to the hook, but not these deletions.
func (p push) mirrorDeletion(repo *history.Repo, target remote) (branch string) {
	if !slices.ContainsFunc(pushArguments(), isMirrorFlag) {
		if set, _ := repo.Run("config", "--bool", "--get", "remote."+p.remote+".mirror"); set != "true\n" {
			return ""
		}
	}
	if branch = target.head; branch == "" {
		branch = remoteDefaultBranch(repo, p.url)
	}
	if _, err := repo.Commit("refs/heads/" + branch); err == nil {
		return ""
	}
	return branch
}

func isMirrorFlag(arg string) bool {
	return len(arg) > len("--") && strings.HasPrefix("--mirror", arg)
}

var parentPattern = pattern(`(?m)^PPid:\s*(\d+)`)

// pushArguments returns the arguments of the nearest ancestor process that is git, or nil without /proc.
func pushArguments() []string {
	for pid := strconv.Itoa(os.Getppid()); ; {
		argv := strings.Split(readText("/proc/"+pid+"/cmdline"), "\x00")
		if program := filepath.Base(argv[0]); program == "git" || program == "git-push" {
			return argv[1:]
		}
		parent := parentPattern().FindStringSubmatch(readText("/proc/" + pid + "/status"))
		if parent == nil {
			return nil
		}
		pid = parent[1]
	}
}
