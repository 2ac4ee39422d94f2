package restore

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/spelling"
)

// clearRespelled removes the absent files that lie at or under another spelling of a path which is put back, and
// returns the other files. Where the disk takes both for one name, removing A.txt later would take a.txt with it.
// A folder that still holds something gets its old spelling.
func (r *restorer) clearRespelled(files []File) (rest []File, err error) {
	speller, put, renames := spelling.OnHost(), map[string][]string{}, map[string]string{}
	for _, f := range files {
		if !f.Absent {
			folded := spelling.Fold(f.Path)
			put[folded] = append(put[folded], f.Path)
		}
	}
	isRespelled := func(path string) (respelled bool) {
		for dir := range fspath.Host().Upward(path) {
			for _, old := range put[spelling.Fold(dir)] {
				if old != dir && speller.Within(dir, old) {
					renames[dir], respelled = filepath.Base(old), true
				}
			}
		}
		return respelled
	}
	for _, f := range slices.Backward(files) {
		if !f.Absent || !isRespelled(f.Path) {
			rest = append(rest, f)
		} else if err := r.remove(f.Path); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(renames))) {
		if err = r.enter(filepath.Dir(path)); err == nil {
			err = r.folder.Rename(filepath.Base(path), renames[path])
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errNotFolder) {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	slices.Reverse(rest)
	return rest, nil
}
