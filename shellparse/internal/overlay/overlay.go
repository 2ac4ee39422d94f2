// Package overlay models the file system during an analysis: the real disk, which is only read,
// overlaid with what the action would create, change or remove.
//
// There is one overlay for all branches, so it holds what any of them may have done. A removed path
// therefore still counts as there, and [FS.MayBeGone] tells that it may not be.
package overlay

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Disk is the real file system. Paths are absolute.
type Disk interface {
	Lstat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
	ReadDir(path string) ([]fs.DirEntry, error)
}

// Missing is the mode of a path that does not exist.
const Missing = fs.ModeIrregular | fs.ModeSticky

// A Node is a path that the action makes or changes.
type Node struct {
	Mode    fs.FileMode
	Target  string // of a symlink
	CopyOf  string // the tree that a folder was copied from
	Source  string // the file on disk that a file was copied from
	Content string
	Written bool

	// implied is set for a folder that is only taken to exist because a file is written in it.
	implied bool
}

// An FS is the disk with an action's changes. Its paths are absolute, and resolved unless a method says otherwise.
type FS struct {
	disk  Disk
	paths fspath.Style

	diskModes map[string]fs.FileMode
	nodes     map[string]*Node
	children  map[string][]string // the names of the nodes, by folder
	removed   map[string]bool
	pipes     []string
	temps     int
	// entriesRead counts folder entries, to bound walks and globs.
	entriesRead int

	// resolved caches [FS.Resolve] until a path is made or changes its kind.
	resolved map[resolution]string
	// folders caches the same for the folders on the way, which a new file leaves as they are.
	folders map[string]string
	// hasCopies is set once a folder has been copied.
	hasCopies bool
	// madeNames holds the last element of each node.
	madeNames map[string]bool
	// rerouted is set after a change that could put a program on the PATH under another name:
	// a link, a copied folder, or a link's target.
	rerouted bool
	// programs caches searches of the PATH, by the program's name.
	programs map[string]map[Search]string

	// Speller knows which names are the same file on the disk.
	Speller *spelling.Speller
	// MadeUnknownDir is set if the action makes a folder whose name cannot be determined.
	MadeUnknownDir bool
	// FilledDirs are the folders into which something was unpacked, whose names are not known.
	FilledDirs []string
	// DownloadDirs are the folders into which something from the network was unpacked.
	DownloadDirs []string
}

// New returns an overlay with no changes.
func New(disk Disk, paths fspath.Style) *FS {
	return &FS{
		disk: disk, paths: paths, diskModes: map[string]fs.FileMode{}, nodes: map[string]*Node{},
		children: map[string][]string{}, removed: map[string]bool{}, madeNames: map[string]bool{},
		programs: map[string]map[Search]string{}, Speller: spelling.New(disk, paths),
	}
}

// OnDisk returns the type of a path before the action, without following a last symlink.
func (f *FS) OnDisk(path string) fs.FileMode {
	mode, ok := f.diskModes[path]
	if !ok {
		mode = Missing
		if info, err := f.disk.Lstat(path); err == nil {
			mode = info.Mode().Type()
		}
		f.diskModes[path] = mode
	}
	return mode
}

// WasThere reports whether a path exists before the action.
func (f *FS) WasThere(path string) bool { return f.OnDisk(path) != Missing }

// Mode returns the type of a path after the changes so far.
func (f *FS) Mode(path string) fs.FileMode {
	if n := f.nodes[path]; n != nil {
		return n.Mode
	}
	return f.OnDisk(f.Original(path))
}

// Made returns what the action has put at a path, or nil.
func (f *FS) Made(path string) *Node { return f.nodes[path] }

// Written reports whether the action has given a file its content.
func (f *FS) Written(path string) bool { return f.nodes[path] != nil && f.nodes[path].Written }

// Changed reports whether the action has made anything.
func (f *FS) Changed() bool { return len(f.nodes) > 0 }

// Original returns where a path's content is on disk now, which differs inside a copied folder.
func (f *FS) Original(path string) string {
	if f.hasCopies {
		for dir := range f.paths.Upward(path) {
			if n := f.nodes[dir]; n != nil && n.CopyOf != "" && !f.paths.IsRoot(dir) {
				return n.CopyOf + path[len(dir):]
			}
		}
	}
	return path
}

// Exists reports whether an unresolved path is there. A dangling symlink is.
func (f *FS) Exists(path string) bool { return f.Mode(f.Resolve(path, false)) != Missing }

// IsDir reports whether an unresolved path leads to a folder.
func (f *FS) IsDir(path string) bool { return f.Mode(f.Resolve(path, true)).IsDir() }

// IsSurelyDir reports whether an unresolved path leads to a folder on every branch.
func (f *FS) IsSurelyDir(path string) bool {
	path = f.Resolve(path, true)
	n := f.nodes[path]
	return f.Mode(path).IsDir() && !f.MayBeGone(path) && (n == nil || !n.implied)
}

// LargerThan reports whether a file on disk has more than size bytes.
func (f *FS) LargerThan(path string, size int64) bool {
	info, err := f.disk.Lstat(f.Original(path))
	return err == nil && info.Size() > size
}

// maxSymlinks is how many links the kernel follows in one path.
const maxSymlinks = 40

// Resolve follows the symlinks in a path, as far as it exists. All spellings of a file give the same result.
func (f *FS) Resolve(path string, followLast bool) string {
	key := resolution{path, followLast}
	resolved, ok := f.resolved[key]
	if !ok {
		if f.resolved == nil || len(f.resolved) > maxResolved {
			f.resolved = map[resolution]string{}
		}
		resolved = f.resolve(path, followLast)
		f.resolved[key] = resolved
	}
	return resolved
}

// maxResolved bounds the caches of [FS.Resolve].
const maxResolved = 4096

type resolution struct {
	path       string
	followLast bool
}

func (f *FS) resolve(path string, followLast bool) string {
	resolved, rest := f.cutRoot(path, "/")
	if at := strings.LastIndexByte(rest, '/'); at > 0 {
		resolved, rest = f.resolveFolder(rest[:at]), rest[at+1:]
	}
	return f.resolveIn(resolved, rest, followLast)
}

// resolveFolder resolves a path from the root that more names follow.
func (f *FS) resolveFolder(path string) string {
	resolved, ok := f.folders[path]
	if !ok {
		if f.folders == nil || len(f.folders) > maxResolved {
			f.folders = map[string]string{}
		}
		resolved = f.resolveIn("/", path, true)
		f.folders[path] = resolved
	}
	return resolved
}

func (f *FS) resolveIn(resolved, rest string, followLast bool) string {
	for hops := 0; rest != ""; {
		name, after, more := strings.Cut(rest, "/")
		rest = after
		if name == "" || name == "." {
			continue
		}
		next := f.entry(resolved, name)
		if name == ".." || !more && !followLast || hops > maxSymlinks || IsStream(next) || f.Mode(next) != fs.ModeSymlink {
			resolved = next
			continue
		}
		hops++
		target := f.LinkTarget(next)
		if value.StartsUnknown(target) {
			resolved = f.paths.Root(resolved)
		}
		if resolved, rest = f.cutRoot(target, resolved); more {
			rest += "/" + after
		}
	}
	return resolved
}

// cutRoot returns the folder that a path starts from, which is base for a relative one, and the rest.
func (f *FS) cutRoot(path, base string) (start, rest string) {
	if rest, isAbs := strings.CutPrefix(f.paths.ToSlash(path), "/"); isAbs {
		return "/", rest
	}
	return base, f.paths.ToSlash(path)
}

// LinkTarget returns the text of a symlink.
func (f *FS) LinkTarget(path string) string {
	if path == "/proc/self" {
		return "0" // not guard's own process, whose folder and descriptors are not the command's
	}
	if n := f.nodes[path]; n != nil {
		return n.Target
	}
	target, _ := f.disk.Readlink(f.Original(path)) // it was a link a moment ago
	return target
}

// Put records a path that the action makes, with the folders above it.
func (f *FS) Put(path string, n Node) {
	name, dir := f.paths.Base(path), f.paths.Dir(path)
	f.madeNames[name] = true
	delete(f.programs, name)
	if n.Target != "" || n.CopyOf != "" || f.OnDisk(path).IsRegular() {
		f.rerouted = true
		clear(f.programs)
	}
	if f.nodes[path] == nil {
		f.children[dir] = append(f.children[dir], name)
	}
	if old := f.nodes[path]; old == nil || old.Mode != n.Mode || old.Target != n.Target || old.CopyOf != n.CopyOf {
		if clear(f.resolved); !n.Mode.IsRegular() || old != nil || f.Mode(path) != Missing {
			clear(f.folders)
		}
	}
	f.nodes[path], f.hasCopies = &n, f.hasCopies || n.CopyOf != ""
	if f.Mode(dir) == Missing && dir != path {
		f.Put(dir, Node{Mode: fs.ModeDir, implied: n.implied || !n.Mode.IsDir()})
	}
}

// MakeDir records a new folder, which may replace one that was removed.
func (f *FS) MakeDir(path string) {
	f.Put(path, Node{Mode: fs.ModeDir})
	if f.MayBeGone(path) {
		f.removed[path] = false
	}
}

// Remove records that a path may be removed.
func (f *FS) Remove(path string) { f.removed[path] = true }

// MayBeGone reports whether the action may have removed a path and not made it again.
func (f *FS) MayBeGone(path string) bool {
	if len(f.removed) > 0 {
		for dir := range f.paths.Upward(path) {
			if gone, noted := f.removed[dir]; noted && !f.paths.IsRoot(dir) {
				return gone
			}
		}
	}
	return false
}

// CountTemp returns how many temporary names the action has asked for, this one included.
func (f *FS) CountTemp() int {
	f.temps++
	return f.temps
}

// A Search is a value of PATH, and the working directory for its relative entries.
type Search struct{ Path, Dir string }

// FindProgram caches the result of find until the action makes something that could change it.
func (f *FS) FindProgram(name string, search Search, find func() string) string {
	file, ok := f.programs[name][search]
	if !ok {
		if f.programs[name] == nil {
			f.programs[name] = map[Search]string{}
		}
		file = find()
		f.programs[name][search] = file
	}
	return file
}

// MayHaveMadeProgram reports whether the action may have put a program of this name on the PATH.
func (f *FS) MayHaveMadeProgram(name string) bool { return f.rerouted || f.madeNames[name] }

const (
	descriptorPrefix = "/dev/fd/"
	firstPipe        = 63 // where Bash starts to number process substitutions
)

// IsStream reports whether a path is a descriptor or a device that stores nothing.
func IsStream(path string) bool {
	name, isDevice := strings.CutPrefix(path, "/dev/")
	return isDevice && (strings.HasPrefix(path, descriptorPrefix) ||
		slices.Contains([]string{"null", "zero", "stdin", "stdout", "stderr", "tty", "random", "urandom", "fd"}, name))
}

// NewPipe returns the path of a new descriptor from which content can be read.
func (f *FS) NewPipe(content string) string {
	f.pipes = append(f.pipes, content)
	return descriptorPrefix + strconv.Itoa(firstPipe+len(f.pipes)-1)
}

// Pipe returns the content behind a path that [FS.NewPipe] gave.
func (f *FS) Pipe(path string) (content string, ok bool) {
	number, isDescriptor := strings.CutPrefix(path, descriptorPrefix)
	if n, err := strconv.Atoi(number); isDescriptor && err == nil && n >= firstPipe && n-firstPipe < len(f.pipes) {
		return f.pipes[n-firstPipe], true
	}
	return "", false
}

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

// MayHoldMore reports whether a folder may have entries that [FS.Entries] does not list: the action has made it,
// so that any program may have filled it, or has unpacked something there.
func (f *FS) MayHoldMore(dir string) bool {
	return !f.WasThere(f.Original(dir)) || slices.ContainsFunc(f.FilledDirs, func(filled string) bool {
		return f.paths.Within(filled, dir) || f.paths.Within(dir, filled)
	})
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
