package scan

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// A commitRange is a proposed change: the tip of its target branch, the merge base, and its own tip.
type commitRange struct{ base, fork, head string }

const fetchHint = "in CI, fetch the whole history (fetch-depth: 0)"

// resolve parses BASE, BASE..HEAD or BASE...HEAD. All three select the commits that a pull request would show.
func resolve(repo *history.Repo, text string, getenv func(string) string) (s commitRange, err error) {
	base, head, found := strings.Cut(text, "...")
	if !found {
		base, head, _ = strings.Cut(text, "..")
	}
	if base == "" {
		if text != "" {
			return s, fmt.Errorf("the range %q has no base", text)
		}
		if base, err = defaultBase(repo, getenv); err != nil {
			return s, err
		}
	}
	if s.base, err = repo.Commit(base); err != nil {
		return s, fmt.Errorf("%w; %s", err, fetchHint)
	}
	if s.head, err = repo.Commit(cmp.Or(head, "HEAD")); err != nil {
		return s, err
	}
	out, err := repo.Run("merge-base", s.base, s.head)
	if workspace.GitSaidNo(err) {
		return s, fmt.Errorf("%s and %s have no commit in common; %s", base, cmp.Or(head, "HEAD"), fetchHint)
	}
	s.fork = strings.TrimSpace(out)
	return s, err
}

func defaultBase(repo *history.Repo, getenv func(string) string) (string, error) {
	if target := getenv("GITHUB_BASE_REF"); target != "" {
		return "refs/remotes/origin/" + target, nil
	}
	for _, ref := range []string{
		"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master",
		"refs/heads/main", "refs/heads/master",
	} {
		if _, err := repo.Commit(ref); err == nil {
			return ref, nil
		}
	}
	return "", errors.New("cannot tell which branch this change is for: name it, as in `guard scan origin/develop`")
}
