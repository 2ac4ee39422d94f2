package githooks

import (
	"cmp"
	"errors"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/shellparse"
)

// rebaseEffects takes git's arguments: the upstream or --root, and the branch unless it is the current one.
func rebaseEffects(repo *history.Repo, args []string) ([]shellparse.Effect, error) {
	if len(args) != 1 && len(args) != 2 {
		return nil, errors.New(`pre-rebase needs git's arguments, the upstream and perhaps a branch: pass on "$@"`)
	}
	branch := "HEAD"
	if len(args) == 2 {
		branch = cmp.Or(args[1], branch)
	}
	// git rebase prefers a branch to a tag of the same name.
	tip, err := repo.Commit("refs/heads/" + branch)
	if err != nil {
		if tip, err = repo.Commit(branch); err != nil {
			return nil, err
		}
	}
	revisions := []string{tip}
	if args[0] != "--root" {
		upstream, err := repo.Commit(args[0])
		if err != nil {
			return nil, err
		}
		revisions = append(revisions, "^"+upstream)
	}
	replayed, err := repo.Commits(revisions...)
	if err != nil {
		return nil, err
	}
	all, err := readRemotes(repo)
	if err != nil {
		return nil, err
	}
	var effects []shellparse.Effect
	for _, r := range all {
		for _, name := range r.defaultBranches() {
			if r.branches[name] == "" {
				continue
			}
			unpublished, err := repo.Commits(append(revisions, "^"+r.branches[name])...)
			if err != nil {
				return nil, err
			}
			if n := len(replayed) - len(unpublished); n > 0 {
				loss := display.Count(n, "published commit") + " of " + r.name + "/" + name + " for new ones"
				effects = append(effects, rewrite(repo, "git rebase", branch, tip, loss))
			}
		}
	}
	return effects, nil
}
