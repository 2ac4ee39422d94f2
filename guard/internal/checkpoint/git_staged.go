package checkpoint

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// A command such as git reset also unstages changes that are still in their files. That loses no content, so no
// effect names those paths. Their index entries are recorded all the same, without a copy of the content.

// mayUnstage reports whether the words of git commands could take changes out of the index and leave their files.
func mayUnstage(words []text) bool {
	return !slices.Contains(words, "stash") &&
		slices.ContainsFunc(words, func(word text) bool { return word == "rm" || checksOut(word) })
}

// mayUntrack reports whether they could do that to any entry, changed or not.
func mayUntrack(words []text) bool {
	return slices.Contains(words, "rm") && slices.Contains(words, "--cached") || slices.Contains(words, "read-tree")
}

// captureOtherStaged records the staged changes outside IndexScope, or with all set every entry there. If git
// fails it records none, since nothing is lost with them.
func (state *repoState) captureOtherStaged(ws *workspace.Workspace, repo *workspace.Repo, all bool) {
	query := []string{"ls-files", "-z"}
	if state.Head != nil && !all {
		query = []string{"diff-index", "-z", "--cached", "--name-only", "--no-renames", state.Head.Commit, "--"}
	}
	out, _ := ws.Git(repo.Top, query...)
	scope := workspace.PathSet{}
	for _, name := range state.IndexScope {
		scope[filepath.Join(repo.Top, string(name))] = true
	}
	var paths []string
	for _, name := range slices.Compact(workspace.Records(out)) {
		if path := filepath.Join(repo.Top, name); !scope.Covers(path) {
			paths = append(paths, path)
		}
	}
	var others repoState
	if others.captureIndex(ws, repo, paths) == nil {
		state.OtherStaged, state.OtherIndex = others.IndexScope, others.Index
	}
}

// otherStaged returns the entries to restore for those paths. It leaves out each path that has a staged change now,
// which is either still the same or later work, unless the change only made a file untracked.
func (c *repoChange) otherStaged(wanted workspace.PathSet, now repoState) (map[text][]gitstate.IndexEntry, error) {
	saved, have, restored := byPath(c.saved.OtherIndex), byPath(now.Index), map[text][]gitstate.IndexEntry{}
	var objects []string
	for _, name := range c.saved.OtherStaged {
		_, staged := slices.BinarySearch(now.Staged, name)
		untracked := have[name] == nil && workspace.Exists(c.abs(name))
		if (!staged || untracked) && wanted.Covers(c.abs(name)) {
			restored[name] = saved[name]
			for _, entry := range saved[name] {
				objects = append(objects, entry.Object)
			}
		}
	}
	if len(objects) == 0 {
		return restored, nil
	}
	out, err := c.git().WithLines(objects...).Run("cat-file", "--buffer", "--batch-check=%(objectname)")
	collected := map[string]bool{}
	for line := range strings.Lines(out) {
		if object, missing := strings.CutSuffix(line, " missing\n"); missing {
			collected[object] = true
		}
	}
	var lost []string
	for _, name := range slices.Sorted(maps.Keys(restored)) {
		for _, entry := range restored[name] {
			switch {
			case !collected[entry.Object] || entry.Mode == gitstate.GitlinkMode || entry.IntentToAdd:
			case workspace.HasContent(c.abs(name), entry.Object):
				c.rehash = append(c.rehash, c.abs(name))
			default:
				delete(restored, name)
				lost = append(lost, label(c.undo.ws, c.abs(name)))
			}
		}
	}
	if lost != nil {
		c.undo.Notes = append(c.undo.Notes,
			"git no longer has what was staged of "+display.List(slices.Compact(lost), 3)+", which stays unstaged")
	}
	return restored, err
}

// rehashFiles gives git back the staged content that it has collected, from the files that still hold it.
func (c *repoChange) rehashFiles() error {
	const pathsPerCommand = 100
	for paths := range slices.Chunk(c.rehash, pathsPerCommand) {
		if err := c.run(slices.Concat([]string{"hash-object", "-w", "--no-filters", "--"}, paths)...); err != nil {
			return err
		}
	}
	return nil
}
