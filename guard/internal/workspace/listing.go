package workspace

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/internal/wellknown"
)

const (
	// More than maxPathspecs paths are too long for a command line, so git is asked about their common ancestor.
	maxPathspecs = 100
	// After maxQueries queries, git is asked about the whole work tree.
	maxQueries = 4
)

// A listing accumulates git's answers about one work tree. Its paths are absolute.
type listing struct {
	repo      *Repo
	err       error
	holdsHome bool
	queries   int
	listed    PathSet  // the paths asked about
	pending   []string // listed paths that have not been passed to git status yet

	tracked    map[string][]IndexEntry
	untracked  map[string]bool
	nonIgnored map[string]bool   // paths that are, or contain, something that is not ignored
	changes    map[string]string // the two letters of git status, by path
	filtered   map[string]bool   // tracked files that pass through a clean filter
	unchecked  []string          // names of tracked files that have not been checked for that yet
}

// An IndexEntry is a line of `git ls-files --stage -v`.
type IndexEntry struct {
	// Tag is "H" normally, "S" for skip-worktree, and in lower case for assume-unchanged.
	Tag    string
	Mode   string
	Object string
	Stage  string
	Path   string
}

// listingOf returns a listing that covers path and everything under it, or nil if git gives no answer.
func (w *Workspace) listingOf(repo *Repo, path string) *listing {
	if repo == nil {
		return nil
	}
	s := w.listings[repo]
	if s == nil {
		s = &listing{
			repo: repo, holdsHome: w.containsHome(repo.Top), listed: PathSet{}, tracked: map[string][]IndexEntry{},
			untracked: map[string]bool{}, nonIgnored: map[string]bool{}, changes: map[string]string{},
			filtered: map[string]bool{},
		}
		w.listings[repo] = s
	}
	if s.err == nil && !s.listed.Covers(path) {
		w.list(s, w.pathsToQuery(s, path))
	}
	if s.err != nil {
		return nil
	}
	return s
}

// isNamedAsOutput reports whether dir has the name of an output folder. The name does not count if the parent
// is itself ignored, or in a repository of dotfiles: scratch/bin and ~/bin hold someone's scripts.
func (s *listing) isNamedAsOutput(dir string) bool {
	parent := filepath.Dir(dir)
	inIgnored := parent != s.repo.Top && s.listed.Covers(parent) && !s.nonIgnored[parent]
	return !s.holdsHome && !inIgnored && nameMatches(dir, outputFolders)
}

// pathsToQuery returns path and the action's other unlisted paths in this work tree, so that one query covers all.
func (w *Workspace) pathsToQuery(s *listing, path string) []string {
	if s.queries++; s.queries > maxQueries {
		return []string{s.repo.Top}
	}
	paths := []string{path}
	for _, other := range w.expected {
		if other != path && system.Paths().Within(other, s.repo.Top) && !s.listed.Covers(other) &&
			w.RepoOf(filepath.Dir(other)) == s.repo {
			paths = append(paths, other)
		}
	}
	if len(paths) <= maxPathspecs {
		return paths
	}
	common := path
	for _, other := range paths {
		for !system.Paths().Within(other, common) {
			common = filepath.Dir(common)
		}
	}
	return []string{common}
}

// list finds the tracked and untracked files under paths. Any file in neither set is ignored. It reads no
// file's content, so filters need not be looked up, and an ignored path costs only one process.
func (w *Workspace) list(s *listing, paths []string) {
	args := []string{"ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard"}
	for _, name := range slices.Concat(wellknown.DependencyFolders, toolFolders) {
		args = append(args, "--exclude="+name+"/")
	}
	out, err := w.queryPaths(s, args, paths)
	if err != nil {
		s.err = err
		return
	}
	for _, record := range Records(out) {
		var path string
		head, name, _ := strings.Cut(record, "\t")
		if other, ok := strings.CutPrefix(record, "? "); ok {
			path = w.pathOf(s, other)
			s.untracked[path] = true
		} else if fields := strings.Fields(head); len(fields) == 4 {
			entry := IndexEntry{Tag: fields[0], Mode: fields[1], Object: fields[2], Stage: fields[3], Path: name}
			path = w.pathOf(s, name)
			if !slices.Contains(s.tracked[path], entry) { // an earlier query may have recorded it
				s.tracked[path] = append(s.tracked[path], entry)
				if strings.HasPrefix(entry.Mode, "100") { // only regular files are filtered
					s.unchecked = append(s.unchecked, name)
				}
			}
		}
		for ; len(path) > len(s.repo.Top) && !s.nonIgnored[path]; path = filepath.Dir(path) {
			s.nonIgnored[path] = true
		}
	}
	for _, path := range paths {
		s.listed[path] = true
	}
	s.pending = append(s.pending, paths...)
}

// compare asks git how the listed paths differ from the index and from HEAD.
func (w *Workspace) compare(s *listing) {
	if len(s.pending) == 0 || s.err != nil {
		return
	}
	var out string
	out, s.err = w.queryPaths(s, []string{"status", "-z", "--porcelain", "--untracked-files=no"}, s.pending)
	s.pending = nil
	for _, record := range Records(out) {
		if len(record) > len("XY ") {
			s.changes[w.pathOf(s, record[3:])] = record[:2]
		}
	}
}

func (w *Workspace) trackedStatus(s *listing, path string) Status {
	w.compare(s)
	entry, change := s.tracked[path][0], s.changes[path]
	switch {
	case s.err != nil:
		return Unversioned
	// git status does not look at assume-unchanged and skip-worktree files.
	case entry.Tag != "H" && !HasContent(path, entry.Object):
		return Edited
	case change == "" && w.isFiltered(s, path) && !HasContent(path, entry.Object):
		return Edited
	case change == "":
		return Clean
	case change[1] == ' ':
		return Staged
	}
	return Edited
}

// Index returns the index's entries at and under some paths of a work tree, sorted, and the
// two letters of `git status --porcelain` for each tracked path there that has changed.
// The entries' paths, and the keys, are relative to the work tree.
func (w *Workspace) Index(repo *Repo, paths []string) (entries []IndexEntry, changes map[string]string, err error) {
	if len(paths) == 0 {
		return nil, nil, nil
	}
	w.expected = append(w.expected, paths...)
	wanted := PathSet{}
	for _, path := range paths {
		wanted[path] = true
		w.listingOf(repo, path)
	}
	s := w.listings[repo]
	if w.compare(s); s.err != nil {
		return nil, nil, s.err
	}
	for _, path := range slices.Sorted(maps.Keys(s.tracked)) {
		if wanted.Covers(path) {
			entries = append(entries, s.tracked[path]...)
		}
	}
	changes = map[string]string{}
	for path, change := range s.changes {
		if wanted.Covers(path) {
			name := repo.Rel(path)
			if tracked := s.tracked[path]; tracked != nil {
				name = tracked[0].Path // the index may spell it in another way
			}
			changes[name] = change
		}
	}
	return entries, changes, nil
}

// Ignored reports whether git ignores a folder.
func (w *Workspace) Ignored(dir string) bool {
	repo := w.RepoOf(filepath.Dir(dir))
	if repo == nil {
		return false
	}
	_, err := w.Git(repo.Top, "check-ignore", "--quiet", "--", filepath.ToSlash(dir))
	return err == nil
}

// hasUnpushed reports whether a repository holds commits, stashes included, that no remote has.
func (w *Workspace) hasUnpushed(repo *Repo) bool {
	out, err := w.Git(repo.Top, "rev-list", "--max-count=1", "--all", "--not", "--remotes")
	return err != nil || out != ""
}

// IsEmptyBlob reports whether an object id is that of an empty file.
func IsEmptyBlob(object string) bool {
	return object == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391" ||
		object == "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
}

// HasContent reports whether a regular file holds exactly the bytes of a git blob.
func HasContent(path, object string) bool {
	file, err := openRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	sum := sha1.New()
	if len(object) == 2*sha256.Size {
		sum = sha256.New()
	}
	_, _ = fmt.Fprintf(sum, "blob %d\x00", info.Size())
	_, err = io.Copy(sum, file)
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == object
}
