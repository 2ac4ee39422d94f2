// Package content stores each piece of content once, under its git blob id. Checkpoints and timelines share it.
//
// Content is split into chunks (chunk.go), so a small edit adds little. An object is either bytes or the list of
// a content's chunks. New objects are appended to a temporary file (batch.go), which [Store.Flush] ends with a
// sorted index and publishes as a pack (pack.go). A pack of many objects goes in packs/, where every lookup
// searches it. A pack of a few is loose: it is hard-linked into loose/ under the id of each, so that it takes one
// disk block and slows no lookup.
//
// A pack is complete before it gets a name, and content counts as present only if all its chunks are. So a crash
// or a full disk leaves nothing worse than garbage. Only a [Sweeper] removes objects, and it excludes every [Store].
package content

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

const (
	formatVersion = "1"

	// versionFile holds the format's version, and is what processes lock.
	versionFile = "version"
	looseDir    = "loose"
	packsDir    = "packs"
	tempDir     = "temp"

	// openWait is how long a store waits for a sweep to end.
	openWait = 15 * time.Second
)

// A Store reads and adds content. Its methods, except Close, are safe for concurrent use.
type Store struct {
	dir string
	// objectsPut counts the objects that this Store has added.
	objectsPut atomic.Int64

	// mu guards the fields below.
	mu sync.Mutex
	// lock is nil until the store exists on disk.
	lock *os.File
	// packs are those in packs/, by name. It is nil until the first lookup.
	packs map[string]*pack
	batch *batch
	// failure is the error that lost a batch. Nothing can be added after it.
	failure error
	// unsynced holds the paths of the packs that were written or relied on since the last sync.
	unsynced map[string]bool
}

// Open opens the store in guard's state folder, and keeps sweeps out until Close. It creates no files.
func Open(stateDir string) (*Store, error) {
	s := newStore(stateDir)
	if err := s.attach(false); err != nil {
		return nil, err
	}
	return s, nil
}

func newStore(stateDir string) *Store {
	return &Store{dir: storeDir(stateDir), unsynced: map[string]bool{}}
}

func storeDir(stateDir string) string { return filepath.Join(stateDir, "content") }

// attach takes the shared lock, unless it is held already, or the store is missing and is not to be created.
func (s *Store) attach(create bool) (err error) {
	if s.lock != nil {
		return nil
	}
	s.lock, err = lockStore(s.dir, create, system.Shared, openWait)
	if !create && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return nil
	}
	return err
}

// lockStore opens and locks the version file, and checks the version.
func lockStore(dir string, create bool, kind system.LockKind, wait time.Duration) (file *os.File, err error) {
	path := filepath.Join(dir, versionFile)
	if create {
		file, err = state.OpenFile(path, os.O_RDWR)
	} else {
		file, err = state.Open(path)
	}
	if err != nil {
		return nil, err
	}
	if err := system.Lock(file, kind, system.AtMost(wait)); err != nil {
		file.Close()
		return nil, err
	}
	var text [16]byte
	n, _ := file.ReadAt(text[:], 0)
	switch version := strings.Trim(string(text[:n]), "\n\x00"); version {
	case formatVersion:
	case "":
		// The store is new. If this write fails, the file stays empty, which means the first version too.
		_, _ = file.WriteAt([]byte(formatVersion+"\n"), 0)
	default:
		file.Close()
		return nil, fmt.Errorf("%s has format version %q, and this guard reads version %s: upgrade guard",
			dir, version, formatVersion)
	}
	return file, nil
}

// Flush makes all that was put visible to other processes. With sync it is also durable, even where it was
// stored before. If a write has failed, Flush fails too, since earlier puts were lost with it.
func (s *Store) Flush(sync bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.publish(); err != nil || !sync || len(s.unsynced) == 0 {
		return err
	}
	// A loose pack has many names, and is synced once. Files come before the folders that name them.
	synced, dirs := map[uint64]bool{}, map[string]bool{s.dir: true}
	for path := range s.unsynced {
		dirs[filepath.Dir(path)] = true
		details, err := system.Describe(path)
		if err == nil && synced[details.ID] {
			continue
		}
		synced[details.ID] = true
		if err := system.SyncFile(path); err != nil {
			return err
		}
	}
	for dir := range dirs {
		if err := system.SyncFolder(dir); err != nil {
			return err
		}
	}
	clear(s.unsynced)
	return nil
}

// Close releases the store. What was put since the last Flush may be discarded.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.fail(fs.ErrClosed)
	s.unloadPacks()
	if s.lock != nil {
		system.Unlock(s.lock)
	}
}

func (s *Store) path(name string) string { return s.dir + "/" + name }

func (s *Store) loosePath(id ID) string { return s.dir + "/" + looseDir + "/" + id.String() }

// tempFile creates a file for a caller that holds mu.
func (s *Store) tempFile() (*os.File, error) {
	if s.failure != nil {
		return nil, s.failure
	}
	if err := s.attach(true); err != nil {
		return nil, err
	}
	var file *os.File
	err := inFolder(s.path(tempDir), func() (err error) {
		file, err = os.CreateTemp(s.path(tempDir), "")
		return err
	})
	return file, err
}

// inFolder calls create, and again after making dir if that was missing.
func inFolder(dir string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := state.MkdirAll(dir); err != nil {
		return err
	}
	return create()
}
