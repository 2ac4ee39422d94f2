package invoke

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// spellCommand returns a command's name with the program spelled as its description or its file has it,
// where the disk takes that for the same name. RM is rm on such a disk, and another program on any other.
func (l *Launcher) spellCommand(p process.Process, name string) string {
	name = spellDescribed(p, l.Catalog, name)
	folder, base, ok := splitUndescribed(p, l.Catalog, name)
	if !ok || folder == "" && spelling.IsFolded(base) {
		return name
	}
	dirs, folded := foldersToSearch(p, folder), spelling.Fold(base)
	if folded != base && len(l.Targets.For(folded)) > 0 && p.Files.Speller.IgnoresCaseOfProgram(dirs, base) {
		return folder + folded // only what it acts on is described
	}
	return folder + p.Files.Speller.Program(dirs, base)
}

// spellDescribed is spellCommand for the programs that have a description. It looks at the disk for no other name.
func spellDescribed(p process.Process, catalog *programs.Catalog, name string) string {
	folder, base, ok := splitUndescribed(p, catalog, name)
	if !ok {
		return name
	}
	if described := catalog.Alike(base); described != "" && p.Files.Speller.IgnoresCaseOfProgram(foldersToSearch(p, folder), base) {
		return folder + described
	}
	return name
}

// SpellProgram returns a program's name as its description has it, if the disk takes that for the same name.
func (c *Call) SpellProgram(name string) string { return spellDescribed(c.Proc, c.Catalog, name) }

// splitUndescribed takes apart the name of a local program that has no description as it is spelled.
func splitUndescribed(p process.Process, catalog *programs.Catalog, name string) (folder, base string, ok bool) {
	base = p.Paths.Base(name)
	folder, ok = strings.CutSuffix(name, base)
	return folder, base, ok && p.Remote == nil && value.Known(base) && !catalog.Knows(base)
}

// foldersToSearch returns the folder that a command names, or else those of its PATH, resolved.
// The caller's own PATH stands in for what is unknown or not set.
func foldersToSearch(p process.Process, folder string) (dirs []string) {
	names := []string{folder}
	if folder == "" {
		names = filepath.SplitList(p.Getenv("PATH"))
	}
	if len(names) == 0 || !value.AllKnown(names) || folder != "" && !value.Known(p.Abs(folder)) {
		names = append(names, filepath.SplitList(p.Environ["PATH"])...)
	}
	for _, name := range names {
		if dir, ok := p.Local(cmp.Or(name, "."), true); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
