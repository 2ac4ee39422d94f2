package workspace

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A Status says whether a path could be restored after it is destroyed.
type Status string

// The statuses.
const (
	Folder      Status = "folder"      // only its contents can be lost
	Clean       Status = "clean"       // committed
	Rebuildable Status = "rebuildable" // made by a tool
	Edited      Status = "edited"
	Staged      Status = "staged"
	Untracked   Status = "untracked"
	Precious    Status = "precious"    // ignored, and not known to be rebuildable
	History     Status = "history"     // part of a .git folder with something that is not pushed
	Pushed      Status = "pushed"      // part of a .git folder whose commits a remote has
	Unversioned Status = "unversioned" // there is no git, or git gave no answer
	Unreadable  Status = "unreadable"  // cannot be examined
)

// Unsaved reports whether a path with this status can be neither restored by git nor rebuilt.
func (s Status) Unsaved() bool {
	return s != Folder && s != Clean && s != Rebuildable && s != Pushed
}

// An Item is a file, symlink or folder that an effect touches.
type Item struct {
	Path   string
	Status Status
	// Repo and Object say where git keeps a Clean item.
	Repo   *Repo
	Object string
}

// Expect announces an action's effects, so that later queries about them can share one git process. It starts
// none itself.
func (w *Workspace) Expect(effects []shellparse.Effect) {
	for _, e := range effects {
		if Destroys(e) || e.Kind == shellparse.Discard && e.Resolved != "" {
			w.expected = append(w.expected, e.Resolved)
		}
	}
}

// Destroys reports whether an effect removes or replaces a local path.
func Destroys(e shellparse.Effect) bool {
	return e.Remote == "" && e.Resolved != "" && (e.Kind == shellparse.Delete || e.Kind == shellparse.Write && !e.Keeps)
}

// Loses reports whether an effect would destroy something that git cannot restore.
func (w *Workspace) Loses(e shellparse.Effect) bool {
	for range w.Unsaved(e) {
		return true
	}
	return e.Kind == shellparse.Discard && e.Remote == ""
}

// Unsaved yields the files that an effect would lose.
func (w *Workspace) Unsaved(e shellparse.Effect) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		if !Destroys(e) || e.To != "" && w.Place(e.To) == rules.Project {
			return
		}
		for item := range w.Reached(e) {
			if item.Status.Unsaved() && !yield(item) {
				return
			}
		}
	}
}

// Reached yields the items that an effect on a path touches, each folder before its contents. It does not enter
// rebuildable folders, and skips sockets, FIFOs and devices.
func (w *Workspace) Reached(e shellparse.Effect) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		info, err := os.Lstat(e.Resolved)
		switch {
		case system.IsMissing(err):
		case err != nil:
			yield(Item{Path: e.Resolved, Status: Unreadable})
		case storable(info.Mode()):
			walk := walker{w, e, yield}
			walk.visit(e.Resolved, info.Mode().Type(), walk.ancestryOf(e.Resolved))
		}
	}
}

func storable(mode fs.FileMode) bool {
	// Windows calls a file irregular if a driver supplies its content, as for a cloud disk.
	return mode.Type()&^(fs.ModeDir|fs.ModeSymlink|fs.ModeIrregular) == 0
}

// A walker visits the tree under one effect's path.
type walker struct {
	*Workspace
	effect shellparse.Effect
	yield  func(Item) bool
}

// An ancestry is what a path inherits from the folders above it.
type ancestry struct {
	repo    *Repo
	listing *listing
	// inGit is set inside a .git folder, to the status of all its files.
	inGit Status
	// inTool is set inside a tool's folder, and inOutput inside an ignored output folder.
	inTool, inOutput bool
	// atOutputTop is set for the direct children of an output folder.
	atOutputTop bool
}

// ancestryOf computes a path's ancestry, by descending from the top of its work tree or project.
func (k walker) ancestryOf(path string) ancestry {
	parent := filepath.Dir(path)
	at := ancestry{repo: k.RepoOf(parent)}
	top := parent
	if at.repo != nil {
		top = at.repo.Top
	} else if system.Paths().Within(parent, k.Root) {
		top = k.Root
	}
	if system.Paths().Within(path, filepath.Join(top, ".git")) {
		if path != filepath.Join(top, ".git") {
			at.inGit = History
		}
		return at
	}
	at.listing = k.listingOf(at.repo, path)
	for name := range strings.FieldsFuncSeq(parent[len(top):], func(r rune) bool { return r == filepath.Separator }) {
		top = filepath.Join(top, name)
		at = at.enter(top)
	}
	return at
}

// enter returns the ancestry of a folder's children.
func (at ancestry) enter(dir string) ancestry {
	at.atOutputTop = false
	switch {
	case at.inGit != "" || at.inTool || at.inOutput:
	case isToolFolder(dir):
		at.inTool = true
	case at.listing != nil && (at.listing.isNamedAsOutput(dir) || hasOutputMarker(dir)):
		at.inOutput, at.atOutputTop = true, true
	}
	return at
}

func (k walker) visit(path string, kind fs.FileMode, at ancestry) bool {
	if filepath.Base(path) == ".git" && at.inGit == "" {
		if k.effect.Reach == shellparse.Somewhere && path != k.effect.Resolved {
			return true
		}
		at.inGit = Pushed // a .git file only points to history that is stored elsewhere
		if repo := k.repoAt(filepath.Dir(path)); kind.IsDir() && (repo == nil || k.hasUnpushed(repo)) {
			at.inGit = History
		}
	}
	if !kind.IsDir() {
		return k.yield(k.classifyFile(path, at))
	}
	at = at.enter(path)
	generated := at.inTool || at.inOutput && !at.atOutputTop
	if generated && (at.listing == nil || !at.listing.nonIgnored[path]) && !at.isCheckout(path) {
		return k.yield(Item{Path: path, Status: Rebuildable})
	}
	if k.effect.Reach == "" {
		return k.yield(Item{Path: path, Status: Folder})
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist) || k.yield(Item{Path: path, Status: Unreadable})
	}
	if !k.yield(Item{Path: path, Status: Folder}) {
		return false
	}
	if at.inGit == "" && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" }) {
		at = ancestry{}
		if repo := k.RepoOf(path); repo != nil && repo.Top == path {
			at = ancestry{repo: repo, listing: k.listingOf(repo, path)}
		}
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if storable(entry.Type()) && k.effect.Reaches(child, entry.IsDir()) && !k.visit(child, entry.Type(), at) {
			return false
		}
	}
	return true
}

// isCheckout detects a clone, or the way to one, inside an output folder such as vendor.
func (at ancestry) isCheckout(dir string) bool {
	return !at.inTool && holdsRepository(dir, 2)
}

// holdsRepository looks for a repository in a folder and some levels below, as in vendor/host/owner/name.
func holdsRepository(dir string, levels int) bool {
	if Exists(filepath.Join(dir, ".git")) {
		return true
	}
	if levels == 0 {
		return false
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed is taken for output, like the rest
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.IsDir() && holdsRepository(filepath.Join(dir, e.Name()), levels-1)
	})
}

// classifyFile returns the item for a path that is not a folder.
func (k walker) classifyFile(path string, at ancestry) Item {
	item := Item{Path: path, Status: Rebuildable}
	if at.inGit != "" {
		if filepath.Ext(path) != ".lock" {
			item.Status = at.inGit
		}
		return item
	}
	if at.listing != nil {
		if entries, ok := at.listing.tracked[path]; ok {
			return Item{Path: path, Status: k.trackedStatus(at.listing, path), Repo: at.repo, Object: entries[0].Object}
		}
	}
	switch {
	case at.inTool || nameMatches(path, toolFiles):
	case at.listing == nil:
		item.Status = Unversioned
	case at.listing.untracked[path]:
		item.Status = Untracked
	case at.atOutputTop && nameMatches(path, preciousFiles), !at.inOutput && !isOutputFile(path):
		item.Status = Precious
	}
	return item
}
