package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/restore"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

const (
	// maxFiles bounds the time and memory of one checkpoint.
	maxFiles = 250_000
	// Files that would not be lost are copied too, up to these limits. Beyond them, committed files are left to git.
	maxExtraFiles = 1000
	maxExtraBytes = 16 << 20
)

type candidate struct {
	workspace.Item
	size int64
	mode fs.FileMode
}

// gathered holds the paths that an action's effects touch, grouped by how important it is to save them.
type gathered struct {
	// unsaved are the files that would be lost.
	unsaved []candidate
	// committed and incidental files are saved so that an undo restores a whole tree. Incidental files are
	// uncommitted ones that the action only edits or moves.
	committed, incidental []candidate
	// clones are the files of .git folders that hold nothing unpushed.
	clones []candidate
	// deletedRepos are the work trees whose .git is destroyed too.
	deletedRepos map[string]bool
	folders      []string
	// output are the folders that hold something rebuildable.
	output  map[string]bool
	omitted []string
	// moved are the incidental files that are only renamed.
	moved map[string]bool

	seen map[string]bool
	// size is the sum of the sizes of unsaved. The first discounted of them count only what the store lacks.
	size       int64
	discounted int
}

// gather walks the paths that a request touches. Unless the request is approved, it fails if what would be lost
// is unreadable or too large.
func (s Store) gather(ws *workspace.Workspace, request Request) (*gathered, error) {
	g := &gathered{
		seen: map[string]bool{}, deletedRepos: map[string]bool{}, output: map[string]bool{}, moved: map[string]bool{},
	}
	losing, others := splitByLoss(ws, request.Effects)
	store := workspace.Resolve(s.stateDir)
	losing = append(losing, hardLinkWrites(ws, losing)...)
	for i, e := range slices.Concat(request.Insisted, losing, others) {
		items, loses := ws.Reached(e), i < len(request.Insisted)+len(losing)
		if i < len(request.Insisted) {
			items = allAsPrecious(e)
		}
		if !loses && len(g.unsaved) == 0 && !slices.ContainsFunc(request.Effects, isDiscard) {
			break
		}
		for item := range items {
			if g.seen[item.Path] || system.Paths().Within(item.Path, store) {
				continue
			}
			g.seen[item.Path] = true
			if !loses && e.To != "" {
				g.moved[item.Path] = true
			}
			err := g.add(item, loses)
			full := len(g.unsaved) > maxFiles
			switch {
			case request.Approved && full:
				g.omitted = append(g.omitted, "the rest of "+label(ws, e.Resolved))
				return g, nil
			case request.Approved && err != nil:
				g.omitted = append(g.omitted, label(ws, item.Path))
			case err != nil:
				return nil, err
			case full:
				return nil, &TooLargeError{fmt.Sprintf("at most %d files", maxFiles)}
			case !request.Approved && !s.discountStored(g, s.limits.MaxSize):
				return nil, s.tooLarge()
			}
		}
	}
	return g, nil
}

// allAsPrecious yields everything that an effect touches, as if none of it could be restored or rebuilt.
func allAsPrecious(e shellparse.Effect) iter.Seq[workspace.Item] {
	return func(yield func(workspace.Item) bool) {
		_ = filepath.WalkDir(e.Resolved, func(path string, entry fs.DirEntry, err error) error {
			item := workspace.Item{Path: path, Status: workspace.Precious}
			switch {
			case err != nil:
				item.Status = workspace.Unreadable
			case path != e.Resolved && (e.Reach == "" || !e.Reaches(path, entry.IsDir())):
				return nil
			case entry.IsDir():
				item.Status = workspace.Folder
			}
			if !yield(item) || e.Reach == "" {
				return fs.SkipAll
			}
			return nil
		})
	}
}

// splitByLoss returns the effects on paths that are worth saving: those that lose content, and those that only
// edit or move.
func splitByLoss(ws *workspace.Workspace, effects []shellparse.Effect) (losing, others []shellparse.Effect) {
	for _, e := range effects {
		if !changesPath(e) || !worthSaving(ws, e) {
			continue
		}
		if e.Keeps || e.To != "" && ws.Place(e.To) == rules.Project {
			others = append(others, e)
		} else {
			losing = append(losing, e)
		}
	}
	return losing, others
}

// hardLinkWrites returns a write for each hard link in the project to a file that is overwritten.
func hardLinkWrites(ws *workspace.Workspace, effects []shellparse.Effect) (writes []shellparse.Effect) {
	var linked []fs.FileInfo
	for _, e := range effects {
		if e.Kind != shellparse.Write {
			continue
		}
		info, err := os.Lstat(e.Resolved)
		if err == nil && info.Mode().IsRegular() && system.HasOtherLinks(e.Resolved) {
			linked = append(linked, info)
		}
	}
	if linked == nil {
		return nil
	}
	visited := 0
	_ = filepath.WalkDir(ws.Root, func(path string, entry fs.DirEntry, err error) error {
		if visited++; err != nil || visited > maxFiles {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err == nil && slices.ContainsFunc(linked, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			writes = append(writes, shellparse.Effect{Kind: shellparse.Write, Path: path, Resolved: path})
		}
		return nil
	})
	return writes
}

func changesPath(e shellparse.Effect) bool {
	return e.Kind == shellparse.Write || e.Kind == shellparse.Delete
}

// worthSaving excludes remote paths, temp and cache folders, devices and virtual file systems.
func worthSaving(ws *workspace.Workspace, e shellparse.Effect) bool {
	if e.Remote != "" || e.Resolved == "" || workspace.IsVirtual(e.Resolved) {
		return false
	}
	if place := ws.PlaceOf(e); place != rules.Outside {
		return place == rules.Project
	}
	// An unknown path could mean copying the whole home folder, so save one only within a work tree.
	return e.Reach != shellparse.Somewhere || ws.RepoOf(e.Resolved) != nil && !system.Paths().Within(ws.Home, e.Resolved)
}

// add puts an item in its group. It fails for one that would be lost and cannot be read.
func (g *gathered) add(item workspace.Item, loses bool) error {
	switch item.Status {
	case workspace.Folder:
		g.folders = append(g.folders, item.Path)
		return nil
	case workspace.Rebuildable:
		g.output[filepath.Dir(item.Path)] = true
		return nil
	case workspace.Pushed, workspace.History:
		if top, ok := cutAtGit(item.Path + separator); ok {
			g.deletedRepos[top] = true
		}
	}
	atRisk := loses && item.Status.Unsaved()
	c, err := examine(item)
	switch {
	case errors.Is(err, fs.ErrNotExist), err != nil && !atRisk:
	case err != nil:
		return err
	case atRisk:
		g.unsaved = append(g.unsaved, c)
		g.size += c.size
	case item.Status == workspace.Pushed:
		g.clones = append(g.clones, c)
	case item.Status == workspace.Clean:
		g.committed = append(g.committed, c)
	default:
		g.incidental = append(g.incidental, c)
	}
	return nil
}

const separator = string(filepath.Separator)

// cutAtGit returns the work tree whose .git folder holds a path.
func cutAtGit(path string) (top string, ok bool) {
	top, _, ok = strings.Cut(path, separator+".git"+separator)
	return top, ok
}

func examine(item workspace.Item) (candidate, error) {
	info, err := os.Lstat(item.Path)
	if err != nil {
		return candidate{}, err
	}
	c := candidate{item, info.Size(), info.Mode()}
	if item.Status == workspace.Unreadable || c.mode.Type() == fs.ModeIrregular {
		return c, fmt.Errorf("%s cannot be read", item.Path)
	}
	const readableByAll = 0o444
	if c.mode.IsRegular() && (c.mode&readableByAll != readableByAll || !system.ModesGuardAccess) {
		return c, system.CheckReadable(item.Path, false)
	}
	return c, nil
}

// choose adds to a snapshot the files that fit, the most important first. It reports whether all unsaved files fit.
func (g *gathered) choose(ws *workspace.Workspace, snap *snapshot) bool {
	fits := g.size <= snap.room
	if !fits {
		slices.SortStableFunc(g.unsaved, func(a, b candidate) int { return cmp.Compare(a.size, b.size) })
	}
	take := func(c candidate) {
		snap.paths = append(snap.paths, c.Path)
		snap.room -= c.size
	}
	var names []string
	for _, c := range g.unsaved {
		if c.size > snap.room {
			g.omitted = append(g.omitted, label(ws, c.Path))
			continue
		}
		take(c)
		if top, ok := cutAtGit(c.Path); ok && g.deletedRepos[top] {
			c.Path = filepath.Join(top, ".git")
		}
		names = append(names, label(ws, c.Path))
	}
	snap.names = append(slices.Compact(names), snap.names...)

	// Save a deleted clone completely or not at all. Its committed files cannot be left to its own .git.
	var extras []candidate
	whole, wholeSize := g.clones, int64(0)
	for _, c := range g.committed {
		if g.deletedRepos[c.Repo.Top] {
			whole = append(whole, c)
		} else {
			extras = append(extras, c)
		}
	}
	for _, c := range whole {
		wholeSize += c.size
	}
	wholeFits := wholeSize <= snap.room
	for _, c := range whole {
		if wholeFits {
			take(c)
		} else {
			g.output[filepath.Dir(c.Path)] = true
		}
	}

	var rest []candidate
	reserved := max(snap.room-maxExtraBytes, 0)
	for i, c := range slices.Concat(g.incidental, extras) {
		switch {
		case i < maxExtraFiles && c.size <= snap.room-reserved, c.mode.Type() == fs.ModeSymlink:
			take(c)
		case c.Status == workspace.Clean:
			rest = append(rest, c)
		case c.size <= snap.room && !g.moved[c.Path]:
			take(c)
		}
	}
	inGit := verbatim(ws, rest)
	for _, c := range rest {
		if !inGit[c.Path] && c.size <= snap.room {
			take(c)
		} else {
			snap.Blobs = append(snap.Blobs, blobFile{
				text(c.Path), text(c.Repo.Top), c.Object, uint32(c.mode.Perm()), inGit[c.Path],
			})
		}
	}
	snap.paths = append(g.foldersFor(snap), snap.paths...)
	return fits
}

// noteParents records the project's folders above each saved path, because git removes folders that it empties.
func (snap *snapshot) noteParents() {
	saved := map[string]bool{}
	for _, path := range snap.allPaths() {
		saved[path] = true
		for dir := range system.Paths().Upward(filepath.Dir(path)) {
			if saved[dir] || !system.Paths().Within(dir, string(snap.Project)) {
				break
			}
			saved[dir] = true
			if info, err := os.Lstat(dir); err == nil {
				snap.Parents = append(snap.Parents, parent{text(dir), info.Mode() & restore.ModeBits})
			}
		}
	}
}

// allPaths returns the paths that are copied, and then those that are left to git.
func (snap *snapshot) allPaths() []string {
	paths := slices.Clone(snap.paths)
	for _, blob := range snap.Blobs {
		paths = append(paths, string(blob.Path))
	}
	return paths
}

// foldersFor returns the folders to save. It omits those that held only build output, and would be restored empty.
func (g *gathered) foldersFor(snap *snapshot) []string {
	needed := map[string]bool{}
	addWithParents := func(set map[string]bool, dir string) {
		for ; !set[dir]; dir = filepath.Dir(dir) {
			set[dir] = true
		}
	}
	for _, path := range snap.allPaths() {
		addWithParents(needed, filepath.Dir(path))
	}
	outputOnly := map[string]bool{}
	for dir := range g.output {
		addWithParents(outputOnly, dir)
	}
	for _, dir := range g.folders {
		if !outputOnly[dir] {
			addWithParents(needed, dir)
		}
	}
	return slices.DeleteFunc(g.folders, func(dir string) bool { return !needed[dir] })
}
