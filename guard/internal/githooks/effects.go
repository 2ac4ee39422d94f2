package githooks

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/shellparse"
)

// A Call is one call of a hook, by git or by a hook manager.
type Call struct {
	Hook  string
	Args  []string
	Stdin io.Reader
	// Env is the hook's environment, as NAME=value.
	Env []string
}

// Effects returns what git is about to do.
func Effects(repo *history.Repo, call Call) ([]shellparse.Effect, error) {
	switch call.Hook {
	case PreCommit:
		if call.isReview() {
			return call.reviewEffects(repo)
		}
		effects, err := commitEffects(repo)
		if err != nil {
			return nil, err
		}
		return call.withCommand(repo, effects, "commit", "")
	case PrePush:
		p, err := readPush(call)
		if err != nil {
			return nil, err
		}
		return p.effects(repo, call)
	case PreRebase:
		effects, err := rebaseEffects(repo, call.Args)
		if err != nil {
			return nil, err
		}
		return call.withCommand(repo, effects, "rebase", strings.Join(call.Args[1:], ""))
	}
	return nil, fmt.Errorf("%q is not one of %s", call.Hook, strings.Join(hookNames, ", "))
}

func commitEffects(repo *history.Repo) ([]shellparse.Effect, error) {
	changes, err := repo.Staged()
	if err != nil {
		return nil, err
	}
	gitDir, err := repo.Run("rev-parse", "--absolute-git-dir")
	if err != nil {
		return nil, err
	}
	// Read the file, since the ref MERGE_HEAD gives only the first of the commits being merged.
	merged := strings.Fields(readText(filepath.Join(strings.TrimSuffix(gitDir, "\n"), "MERGE_HEAD")))
	// Leave out what a merge takes unchanged from another parent: this commit does not introduce it.
	for _, parent := range merged {
		theirs, err := repo.Staged(parent)
		if err != nil {
			return nil, err
		}
		differs := map[string]shellparse.Kind{}
		for _, change := range theirs {
			differs[change.Path] = change.Kind
		}
		changes = slices.DeleteFunc(changes, func(change history.Change) bool { return differs[change.Path] == "" })
		for i, change := range changes {
			if change.Kind == shellparse.Create {
				changes[i].Kind = differs[change.Path]
			}
		}
	}
	return effectsOf(repo, "git commit", changes, nil)
}

// effectsOf returns the effects of changes that are made, and of files that are only shared.
func effectsOf(repo *history.Repo, source string, made, shared []history.Change) ([]shellparse.Effect, error) {
	changes := slices.Concat(made, shared)
	if err := repo.FindTokens(changes); err != nil {
		return nil, err
	}
	var effects []shellparse.Effect
	for i, change := range changes {
		if i < len(made) {
			effects = append(effects, change.Effect(repo.Top, source))
		}
		if read, ok := change.Disclosure(repo.Top, source); ok {
			effects = append(effects, read)
		}
	}
	return effects, nil
}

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

// rewrite returns the effect of dropping published commits. It is Guessed, so that a policy's default, which is
// meant for commands and paths, does not apply to it.
func rewrite(repo *history.Repo, source, ref, commit, loss string) shellparse.Effect {
	return shellparse.Effect{
		Kind: shellparse.Discard, Does: []shellparse.Consequence{shellparse.RewriteDefaultBranch},
		Source: source, Dir: repo.Top, Ref: ref, Commit: commit, Detail: loss, Guessed: true,
	}
}
