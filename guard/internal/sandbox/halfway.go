package sandbox

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// takeBackHalfCheckout cleans up after a checkout that guard could not foresee, such as a pull that brings a file
// which is untracked and protected here. git then leaves HEAD and the index as they were, but not the other files.
// It goes by the files, since git's message may have gone to a terminal or nowhere.
func (s *Sandbox) takeBackHalfCheckout(plan *Plan, began time.Time, notify notifier) {
	unforeseen := slices.DeleteFunc(slices.Clone(s.request.Line.Checkouts), func(c Checkout) bool { return !c.Unforeseen })
	if len(unforeseen) == 0 {
		return
	}
	ws := workspace.Open(s.ws.Root, s.ws.Environ()) // the earlier one has cached git's answers
	for _, c := range unforeseen {
		repo, isPull, revisions := ws.RepoOf(ws.Resolve(c.Dir)), c.Name == "git pull", c.Revisions
		if repo == nil {
			continue
		} else if isPull {
			revisions = []string{"FETCH_HEAD"}
		}
		for _, revision := range revisions {
			blobs := differences(ws, repo, revision)
			blocked := blocker(ws, repo, plan, revision, blobs)
			if blocked == "" {
				continue
			}
			switch changed, err := takeBack(ws, repo, plan, blobs, began); {
			case err != nil:
				notify("`%s` has stopped halfway at %s, and cannot be taken back: %v", c.Name, phrase.Path(s.ws, blocked), err)
			case changed || isPull:
				notify("`%s` would replace %s, which the sandbox protects, so it has been taken back. Ask the user to run it", c.Name, phrase.Path(s.ws, blocked))
			default:
				continue
			}
			return
		}
	}
}

// blocker returns a protected file that the commits from HEAD up to a revision would replace, or "".
func blocker(ws *workspace.Workspace, repo *workspace.Repo, plan *Plan, revision string, blobs map[string]string) string {
	for _, path := range slices.Sorted(maps.Keys(blobs)) {
		if blobs[path] == "" || plan.regions.at(path).Access == Writable || !exists(path) {
			continue
		}
		// This fails where HEAD has no commit yet.
		brings, err := ws.Git(repo.Top, "rev-list", "-1", "--end-of-options", "HEAD.."+revision, "--", ":(literal)"+repo.Rel(path))
		if brings != "" || err != nil {
			return path
		}
	}
	return ""
}

// differences returns the blob that a commit has for each file that the index has otherwise, or "" if it has none.
func differences(ws *workspace.Workspace, repo *workspace.Repo, commit string) map[string]string {
	out, _ := ws.Git(repo.Top, "diff-index", "--cached", "--no-renames", "-z", "--end-of-options", commit, "--")
	blobs := map[string]string{}
	for pair := range slices.Chunk(workspace.Records(out), 2) {
		if fields := strings.Fields(pair[0]); len(pair) == 2 && len(fields) == 5 && fields[4] != "U" {
			if fields[4] == "A" {
				fields[2] = ""
			}
			blobs[filepath.Join(repo.Top, pair[1])] = fields[2]
		}
	}
	return blobs
}

// takeBack returns the files that are exactly as the blobs say to what the index has, so that nothing is lost.
// It touches only what the command could have changed itself since it began, and reports whether there was any.
func takeBack(ws *workspace.Workspace, repo *workspace.Repo, plan *Plan, blobs map[string]string, began time.Time) (changed bool, _ error) {
	changes, err := status(ws, repo, []string{repo.Top})
	root, rootErr := os.OpenRoot(repo.Top)
	if err != nil || rootErr != nil {
		return false, errors.Join(err, rootErr)
	}
	defer root.Close()
	var tracked strings.Builder
	for path, code := range changes {
		blob, differs := blobs[path]
		switch {
		case !differs || workspace.Resolve(path) != path || plan.regions.at(path).Access != Writable || !changedSince(path, began):
		case blob == "" && exists(path), blob != "" && !workspace.HasContent(path, blob):
		case isUntracked(code):
			changed, err = true, errors.Join(err, root.Remove(repo.Rel(path)))
		default:
			changed = true
			tracked.WriteString(repo.Rel(path) + "\x00")
		}
	}
	git := ws.GitIn(repo.Top).WithEnv(repo.Env()...).WithInput(strings.NewReader(tracked.String()))
	_, gitErr := git.Run("checkout-index", "--force", "--index", "-z", "--stdin")
	return changed, errors.Join(err, gitErr)
}

// changedSince reports whether a file has been written since a moment, or may have been removed.
func changedSince(path string, moment time.Time) bool {
	const tick = 20 * time.Millisecond // a file's time lags behind the clock
	if !exists(path) {
		path = existingParent(path)
	}
	info, err := os.Lstat(path)
	return err == nil && !info.ModTime().Before(moment.Add(-tick))
}
