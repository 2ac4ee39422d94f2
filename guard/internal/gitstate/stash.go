package gitstate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// StashRef is the ref whose reflog is the stash list.
const StashRef = "refs/stash"

// A Stash is an entry of the stash list.
type Stash struct {
	Commit  string     `json:"commit"`
	Message state.Text `json:"message"`
	Name    state.Text `json:"name"`
	Email   state.Text `json:"email"`
	Date    string     `json:"date"`
	// AtRisk is for the caller to mark an entry that may be dropped. This package ignores it.
	AtRisk bool `json:"at_stake,omitempty"`
}

// Same reports whether two entries hold the same commit.
func (s Stash) Same(other Stash) bool { return s.Commit == other.Commit }

// In reports whether a list has an entry with the same commit.
func (s Stash) In(list []Stash) bool { return slices.ContainsFunc(list, s.Same) }

// ReadStashes returns the stash list, the newest first.
func ReadStashes(git workspace.Runner) ([]Stash, error) {
	out, err := git.Run("log", "--walk-reflogs", "--ignore-missing", "--date=raw",
		"--format=%H%x00%gd%x00%gn%x00%ge%x00%gs", StashRef, "--")
	var stashes []Stash
	for line := range strings.Lines(out) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\x00"); len(fields) == 5 {
			_, date, _ := strings.Cut(strings.TrimSuffix(fields[1], "}"), "{")
			stashes = append(stashes, Stash{
				Commit: fields[0], Date: date,
				Name: state.Text(fields[2]), Email: state.Text(fields[3]), Message: state.Text(fields[4]),
			})
		}
	}
	return stashes, err
}

// SetStashes rewrites the stash list from present to wanted, both the newest first. git can only add entries on
// top, so this pushes every entry that belongs above the first gap, and then drops the older copies. An entry that
// should stay is never missing from the list. A commit that is wanted twice is listed once.
func SetStashes(git workspace.Runner, present, wanted []Stash) error {
	var distinct []Stash
	for _, stash := range wanted {
		if !stash.In(distinct) {
			distinct = append(distinct, stash)
		}
	}
	list, err := dropUnwanted(git, slices.Clone(present), distinct)
	if err != nil {
		return err
	}
	inPlace := 0
	for inPlace < len(list) && list[len(list)-1-inPlace].Same(distinct[len(distinct)-1-inPlace]) {
		inPlace++
	}
	for _, stash := range slices.Backward(distinct[:len(distinct)-inPlace]) {
		if len(list) > 0 && list[0].Same(stash) {
			continue // git logs nothing for a ref that does not move
		}
		author := git.WithEnv("GIT_COMMITTER_NAME="+string(stash.Name), "GIT_COMMITTER_EMAIL="+string(stash.Email),
			"GIT_COMMITTER_DATE=@"+stash.Date)
		err := write(author, "update-ref", string(stash.Message), "--create-reflog", StashRef, stash.Commit)
		if err != nil {
			return err
		}
		list = slices.Insert(list, 0, stash)
	}
	_, err = dropUnwanted(git, list, distinct)
	return err
}

// dropUnwanted drops the entries that are not wanted or have a newer copy, and returns the rest of list.
func dropUnwanted(git workspace.Runner, list, wanted []Stash) ([]Stash, error) {
	for i := len(list) - 1; i >= 0; i-- {
		if list[i].In(wanted) && !list[i].In(list[:i]) {
			continue
		}
		args := []string{"reflog", "delete", "--updateref", "--rewrite", fmt.Sprintf("%s@{%d}", StashRef, i)}
		if list = slices.Delete(list, i, i+1); len(list) == 0 {
			args = []string{"update-ref", "-d", StashRef}
		}
		if _, err := git.Run(args...); err != nil {
			return nil, err
		}
	}
	return list, nil
}
