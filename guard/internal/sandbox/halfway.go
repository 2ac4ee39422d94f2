package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// takeBackHalfCheckout cleans up after a checkout that guard could not foresee, such as a pull that brings a file
// which is untracked and protected here. git then leaves HEAD and the index as they were, but not the other files.
func (s *Sandbox) takeBackHalfCheckout(plan *Plan, output string, notify notifier) {
	_, name, _ := strings.Cut(output, "error: unable to unlink old '")
	name, _, stopped := strings.Cut(name, "': ")
	if !stopped {
		return
	}
	ws := workspace.Open(s.ws.Root, s.ws.Environ()) // the earlier one has cached git's answers
	for _, c := range s.request.Line.Checkouts {
		repo := ws.RepoOf(workspace.Resolve(c.Dir))
		if repo == nil || !c.Unforeseen || plan.regions.at(filepath.Join(repo.Top, name)).Access == Writable {
			continue
		}
		for _, revision := range slices.Concat(c.Revisions, []string{"FETCH_HEAD"}) {
			blobs, blocked := differences(ws, repo, revision), filepath.Join(repo.Top, name)
			if blobs[blocked] == "" {
				continue
			}
			if err := takeBack(ws, repo, plan, blobs); err != nil {
				notify("`%s` has stopped halfway at %s, and cannot be taken back: %v", c.Name, phrase.Path(s.ws, blocked), err)
			} else {
				notify("`%s` would replace %s, which the sandbox protects, so it has been taken back. Ask the user to run it", c.Name, phrase.Path(s.ws, blocked))
			}
			return
		}
	}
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
// It touches only what the command could have changed itself.
func takeBack(ws *workspace.Workspace, repo *workspace.Repo, plan *Plan, blobs map[string]string) error {
	changes, err := status(ws, repo, []string{repo.Top})
	root, rootErr := os.OpenRoot(repo.Top)
	if err != nil || rootErr != nil {
		return errors.Join(err, rootErr)
	}
	defer root.Close()
	var tracked strings.Builder
	for path, code := range changes {
		blob, differs := blobs[path]
		switch {
		case !differs || workspace.Resolve(path) != path || plan.regions.at(path).Access != Writable:
		case blob == "" && exists(path), blob != "" && !workspace.HasContent(path, blob):
		case isUntracked(code):
			err = errors.Join(err, root.Remove(repo.Rel(path)))
		default:
			tracked.WriteString(repo.Rel(path) + "\x00")
		}
	}
	git := ws.GitIn(repo.Top).WithEnv(repo.Env()...).WithInput(strings.NewReader(tracked.String()))
	_, gitErr := git.Run("checkout-index", "--force", "--index", "-z", "--stdin")
	return errors.Join(err, gitErr)
}
