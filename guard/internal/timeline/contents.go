package timeline

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// MaxText is the size of the largest file whose lines are compared or merged.
const MaxText = 1 << 20

// ErrNotKept says that the timeline does not have a file's content.
var ErrNotKept = errors.New("its content was not kept")

// fetched holds content that the store lacks: what was left to git, and the results of merges.
type fetched struct {
	parts map[content.ID]*io.SectionReader
	files []*os.File
}

func (f *fetched) add(id content.ID, part *io.SectionReader) {
	if f.parts == nil {
		f.parts = map[content.ID]*io.SectionReader{}
	}
	f.parts[id] = part
}

func (f *fetched) close() {
	for _, file := range f.files {
		_ = file.Close()
	}
}

// runToFile runs git, and returns its output in a file without a name, which lasts until the timeline is closed.
func (t *Timeline) runToFile(git workspace.Runner, args ...string) (*io.SectionReader, error) {
	dir := string(t.folder)
	if t.unlock == nil {
		dir = "" // the state folder may be read-only
	}
	file, err := system.CreateUnnamed(dir)
	if err != nil {
		return nil, err
	}
	t.fetched.files = append(t.fetched.files, file)
	if _, err := git.WithOutput(file).Run(args...); err != nil {
		return nil, err
	}
	size, err := state.Size(file)
	return io.NewSectionReader(file, 0, size), err
}

// Fetch reads from git, with one process, the content of those nodes that was left to it.
func (t *Timeline) Fetch(nodes ...snapshot.Node) error {
	var ids []content.ID
	var lines []string
	for _, node := range nodes {
		if _, tried := t.fetched.parts[node.Content]; !tried && !node.Content.IsZero() && !t.store.Has(node.Content) {
			ids, lines = append(ids, node.Content), append(lines, node.Content.String())
			t.fetched.add(node.Content, nil)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	git, ok := t.anyObject()
	if !ok {
		return nil
	}
	file, err := t.runToFile(git.WithLines(lines...), "cat-file", "--buffer", "--batch=%(objectsize)")
	if err != nil {
		return err
	}
	for i, blob := range gitstate.SplitBlobs(file, len(ids)) {
		t.fetched.add(ids[i], blob)
	}
	return nil
}

// Hold makes data available as content until the timeline is closed.
func (t *Timeline) Hold(data []byte) content.ID {
	id := content.Sum(data)
	t.fetched.add(id, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	return id
}

// Has reports whether a node that has been fetched can be restored.
func (t *Timeline) Has(node snapshot.Node) bool {
	return node.Kind == snapshot.Absent || node.Kind == snapshot.Folder ||
		!node.Unsaved() && (t.fetched.parts[node.Content] != nil || t.store.Has(node.Content))
}

// Reader returns the content of a file or symlink.
func (t *Timeline) Reader(node snapshot.Node) (io.ReadCloser, error) {
	if err := t.Fetch(node); err != nil {
		return nil, err
	}
	if part := t.fetched.parts[node.Content]; part != nil {
		return io.NopCloser(io.NewSectionReader(part.Outer())), nil
	}
	if !t.Has(node) {
		return nil, ErrNotKept
	}
	return t.store.Reader(node.Content)
}

// Text returns the content of a text file or a symlink. That of any other node is empty. The error says why a
// file is not text.
func (t *Timeline) Text(node snapshot.Node) (string, error) {
	switch {
	case node.Kind == snapshot.Absent || node.Kind == snapshot.Folder:
		return "", nil
	case node.Size > MaxText:
		return "", fmt.Errorf("larger than %s", display.Size(MaxText))
	}
	reader, err := t.Reader(node)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	data, err := io.ReadAll(reader)
	if err == nil && bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("binary")
	}
	return string(data), err
}
