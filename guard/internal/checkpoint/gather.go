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
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

const (
	// maxFiles bounds the time and memory of one checkpoint.
	maxFiles = 250_000
	// Committed files are copied up to these amounts. The rest are left to git.
	spareFiles = 1000
	spareBytes = 16 << 20
)

type candidate struct {
	workspace.Item
	size int64
	mode fs.FileMode
}

// gathered is what an action's effects reach, by how much it matters.
type gathered struct {
	// unsaved would be lost.
	unsaved []candidate
	// committed and incidental go along, so that undo brings back a whole tree.
	// Incidental files are those that are only edited or moved.
	committed, incidental []candidate
	// clones are the .git folders that hold nothing unpushed.
	clones []candidate
	// doomed are the work trees whose .git goes too.
	doomed  map[string]bool
	folders []string
	// output are the folders that hold something rebuildable.
	output  map[string]bool
	omitted []string
	// moved are the incidental files that only change their name.
	moved map[string]bool

	seen map[string]bool
	size int64
}

func (s Store) gather(ws *workspace.Workspace, request Request) (*gathered, error) {
	g := &gathered{seen: map[string]bool{}, doomed: map[string]bool{}, output: map[string]bool{}, moved: map[string]bool{}}
	losing, others := touching(ws, request.Effects)
	store := workspace.Resolve(s.dir)
	losing = append(losing, otherNames(ws, losing)...)
	for i, e := range slices.Concat(request.Insisted, losing, others) {
		items, loses := ws.Reached(e), i < len(request.Insisted)+len(losing)
		if i < len(request.Insisted) {
			items = everything(e)
		}
		if !loses && len(g.unsaved) == 0 && !slices.ContainsFunc(request.Effects, isDiscard) {
			break
		}
		for item := range items {
			if g.seen[item.Path] || fspath.POSIX.Within(item.Path, store) {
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
			case g.size > s.limits.MaxSize && !request.Approved:
				return nil, s.tooLarge()
			}
		}
	}
	return g, nil
}

// everything yields all that an effect reaches as if none of it could be had back.
func everything(e shellparse.Effect) iter.Seq[workspace.Item] {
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

// touching picks the effects on paths that are worth saving, and sets apart those that only edit or move.
func touching(ws *workspace.Workspace, effects []shellparse.Effect) (losing, others []shellparse.Effect) {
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

// otherNames returns a write for each hard link in the project to a file that is overwritten.
func otherNames(ws *workspace.Workspace, effects []shellparse.Effect) (writes []shellparse.Effect) {
	var linked []fs.FileInfo
	for _, e := range effects {
		if e.Kind != shellparse.Write {
			continue
		}
		if info, err := os.Lstat(e.Resolved); err == nil && info.Mode().IsRegular() && info.Sys().(*syscall.Stat_t).Nlink > 1 {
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
		if info, err := entry.Info(); err == nil && slices.ContainsFunc(linked, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			writes = append(writes, shellparse.Effect{Kind: shellparse.Write, Path: path, Resolved: path})
		}
		return nil
	})
	return writes
}

func changesPath(e shellparse.Effect) bool {
	return e.Kind == shellparse.Write || e.Kind == shellparse.Delete
}

func worthSaving(ws *workspace.Workspace, e shellparse.Effect) bool {
	if e.Remote != "" || e.Resolved == "" || fspath.POSIX.Within(e.Resolved, "/proc") || fspath.POSIX.Within(e.Resolved, "/sys") {
		return false
	}
	if place := ws.PlaceOf(e); place != rules.Outside {
		return place == rules.Project
	}
	// An unknown spot could mean copying the whole home folder, unless it is in a work tree.
	return e.Reach != shellparse.Somewhere || ws.RepoOf(e.Resolved) != nil && !fspath.POSIX.Within(ws.Home, e.Resolved)
}

// add files an item. It fails for one that would be lost and cannot be read.
func (g *gathered) add(item workspace.Item, loses bool) error {
	switch item.Status {
	case workspace.Folder:
		g.folders = append(g.folders, item.Path)
		return nil
	case workspace.Rebuildable:
		g.output[filepath.Dir(item.Path)] = true
		return nil
	case workspace.Pushed, workspace.History:
		if top, _, ok := strings.Cut(item.Path+"/", "/.git/"); ok {
			g.doomed[top] = true
		}
	}
	atStake := loses && item.Status.Unsaved()
	c, err := examine(item)
	switch {
	case errors.Is(err, fs.ErrNotExist), err != nil && !atStake:
	case err != nil:
		return err
	case atStake:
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

func examine(item workspace.Item) (candidate, error) {
	info, err := os.Lstat(item.Path)
	if err != nil {
		return candidate{}, err
	}
	c := candidate{item, info.Size(), info.Mode()}
	if item.Status == workspace.Unreadable {
		return c, fmt.Errorf("%s cannot be read", item.Path)
	}
	const readableByAll = 0o444
	if c.mode.IsRegular() && c.mode&readableByAll != readableByAll {
		if err := unix.Access(item.Path, unix.R_OK); err != nil {
			return c, &fs.PathError{Op: "read", Path: item.Path, Err: err}
		}
	}
	return c, nil
}

// choose fills a snapshot with what fits in room, and reports whether all unsaved files did.
func (g *gathered) choose(ws *workspace.Workspace, snap *snapshot, room int64) bool {
	fits := g.size <= room
	if !fits {
		slices.SortStableFunc(g.unsaved, func(a, b candidate) int { return cmp.Compare(a.size, b.size) })
	}
	take := func(c candidate) {
		snap.paths = append(snap.paths, c.Path)
		room -= c.size
	}
	var names []string
	for _, c := range g.unsaved {
		if c.size > room {
			g.omitted = append(g.omitted, label(ws, c.Path))
			continue
		}
		take(c)
		if top, _, ok := strings.Cut(c.Path, "/.git/"); ok && g.doomed[top] {
			c.Path = top + "/.git"
		}
		names = append(names, label(ws, c.Path))
	}
	snap.names = append(slices.Compact(names), snap.names...)

	// Half a clone is of no use, and its files cannot be left to a git that goes with them.
	var extras []candidate
	whole, wholeSize := g.clones, int64(0)
	for _, c := range g.committed {
		if g.doomed[c.Repo.Top] {
			whole = append(whole, c)
		} else {
			extras = append(extras, c)
		}
	}
	for _, c := range whole {
		wholeSize += c.size
	}
	if wholeSize <= room {
		for _, c := range whole {
			take(c)
		}
	} else {
		for _, c := range whole {
			g.output[filepath.Dir(c.Path)] = true
		}
	}

	var rest []candidate
	reserved := max(room-spareBytes, 0)
	for i, c := range slices.Concat(g.incidental, extras) {
		switch {
		case i < spareFiles && c.size <= room-reserved, c.mode.Type() == fs.ModeSymlink:
			take(c)
		case c.Status == workspace.Clean:
			rest = append(rest, c)
		case c.size <= room && !g.moved[c.Path]:
			take(c)
		}
	}
	inGit := verbatim(ws, rest)
	for _, c := range rest {
		if !inGit[c.Path] && c.size <= room {
			take(c)
		} else {
			snap.Blobs = append(snap.Blobs, blobFile{text(c.Path), text(c.Repo.Top), c.Object, uint32(c.mode.Perm()), inGit[c.Path]})
		}
	}
	snap.paths = append(g.foldersFor(snap), snap.paths...)
	return fits
}

// noteParents records the folders in the project above all that is saved. Git removes those that it empties.
func (snap *snapshot) noteParents() {
	saved := map[string]bool{}
	note := func(path string) {
		saved[path] = true
		for dir := filepath.Dir(path); !saved[dir] && fspath.POSIX.Within(dir, string(snap.Project)); dir = filepath.Dir(dir) {
			saved[dir] = true
			if info, err := os.Lstat(dir); err == nil {
				snap.Parents = append(snap.Parents, parent{text(dir), info.Mode() & modeBits})
			}
		}
	}
	for _, path := range snap.paths {
		note(path)
	}
	for _, blob := range snap.Blobs {
		note(string(blob.Path))
	}
}

// foldersFor leaves out the folders that would come back as empty shells of build output.
func (g *gathered) foldersFor(snap *snapshot) []string {
	needed := map[string]bool{}
	mark := func(set map[string]bool, dir string) {
		for ; !set[dir]; dir = filepath.Dir(dir) {
			set[dir] = true
		}
	}
	for _, path := range snap.paths {
		mark(needed, filepath.Dir(path))
	}
	for _, blob := range snap.Blobs {
		mark(needed, filepath.Dir(string(blob.Path)))
	}
	shells := map[string]bool{}
	for dir := range g.output {
		mark(shells, dir)
	}
	for _, dir := range g.folders {
		if !shells[dir] {
			mark(needed, dir)
		}
	}
	return slices.DeleteFunc(g.folders, func(dir string) bool { return !needed[dir] })
}
