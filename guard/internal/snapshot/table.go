package snapshot

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/system"
)

// rootsFolder is the name of an imaginary folder whose entries are the roots.
const rootsFolder = ""

// A Table holds the state of every covered path as of the last scan. The covered paths are those at and under
// its roots. It must be closed.
type Table struct {
	project string
	folders map[string]*folder // by name
	// removed are the folders that are gone since the base layer was written.
	removed map[string]bool
	dirty   bool
	unmaps  []func()
}

// A folder is the listing of one folder, sorted by name. Most are never changed, and stay packed.
type folder struct {
	stamp uint64
	// unlisted is set until a folder that was there from the start has been listed. What it holds is not new.
	unlisted bool
	packed   []byte
	entries  []entry
	// inBase reports that the base layer has the folder as it is.
	inBase bool
}

type entry struct {
	name string
	Node
	// stamp is zero if the path must be read again.
	stamp uint64
	flags flags
}

type flags uint8

const (
	// skipped marks an entry that is not covered. Only its kind is kept.
	skipped flags = 1 << iota
	// newRoot marks a root that has not been scanned, and gitRoot one that is a git folder.
	newRoot
	gitRoot
	// output marks an entry that is probably build output, and is covered because it is small.
	output
)

// NewTable returns a table that covers nothing yet. project is the folder to which names are relative.
func NewTable(project string) *Table {
	return &Table{project: project, folders: map[string]*folder{rootsFolder: {}}, removed: map[string]bool{}}
}

// Abs returns the absolute path for a name.
func Abs(project, name string) string {
	if filepath.IsAbs(name) {
		return filepath.FromSlash(name)
	}
	return filepath.Join(project, name)
}

// Name returns the name under which an absolute path is recorded. It has slashes on every system.
func Name(project, path string) string {
	if rel, ok := system.Paths().Rel(path, project); ok {
		return cmp.Or(filepath.ToSlash(rel), ".")
	}
	return filepath.ToSlash(path)
}

// Parent returns the name of a name's folder. That of "." or of a root is the name itself.
func Parent(name string) string { return filepath.ToSlash(filepath.Dir(name)) }

// Within reports whether the name is dir or lies under it.
func Within(name, dir string) bool {
	if dir == "." {
		return !filepath.IsAbs(name)
	}
	return name == dir || strings.HasPrefix(name, dir+"/")
}

func join(dir, name string) string {
	if dir == rootsFolder || dir == "." {
		return name
	}
	return dir + "/" + name
}

// list returns the folder's entries. If they are packed, it unpacks them into buffer.
func (f *folder) list(buffer []entry) []entry {
	switch {
	case f == nil:
		return nil
	case f.packed == nil:
		return append(buffer[:0], f.entries...)
	}
	return unpack(f.packed, buffer[:0])
}

func (f *folder) set(entries []entry) { f.entries, f.packed, f.inBase = entries, nil, false }

func search(entries []entry, name string) (int, bool) {
	return slices.BinarySearchFunc(entries, name, func(e entry, name string) int { return strings.Compare(e.name, name) })
}

// AddRoot covers a name from the next scan on. What that scan finds there is no change.
func (t *Table) AddRoot(name string, isGitFolder bool) {
	roots := t.folders[rootsFolder].list(nil)
	at, exists := search(roots, name)
	if exists {
		return
	}
	root := entry{name: name, flags: newRoot}
	if isGitFolder {
		root.flags |= gitRoot
	}
	t.folders[rootsFolder].set(slices.Insert(roots, at, root))
	t.dirty = true
}

// RemoveRoot stops covering a root.
func (t *Table) RemoveRoot(name string) {
	roots := t.folders[rootsFolder].list(nil)
	if at, exists := search(roots, name); exists {
		t.forget(name, "", func(Change) {})
		t.folders[rootsFolder].set(slices.Delete(roots, at, at+1))
		t.dirty = true
	}
}

// forget removes a folder and those under it, and reports all that they held as deleted.
func (t *Table) forget(dir, repo string, report func(Change)) {
	entries := t.folders[dir].list(nil)
	if _, isGit := search(entries, "HEAD"); filepath.Base(dir) == ".git" || isGit && repo != "" && isGitChild(dir, repo) {
		repo = dir
	}
	for _, e := range entries {
		name := join(dir, e.name)
		change := newChange(name, repo, e.Node, Node{})
		change.Output = e.flags&(output|skipped) != 0
		switch {
		case e.flags&skipped == 0:
			if report(change); e.Kind == Folder {
				t.forget(name, repo, report)
			}
		case e.Kind == Folder:
			change.From = Node{}
			report(change)
		}
	}
	delete(t.folders, dir)
	t.removed[dir] = true
}

// isGitChild reports whether dir lies where a git folder keeps those of its submodules and work trees.
func isGitChild(dir, repo string) bool {
	return Within(dir, repo+"/modules") || Within(dir, repo+"/worktrees")
}

// rootOf returns the innermost root at or above a name.
func (t *Table) rootOf(name string) (root entry, ok bool) {
	for _, e := range t.folders[rootsFolder].list(nil) {
		if Within(name, e.name) && (!ok || root.name == "." || len(e.name) > len(root.name)) {
			root, ok = e, true
		}
	}
	return root, ok
}

// steps yields each folder on the way from a root to a name under it, with the next element of the name.
func steps(root, name string) iter.Seq2[string, string] {
	return func(yield func(dir, next string) bool) {
		if !yield(rootsFolder, root) || name == root {
			return
		}
		dir := root
		for next := range strings.SplitSeq(strings.TrimPrefix(name, join(root, "")), "/") {
			if !yield(dir, next) {
				return
			}
			dir = join(dir, next)
		}
	}
}

// Lookup returns the state of a name, and whether it is covered.
func (t *Table) Lookup(name string) (node Node, covered bool) {
	root, ok := t.rootOf(name)
	if !ok {
		return Node{}, false
	}
	for dir, next := range steps(root.name, name) {
		f := t.folders[dir]
		if f != nil && f.packed != nil {
			f.entries, f.packed = f.list(nil), nil // neighbours are often looked up next
		}
		if f == nil {
			return Node{}, true
		}
		at, exists := search(f.entries, next)
		if !exists {
			return Node{}, true
		}
		if f.entries[at].flags&skipped != 0 {
			return Node{}, false
		}
		node = f.entries[at].Node
	}
	return node, true
}

// Children returns the names of all that a folder holds, covered or not.
func (t *Table) Children(dir string) (names []string) {
	for _, e := range t.folders[dir].list(nil) {
		names = append(names, join(dir, e.name))
	}
	return names
}

// Contents returns the content of every covered file and symlink.
func (t *Table) Contents() (ids []content.ID) {
	var entries []entry
	for _, f := range t.folders {
		entries = f.list(entries)
		for _, e := range entries {
			if !e.Content.IsZero() {
				ids = append(ids, e.Content)
			}
		}
	}
	return ids
}

// Reread has the next scan read again each file whose content is not held.
func (t *Table) Reread(held func(content.ID) bool) {
	for _, f := range t.folders {
		entries := f.list(nil)
		for i, e := range entries {
			if !e.Content.IsZero() && !held(e.Content) {
				entries[i].stamp, t.dirty = 0, true
				f.set(entries)
			}
		}
	}
}

// Root returns the innermost root at or above a name, or "" if there is none.
func (t *Table) Root(name string) string {
	root, _ := t.rootOf(name)
	return root.name
}
