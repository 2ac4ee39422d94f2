// Package spelling finds out which names are the same file on a disk that ignores case or Unicode form.
//
// That is a property of a folder, not of the system: one machine can have both kinds of disk, and on ext4 and
// NTFS it can differ between folders. Nothing is written to find it out. A folder ignores case if one of its
// entries can also be found under a name that it does not list.
package spelling

import (
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/progent-guard/guard/internal/fspath"
)

// A Disk is a file system, which is only read. Paths are absolute.
type Disk interface {
	Lstat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
}

// A Speller caches what it learns about folders, so use it for one action only, and from one goroutine.
type Speller struct {
	disk    Disk
	paths   fspath.Style
	ignores map[string]bool     // by folder
	listed  map[string][]string // the sorted names, by folder
}

// New returns a speller for a disk. A disk may offer one of its own, which has learned about it already.
func New(disk Disk, paths fspath.Style) *Speller {
	if own, ok := disk.(interface{ OwnSpeller() *Speller }); ok && own.OwnSpeller().paths == paths {
		return own.OwnSpeller()
	}
	return &Speller{disk: disk, paths: paths, ignores: map[string]bool{}, listed: map[string][]string{}}
}

// OnHost returns a speller for the real disks.
func OnHost() *Speller { return New(host{}, fspath.Host()) }

type host struct{}

func (host) Lstat(path string) (fs.FileInfo, error)     { return os.Lstat(path) }
func (host) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

// Path returns a clean absolute path with each element that exists spelled as its folder lists it.
func (s *Speller) Path(path string) string {
	dir := s.paths.Dir(path)
	if dir == path {
		return path
	}
	dir = s.Path(dir)
	return s.paths.Join(dir, s.Name(dir, s.paths.Base(path)))
}

// Name returns the name under which a folder lists an entry. The name of a missing entry stays as it is.
// Where case counts, this costs one lstat for each folder.
func (s *Speller) Name(dir, name string) string {
	if isASCII(name) && !strings.Contains(name, "~") && !s.mayRespell(dir, name) { // PROGRA~1 is a short name
		return name
	}
	names := s.list(dir)
	if _, listed := slices.BinarySearch(names, name); listed {
		return name
	}
	info, err := s.disk.Lstat(s.paths.Join(dir, name))
	if err != nil {
		return name
	}
	alike := slices.DeleteFunc(slices.Clone(names), func(other string) bool { return !Alike(name, other) })
	if len(alike) == 1 {
		return alike[0]
	}
	// The disk tells apart more names than Fold does, or fewer, as with the short names of NTFS.
	for _, other := range slices.Concat(alike, names) {
		if otherInfo, err := s.disk.Lstat(s.paths.Join(dir, other)); err == nil && os.SameFile(info, otherInfo) {
			return other
		}
	}
	return name
}

// mayRespell reports whether a folder may list an ASCII name in another way.
func (s *Speller) mayRespell(dir, name string) bool {
	if ignores, known := s.ignores[dir]; known {
		return ignores
	}
	other := otherCase(name)
	if other == name {
		return false
	}
	if s.exists(dir, other) {
		return true
	}
	if s.exists(dir, name) {
		s.ignores[dir] = false
	}
	return false
}

// IgnoresCase reports whether names that differ only in case are the same entry of a folder.
// A folder that is missing, or has no entry to try, is taken to be like the one above it.
func (s *Speller) IgnoresCase(dir string) bool {
	ignores, known := s.ignores[dir]
	if !known {
		ignores = s.probe(dir)
		s.ignores[dir] = ignores
	}
	return ignores
}

// IgnoresCaseOf is [Speller.IgnoresCase] for a caller that knows an entry, which mostly saves listing the folder.
func (s *Speller) IgnoresCaseOf(dir, name string) bool {
	s.mayRespell(dir, name)
	return s.IgnoresCase(dir)
}

// maxProbes limits the entries that are tried in vain, as all are in a folder that may be listed but not searched.
const maxProbes = 8

func (s *Speller) probe(dir string) bool {
	names, tried := s.list(dir), 0
	for _, name := range names {
		other := otherCase(name)
		if other == name {
			continue
		}
		if _, listed := slices.BinarySearch(names, other); listed {
			return false
		}
		if found := s.exists(dir, other); found || s.exists(dir, name) { // the entry may be gone by now
			return found
		}
		if tried++; tried == maxProbes {
			break
		}
	}
	if dir != "" && dir == fspath.Volume(dir) {
		return true // one of Windows' drives, where it is not mounted
	}
	parent := s.paths.Dir(dir)
	if parent == dir || dir == "" {
		return s.paths.IgnoresCase
	}
	return s.IgnoresCase(parent)
}

// Same reports whether two names would be the same entry of a folder, whether or not it exists.
// It looks at the disk only if they are alike.
func (s *Speller) Same(dir, a, b string) bool {
	if a == b || !Alike(a, b) {
		return a == b
	}
	// Apple's file systems ignore the form even where case counts.
	return s.IgnoresCase(dir) || runtime.GOOS == "darwin" && norm.NFC.String(a) == norm.NFC.String(b)
}

// Rel is [fspath.Style.Rel] for paths that may be spelled in different ways.
func (s *Speller) Rel(path, dir string) (rel string, ok bool) {
	if rel, ok = s.paths.Rel(path, dir); ok || dir == "" || !mayStartAlike(path, dir) {
		return rel, ok
	}
	separator := string(s.paths.Separator)
	rel = path
	for want := range strings.SplitSeq(dir, separator) {
		name, after, _ := strings.Cut(rel, separator)
		if name != want && (!Alike(name, want) || !s.Same(s.paths.Clean(path[:len(path)-len(rel)]), name, want)) {
			return "", false
		}
		rel = after
	}
	return rel, true
}

// Within reports whether a clean path is dir or lies under it, however each is spelled.
func (s *Speller) Within(path, dir string) bool {
	_, ok := s.Rel(path, dir)
	return ok
}

func (s *Speller) exists(dir, name string) bool {
	_, err := s.disk.Lstat(s.paths.Join(dir, name))
	return err == nil
}

func (s *Speller) list(dir string) []string {
	names, known := s.listed[dir]
	if !known {
		entries, _ := s.disk.ReadDir(dir) // a folder that cannot be listed tells nothing
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		slices.Sort(names)
		s.listed[dir] = names
	}
	return names
}
