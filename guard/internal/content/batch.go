package content

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"maps"
	"os"
	"slices"

	"github.com/progent-guard/guard/guard/internal/system"
)

const (
	// A batch of at most this many objects is published loose.
	mostLooseObjects = 128
	// A batch is published early at either limit. The first bounds its memory.
	mostBatchObjects = 1 << 16
	mostBatchBytes   = 256 << 20

	// blockSize is the alignment that a reflink needs.
	blockSize = 4096
)

// A batch is a pack that is being written.
type batch struct {
	file    *os.File
	entries map[ID]entry
	// buffer holds the bytes that follow the first written ones.
	buffer  []byte
	written int64
}

// A piece is an object to be added.
type piece struct {
	id   ID
	kind kind
	data []byte
	// source, if set, is a file that has the data at offset, and whose blocks may be shared.
	source *os.File
	offset int64
}

func newBatch(file *os.File) *batch { return &batch{file: file, entries: map[ID]entry{}} }

func (b *batch) size() int64 { return b.written + int64(len(b.buffer)) }

func (b *batch) add(p piece) error {
	if p.kind == chunkList && b.entries[p.id].kind == plain {
		return nil // another list may need the plain object as a chunk
	}
	e := entry{id: p.id, kind: p.kind, offset: b.size(), length: int64(len(p.data))}
	if p.source != nil && e.length%blockSize == 0 {
		if err := b.drain(); err != nil {
			return err
		}
		aligned := (b.written + blockSize - 1) / blockSize * blockSize
		if cloneRange(b.file, aligned, p.source, p.offset, e.length) == nil {
			e.offset, b.written = aligned, aligned+e.length
			b.entries[e.id] = e
			return nil
		}
	}
	b.entries[e.id] = e
	return b.write(p.data)
}

func (b *batch) write(data []byte) error {
	if b.buffer = append(b.buffer, data...); len(b.buffer) < bufferSize {
		return nil
	}
	return b.drain()
}

func (b *batch) drain() error {
	_, err := b.file.WriteAt(b.buffer, b.written)
	b.written, b.buffer = b.size(), b.buffer[:0]
	return err
}

// finish writes the index.
func (b *batch) finish() error {
	ids := slices.AppendSeq(make([]ID, 0, len(b.entries)), maps.Keys(b.entries))
	slices.SortFunc(ids, func(a, b ID) int { return bytes.Compare(a[:], b[:]) })
	var raw []byte
	for _, id := range ids {
		raw = b.entries[id].appendTo(raw[:0])
		if err := b.write(raw); err != nil {
			return err
		}
	}
	b.buffer = appendFooter(b.buffer, len(ids))
	return b.drain()
}

// add appends an object to the batch, and returns the number of bytes that this adds.
func (s *Store) add(p piece) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.batch == nil {
		file, err := s.tempFile()
		if err != nil {
			return 0, err
		}
		s.batch = newBatch(file)
	}
	if s.batch.entries[p.id].kind == plain {
		return 0, nil // another goroutine came first
	}
	if err := s.batch.add(p); err != nil {
		return 0, s.fail(err)
	}
	s.objectsPut.Add(1)
	added := int64(len(p.data) + entrySize)
	if len(s.batch.entries) >= mostBatchObjects || s.batch.size() >= mostBatchBytes {
		return added, s.publish()
	}
	return added, nil
}

// fail discards the batch, and makes every later write fail.
func (s *Store) fail(err error) error {
	if s.batch != nil {
		s.batch.file.Close()
		os.Remove(s.batch.file.Name())
	}
	if system.IsDiskFull(err) {
		updateUsage(s.dir, (*Usage).hastenSweep)
	}
	s.batch, s.failure = nil, err
	return err
}

// publish turns the batch into a pack that other processes can find.
func (s *Store) publish() error {
	b := s.batch
	if b == nil {
		return s.failure
	}
	if err := cmp.Or(b.finish(), b.file.Close()); err != nil {
		return s.fail(err)
	}
	growth := Usage{Added: (b.size() + blockSize - 1) / blockSize * blockSize}
	if !s.linkLoose(b) {
		path := newPackPath(s.dir)
		err := inFolder(s.path(packsDir), func() error { return system.Rename(b.file.Name(), path) })
		if err == nil {
			err = s.loadPacks()
		}
		if err != nil {
			return s.fail(err)
		}
		s.unsynced[path], growth.NewPacks = true, 1
	}
	s.batch = nil
	addUsage(s.dir, growth)
	return nil
}

// linkLoose publishes a small batch under the id of each of its objects. It reports false if the batch is large,
// the disk has no hard links, or a name is taken, as by a file that a power cut left empty.
func (s *Store) linkLoose(b *batch) bool {
	if len(b.entries) > mostLooseObjects {
		return false
	}
	var path string
	for id := range b.entries {
		path = s.loosePath(id)
		if inFolder(s.path(looseDir), func() error { return os.Link(b.file.Name(), path) }) != nil {
			return false
		}
	}
	s.unsynced[path] = true
	os.Remove(b.file.Name())
	return true
}

func newPackPath(dir string) string { return dir + "/" + packsDir + "/" + rand.Text() }
