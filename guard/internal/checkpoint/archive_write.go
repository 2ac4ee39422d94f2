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
	"syscall"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
)

const (
	bufferSize   = 256 << 10
	summaryNames = 8
)

// A snapshot is what is about to be stored.
type snapshot struct {
	manifest
	action string
	// names describe the things at risk, for display.
	names []string
	// paths are the files, symlinks and folders to copy.
	paths []string
	// packs are scratch files, by the index of their repository.
	packs map[int]*os.File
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
	err = writeArchive(file, snap)
	if err == nil {
		err = file.Sync()
	}
	if closed := file.Close(); err == nil {
		err = closed
	}
	if err == nil {
		err = os.Rename(file.Name(), c.path())
	}
	if err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	return state.SyncDir(s.dir)
}

func writeArchive(file io.Writer, snap *snapshot) error {
	sum := crc32.NewIEEE()
	buffered := bufio.NewWriterSize(io.MultiWriter(file, sum), bufferSize)
	w := archiveWriter{tar.NewWriter(buffered), make([]byte, bufferSize)}
	summary := Summary{
		Version: formatVersion, Time: time.Now(), Action: snap.action,
		Names: snap.names[:min(len(snap.names), summaryNames)], Count: len(snap.names),
	}
	if err := addJSON(w, summaryMember, summary); err != nil {
		return err
	}
	if err := addJSON(w, manifestMember, snap.manifest); err != nil {
		return err
	}
	for i, pack := range snap.packs {
		if err := w.addPack(i, pack); err != nil {
			return err
		}
	}
	for _, path := range snap.paths {
		// Skip a path that has disappeared since it was gathered.
		if err := w.addPath(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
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

type archiveWriter struct {
	*tar.Writer
	buffer []byte
}

func addJSON[T Summary | manifest](w archiveWriter, name string, value T) error {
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

func (w archiveWriter) addPack(repo int, pack *os.File) error {
	info, err := pack.Stat()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: packPrefix + strconv.Itoa(repo) + ".pack", Mode: 0o600, Size: info.Size()}
	return w.addContent(header, io.NewSectionReader(pack, 0, info.Size()))
}

func (w archiveWriter) addContent(header *tar.Header, content io.Reader) error {
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	n, err := io.CopyBuffer(w.Writer, io.LimitReader(content, header.Size), w.buffer)
	if err == nil && n < header.Size {
		return fmt.Errorf("%s shrank while it was being saved", filepath.Base(header.Name))
	}
	return err
}

func (w archiveWriter) addPath(path string) error {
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
		return w.addContent(header, file)
	}
	return nil // a socket, FIFO or device holds no data
}

// openFile neither follows a symlink nor blocks on a FIFO, in case one has replaced the file.
func openFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
}
