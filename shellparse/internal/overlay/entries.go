package overlay

import (
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/progent-guard/guard/shellparse/internal/limit"
)

type madeEntry struct {
	fs.DirEntry // nil: nothing asks for more than the name and the type
	name        string
	mode        fs.FileMode
}

func (e madeEntry) Name() string      { return e.name }
func (e madeEntry) IsDir() bool       { return e.mode.IsDir() }
func (e madeEntry) Type() fs.FileMode { return e.mode }

// IsMade reports whether an entry stands for something that the action makes or changes.
func IsMade(entry fs.DirEntry) bool {
	_, made := entry.(madeEntry)
	return made
}

// Entries lists a folder, with what the action has made in it.
func (f *FS) Entries(dir string) ([]fs.DirEntry, error) {
	if mode := f.Mode(dir); mode == Missing {
		return nil, fs.ErrNotExist
	} else if !mode.IsDir() {
		return nil, syscall.ENOTDIR
	}
	entries, _ := f.disk.ReadDir(f.Original(dir)) // the command could not read it either
	f.entriesRead += len(entries) + 1
	if len(f.children[dir]) == 0 {
		return entries, nil
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool {
		return f.nodes[f.paths.Join(dir, e.Name())] != nil
	})
	for _, name := range f.children[dir] {
		entries = append(entries, madeEntry{name: name, mode: f.nodes[f.paths.Join(dir, name)].Mode})
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// ReadTooMany reports whether the analysis has read more folder entries than it may.
func (f *FS) ReadTooMany() bool { return f.entriesRead > limit.Entries }

// Walk visits all under a folder by its relative name, with slashes, and enters the folders for
// which visit returns true. It reports false if there were too many entries.
func (f *FS) Walk(dir string, visit func(name string, mode fs.FileMode) bool) bool {
	var walk func(prefix string) bool
	walk = func(prefix string) bool {
		entries, _ := f.Entries(f.paths.Join(dir, prefix))
		for _, entry := range entries {
			name := prefix + entry.Name()
			if f.ReadTooMany() || visit(name, entry.Type()) && entry.IsDir() && !walk(name+"/") {
				return false
			}
		}
		return true
	}
	before := f.entriesRead
	complete := walk("")
	if !complete {
		f.entriesRead = before + limit.Entries/10 // leave some for the globs that follow
	}
	return complete
}
