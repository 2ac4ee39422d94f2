package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/restore"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

// The bytes of a checkpoint's files and packs are in the content store.

// putContent stores the snapshot's packs and paths durably, and lists them in its manifest.
func (snap *snapshot) putContent(store *content.Store) error {
	snap.Packs = map[int]savedContent{}
	for repo, pack := range snap.packs {
		saved, err := putFile(store, pack)
		if err != nil {
			return err
		}
		snap.Packs[repo] = saved
	}
	for _, path := range snap.paths {
		// Skip a path that has disappeared since it was gathered.
		if err := snap.putPath(store, path); err != nil && !disappeared(path, err) {
			return err
		}
	}
	return store.Flush(true)
}

// disappeared tells a missing path from a missing part of the store.
func disappeared(path string, err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && failed.Path == path && errors.Is(err, fs.ErrNotExist)
}

func (snap *snapshot) putPath(store *content.Store, path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	saved := savedFile{Path: text(path), Mode: info.Mode()}
	saved.UID, saved.GID = system.Owner(info)
	switch info.Mode().Type() {
	case fs.ModeDir:
	case fs.ModeSymlink:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		saved.Target = text(target)
	case 0:
		file, err := system.OpenNoFollow(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if saved.savedContent, err = putFile(store, file); err != nil {
			return err
		}
	default:
		return nil // a socket, FIFO or device holds no data
	}
	snap.Files = append(snap.Files, saved)
	return nil
}

func putFile(store *content.Store, file *os.File) (savedContent, error) {
	size, err := state.Size(file)
	if err != nil {
		return savedContent{}, err
	}
	id, _, err := store.PutFile(file, size)
	return savedContent{id, size}, err
}

// discountStored reports whether the unsaved files fit in room. Only if their whole sizes do not, it reads them,
// and lowers each one's size to the bytes that the content store lacks.
func (s Store) discountStored(g *gathered, room int64) bool {
	if g.size <= room {
		return true
	}
	store, err := content.Open(s.stateDir)
	if err != nil {
		return false
	}
	defer store.Close()
	// used is the size of the files before the one in hand.
	used := g.size
	for _, c := range g.unsaved[g.discounted:] {
		used -= c.size
	}
	for ; g.discounted < len(g.unsaved) && used <= room && g.size > room/2; g.discounted++ {
		c := &g.unsaved[g.discounted]
		if c.mode.IsRegular() && c.size <= s.limits.MaxTotal {
			lacking := lacking(store, *c, room-used)
			g.size, c.size = g.size-c.size+lacking, lacking
		}
		used += c.size
	}
	return g.size <= room
}

// lacking returns how many of a file's bytes are not stored, or its size if they are more than limit.
func lacking(store *content.Store, c candidate, limit int64) int64 {
	file, err := system.OpenNoFollow(c.Path)
	if err != nil {
		return c.size
	}
	defer file.Close()
	bytes, err := store.Lacks(file, c.size, limit)
	if err != nil {
		return c.size
	}
	return bytes
}

// contents returns the ids that the manifest refers to.
func (m *manifest) contents() []content.ID {
	ids := make([]content.ID, 0, len(m.Files)+len(m.Packs))
	for _, file := range m.Files {
		if file.Mode.IsRegular() {
			ids = append(ids, file.ID)
		}
	}
	for _, pack := range m.Packs {
		ids = append(ids, pack.ID)
	}
	return ids
}

// addStored makes nodes and packs of what the manifest lists.
func (a *archive) addStored() (err error) {
	for repo, pack := range a.Packs {
		if a.packs[repo], err = a.stored.section(pack); err != nil {
			return err
		}
	}
	for _, file := range a.Files {
		n := node{
			path: string(file.Path), mode: file.Mode, target: string(file.Target),
			owner: &restore.Owner{UID: file.UID, GID: file.GID},
		}
		if file.Mode.IsRegular() {
			if n.content, err = a.stored.section(file.savedContent); err != nil {
				return fmt.Errorf("%s: %w", n.path, err)
			}
		}
		a.nodes = append(a.nodes, n)
	}
	return nil
}

// A contentReader presents stored content as sections, like the members of a version 1 archive. Sections are
// read in order and one at a time, so it keeps a single stream open.
type contentReader struct {
	store *content.Store

	mu     sync.Mutex
	stream io.ReadCloser
	id     content.ID
	offset int64
}

// section verifies content, and returns a reader of it.
func (r *contentReader) section(saved savedContent) (*io.SectionReader, error) {
	stream, err := r.store.Reader(saved.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("its content is missing")
	}
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	size, err := io.Copy(io.Discard, stream)
	return io.NewSectionReader(contentAt{r, saved.ID}, 0, size), err
}

func (r *contentReader) closeStream() {
	if r.stream != nil {
		r.stream.Close()
		r.stream = nil
	}
}

func (r *contentReader) close() {
	r.closeStream()
	r.store.Close()
}

type contentAt struct {
	reader *contentReader
	id     content.ID
}

func (c contentAt) ReadAt(p []byte, offset int64) (n int, err error) {
	r := c.reader
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stream == nil || r.id != c.id || r.offset != offset {
		r.closeStream()
		if r.stream, err = r.store.Reader(c.id); err == nil {
			_, err = io.CopyN(io.Discard, r.stream, offset)
		}
	}
	if err == nil {
		n, err = io.ReadFull(r.stream, p)
	}
	if r.id, r.offset = c.id, offset+int64(n); err != nil {
		r.closeStream()
	}
	return n, err
}
