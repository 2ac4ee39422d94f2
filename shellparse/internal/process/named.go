package process

import (
	"errors"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// ErrUnknownWord says that a step has a word that cannot be determined.
var ErrUnknownWord = errors.New("a word or a folder cannot be determined")

// NamedBy returns the working directory, and all that a program could take for a path in these words. It
// goes by the words alone, since a listing is no effect and a description may lack a flag.
func (p Process) NamedBy(words []string) (named Named, err error) {
	dir, local := p.Local(".", true)
	if !local {
		return named, ErrUnknownWord
	}
	named.Dirs = []string{dir}
	for _, word := range p.Values.Each(words...) {
		if !value.Known(word) {
			return named, ErrUnknownWord
		}
		for _, name := range namesIn(word) {
			if path, local := p.Local(p.ExpandHome(name), true); local && mayBePath(p, path) {
				named.Paths = append(named.Paths, path)
			} else if !local && name != "" {
				return named, ErrUnknownWord
			}
		}
	}
	return named, nil
}

// IsSpare reports a resolved folder in a temp folder that is in no repository, and not in a home folder that lies there.
func IsSpare(p Process, dir string) bool {
	return IsScratch(p, dir) && !p.Paths.Within(dir, p.Files.Resolve(p.Environ["HOME"], true))
}

// maxCluster is how many letters of a short flag may come before an attached value.
const maxCluster = 16

// namesIn returns a word, and the values that may be attached to it.
func namesIn(word string) []string {
	names := []string{word}
	if _, attached, ok := strings.Cut(word, "="); ok {
		names = append(names, attached)
	}
	if strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") {
		for i := 2; i < min(len(word), maxCluster) && !strings.ContainsAny(word[i-1:i], "/.="); i++ {
			names = append(names, word[i:])
		}
	}
	for _, name := range slices.Clone(names) {
		for _, prefix := range []string{"@", "file://"} {
			if rest, ok := strings.CutPrefix(name, prefix); ok {
				names = append(names, rest)
			}
		}
	}
	return names
}

// mayBePath leaves out the standard streams, and text such as the pattern /api/v1, whose first folder does not exist.
func mayBePath(p Process, path string) bool {
	top := path
	for dir := range p.Paths.Upward(path) {
		if !p.Paths.IsRoot(dir) {
			top = dir
		}
	}
	return path != "/dev/null" && !overlay.IsStream(path) && p.Files.Mode(top) != overlay.Missing
}
