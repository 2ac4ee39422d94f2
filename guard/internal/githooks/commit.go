package githooks

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/shellparse"
)

// A Call is one call of a hook, by git or by a hook manager.
type Call struct {
	Hook   string
	Args   []string
	Stdin  io.Reader
	Getenv func(string) string
}

// Effects returns what git is about to do.
func Effects(repo *history.Repo, call Call) ([]shellparse.Effect, error) {
	switch call.Hook {
	case PreCommit:
		return commitEffects(repo)
	case PrePush:
		p, err := readPush(call)
		if err != nil {
			return nil, err
		}
		return p.effects(repo)
	case PreRebase:
		return rebaseEffects(repo, call.Args)
	}
	return nil, fmt.Errorf("%q is not one of %s", call.Hook, strings.Join(hookNames, ", "))
}

func commitEffects(repo *history.Repo) ([]shellparse.Effect, error) {
	changes, err := repo.Staged()
	if err != nil {
		return nil, err
	}
	merged, err := mergeHeads(repo)
	if err != nil {
		return nil, err
	}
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
	var effects []shellparse.Effect
	for _, change := range changes {
		effects = append(effects, change.Effect(repo.Top, "git commit"))
		if read, ok := change.Disclosure(repo.Top, "git commit"); ok {
			effects = append(effects, read)
		}
	}
	return effects, nil
}

// mergeHeads returns the commits being merged. It reads the file, since the ref MERGE_HEAD gives only the first.
func mergeHeads(repo *history.Repo) ([]string, error) {
	out, err := repo.Run("rev-parse", "--absolute-git-dir")
	if err != nil {
		return nil, err
	}
	return strings.Fields(readText(filepath.Join(strings.TrimSuffix(out, "\n"), "MERGE_HEAD"))), nil
}
