package snapshot

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

const (
	// Up to copyAll bytes are copied even if git has them. That is faster than asking, and safer.
	copyAll = 8 << 20
	// LargeFile is the size from which a file is stored after the others, and its changes have a cost.
	LargeFile = 1 << 20
)

// A reader stores the content of files, within a budget.
type reader struct {
	*scan
	committed map[content.ID]bool
	room      atomic.Int64
}

// read stores the files and symlinks that may have changed. If time or room runs out, it has stored those most
// likely to be someone's work: small ones first, and of those the newest.
func (s *scan) read() error {
	var total int64
	for _, f := range s.unread {
		total += f.Size
	}
	r := &reader{scan: s}
	r.room.Store(s.MaxBytes)
	if total > copyAll {
		r.committed = s.Committed(s.allRepos)
	}
	slices.SortFunc(s.unread, func(a, b *finding) int {
		return cmp.Or(cmp.Compare(a.Size/LargeFile, b.Size/LargeFile), cmp.Compare(b.modified, a.modified))
	})
	var failure atomic.Pointer[error]
	inParallel(len(s.unread), min(runtime.GOMAXPROCS(0), maxWorkers), func(_, i int) {
		if failure.Load() != nil {
			return
		}
		f := *s.unread[i]
		s.unread[i] = nil
		cost, err := r.store(f)
		if err != nil {
			failure.Store(&err)
			return
		}
		if f.Size < LargeFile {
			cost = 0
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.conclude(f, f.Node, cost)
	})
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// store fills in the content of a finding's entry. Only a failure of the store is an error.
func (r *reader) store(f finding) (cost int64, err error) {
	path := Abs(r.project, f.path)
	if f.Kind == Link {
		target, err := os.Readlink(path)
		if err != nil {
			r.postpone(f, err)
			return 0, nil
		}
		f.Content, err = r.Store.Put([]byte(target))
		return 0, err
	}
	if f.Size > r.MaxBytes {
		r.gap(f.path, TooLarge)
		return 0, nil
	}
	if time.Now().After(r.Deadline) {
		r.postpone(f, os.ErrDeadlineExceeded)
		return 0, nil
	}
	file, err := system.OpenNoFollow(path)
	if err != nil {
		r.postpone(f, err)
		return 0, nil
	}
	defer file.Close()
	const attempts = 3
	for range attempts {
		if f.Size, err = state.Size(file); err != nil {
			break
		}
		if cost, err = r.storeFile(f, file); !errors.Is(err, content.ErrChanged) {
			return cost, err
		}
	}
	r.postpone(f, err)
	return 0, nil
}

func (r *reader) storeFile(f finding, file *os.File) (cost int64, err error) {
	// Reserve the room first, since other workers store files too.
	fits := r.room.Add(-f.Size) >= 0
	defer func() { r.room.Add(f.Size - cost) }()
	if !fits || len(r.committed) > 0 {
		id, err := content.SumFile(file, f.Size)
		if err == nil && (r.committed[id] || !fits && r.Store.Has(id)) {
			f.Content = id
			return 0, nil
		}
	}
	if !fits {
		r.gap(f.path, TooLarge)
		return 0, nil
	}
	f.Content, cost, err = r.Store.PutFile(file, f.Size)
	return cost, err
}

// postpone leaves a file that cannot be read to the next scan. It keeps the last content that is known, so that
// a file which was only made unreadable comes back whole.
func (r *reader) postpone(f finding, cause error) {
	if f.stamp = 0; f.Kind == f.was.Kind {
		f.Size, f.Content = f.was.Size, f.was.Content
	}
	switch {
	case errors.Is(cause, os.ErrDeadlineExceeded):
		r.gap(f.path, OutOfTime)
	case !errors.Is(cause, fs.ErrNotExist):
		r.gap(f.path, Unreadable)
	}
}
