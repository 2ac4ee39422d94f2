package sandboxpaths

import (
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/pathmatch"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// A Surveyor searches a large tree faster than the finder's own walk.
type Surveyor interface {
	// Survey returns the folders under root that have an entry with a wanted name or cannot be listed, and the
	// folders above those. It does not enter skipped folders, and returns nil if it gives up. The key differs
	// whenever the functions do, and they may be called from several goroutines.
	Survey(root, key string, wanted, skipped func(name string) bool) map[string]bool
}

// A sieve tells which folders a walk can pass over. Most patterns have a landmark: an element that is more
// than stars, such as ".claude" in "**/.claude/*". Nothing matches in a tree that has no entry of such a name.
type sieve struct {
	landmarks         []glob.Glob
	folded            []glob.Glob
	skipsDependencies bool
	marked            map[string]bool
}

func landmark(c pathmatch.Cursor) (g glob.Glob, ok bool) {
	i := slices.IndexFunc(c.Rest, func(g glob.Glob) bool { return g.Literal || g.Text != "*" && g.Text != "**" })
	if i < 0 {
		return g, false
	}
	return c.Rest[i], true
}

// newSieve surveys the tree under a folder for the cursors that start there. It returns nil if that would not help.
func (f *finder) newSieve(root string, cursors []pathmatch.Cursor) *sieve {
	holds := func(dir string) bool { return dir != root && f.style.Within(dir, root) }
	if f.surveyor == nil || holds(f.paths.Folders().Home) || holds(f.paths.Folders().Project) {
		return nil
	}
	s := &sieve{landmarks: append(make([]glob.Glob, 0, len(cursors)+1), glob.Literal(policy.FileName)), skipsDependencies: true}
	for _, c := range cursors {
		if g, ok := landmark(c); ok && slices.ContainsFunc(c.Rest, glob.Glob.IsDoubleStar) {
			s.landmarks, s.skipsDependencies = append(s.landmarks, g), s.skipsDependencies && c.SkipsDependencies
		}
	}
	if len(s.landmarks) == 1 {
		return nil
	}
	key := []string{strconv.FormatBool(s.skipsDependencies), strings.Join(wellknown.DependencyFolders, "/")}
	s.folded = make([]glob.Glob, len(s.landmarks))
	for i, g := range s.landmarks {
		s.folded[i], key = g.Folded(), append(key, strconv.FormatBool(g.Literal), g.Text)
	}
	if s.marked = f.surveyor.Survey(root, strings.Join(key, "\x00"), s.isLandmark, s.skips); s.marked == nil {
		return nil
	}
	return s
}

// isLandmark takes any spelling, whether or not the disk ignores case.
func (s *sieve) isLandmark(name string) bool {
	folded := spelling.Fold(name)
	for i := range s.landmarks {
		if g := &s.landmarks[i]; g.MayMatchFolded(folded) && (g.Match(name) || s.folded[i].Match(folded)) {
			return true
		}
	}
	return false
}

func (s *sieve) skips(name string) bool {
	return s.skipsDependencies && (name == ".git" || wellknown.IsDependencyFolder(name))
}

// rulesOut reports whether none of the cursors of a folder can match anything under it.
func (s *sieve) rulesOut(dir string, cursors []pathmatch.Cursor) bool {
	return s != nil && !s.marked[dir] && s.covers(cursors)
}

// covers reports whether the survey has looked for a landmark of each cursor.
func (s *sieve) covers(cursors []pathmatch.Cursor) bool {
	return s != nil && !slices.ContainsFunc(cursors, func(c pathmatch.Cursor) bool {
		g, ok := landmark(c)
		return !ok || s.skipsDependencies && !c.SkipsDependencies || !slices.Contains(s.landmarks, g)
	})
}
