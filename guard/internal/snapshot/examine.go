package snapshot

import (
	"errors"
	"math/bits"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/restore"
)

// A file that is written twice within one tick of the file system's clock keeps its stamp. So a stamp is not
// trusted if it is younger than a tick: fineTick, or coarseTick where times have whole seconds.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2 * time.Second
)

// An examiner compares folders with the table. Each worker has its own.
type examiner struct {
	subfolders []visit
	entries    []entry
	dirents    []byte
}

// examine stats a folder's entries, updates them, and adds a finding for each that differs.
func (x *examiner) examine(s *scan, v *visit) {
	if time.Now().After(s.Deadline) {
		s.gap(v.name, OutOfTime)
		return
	}
	fd := unix.AT_FDCWD
	if v.name != rootsFolder {
		var err error
		fd, err = unix.Open(Abs(s.project, v.name), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			s.gapUnlessGone(v.name, err)
			return
		}
		defer unix.Close(fd)
	}
	x.entries = v.folder.list(x.entries)
	names, limited := s.only[v.name]
	relist := !limited && v.name != rootsFolder && (v.stamp == 0 || v.stamp != v.folder.stamp)
	if relist {
		var err error
		if names, err = x.readNames(fd); err != nil {
			s.gapUnlessGone(v.name, err)
			return
		}
	}
	x.addNames(v, names)

	var found []finding
	kept := x.entries[:0]
	for _, e := range x.entries {
		f, differs := finding{}, false
		if !limited || slices.Contains(names, e.name) {
			f, differs = x.compare(s, v, fd, &e)
		}
		if differs {
			found = append(found, f)
		}
		if e.Kind != Absent || v.name == rootsFolder {
			kept = append(kept, e)
		}
	}
	if found == nil && (!relist || v.stamp == v.folder.stamp && !v.folder.unlisted) {
		return
	}
	s.edited.Store(true)
	v.folder.set(slices.Clone(kept))
	if relist {
		v.folder.stamp, v.folder.unlisted = v.stamp, false
	}
	for i, f := range found {
		if at, exists := search(v.folder.entries, strings.TrimPrefix(f.path, join(v.name, ""))); exists {
			found[i].entry = &v.folder.entries[at]
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.found = append(s.found, found...)
}

func (x *examiner) readNames(fd int) (names []string, err error) {
	if x.dirents == nil {
		x.dirents = make([]byte, 16<<10)
	}
	for {
		n, err := unix.ReadDirent(fd, x.dirents)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(x.dirents[:n], -1, names)
	}
}

// addNames adds an absent entry for each name that the table lacks.
func (x *examiner) addNames(v *visit, names []string) {
	known := x.entries
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if _, exists := search(known, name); !exists && v.role.covers(name) && !strings.HasPrefix(name, restore.TempPrefix) {
			x.entries = append(x.entries, entry{name: name})
		}
	}
	if len(x.entries) > len(known) {
		slices.SortFunc(x.entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	}
}

// compare updates an entry from the disk, and returns a finding if it differs.
func (x *examiner) compare(s *scan, v *visit, fd int, e *entry) (f finding, differs bool) {
	name := e.name
	if v.name == rootsFolder {
		name = Abs(s.project, name)
	}
	var stat unix.Stat_t
	err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if err != nil && s.gapUnlessGone(join(v.name, e.name), err) {
		return finding{}, false
	}
	now, stamp := nodeOf(&stat), stampOf(&stat, s.start)
	isSameKind, isSkipped := now.Kind == e.Kind, e.flags&skipped != 0
	if isSameKind && now.Kind == Folder && !isSkipped {
		x.subfolders = append(x.subfolders, s.subfolder(v, e, stamp))
	}
	switch {
	case !isSameKind, e.flags&newRoot != 0, e.flags&(skipped|output) != 0 && s.Reconsider:
	case isSkipped, now.Kind == Absent, now.Kind == Folder && now.Perm == e.Perm, stamp != 0 && stamp == e.stamp:
		return finding{}, false
	}
	f = finding{in: v, path: join(v.name, e.name), was: e.Node, modified: stat.Mtim.Nano()}
	if f.wasOutput = e.flags&output != 0; isSkipped {
		f.was, f.wasSkipped = Node{}, e.Kind
	}
	f.baseline = v.folder.unlisted || e.flags&newRoot != 0 || isSkipped && isSameKind
	e.Node, e.stamp, e.flags = now, stamp, e.flags&gitRoot
	return f, true
}

// gapUnlessGone notes a gap and returns true, unless the error says that the path no longer exists.
func (s *scan) gapUnlessGone(name string, err error) bool {
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return false
	}
	s.gap(name, Unreadable)
	return true
}

func nodeOf(stat *unix.Stat_t) Node {
	perm := uint16(stat.Mode & 0o7777)
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return Node{Kind: File, Perm: perm, Size: stat.Size}
	case unix.S_IFLNK:
		return Node{Kind: Link, Size: stat.Size}
	case unix.S_IFDIR:
		return Node{Kind: Folder, Perm: perm}
	}
	return Node{}
}

// stampOf hashes the parts of a stat that any write changes. It returns zero if the last write was too recent.
func stampOf(stat *unix.Stat_t, now time.Time) uint64 {
	tick := fineTick
	if stat.Ctim.Nsec == 0 {
		tick = coarseTick
	}
	if age := time.Duration(now.UnixNano() - stat.Ctim.Nano()); age.Abs() < tick {
		return 0
	}
	const odd = 0x9e3779b97f4a7c15
	sum := uint64(stat.Mode)
	for _, part := range [...]uint64{stat.Ino, uint64(stat.Size), uint64(stat.Mtim.Nano()), uint64(stat.Ctim.Nano())} {
		sum = bits.RotateLeft64(sum*odd, 29) ^ part
	}
	return sum*odd | 1
}
