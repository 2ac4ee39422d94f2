package checkpoint

import (
	"archive/tar"
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/restore"
	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

const (
	bufferSize   = 256 << 10
	summaryNames = 8
)

// A snapshot is what is about to be stored.
type snapshot struct {
	manifest
	action, session string
	// names describe the things at risk, for display.
	names []string
	// paths are the files, symlinks and folders to copy.
	paths []string
	// packs are scratch files, by the index of their repository.
	packs map[int]*os.File
	// room is the number of bytes that may still be added.
	room int64
}

func newSnapshot(project text, action string, room int64) *snapshot {
	return &snapshot{manifest: manifest{Project: project}, action: action, packs: map[int]*os.File{}, room: room}
}

func (snap *snapshot) close() {
	for _, pack := range snap.packs {
		_ = pack.Close()
	}
}

// write stores a snapshot as a new checkpoint, and syncs it to disk. The archive appears last, and whole.
func (s Store) write(snap *snapshot, unfinished bool) (Checkpoint, error) {
	store, err := content.Open(s.stateDir)
	if err != nil {
		return Checkpoint{}, err
	}
	defer store.Close() // until the archive refers to the content, a sweep would remove it
	c, err := s.newCheckpoint(string(snap.Project))
	if err != nil {
		return Checkpoint{}, err
	}
	c.Unfinished = unfinished
	if err := snap.putContent(store); err != nil {
		return Checkpoint{}, err
	}
	file, err := s.scratchFile()
	if err != nil {
		return Checkpoint{}, err
	}
	return c, state.Commit(file, c.path(), true, func() error {
		err := writeArchive(file, snap)
		size, _ := state.Size(file)
		retention.Added(s.stateDir, onDisk(size))
		return err
	})
}

func writeArchive(file io.Writer, snap *snapshot) error {
	sum := crc32.NewIEEE()
	buffered := bufio.NewWriter(io.MultiWriter(file, sum))
	w := tar.NewWriter(buffered)
	summary := Summary{
		Version: formatVersion, Time: time.Now(), Action: snap.action, Session: text(snap.session),
		Names: snap.names[:min(len(snap.names), summaryNames)], Count: len(snap.names),
	}
	if err := addJSON(w, summaryMember, summary); err != nil {
		return err
	}
	snap.respell(filepath.ToSlash)
	defer snap.respell(filepath.FromSlash)
	if err := addJSON(w, manifestMember, snap.manifest); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(file, trailerFormat, sum.Sum32())
	return err
}

func addJSON[T Summary | manifest](w *tar.Writer, name string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

// An archive is an open checkpoint whose checksum has been verified.
type archive struct {
	manifest
	file   *os.File
	stored *contentReader
	nodes  []node
	packs  map[int]*io.SectionReader
}

// A node is the state that a path is to be restored to.
type node struct {
	path   string
	absent bool
	// mode has the type and the permissions.
	mode fs.FileMode
	// A file has either content or a blob. A symlink has either a target or a blob.
	content *io.SectionReader
	target  string
	blob    *blobFile
	owner   *restore.Owner
}

// Summary reads a checkpoint's summary, without reading or verifying the rest.
func (c Checkpoint) Summary() (Summary, error) {
	file, err := state.Open(c.path())
	if err != nil {
		return Summary{}, err
	}
	defer file.Close()
	return c.readSummary(tar.NewReader(file))
}

func (c Checkpoint) readSummary(r *tar.Reader) (Summary, error) {
	var summary Summary
	err := readJSON(r, summaryMember, &summary)
	if summary.Version > formatVersion {
		return Summary{}, fmt.Errorf("checkpoint %s has format version %d, and this guard reads version %d: "+
			"upgrade guard", c.ID, summary.Version, formatVersion)
	}
	if err != nil {
		return Summary{}, c.damaged(err)
	}
	return summary, nil
}

func (c Checkpoint) damaged(cause error) error {
	return fmt.Errorf("checkpoint %s is damaged (%w): see %s", c.ID, cause, c.path())
}

func readJSON[T Summary | manifest](r *tar.Reader, name string, value *T) error {
	header, err := r.Next()
	if err != nil {
		return err
	}
	if header.Name != name {
		return fmt.Errorf("%s is missing", name)
	}
	return json.NewDecoder(r).Decode(value)
}

// open opens a checkpoint, and verifies it with all its content.
func (c Checkpoint) open() (*archive, error) {
	store, err := content.Open(c.stateDir)
	if err != nil {
		return nil, err
	}
	a := &archive{stored: &contentReader{store: store}, packs: map[int]*io.SectionReader{}}
	if a.file, err = state.Open(c.path()); err != nil {
		store.Close()
		return nil, err
	}
	r, err := c.readManifest(a.file, &a.manifest)
	if err == nil {
		if err = a.read(r, text(c.root)); err != nil {
			err = c.damaged(err)
		}
	}
	if err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *archive) close() {
	_ = a.file.Close()
	a.stored.close()
}

// readManifest reads an archive as far as its manifest. It does not verify the checksum.
func (c Checkpoint) readManifest(file *os.File, m *manifest) (*tar.Reader, error) {
	r := tar.NewReader(file)
	if _, err := c.readSummary(r); err != nil {
		return nil, err
	}
	if err := readJSON(r, manifestMember, m); err != nil {
		return nil, c.damaged(err)
	}
	m.respell(filepath.FromSlash)
	return r, nil
}

// read makes the nodes, for a project that is now at root if that is set.
func (a *archive) read(r *tar.Reader, root text) error {
	if err := verify(a.file); err != nil {
		return err
	}
	if root != "" && root != a.Project {
		a.relocate(root)
	}
	for _, path := range a.Absent {
		a.nodes = append(a.nodes, node{path: string(path), absent: true})
	}
	for i, blob := range a.Blobs {
		a.nodes = append(a.nodes, node{path: string(blob.Path), mode: fs.FileMode(blob.Perm), blob: &a.Blobs[i]})
	}
	if err := a.addStored(); err != nil {
		return err
	}
	for {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = a.add(header)
		}
		if err != nil {
			return err
		}
	}
	for _, n := range a.nodes {
		if !filepath.IsAbs(n.path) || filepath.Clean(n.path) != n.path {
			return fmt.Errorf("bad path %q", n.path)
		}
	}
	return nil
}

// relocate rewrites the paths within the project, which has been renamed to root.
func (a *archive) relocate(root text) {
	old := string(a.Project)
	for _, path := range a.paths() {
		if rel, ok := system.Paths().Rel(string(*path), old); ok {
			*path = text(filepath.Join(string(root), rel))
		}
	}
}

// add records the member of a version 1 archive that the tar reader has just reached, with its offset in the file.
func (a *archive) add(header *tar.Header) error {
	offset, err := a.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	data := io.NewSectionReader(a.file, offset, header.Size)
	if name, ok := strings.CutPrefix(header.Name, packPrefix); ok {
		repo, err := strconv.Atoi(strings.TrimSuffix(name, ".pack"))
		a.packs[repo] = data
		return err
	}
	a.nodes = append(a.nodes, node{
		path: strings.TrimPrefix(header.Name, filePrefix), mode: header.FileInfo().Mode(),
		content: data, target: header.Linkname, owner: &restore.Owner{UID: header.Uid, GID: header.Gid},
	})
	return nil
}

func verify(file *os.File) error {
	size, err := state.Size(file)
	if err != nil {
		return err
	}
	end := size - trailerSize
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, end)); err != nil {
		return err
	}
	trailer := make([]byte, trailerSize)
	if _, err := file.ReadAt(trailer, end); err != nil {
		return err
	}
	if string(trailer) != fmt.Sprintf(trailerFormat, sum.Sum32()) {
		return errors.New("wrong checksum")
	}
	return nil
}

// rewound returns a reader of the same bytes that starts at their beginning.
func rewound(r *io.SectionReader) *io.SectionReader { return io.NewSectionReader(r.Outer()) }
