package content

import (
	"bytes"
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

var errOverLimit = errors.New("over the limit")

// Put stores data.
func (s *Store) Put(data []byte) (ID, error) {
	w := writer{store: s}
	defer w.packs.close()
	return w.put(data)
}

// PutFile stores a file's first size bytes, and returns how many bytes that added to the store. The id is that
// of the bytes that were read, even if the file changed meanwhile. If it shrank, the error matches [ErrChanged].
func (s *Store) PutFile(file *os.File, size int64) (id ID, added int64, err error) {
	w := writer{store: s}
	defer w.packs.close()
	id, err = w.putFile(file, size)
	return id, w.added, err
}

// Lacks returns how many of a file's first size bytes are not in the store, and stores nothing. Once more than
// limit are lacking, it stops reading and returns size.
func (s *Store) Lacks(file *os.File, size, limit int64) (int64, error) {
	w := writer{store: s, dryRun: true, limit: limit}
	defer w.packs.close()
	_, err := w.putFile(file, size)
	if errors.Is(err, errOverLimit) {
		return size, nil
	}
	return w.added, err
}

// A writer stores one content.
type writer struct {
	store *Store
	// A dry run only counts the bytes of content that it would add, up to limit.
	dryRun bool
	limit  int64

	added int64
	// chunks holds the ids of the chunks so far.
	chunks []byte
	packs  packReader
	buffer []byte
}

func (w *writer) put(data []byte) (ID, error) {
	id, size := Sum(data), int64(len(data))
	if found, ok := w.store.locate(id); ok && w.reuse(found, data) {
		return id, nil
	}
	if size <= mostUnsplit || size <= mostUnsplitInBulk && w.store.objectsPut.Load() > bulkObjects {
		return id, w.add(piece{id: id, kind: plain, data: data})
	}
	for chunks := chunkerFor(size); len(data) > 0; {
		n := chunks.cut(data)
		if err := w.addChunk(piece{data: data[:n]}); err != nil {
			return ID{}, err
		}
		data = data[n:]
	}
	return id, w.addList(id, size)
}

func (w *writer) putFile(file *os.File, size int64) (ID, error) {
	borrowed := borrowBuffer(size)
	defer buffers.Put(borrowed)
	buffer := (*borrowed)[:min(size, bufferSize)]
	if size <= bufferSize {
		if err := readAt(file, buffer, 0); err != nil {
			return ID{}, err
		}
		return w.put(buffer)
	}
	clone := w.clone(file, size)
	if clone == nil {
		return w.putChunks(file, size, buffer, false)
	}
	defer clone.Close()
	id, err := w.putChunks(clone, size, buffer, true)
	if errors.Is(err, ErrChanged) {
		err = fmt.Errorf("%s %w", file.Name(), ErrChanged)
	}
	return id, err
}

// clone returns a nameless copy that shares a large file's blocks, or nil if the disk cannot make one.
func (w *writer) clone(file *os.File, size int64) *os.File {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	if size < leastCloned || w.dryRun && w.store.lock == nil {
		return nil
	}
	clone, err := w.store.tempFile()
	if err != nil {
		return nil
	}
	if os.Remove(clone.Name()) != nil { // Windows removes no open file
		_, _ = clone.Close(), os.Remove(clone.Name())
		return nil
	}
	if cloneFile(clone, file) != nil {
		clone.Close()
		return nil
	}
	return clone
}

// putChunks reads a large file once. If the file is a clone, which cannot change, its chunks share its blocks.
func (w *writer) putChunks(file *os.File, size int64, buffer []byte, cloned bool) (ID, error) {
	chunks, source := chunkerFor(size), (*os.File)(nil)
	if cloned {
		chunks, source = chunker{least: clonedChunkSize, most: clonedChunkSize}, file
	}
	sum := newHash(size)
	var ahead []byte // what has been read from offset on
	for offset := int64(0); offset < size; {
		if len(ahead) < chunks.most {
			kept := copy(buffer, ahead)
			ahead = buffer[:min(size-offset, bufferSize)]
			if err := readAt(file, ahead[kept:], offset+int64(kept)); err != nil {
				return ID{}, err
			}
		}
		n := chunks.cut(ahead)
		sum.Write(ahead[:n])
		if err := w.addChunk(piece{data: ahead[:n], source: source, offset: offset}); err != nil {
			return ID{}, err
		}
		ahead, offset = ahead[n:], offset+int64(n)
	}
	id := idOf(sum)
	return id, w.addList(id, size)
}

func (w *writer) addChunk(p piece) error {
	p.id, p.kind = Sum(p.data), plain
	w.chunks = append(w.chunks, p.id[:]...)
	if o, ok := w.store.findPlain(p.id); ok && w.matches(o, p.data) {
		return nil
	}
	return w.add(p)
}

func (w *writer) addList(id ID, size int64) error {
	if w.dryRun || len(w.chunks) == len(id) {
		return nil // a single chunk is the content itself
	}
	list := append(binary.LittleEndian.AppendUint64(nil, uint64(size)), w.chunks...)
	for o := range w.store.copies(id) {
		if o.kind == chunkList && o.length == int64(len(list)) && w.matches(o, list) {
			return nil
		}
	}
	return w.add(piece{id: id, kind: chunkList, data: list})
}

func (w *writer) add(p piece) error {
	if w.dryRun {
		if w.added += int64(len(p.data)); w.added > w.limit {
			return errOverLimit
		}
		return nil
	}
	added, err := w.store.add(p)
	w.added += added
	return err
}

// reuse reports whether stored content is intact, so that data need not be stored again.
func (w *writer) reuse(found located, data []byte) bool {
	if found.path == "" {
		return true
	}
	if found.size != int64(len(data)) {
		w.store.discard(found.object)
		return false
	}
	for _, part := range found.parts {
		if part.length > int64(len(data)) || !w.matches(part, data[:part.length]) {
			return false
		}
		data = data[part.length:]
	}
	w.store.relyOn(found.object)
	return len(data) == 0
}

// matches compares an object with the bytes that it should hold, and discards it if they differ. Without this,
// an object that a power cut or the disk has damaged would spoil every later save of the same content.
func (w *writer) matches(o object, data []byte) bool {
	if o.path == "" {
		return true
	}
	var err error
	if w.buffer, err = w.packs.read(o, w.buffer); err != nil {
		return false
	}
	if !bytes.Equal(w.buffer, data) {
		if o.kind == chunkList || Sum(w.buffer) != o.id {
			w.store.discard(o)
		}
		return false
	}
	w.store.relyOn(o)
	return true
}

// relyOn notes that Flush must sync an object's pack, which its writer may not have done.
func (s *Store) relyOn(o object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsynced[o.path] = true
}

// discard marks a damaged object as removed, so that readers find the copy that replaces it.
func (s *Store) discard(o object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := openPack(o.path)
	if err != nil {
		return
	}
	defer p.close()
	if i, ok := p.search(o.id); ok {
		_ = p.markRemoved([]int{i})
	}
	s.unloadPacks()
}
