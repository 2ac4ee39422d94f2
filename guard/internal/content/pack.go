package content

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sort"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

// A pack file holds the objects' bytes, then an entry for each in the order of their ids, then a footer.
// An entry is id, kind (1 byte), offset (8) and length (4). The footer is the number of entries (4) and
// packMagic. Numbers are little-endian.
const (
	kindOffset = len(ID{})
	entrySize  = kindOffset + 1 + 8 + 4
	packMagic  = "guardpk1"
	footerSize = 4 + len(packMagic)

	// An index of more entries than this is mapped into memory instead of read.
	mostEntriesRead = 512
)

type kind byte

const (
	// A removed object's entry stays until its pack is rewritten.
	removed kind = iota
	plain
	// A chunk list holds the content's size (8 bytes), and the ids of its chunks, which are plain.
	chunkList
)

var errDamaged = errors.New("is damaged")

type entry struct {
	id     ID
	kind   kind
	offset int64
	length int64
}

func (e entry) appendTo(index []byte) []byte {
	index = append(append(index, e.id[:]...), byte(e.kind))
	index = binary.LittleEndian.AppendUint64(index, uint64(e.offset))
	return binary.LittleEndian.AppendUint32(index, uint32(e.length))
}

func appendFooter(index []byte, entries int) []byte {
	return append(binary.LittleEndian.AppendUint32(index, uint32(entries)), packMagic...)
}

// A pack is the index of a pack file. It holds no file descriptor.
type pack struct {
	path        string
	index       []byte
	indexOffset int64
	// unmap is set if the index is mapped.
	unmap func()
}

func openPack(path string) (*pack, error) {
	file, err := state.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := state.Size(file)
	if err != nil {
		return nil, err
	}
	var footer [footerSize]byte
	if size >= int64(footerSize) {
		if _, err := file.ReadAt(footer[:], size-int64(footerSize)); err != nil {
			return nil, err
		}
	}
	entries := int64(binary.LittleEndian.Uint32(footer[:]))
	indexSize := entries * int64(entrySize)
	p := &pack{path: path, indexOffset: size - int64(footerSize) - indexSize}
	if string(footer[4:]) != packMagic || p.indexOffset < 0 {
		return nil, fmt.Errorf("%s %w", path, errDamaged)
	}
	if entries > mostEntriesRead {
		if p.index, p.unmap, err = system.Map(file, p.indexOffset, indexSize); err == nil {
			return p, nil
		}
	}
	p.index = make([]byte, indexSize)
	_, err = file.ReadAt(p.index, p.indexOffset)
	return p, err
}

func (p *pack) close() {
	if p.unmap != nil {
		p.unmap()
	}
	p.index, p.unmap = nil, nil
}

func (p *pack) len() int { return len(p.index) / entrySize }

// entry returns the i'th entry. One that makes no sense counts as removed.
func (p *pack) entry(i int) entry {
	raw := p.index[i*entrySize:]
	e := entry{
		id: ID(raw), kind: kind(raw[kindOffset]),
		offset: int64(binary.LittleEndian.Uint64(raw[kindOffset+1:])),
		length: int64(binary.LittleEndian.Uint32(raw[kindOffset+9:])),
	}
	if e.kind > chunkList || e.offset < 0 || e.offset > p.indexOffset-e.length {
		return entry{id: e.id}
	}
	return e
}

func (p *pack) id(i int) []byte { return p.index[i*entrySize:][:len(ID{})] }

func (p *pack) search(id ID) (i int, found bool) {
	return sort.Find(p.len(), func(i int) int { return bytes.Compare(id[:], p.id(i)) })
}

// markRemoved changes the kind of some entries, in place and durably. It needs no free space.
func (p *pack) markRemoved(entries []int) error {
	file, err := system.OpenFile(p.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	for _, i := range entries {
		if _, err := file.WriteAt([]byte{byte(removed)}, p.indexOffset+int64(i*entrySize+kindOffset)); err != nil {
			return err
		}
	}
	return file.Sync()
}

func (p *pack) find(id ID) (object, bool) {
	i, found := p.search(id)
	if !found {
		return object{}, false
	}
	e := p.entry(i)
	return object{e, p.path}, e.kind != removed
}

// An object is an entry and the pack file that it is in.
type object struct {
	entry
	// path is empty for an object in the batch.
	path string
}

// A packReader reads objects, and keeps the last pack file open.
type packReader struct{ file *os.File }

// read returns an object's bytes, in buffer if they fit.
func (r *packReader) read(o object, buffer []byte) (data []byte, err error) {
	if r.file == nil || r.file.Name() != o.path {
		r.close()
		if r.file, err = state.Open(o.path); err != nil {
			return nil, err
		}
	}
	if int64(cap(buffer)) < o.length {
		buffer = make([]byte, o.length)
	}
	return buffer[:o.length], readAt(r.file, buffer[:o.length], o.offset)
}

func (r *packReader) close() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}
