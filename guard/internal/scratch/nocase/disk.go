//go:build linux

package main

import (
	"os"
	"path"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/hanwen/go-fuse/v2/fuse/nodefs"
	"github.com/hanwen/go-fuse/v2/fuse/pathfs"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// A disk passes each request on to the folder root, with the name spelled as it is stored there.
type disk struct {
	pathfs.FileSystem
	root string
}

// fold is Unicode's canonical caseless form. It shares no code with the folding that is under test.
func fold(name string) string { return norm.NFD.String(cases.Fold().String(norm.NFD.String(name))) }

// stored returns the spelling of a name in the real folder, as far as it exists.
func (d disk) stored(name string) string {
	if _, err := os.Lstat(d.root + name); err == nil || name == "" {
		return name
	}
	dir, base := path.Split(name)
	dir = d.stored(strings.TrimSuffix(dir, "/"))
	entries, _ := os.ReadDir(d.root + dir) // the request itself will fail
	folded := fold(base)
	for _, entry := range entries {
		if fold(entry.Name()) == folded {
			return path.Join(dir, entry.Name())
		}
	}
	return path.Join(dir, base)
}

// Rename gives a file the new spelling if both names are its own. A file that is replaced passes on its spelling.
func (d disk) Rename(from, to string, c *fuse.Context) fuse.Status {
	source, target := d.stored(from), d.stored(to)
	if source == target {
		target = path.Join(path.Dir(target), path.Base(to))
	}
	return d.FileSystem.Rename(source, target, c)
}

func (d disk) Symlink(target, name string, c *fuse.Context) fuse.Status {
	return d.FileSystem.Symlink(target, d.stored(name), c)
}

func (d disk) GetAttr(name string, c *fuse.Context) (*fuse.Attr, fuse.Status) {
	return d.FileSystem.GetAttr(d.stored(name), c)
}

func (d disk) Chmod(name string, mode uint32, c *fuse.Context) fuse.Status {
	return d.FileSystem.Chmod(d.stored(name), mode, c)
}

func (d disk) Chown(name string, uid, gid uint32, c *fuse.Context) fuse.Status {
	return d.FileSystem.Chown(d.stored(name), uid, gid, c)
}

func (d disk) Utimens(name string, accessed, modified *time.Time, c *fuse.Context) fuse.Status {
	return d.FileSystem.Utimens(d.stored(name), accessed, modified, c)
}

func (d disk) Truncate(name string, size uint64, c *fuse.Context) fuse.Status {
	return d.FileSystem.Truncate(d.stored(name), size, c)
}

func (d disk) Access(name string, mode uint32, c *fuse.Context) fuse.Status {
	return d.FileSystem.Access(d.stored(name), mode, c)
}

func (d disk) Mkdir(name string, mode uint32, c *fuse.Context) fuse.Status {
	return d.FileSystem.Mkdir(d.stored(name), mode, c)
}

func (d disk) Mknod(name string, mode, device uint32, c *fuse.Context) fuse.Status {
	return d.FileSystem.Mknod(d.stored(name), mode, device, c)
}

func (d disk) Rmdir(name string, c *fuse.Context) fuse.Status {
	return d.FileSystem.Rmdir(d.stored(name), c)
}

func (d disk) Unlink(name string, c *fuse.Context) fuse.Status {
	return d.FileSystem.Unlink(d.stored(name), c)
}

func (d disk) Open(name string, flags uint32, c *fuse.Context) (nodefs.File, fuse.Status) {
	return d.FileSystem.Open(d.stored(name), flags, c)
}

func (d disk) Create(name string, flags, mode uint32, c *fuse.Context) (nodefs.File, fuse.Status) {
	return d.FileSystem.Create(d.stored(name), flags, mode, c)
}

func (d disk) OpenDir(name string, c *fuse.Context) ([]fuse.DirEntry, fuse.Status) {
	return d.FileSystem.OpenDir(d.stored(name), c)
}

func (d disk) Readlink(name string, c *fuse.Context) (string, fuse.Status) {
	return d.FileSystem.Readlink(d.stored(name), c)
}
