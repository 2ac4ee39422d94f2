package checkpoint

import (
	"archive/tar"
	"bufio"
	"bytes"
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
	"syscall"
	"time"

	"github.com/progent-guard/guard/guard/internal/restore"
	"github.com/progent-guard/guard/guard/internal/state"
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

// write atomically stores a snapshot as c, and syncs it to disk.
func (s Store) write(c Checkpoint, snap *snapshot) error {
	file, err := s.scratchFile()
	if err != nil {
		return err
	}
	return state.Commit(file, c.path(), true, func() error { return writeArchive(file, snap) })
}

func writeArchive(file io.Writer, snap *snapshot) error {
	sum := crc32.NewIEEE()
	buffered := bufio.NewWriterSize(io.MultiWriter(file, sum), bufferSize)
	w := tar.NewWriter(buffered)
	summary := Summary{
		Version: formatVersion, Time: time.Now(), Action: snap.action, Session: text(snap.session),
		Names: snap.names[:min(len(snap.names), summaryNames)], Count: len(snap.names),
	}
	if err := addJSON(w, summaryMember, summary); err != nil {
		return err
	}
	if err := addJSON(w, manifestMember, snap.manifest); err != nil {
		return err
	}
	for i, pack := range snap.packs {
		if err := addPack(w, i, pack); err != nil {
			return err
		}
	}
	for _, path := range snap.paths {
		// Skip a path that has disappeared since it was gathered.
		if err := addPath(w, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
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
	return addContent(w, &tar.Header{Name: name, Mode: 0o600, Size: int64(len(data))}, bytes.NewReader(data))
}

func addPack(w *tar.Writer, repo int, pack *os.File) error {
	info, err := pack.Stat()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: packPrefix + strconv.Itoa(repo) + ".pack", Mode: 0o600, Size: info.Size()}
	return addContent(w, header, io.NewSectionReader(pack, 0, info.Size()))
}

func addContent(w *tar.Writer, header *tar.Header, content io.Reader) error {
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.CopyN(w, content, header.Size)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was being saved", filepath.Base(header.Name))
	}
	return err
}

func addPath(w *tar.Writer, path string) error {
	var stat syscall.Stat_t
	if err := syscall.Lstat(path, &stat); err != nil {
		return &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	header := &tar.Header{
		Name: filePrefix + path, Mode: int64(stat.Mode & 0o7777), Uid: int(stat.Uid), Gid: int(stat.Gid),
		Format: tar.FormatGNU,
	}
	switch stat.Mode & syscall.S_IFMT {
	case syscall.S_IFDIR:
		header.Typeflag = tar.TypeDir
		return w.WriteHeader(header)
	case syscall.S_IFLNK:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, target
		return w.WriteHeader(header)
	case syscall.S_IFREG:
		file, err := openFile(path)
		if err != nil {
			return err
		}
		defer file.Close()
		header.Size = stat.Size
		return addContent(w, header, file)
	}
	return nil // a socket, FIFO or device holds no data
}

// openFile neither follows a symlink nor blocks on a FIFO, in case one has replaced the file.
func openFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
}

// An archive is an open checkpoint whose checksum has been verified.
type archive struct {
	manifest
	file  *os.File
	nodes []node
	packs map[int]*io.SectionReader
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
	return fmt.Errorf("checkpoint %s is damaged (%w); tar may still read part of %s", c.ID, cause, c.path())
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

func (c Checkpoint) open() (*archive, error) {
	file, err := state.Open(c.path())
	if err != nil {
		return nil, err
	}
	a := &archive{file: file, packs: map[int]*io.SectionReader{}}
	r := tar.NewReader(file)
	if _, err = c.readSummary(r); err == nil {
		if err = a.read(r); err != nil {
			err = c.damaged(err)
		}
	}
	if err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *archive) close() { _ = a.file.Close() }

func (a *archive) read(r *tar.Reader) error {
	if err := verify(a.file); err != nil {
		return err
	}
	if err := readJSON(r, manifestMember, &a.manifest); err != nil {
		return err
	}
	for _, path := range a.Absent {
		a.nodes = append(a.nodes, node{path: string(path), absent: true})
	}
	for i, blob := range a.Blobs {
		a.nodes = append(a.nodes, node{path: string(blob.Path), mode: fs.FileMode(blob.Perm), blob: &a.Blobs[i]})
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

// add records the member that the tar reader has just reached, with its offset in the file.
func (a *archive) add(header *tar.Header) error {
	offset, err := a.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	content := io.NewSectionReader(a.file, offset, header.Size)
	if name, ok := strings.CutPrefix(header.Name, packPrefix); ok {
		repo, err := strconv.Atoi(strings.TrimSuffix(name, ".pack"))
		a.packs[repo] = content
		return err
	}
	a.nodes = append(a.nodes, node{
		path: strings.TrimPrefix(header.Name, filePrefix), mode: header.FileInfo().Mode(),
		content: content, target: header.Linkname, owner: &restore.Owner{UID: header.Uid, GID: header.Gid},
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
