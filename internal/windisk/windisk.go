// Package windisk shows the disks of a Windows machine in the slash form of package fspath.
//
// A junction looks like a symlink, and any other reparse point, such as a file in OneDrive, like a plain file
// or folder. Devices are never opened. Nor is another machine's share, unless the work lies on it: merely
// looking at one signs in there with the user's credentials, before anyone has agreed to that.
package windisk

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/spelling"
)

// A Disk is a file system that takes paths in the slash form.
type Disk struct {
	// Native takes Windows' own paths.
	Native spelling.Disk
	Paths  fspath.Style
	// Own returns folders, such as the project, whose shares may be looked at.
	Own func() []string
}

// MayOpen reports whether a path may be looked at.
func (d Disk) MayOpen(path string) bool {
	if fspath.ShareHost(path) == "" {
		return !fspath.IsDevice(path)
	}
	return slices.ContainsFunc(d.Own(), func(dir string) bool { return d.Paths.Within(path, fspath.Volume(dir)) })
}

// Lstat describes a file without following a last link.
func (d Disk) Lstat(path string) (fs.FileInfo, error) {
	switch {
	case isAboveVolumes(path):
		return typed{name: d.Paths.Base(path), mode: fs.ModeDir}, nil
	case path == "/dev/null" || path == "/dev/tty":
		return typed{name: d.Paths.Base(path), mode: fs.ModeDevice | fs.ModeCharDevice}, nil
	case !d.MayOpen(path):
		return nil, fs.ErrNotExist
	}
	info, err := d.Native.Lstat(d.Paths.Native(path))
	if err != nil || info.Mode()&fs.ModeIrregular == 0 {
		return info, err
	}
	mode := info.Mode() &^ fs.ModeIrregular
	// Package os withholds ModeDir from a junction, which can still be listed.
	if !mode.IsDir() {
		if _, err := d.Native.ReadDir(d.Paths.Native(path)); err == nil {
			mode |= fs.ModeSymlink
		}
	}
	return typed{info, info.Name(), mode}, nil
}

// isAboveVolumes reports whether a folder exists only in the slash form, as /mnt does.
func isAboveVolumes(path string) bool {
	return fspath.Volume(path) == "" && (fspath.Volume(path+"/c") != "" || strings.EqualFold(path, "/mnt/unc"))
}

// ReadDir lists a folder.
func (d Disk) ReadDir(path string) ([]fs.DirEntry, error) {
	if !d.MayOpen(path) || isAboveVolumes(path) {
		return nil, fs.ErrNotExist
	}
	entries, err := d.Native.ReadDir(d.Paths.Native(path))
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if entry.Type()&fs.ModeIrregular == 0 {
			continue
		}
		if info, err := d.Lstat(d.Paths.Join(path, entry.Name())); err == nil {
			entries[i] = fs.FileInfoToDirEntry(info)
		}
	}
	return entries, err
}

// AsFolder returns a description of a link as a plain folder.
func AsFolder(info fs.FileInfo) fs.FileInfo {
	return typed{info, info.Name(), fs.ModeDir | info.Mode().Perm()}
}

// typed is a file with another type than the system gives it. One that the system lacks has no FileInfo.
type typed struct {
	fs.FileInfo
	name string
	mode fs.FileMode
}

func (t typed) Name() string      { return t.name }
func (t typed) Mode() fs.FileMode { return t.mode }
func (t typed) IsDir() bool       { return t.mode.IsDir() }

func (t typed) Size() int64 {
	if t.FileInfo == nil {
		return 0
	}
	return t.FileInfo.Size()
}
