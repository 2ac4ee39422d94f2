package githooks

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// run returns the effect of the git command that calls a hook. It is Guessed, since the hook does not see how the
// command was written: only rules with `branch` or `who` meet it.
func (c Call) run(repo *history.Repo, branch string, words ...string) shellparse.Effect {
	command := &shellparse.Command{Argv: append([]string{"git"}, words...), Program: "git", OnPath: true, Described: true}
	for _, word := range words {
		if name, isFlag := strings.CutPrefix(word, "--"); isFlag {
			command.Flags = append(command.Flags, shellparse.Flag{Names: []string{name, name[:1]}})
		} else {
			command.Words = append(command.Words, shellparse.Word{Text: word})
		}
	}
	return shellparse.Effect{
		Kind: shellparse.Run, Source: strings.Join(command.Argv, " "), Dir: repo.Top, Command: command,
		Onto: []string{branch}, Env: c.Env, Guessed: true,
	}
}

// onto states the branches of the effects that have none yet.
func onto(effects []shellparse.Effect, branches ...string) []shellparse.Effect {
	for i := range effects {
		if effects[i].Onto == nil {
			effects[i].Onto = branches
		}
	}
	return effects
}

// currentBranch returns "" for a detached HEAD.
func currentBranch(repo *history.Repo) (string, error) {
	ref, err := repo.Run("symbolic-ref", "--quiet", "HEAD")
	if workspace.GitSaidNo(err) {
		return "", nil
	}
	return strings.TrimPrefix(strings.TrimSpace(ref), "refs/heads/"), err
}

// withCommand adds the run of a subcommand on a branch, or else on the current one, to its effects.
func (c Call) withCommand(repo *history.Repo, effects []shellparse.Effect, subcommand, branch string) (_ []shellparse.Effect, err error) {
	if branch == "" || branch == "HEAD" {
		branch, err = currentBranch(repo)
	}
	branch = strings.TrimPrefix(branch, "refs/heads/")
	return append(onto(effects, branch), c.run(repo, branch, subcommand)), err
}

// withPushes adds a run of git push for each ref that the push changes.
func (c Call) withPushes(repo *history.Repo, effects []shellparse.Effect, p push, remote string) []shellparse.Effect {
	updates := slices.Clone(p.updates)
	for _, e := range effects {
		// git does not tell the hook what a mirror push deletes.
		if e.Kind == shellparse.Discard && !slices.ContainsFunc(updates, func(u update) bool { return u.ref == e.Ref }) {
			updates = append(updates, update{ref: e.Ref, from: e.Commit})
		}
	}
	var branches []string
	for _, u := range updates {
		branch, isBranch := strings.CutPrefix(u.ref, "refs/heads/")
		words := []string{"push", remote, branch}
		if history.IsZero(u.to) {
			words = append(words, "--delete")
		} else if u.forced(repo) {
			words = append(words, "--force")
		}
		if !isBranch {
			branch = ""
		}
		run := c.run(repo, branch, words...)
		run.Detail = short(u.to) // ties an approval to what is pushed
		effects, branches = append(effects, run), append(branches, branch)
	}
	return onto(effects, branches...)
}

// forced reports whether the update may drop commits.
func (u update) forced(repo *history.Repo) bool {
	if history.IsZero(u.from) {
		return false
	}
	loss, err := u.loss(repo, "")
	return loss != "" || err != nil
}
