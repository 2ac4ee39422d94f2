package workspace

import (
	"path/filepath"
	"slices"
	"strings"
)

// A clean filter may strip part of a file, as nbstripout does, and git then calls the file unchanged although it
// cannot give it back. Only running the filter could tell whether it loses anything, so a filtered file counts as
// committed only if it has exactly its blob's bytes. Git LFS is known to keep everything.
const losslessFilter = "lfs"

// filterSettings returns the keys of the configuration that define filters.
func (w *Workspace) filterSettings(dir string, env []string) ([]string, error) {
	out, err := w.query(dir, env, []string{"config", "-z", "--name-only", "--get-regexp", `^filter\.`})
	if err != nil && !GitSaidNo(err) {
		return nil, err
	}
	return Records(out), nil
}

// Filtered returns those of names, which are relative to the work tree, that pass through a clean filter which may
// lose content. Where no such filter is configured, it costs only the query that git status needs as well.
func (w *Workspace) Filtered(repo *Repo, names []string) ([]string, error) {
	keys, err := w.filterSettings(repo.Top, nil)
	keys = slices.DeleteFunc(keys, func(key string) bool {
		cleans := strings.HasSuffix(key, ".clean") || strings.HasSuffix(key, ".process")
		return !cleans || strings.TrimSuffix(key, filepath.Ext(key)) == "filter."+losslessFilter
	})
	if len(keys) == 0 {
		return nil, err
	}
	input := strings.NewReader(strings.Join(names, "\x00"))
	git := w.GitIn(repo.Top).WithEnv(repo.Env()...).WithTimeout(queryTimeout).WithInput(input)
	out, err := git.Run("check-attr", "-z", "--stdin", "filter")
	var filtered []string
	for record := range slices.Chunk(strings.Split(out, "\x00"), 3) { // name, attribute, value
		if len(record) == 3 &&
			(slices.Contains(keys, "filter."+record[2]+".clean") || slices.Contains(keys, "filter."+record[2]+".process")) {
			filtered = append(filtered, record[0])
		}
	}
	return filtered, err
}

// isFiltered reports whether a tracked file passes through such a filter, or git cannot say. It asks about all the
// files that have been listed since it last did.
func (w *Workspace) isFiltered(s *listing, path string) bool {
	if len(s.unchecked) > 0 {
		filtered, err := w.Filtered(s.repo, s.unchecked)
		if err != nil {
			filtered = s.unchecked
		}
		for _, name := range filtered {
			s.filtered[w.pathOf(s, name)] = true
		}
		s.unchecked = nil
	}
	return s.filtered[path]
}
