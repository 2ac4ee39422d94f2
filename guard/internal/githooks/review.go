package githooks

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

const reviewSource = "pre-commit run"

// isReview reports whether the call comes from `pre-commit run`, with no commit under way. git names the index
// to the hook of a commit.
func (c Call) isReview() bool {
	return workspace.Getenv(c.Env, "PRE_COMMIT") != "" && workspace.Getenv(c.Env, "GIT_INDEX_FILE") == ""
}

// reviewEffects returns the effects of the range that --from-ref and --to-ref give. Without one, they are those of
// what is staged, and the other files that pre-commit names, as under --all-files, count as shared.
func (c Call) reviewEffects(repo *history.Repo) ([]shellparse.Effect, error) {
	if from, to := workspace.Getenv(c.Env, "PRE_COMMIT_FROM_REF"), workspace.Getenv(c.Env, "PRE_COMMIT_TO_REF"); from != "" && to != "" {
		return rangeEffects(repo, from, to)
	}
	effects, err := commitEffects(repo)
	if err != nil {
		return nil, err
	}
	files, err := repo.Indexed()
	if err != nil {
		return nil, err
	}
	named := slices.Sorted(slices.Values(c.Args))
	shared, err := effectsOf(repo, reviewSource, nil, slices.DeleteFunc(files, func(file history.Change) bool {
		_, found := slices.BinarySearch(named, file.Path)
		return !found
	}))
	if err != nil {
		return nil, err
	}
	branch, err := currentBranch(repo)
	return onto(append(effects, shared...), branch), err
}

func rangeEffects(repo *history.Repo, from, to string) ([]shellparse.Effect, error) {
	fork, err := repo.Run("merge-base", "--end-of-options", from, to)
	if err != nil {
		return nil, err
	}
	fork = strings.TrimSpace(fork)
	changes, err := repo.Between(fork, to)
	if err != nil {
		return nil, err
	}
	commits, err := repo.Commits(to, "^"+from)
	if err != nil {
		return nil, err
	}
	// A secret that a later commit removes is still published.
	steps, err := repo.Made(commits)
	if err != nil {
		return nil, err
	}
	effects, err := effectsOf(repo, reviewSource, changes, steps)
	return onto(effects, shellparse.Unknown), err
}
