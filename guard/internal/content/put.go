package content

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
)

const (
	// A file of at least leastCloned bytes is stored by reflinks where the disk has them, in chunks of a fixed size.
	leastCloned     = 4 << 20
	clonedChunkSize = 64 << 10

	// After bulkObjects, a whole tree is being stored, and few of its files will ever be edited. Content up to
	// mostUnsplitInBulk is then stored in one piece, which keeps the index small.
	bulkObjects       = 2048
	mostUnsplitInBulk = 64 << 10
)

// Put stores data.
func (s *Store) Put(data []byte) (ID, error) {
	id, _, err := s.put(data)
	return id, err
}

func (s *Store) put(data []byte) (id ID, added int64, err error) {
	id = Sum(data)
	if s.Keep(id) {
		return id, 0, nil
	}
	if len(data) <= mostUnsplit || len(data) <= mostUnsplitInBulk && s.objectsPut.Load() > bulkObjects {
		added, err = s.add(piece{id: id, kind: plain, data: data})
		return id, added, err
	}
	list := s.newList(int64(len(data)))
	for chunks := chunkerFor(int64(len(data))); len(data) > 0; {
		n := chunks.cut(data)
		if err := list.addChunk(piece{data: data[:n]}); err != nil {
			return ID{}, list.added, err
		}
		data = data[n:]
	}
	return list.finish(id)
}

// PutFile stores a file's first size bytes, and returns how many bytes that added to the store. The id is that
// of the bytes that were read, even if the file changed meanwhile. If it shrank, the error matches [ErrChanged].
func (s *Store) PutFile(file *os.File, size int64) (id ID, added int64, err error) {
	borrowed := borrowBuffer(size)
	defer buffers.Put(borrowed)
	buffer := (*borrowed)[:min(size, bufferSize)]
	if size <= bufferSize {
		if err := readAt(file, buffer, 0); err != nil {
			return ID{}, 0, err
		}
		return s.put(buffer)
	}
	if size >= leastCloned {
		if clone := s.clone(file); clone != nil {
			defer clone.Close()
			id, added, err = s.putChunks(clone, size, buffer, true)
			if errors.Is(err, ErrChanged) {
				err = fmt.Errorf("%s %w", file.Name(), ErrChanged)
			}
			return id, added, err
		}
	}
	return s.putChunks(file, size, buffer, false)
}

// clone returns a nameless copy that shares the file's blocks, or nil if the disk cannot make one.
func (s *Store) clone(file *os.File) *os.File {
	s.mu.Lock()
	clone, err := s.tempFile()
	s.mu.Unlock()
	if err != nil {
		return nil
	}
	os.Remove(clone.Name())
	if cloneFile(clone, file) != nil {
		clone.Close()
		return nil
	}
	return clone
}

// putChunks reads a large file once. If the file is a clone, which cannot change, its chunks share its blocks.
func (s *Store) putChunks(file *os.File, size int64, buffer []byte, cloned bool) (ID, int64, error) {
	chunks, source := chunkerFor(size), (*os.File)(nil)
	if cloned {
		chunks, source = chunker{least: clonedChunkSize, most: clonedChunkSize}, file
	}
	list, sum := s.newList(size), newHash(size)
	var ahead []byte // what has been read from offset on
	for offset := int64(0); offset < size; {
		if len(ahead) < chunks.most {
			kept := copy(buffer, ahead)
			ahead = buffer[:min(size-offset, bufferSize)]
			if err := readAt(file, ahead[kept:], offset+int64(kept)); err != nil {
				return ID{}, list.added, err
			}
		}
		n := chunks.cut(ahead)
		sum.Write(ahead[:n])
		if err := list.addChunk(piece{data: ahead[:n], source: source, offset: offset}); err != nil {
			return ID{}, list.added, err
		}
		ahead, offset = ahead[n:], offset+int64(n)
	}
	return list.finish(idOf(sum))
}

// A listWriter stores the chunks of one content, and then their list.
type listWriter struct {
	store  *Store
	list   []byte
	chunks int
	added  int64
}

func (s *Store) newList(size int64) *listWriter {
	return &listWriter{store: s, list: binary.LittleEndian.AppendUint64(nil, uint64(size))}
}

func (w *listWriter) addChunk(p piece) error {
	p.id, p.kind = Sum(p.data), plain
	w.list = append(w.list, p.id[:]...)
	w.chunks++
	if o, ok := w.store.findPlain(p.id); ok {
		w.store.relyOn(o)
		return nil
	}
	added, err := w.store.add(p)
	w.added += added
	return err
}

func (w *listWriter) finish(id ID) (ID, int64, error) {
	// A single chunk is the content itself.
	if w.chunks == 1 || w.added == 0 && w.store.Keep(id) {
		return id, w.added, nil
	}
	added, err := w.store.add(piece{id: id, kind: chunkList, data: w.list})
	return id, w.added + added, err
}

// Keep is like Has, but treats content that is present as if it had been put: Flush can make it durable.
func (s *Store) Keep(id ID) bool {
	found, ok := s.locate(id)
	if ok {
		s.relyOn(found.object)
		s.relyOn(found.parts...)
	}
	return ok
}

func (s *Store) relyOn(objects ...object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range objects {
		if o.path != "" {
			s.unsynced[o.path] = true
		}
	}
}
