package snapshot

import (
	"io/fs"
	"path/filepath"

	"github.com/progent-guard/guard/guard/internal/workspace"
)

// People keep scripts and results in ignored folders such as bin and out. So probable build output is covered too,
// as long as it is small: a file up to smallFile, and a folder up to smallFolder in smallCount entries.
const smallFile, smallFolder, smallCount = 256 << 10, 4 << 20, 200

// leaveOut returns the findings that are not to be covered, and marks those that are probable build output.
func (s *scan) leaveOut(found []finding) map[string]bool {
	isNew := func(f finding) bool { return f.Kind != f.was.Kind }
	isUndecided := func(f finding) bool {
		return f.entry != nil && f.in.name != rootsFolder && f.in.role == workFolder && (isNew(f) || f.wasOutput && s.Reconsider)
	}
	var entries []workspace.Entry
	for _, f := range found {
		if isUndecided(f) {
			entries = append(entries, workspace.Entry{Path: Abs(s.project, f.path), IsDir: f.Kind == Folder, InOutput: f.in.isOutput})
		}
	}
	origins, leftOut := s.Workspace.OriginsOf(entries), map[string]bool{}
	for _, f := range found {
		if f.entry == nil {
			continue
		}
		origin := workspace.Handmade
		if isUndecided(f) {
			origin = origins[Abs(s.project, f.path)]
		} else if f.wasOutput {
			origin = workspace.ProbableOutput
		}
		if origin != workspace.Handmade {
			f.flags |= output
		}
		switch {
		case origin != workspace.Handmade && f.Kind == File && f.Size > smallFile:
			leftOut[f.path] = true
		case !isNew(f) || f.in.name == rootsFolder:
		case s.roots[f.path], f.path == s.Excluded, origin == workspace.ToolMade,
			origin == workspace.ProbableOutput && !s.isSmall(f):
			leftOut[f.path] = true
		case s.added >= s.MaxEntries && f.in.role == workFolder:
			leftOut[f.path] = true
			s.gap(f.in.name, TooLarge)
		default:
			s.added++
		}
	}
	return leftOut
}

// isSmall reports whether a new entry of probable build output is small enough to cover, and has few neighbours.
func (s *scan) isSmall(f finding) bool {
	if len(f.in.folder.entries) > smallCount {
		return false
	}
	var size int64
	count := 0
	if f.Kind == Folder {
		_ = filepath.WalkDir(Abs(s.project, f.path), func(_ string, entry fs.DirEntry, err error) error {
			if count++; count > smallCount {
				return fs.SkipAll
			}
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil && info.Size() <= smallFile {
					size += info.Size()
				}
			}
			return nil
		})
	}
	return count <= smallCount && size <= smallFolder
}
