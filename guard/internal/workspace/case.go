package workspace

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// On a disk that ignores case, a file's name in the index can differ from that in its folder: git does not
// notice a rename that only changes case or Unicode form.

// ignoresCase reports whether a listing's work tree is on such a disk.
func (w *Workspace) ignoresCase(s *listing) bool { return w.Speller.IgnoresCaseOf(s.repo.Top, ".git") }

// queryPaths runs a git query about some paths of a work tree, in any spelling that the index may have for them.
func (w *Workspace) queryPaths(s *listing, args, paths []string) (string, error) {
	env := s.repo.Env()
	if w.ignoresCase(s) {
		env, paths = append(env, "GIT_LITERAL_PATHSPECS=0"), slices.Clone(paths)
		for i, path := range paths {
			name := s.repo.Rel(path)
			if at := strings.IndexFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }); at >= 0 {
				name = filepath.Dir(name[:at]) // git folds only ASCII
			}
			paths[i] = ":(literal,icase)" + filepath.ToSlash(filepath.Clean(name))
		}
	}
	return w.query(s.repo.Top, env, slices.Concat(args, []string{"--"}, paths))
}

// pathOf returns the path on the disk of a name that git gives.
func (w *Workspace) pathOf(s *listing, name string) string {
	path := filepath.Join(s.repo.Top, name)
	if w.ignoresCase(s) {
		return w.Speller.Path(path)
	}
	return path
}
