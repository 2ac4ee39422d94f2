package snapshot

import (
	"errors"
	"io/fs"
	"math/bits"
	"slices"
	"strings"
	"syscall"
	"time"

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
	folder     openFolder
}

// examine stats a folder's entries, updates them, and adds a finding for each that differs.
func (x *examiner) examine(s *scan, v *visit) {
	if time.Now().After(s.Deadline) {
		s.gap(v.name, OutOfTime)
		return
	}
	defer x.folder.close()
	if v.name != rootsFolder {
		if err := x.folder.open(Abs(s.project, v.name)); err != nil {
			s.gapUnlessGone(v.name, err)
			return
		}
	}
	x.entries = v.folder.list(x.entries)
	names, limited := s.only[v.name]
	relist := !limited && v.name != rootsFolder && (v.stamp == 0 || v.stamp != v.folder.stamp)
	if relist {
		var err error
		if names, err = x.folder.names(); err != nil {
			s.gapUnlessGone(v.name, err)
			return
		}
		slices.Sort(names)
	}
	x.addNames(v, names)

	var found []finding
	kept := x.entries[:0]
	for _, e := range x.entries {
		f, differs := finding{}, false
		if !limited || slices.Contains(names, e.name) {
			// Where case is ignored, a name can still be found once the file has been renamed to another spelling.
			_, isListed := slices.BinarySearch(names, e.name)
			f, differs = x.compare(s, v, &e, relist && !isListed)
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
func (x *examiner) compare(s *scan, v *visit, e *entry, isGone bool) (f finding, differs bool) {
	name := e.name
	if v.name == rootsFolder {
		name = Abs(s.project, name)
	}
	stat, err := x.folder.stat(name)
	if err != nil && s.gapUnlessGone(join(v.name, e.name), err) {
		return finding{}, false
	}
	if isGone {
		stat = status{}
	}
	now, stamp := stat.node, stat.stamp(s.start)
	isSameKind, isSkipped := now.Kind == e.Kind, e.flags&skipped != 0
	if isSameKind && now.Kind == Folder && !isSkipped {
		x.subfolders = append(x.subfolders, s.subfolder(v, e, stamp))
	}
	switch {
	case !isSameKind, e.flags&newRoot != 0, e.flags&(skipped|output) != 0 && s.Reconsider:
	case isSkipped, now.Kind == Absent, now.Kind == Folder && now.Perm == e.Perm, stamp != 0 && stamp == e.stamp:
		return finding{}, false
	}
	f = finding{in: v, path: join(v.name, e.name), was: e.Node, modified: stat.modified}
	if f.wasOutput = e.flags&output != 0; isSkipped {
		f.was, f.wasSkipped = Node{}, e.Kind
	}
	f.baseline = v.folder.unlisted || e.flags&newRoot != 0 || isSkipped && isSameKind
	e.Node, e.stamp, e.flags = now, stamp, e.flags&gitRoot
	return f, true
}

// gapUnlessGone notes a gap and returns true, unless the error says that the path no longer exists.
func (s *scan) gapUnlessGone(name string, err error) bool {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return false
	}
	s.gap(name, Unreadable)
	return true
}

// A status is what the disk says of a path. Times are in nanoseconds since 1970.
type status struct {
	node           Node
	mode, id, size uint64
	// changed is the time of the last change of any kind. Programs can set modified, but not this.
	modified, changed int64
	// unreliable is set if a change may leave all of this as it is.
	unreliable bool
}

// stamp hashes the parts of a status that any write changes. It returns zero if the last write was too recent.
func (s *status) stamp(now time.Time) uint64 {
	tick := fineTick
	if s.changed%int64(time.Second) == 0 {
		tick = coarseTick
	}
	if age := time.Duration(now.UnixNano() - s.changed); age.Abs() < tick || s.unreliable {
		return 0
	}
	const odd = 0x9e3779b97f4a7c15
	sum := s.mode
	for _, part := range [...]uint64{s.id, s.size, uint64(s.modified), uint64(s.changed)} {
		sum = bits.RotateLeft64(sum*odd, 29) ^ part
	}
	return sum*odd | 1
}
