package checkpoint

import (
	"archive/tar"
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

	"github.com/progent-guard/guard/guard/internal/state"
)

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
	owner   *owner
}

type owner struct{ uid, gid int }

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
		content: content, target: header.Linkname, owner: &owner{header.Uid, header.Gid},
	})
	return nil
}

func verify(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	end := info.Size() - trailerSize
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
