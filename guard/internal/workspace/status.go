package workspace

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A Status says whether a path could be had back.
type Status string

// The statuses.
const (
	Folder      Status = "folder"      // only what it holds can be lost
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

// Unsaved reports whether git cannot give such a path back.
func (s Status) Unsaved() bool {
	return s != Folder && s != Clean && s != Rebuildable && s != Pushed
}

// An Item is a file, symlink or folder that an effect reaches.
type Item struct {
	Path   string
	Status Status
	// Repo and Object say where git keeps a Clean item.
	Repo   *Repo
	Object string
}

// Expect announces an action's effects, so that one git process can answer for all of them.
// It starts none itself.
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

// Loses reports whether an effect would lose something that git cannot give back.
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

// Reached yields what an effect on a path gets to, each folder before its contents.
// Rebuildable folders are not entered. Sockets, FIFOs and devices are left out.
func (w *Workspace) Reached(e shellparse.Effect) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		info, err := os.Lstat(e.Resolved)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		case err != nil:
			yield(Item{Path: e.Resolved, Status: Unreadable})
		case storable(info.Mode()):
			walk := walker{w, e, yield}
			walk.visit(e.Resolved, info.Mode().Type(), walk.setting(e.Resolved))
		}
	}
}

func storable(mode fs.FileMode) bool {
	return mode.Type()&^(fs.ModeDir|fs.ModeSymlink) == 0
}

type walker struct {
	*Workspace
	effect shellparse.Effect
	yield  func(Item) bool
}

// A setting is what the folders above a path say about it.
type setting struct {
	repo   *Repo
	survey *survey
	// inGit is the status of everything in a .git folder.
	inGit Status
	// inTool and inOutput mark the inside of a tool's folder and of an ignored output folder.
	inTool, inOutput bool
	// atOutputTop marks what lies directly in an output folder.
	atOutputTop bool
}

// setting descends to path from the top of its work tree or project.
func (k walker) setting(path string) setting {
	parent := filepath.Dir(path)
	at := setting{repo: k.RepoOf(parent)}
	top := parent
	if at.repo != nil {
		top = at.repo.Top
	} else if fspath.POSIX.Within(parent, k.Root) {
		top = k.Root
	}
	if fspath.POSIX.Within(path, filepath.Join(top, ".git")) {
		if path != filepath.Join(top, ".git") {
			at.inGit = History
		}
		return at
	}
	at.survey = k.surveyOf(at.repo, path)
	for name := range strings.FieldsFuncSeq(parent[len(top):], func(r rune) bool { return r == '/' }) {
		top = filepath.Join(top, name)
		at = at.enter(top)
	}
	return at
}

// enter returns the setting inside a folder.
func (at setting) enter(dir string) setting {
	at.atOutputTop = false
	switch {
	case at.inGit != "" || at.inTool || at.inOutput:
	case isToolFolder(dir):
		at.inTool = true
	case at.survey != nil && (at.survey.isNamedAsOutput(dir) || isMarkedAsOutput(dir)):
		at.inOutput, at.atOutputTop = true, true
	}
	return at
}

func (k walker) visit(path string, kind fs.FileMode, at setting) bool {
	if filepath.Base(path) == ".git" && at.inGit == "" {
		if k.effect.Reach == shellparse.Somewhere && path != k.effect.Resolved {
			return true
		}
		at.inGit = Pushed // a file only points to history that is kept elsewhere
		if repo := repoAt(filepath.Dir(path)); kind.IsDir() && (repo == nil || k.hasUnpushed(repo)) {
			at.inGit = History
		}
	}
	if !kind.IsDir() {
		return k.yield(k.file(path, at))
	}
	at = at.enter(path)
	if (at.inTool || at.inOutput && !at.atOutputTop) && (at.survey == nil || !at.survey.visible[path]) && !at.isCheckout(path) {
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
		at = setting{}
		if repo := k.RepoOf(path); repo != nil && repo.Top == path {
			at = setting{repo: repo, survey: k.surveyOf(repo, path)}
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

// isCheckout spots a clone that someone put in a folder such as tmp or vendor.
func (at setting) isCheckout(dir string) bool {
	return !at.inTool && exists(filepath.Join(dir, ".git"))
}

func (k walker) file(path string, at setting) Item {
	item := Item{Path: path, Status: Rebuildable}
	if at.inGit != "" {
		if filepath.Ext(path) != ".lock" {
			item.Status = at.inGit
		}
		return item
	}
	if at.survey != nil {
		if entries, ok := at.survey.tracked[path]; ok {
			return Item{Path: path, Status: k.trackedStatus(at.survey, path), Repo: at.repo, Object: entries[0].Object}
		}
	}
	switch {
	case at.inTool || named(path, toolFiles):
	case at.survey == nil:
		item.Status = Unversioned
	case at.survey.untracked[path]:
		item.Status = Untracked
	case at.atOutputTop && named(path, preciousFiles), !at.inOutput && !isOutputFile(path):
		item.Status = Precious
	}
	return item
}
