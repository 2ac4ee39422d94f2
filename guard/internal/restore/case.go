package restore

import (
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/spelling"
)

// splitRespelled sets apart the absent files that lie at or under another spelling of a path which is put back.
// Where the disk takes both for one file, those must go first: removing A.txt later would take a.txt with it.
func splitRespelled(files []File) (respelled, rest []File) {
	speller, put := spelling.OnHost(), map[string][]string{}
	for _, f := range files {
		if !f.Absent {
			folded := spelling.Fold(f.Path)
			put[folded] = append(put[folded], f.Path)
		}
	}
	isRespelled := func(path string) bool {
		for dir := range fspath.Host().Upward(path) {
			for _, other := range put[spelling.Fold(dir)] {
				if other != dir && speller.Within(dir, other) {
					return true
				}
			}
		}
		return false
	}
	for _, f := range files {
		if f.Absent && isRespelled(f.Path) {
			respelled = append(respelled, f)
		} else {
			rest = append(rest, f)
		}
	}
	return respelled, rest
}
