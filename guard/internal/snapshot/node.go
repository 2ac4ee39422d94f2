// Package snapshot finds what has changed in a project since it last looked, and stores the new content.
//
// A [Table] remembers each covered path with a stamp made from its inode, size and times, much as git's index
// does. [Table.Scan] stats those paths in parallel, lists only the folders whose stamp has moved, and reads only
// the files whose stamp has. It returns each difference as a [Change]. Since all present content is stored, the
// earlier side of any later change can be had back.
//
// What tools make is not covered (cover.go), and of a .git folder only the small files are (git.go). A scan writes
// nothing in the project.
package snapshot

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/state"
)

// A Kind is the type of what is at a path.
type Kind uint8

// The kinds. Sockets, FIFOs and devices hold no data, and count as Absent.
const (
	Absent Kind = iota
	File
	Link
	Folder
)

var kindNames = [...]string{Absent: "missing", File: "file", Link: "symlink", Folder: "folder"}

func (k Kind) String() string { return kindNames[k] }

// A Node is the state of one path. The zero value means that nothing is there.
type Node struct {
	Kind Kind
	// Perm holds the permissions as chmod takes them.
	Perm uint16
	Size int64
	// Content is a file's bytes or a symlink's target.
	Content content.ID
}

// Unsaved reports that the node is a file whose content was too large or could not be read.
func (n Node) Unsaved() bool { return n.Kind == File && n.Content.IsZero() }

// Same reports whether two nodes are equal, as far as can be told.
func (n Node) Same(other Node) bool {
	if n.Unsaved() || other.Unsaved() {
		n.Content = other.Content
	}
	return n == other
}

// Mode returns the node's type and permissions.
func (n Node) Mode() fs.FileMode {
	mode := fs.FileMode(n.Perm)&fs.ModePerm | [...]fs.FileMode{Link: fs.ModeSymlink, Folder: fs.ModeDir}[n.Kind]
	for bit, flag := range map[uint16]fs.FileMode{
		syscall.S_ISUID: fs.ModeSetuid, syscall.S_ISGID: fs.ModeSetgid, syscall.S_ISVTX: fs.ModeSticky,
	} {
		if n.Perm&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

// MarshalText writes a node as "file 644 SIZE ID". It leaves out the id where there is none.
func (n Node) MarshalText() ([]byte, error) {
	text := fmt.Appendf(nil, "%s %o %d", n.Kind, n.Perm, n.Size)
	if !n.Content.IsZero() {
		text = fmt.Appendf(text, " %s", n.Content)
	}
	return text, nil
}

// UnmarshalText is the inverse of MarshalText.
func (n *Node) UnmarshalText(text []byte) error {
	var name string
	if _, err := fmt.Sscanf(string(text), "%s %o %d", &name, &n.Perm, &n.Size); err != nil {
		return err
	}
	kind := slices.Index(kindNames[:], name)
	if kind < 0 {
		return fmt.Errorf("%q is no kind of file", name)
	}
	n.Kind = Kind(kind)
	if fields := strings.Fields(string(text)); len(fields) > 3 {
		return n.Content.UnmarshalText([]byte(fields[3]))
	}
	return nil
}

// A Change is a difference between two scans.
type Change struct {
	// Path is relative to the project, or absolute if it is outside.
	Path state.Text `json:"path"`
	From Node       `json:"from,omitzero"`
	To   Node       `json:"to,omitzero"`
	// Repo is set for one of git's own files, to the git folder that it is or belongs to.
	Repo state.Text `json:"repo,omitempty"`
	// Output is set for probable build output. If both sides are absent, it is a folder that was not covered and is gone.
	Output bool `json:"output,omitempty"`
	// Cost is the number of bytes that storing To added, for a large file.
	Cost int64 `json:"cost,omitempty"`
}
