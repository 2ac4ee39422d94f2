package content

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"slices"
)

// located is content that is present in full.
type located struct {
	object
	size int64
	// parts are the plain objects that hold the bytes, in order.
	parts []object
}

// Has reports whether content is present.
func (s *Store) Has(id ID) bool {
	_, ok := s.locateAfresh(id)
	return ok
}

// locateAfresh also finds what other processes have added since the packs were listed.
func (s *Store) locateAfresh(id ID) (located, bool) {
	if found, ok := s.locate(id); ok {
		return found, true
	}
	s.mu.Lock()
	known := len(s.packs)
	_ = s.loadPacks() // what is in an unreadable pack counts as absent
	grew := len(s.packs) > known
	s.mu.Unlock()
	if !grew {
		return located{}, false
	}
	return s.locate(id)
}

func (s *Store) locate(id ID) (found located, ok bool) {
	for o := range s.copies(id) {
		if o.kind == plain || o.path == "" {
			return located{o, o.length, []object{o}}, true
		}
		size, chunks, err := readList(o)
		if err != nil {
			continue
		}
		found = located{o, size, make([]object, 0, len(chunks))}
		for _, chunk := range chunks {
			part, ok := s.findPlain(chunk)
			if !ok {
				break
			}
			found.parts = append(found.parts, part)
		}
		if len(found.parts) == len(chunks) {
			return found, true
		}
	}
	return located{}, false
}

func readList(o object) (size int64, chunks []ID, err error) {
	var r packReader
	defer r.close()
	list, err := r.read(o, nil)
	if err != nil {
		return 0, nil, err
	}
	if len(list) < 8 || (len(list)-8)%len(ID{}) != 0 {
		return 0, nil, errDamaged
	}
	for raw := range slices.Chunk(list[8:], len(ID{})) {
		chunks = append(chunks, ID(raw))
	}
	return int64(binary.LittleEndian.Uint64(list)), chunks, nil
}

func (s *Store) findPlain(id ID) (object, bool) {
	for o := range s.copies(id) {
		if o.kind == plain {
			return o, true
		}
	}
	return object{}, false
}

// copies yields the objects with an id. There may be several, as when two processes stored it at once.
func (s *Store) copies(id ID) func(yield func(object) bool) {
	return func(yield func(object) bool) {
		packed, exists := s.packedCopies(id)
		for _, o := range packed {
			if !yield(o) {
				return
			}
		}
		if !exists {
			return
		}
		if p, err := openPack(s.loosePath(id)); err == nil {
			defer p.close()
			if o, ok := p.find(id); ok {
				yield(o)
			}
		}
	}
}

// packedCopies searches the batch and packs/, and reports whether the store exists.
func (s *Store) packedCopies(id ID) (found []object, exists bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.packs == nil {
		_ = s.loadPacks() // what is in an unreadable pack counts as absent
	}
	if s.batch != nil {
		if e, ok := s.batch.entries[id]; ok {
			found = append(found, object{entry: e})
		}
	}
	for _, p := range s.packs {
		if o, ok := p.find(id); ok {
			found = append(found, o)
		}
	}
	return found, s.lock != nil
}

// loadPacks opens the packs that are not open yet, and skips those that it cannot.
func (s *Store) loadPacks() error {
	if err := s.attach(false); err != nil || s.lock == nil {
		return err
	}
	if s.packs == nil {
		s.packs = map[string]*pack{}
	}
	names, err := listFolder(s.path(packsDir))
	for _, name := range names {
		if s.packs[name] == nil {
			if p, err := openPack(s.path(packsDir) + "/" + name); err == nil {
				s.packs[name] = p
			}
		}
	}
	return err
}

func (s *Store) unloadPacks() {
	for _, p := range s.packs {
		p.close()
	}
	s.packs = nil
}

// listFolder returns the names in a folder, which may be missing.
func listFolder(dir string) ([]string, error) {
	folder, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(-1)
}
