package lookup

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Spell returns a command's name with the program spelled as its description or its file has it,
// where the disk takes that for the same name. RM is rm on such a disk, and another program on any other.
func Spell(p process.Process, catalog *programs.Catalog, name string) string {
	base := p.Paths.Base(name)
	folder, ok := strings.CutSuffix(name, base)
	if !ok || p.Remote != nil || !value.Known(base) || catalog.Knows(base) {
		return name
	}
	described := catalog.Alike(base)
	if described == "" && folder == "" && spelling.IsFolded(base) {
		return name
	}
	dirs := foldersToSearch(p, folder)
	if described == "" {
		return folder + p.Files.Speller.Program(dirs, base)
	}
	if p.Files.Speller.IgnoresCaseOfProgram(dirs, base) {
		return folder + described
	}
	return name
}

// foldersToSearch returns the folder that a command names, or else those of its PATH, resolved.
// The caller's own PATH stands in for what is unknown.
func foldersToSearch(p process.Process, folder string) (dirs []string) {
	names := []string{folder}
	if folder == "" {
		names = filepath.SplitList(p.Getenv("PATH"))
	}
	if !value.AllKnown(names) || folder != "" && !value.Known(p.Abs(folder)) {
		names = append(names, filepath.SplitList(p.Environ["PATH"])...)
	}
	for _, name := range names {
		if dir, ok := p.Local(cmp.Or(name, "."), true); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
