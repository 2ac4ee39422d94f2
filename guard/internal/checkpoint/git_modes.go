package checkpoint

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/progent-guard/guard/guard/internal/workspace"
)

// git records only whether a file is executable. Any other permissions are lost when git rewrites the file,
// which it may do even if the content is unchanged.

var umask = sync.OnceValue(func() fs.FileMode {
	const strictest = 0o077 // in case another goroutine creates a file meanwhile
	mask := syscall.Umask(strictest)
	syscall.Umask(mask)
	return fs.FileMode(mask)
})

// checkoutMode returns the permissions that git gives a file with a mode from the index.
func checkoutMode(mode string) fs.FileMode {
	if mode == "100755" {
		return 0o777 &^ umask()
	}
	return 0o666 &^ umask()
}

func checksOut(word text) bool {
	commands := []text{"checkout", "switch", "reset", "restore", "read-tree", "stash", "merge", "rebase", "cherry-pick"}
	return slices.Contains(commands, word)
}

// customModes returns the tracked files whose permissions differ from those that a checkout gives.
func customModes(ws *workspace.Workspace, top string) (files []blobFile) {
	out, _ := ws.Git(top, "ls-files", "-z", "--stage") // if this fails, so will the action
	for _, record := range workspace.Records(out) {
		head, name, _ := strings.Cut(record, "\t")
		fields, path := strings.Fields(head), filepath.Join(top, name)
		info, err := os.Lstat(path)
		if err == nil && len(fields) == 3 && info.Mode().IsRegular() && info.Mode().Perm() != checkoutMode(fields[0]) {
			files = append(files, blobFile{
				Path: text(path), Top: text(top), Object: fields[1], Perm: uint32(info.Mode().Perm()), Verbatim: true,
			})
		}
	}
	return files
}

// planModes restores those permissions on the files that are, or will be, exactly as a checkout leaves them.
func (c *repoChange) planModes(wanted workspace.PathSet, nodes map[string]node) {
	for i, file := range c.saved.Modes {
		path := string(file.Path)
		n, planned := nodes[path]
		if !planned && wanted.Covers(path) {
			info, err := os.Lstat(path)
			if err == nil && (info.Mode() == checkoutMode("100644") || info.Mode() == checkoutMode("100755")) &&
				workspace.HasContent(path, file.Object) {
				n = node{path: path, blob: &c.saved.Modes[i]}
			}
		}
		if n.blob != nil && n.blob.Object == file.Object {
			n.mode = fs.FileMode(file.Perm)
			nodes[path] = n
		}
	}
}
