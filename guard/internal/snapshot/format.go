package snapshot

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

// A table is stored in one or two layers: a base with all folders, and a smaller one with those that have changed
// since. A layer is the magic, a record for each folder, and a CRC-32. Numbers are little-endian.
//
//	folder: name length (4), name, state (1), stamp (8), length of the entries (4), entries
//	entry:  name length (2), name, kind (1), flags (1), permissions (2), size (8), stamp (8), content id (20)
const magic = "guard table 1\n"

// The states of a folder's record.
const (
	isListed byte = iota
	isUnlisted
	isRemoved
)

// A new base is written once the upper layer would have more than this share of the folders.
const upperShare = 16

var order = binary.LittleEndian

// ErrDamaged is the error for a layer that is cut short or altered.
var ErrDamaged = errors.New("is damaged")

// Load reads a table from its layers, the base first.
func Load(project string, layers ...string) (*Table, error) {
	t := NewTable(project)
	for i, path := range layers {
		if err := t.loadLayer(path, i == 0); err != nil {
			t.Close()
			return nil, err
		}
	}
	return t, nil
}

// Close releases the layers.
func (t *Table) Close() {
	for _, unmap := range t.unmaps {
		unmap()
	}
	t.unmaps, t.folders = nil, nil
}

func (t *Table) loadLayer(path string, isBase bool) error {
	file, err := state.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := state.Size(file)
	if err != nil {
		return err
	}
	if size < int64(len(magic)+crc32.Size) {
		return fmt.Errorf("%s %w", path, ErrDamaged)
	}
	data, unmap, err := system.Map(file, 0, size)
	if err != nil {
		return err
	}
	t.unmaps = append(t.unmaps, unmap)
	data, sum := data[:size-crc32.Size], data[size-crc32.Size:]
	if crc32.ChecksumIEEE(data) != order.Uint32(sum) || string(data[:len(magic)]) != magic {
		return fmt.Errorf("%s %w", path, ErrDamaged)
	}
	for data = data[len(magic):]; len(data) > 0; {
		end := 4 + order.Uint32(data)
		name, status := string(data[4:end]), data[end]
		f := &folder{stamp: order.Uint64(data[end+1:]), unlisted: status == isUnlisted, inBase: isBase}
		length := order.Uint32(data[end+9:])
		f.packed, data = data[end+13:][:length], data[end+13+length:]
		if t.folders[name] = f; status == isRemoved {
			delete(t.folders, name)
			t.removed[name] = true
		}
	}
	return nil
}

func unpack(data []byte, entries []entry) []entry {
	for len(data) > 0 {
		end := 2 + int(order.Uint16(data))
		e, fields := entry{name: string(data[2:end])}, data[end:]
		e.Kind, e.flags, e.Perm = Kind(fields[0]), flags(fields[1]), order.Uint16(fields[2:])
		e.Size, e.stamp = int64(order.Uint64(fields[4:])), order.Uint64(fields[12:])
		data = fields[20+copy(e.Content[:], fields[20:]):]
		entries = append(entries, e)
	}
	return entries
}

func pack(data []byte, entries []entry) []byte {
	for _, e := range entries {
		data = append(order.AppendUint16(data, uint16(len(e.name))), e.name...)
		data = order.AppendUint16(append(data, byte(e.Kind), byte(e.flags)), e.Perm)
		data = append(order.AppendUint64(order.AppendUint64(data, uint64(e.Size)), e.stamp), e.Content[:]...)
	}
	return data
}

// Dirty reports whether the table differs from its layers.
func (t *Table) Dirty() bool { return t.dirty }

// Save writes a layer to a new file. That is a new base, or else replaces the upper layer.
func (t *Table) Save(path string) (isBase bool, err error) {
	changed := len(t.removed)
	for _, f := range t.folders {
		if !f.inBase {
			changed++
		}
	}
	isBase = changed*upperShare > len(t.folders)
	file, err := state.OpenFile(path, os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return false, err
	}
	return isBase, errors.Join(t.write(file, isBase), file.Close())
}

func (t *Table) write(file io.Writer, isBase bool) error {
	sum := crc32.NewIEEE()
	out := bufio.NewWriterSize(io.MultiWriter(file, sum), 64<<10)
	_, _ = out.WriteString(magic) // Flush reports the error
	var header, scratch []byte
	record := func(name string, status byte, stamp uint64, packed []byte) {
		header = append(append(order.AppendUint32(header[:0], uint32(len(name))), name...), status)
		_, _ = out.Write(order.AppendUint32(order.AppendUint64(header, stamp), uint32(len(packed))))
		_, _ = out.Write(packed)
	}
	for name := range t.removed {
		if !isBase && t.folders[name] == nil {
			record(name, isRemoved, 0, nil)
		}
	}
	for name, f := range t.folders {
		if f.inBase && !isBase {
			continue
		}
		packed, status := f.packed, isListed
		if packed == nil {
			scratch = pack(scratch[:0], f.entries)
			packed = scratch
		}
		if f.unlisted {
			status = isUnlisted
		}
		record(name, status, f.stamp, packed)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := file.Write(order.AppendUint32(nil, sum.Sum32()))
	return err
}
