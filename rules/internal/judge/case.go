package judge

import (
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/shellparse"
	"slices"
	"strings"
)

// A ProgramFinder is [Facts] that know the folders of the PATH.
type ProgramFinder interface{ ProgramFolders() []string }

// namesProgram reports whether a glob matches a command's program, in any spelling that would run the same file.
func (j *Judge) namesProgram(g glob.Glob, t *Target) bool {
	c := t.Command
	switch bare := wellknown.BareProgram(c.Program); {
	case g.Match(j.style.Fold(c.Program)), bare != c.Program && g.MatchFolded(bare), slices.ContainsFunc(c.Aliases, g.MatchFolded):
		return true
	case c.Described && strings.Contains(c.Program, "-") && g.MatchFolded(c.Program):
		return true // a cmdlet that is known only by its verb keeps the case that was typed
	case t.Remote != "" || !g.MatchFolded(c.Program):
		return false
	}
	return j.Paths.Speller.IgnoresCaseOfProgram(j.foldersOf(c), c.Program)
}

// foldersOf returns the folders in which a command's program is looked for.
func (j *Judge) foldersOf(c *shellparse.Command) []string {
	if c.File != "" {
		return []string{j.style.Dir(c.File)}
	}
	if finder, ok := j.facts.(ProgramFinder); ok {
		return finder.ProgramFolders()
	}
	return nil
}
