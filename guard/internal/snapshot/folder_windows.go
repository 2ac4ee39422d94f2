package snapshot

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/progent-guard/guard/guard/internal/system"
)

// An openFolder lists one folder at a time, and stats its entries. While none is open, it takes absolute paths.
//
// It asks each file itself. A listing has sizes and times too, but NTFS lets those lag while a file is open, and
// behind hard links.
type openFolder struct{ prefix string }

func (f *openFolder) open(path string) error {
	f.prefix = strings.TrimSuffix(path, `\`) + `\`
	return nil
}

func (f *openFolder) close() { f.prefix = "" }

// names leaves out those that Windows would take for a device or another file, such as nul and "x.".
func (f *openFolder) names() ([]string, error) {
	folder, err := os.Open(f.prefix)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(-1)
	return slices.DeleteFunc(names, func(name string) bool {
		return !filepath.IsLocal(name) || strings.TrimRight(name, ". ") != name
	}), err
}

// basicInfo is FILE_BASIC_INFO.
type basicInfo struct {
	_                 [2]int64 // the times of creation and access
	modified, changed windows.Filetime
	_                 [2]uint32 // the attributes, and padding
}

func (f *openFolder) stat(name string) (status, error) {
	file, err := system.OpenAttributes(f.prefix + name)
	if err != nil {
		return status{}, err
	}
	defer file.Close()
	var info windows.ByHandleFileInformation
	var times basicInfo
	handle := windows.Handle(file.Fd())
	if err := cmp.Or(windows.GetFileInformationByHandle(handle, &info), windows.GetFileInformationByHandleEx(
		handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&times)), uint32(unsafe.Sizeof(times)))); err != nil {
		return status{}, err
	}
	s := status{
		id: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow), mode: uint64(info.FileAttributes),
		size:     uint64(info.FileSizeHigh)<<32 | uint64(info.FileSizeLow),
		modified: times.modified.Nanoseconds(), changed: times.changed.Nanoseconds(),
	}
	if times.changed == (windows.Filetime{}) { // FAT keeps none
		s.changed = s.modified
	}
	s.node = nodeOf(file.Name(), info.FileAttributes, int64(s.size))
	// Not every disk updates a folder's times, and a listing costs little here.
	s.unreliable = s.node.Kind == Folder
	return s, nil
}

// nodeOf gives the permissions that package os does. A junction counts as a symlink.
func nodeOf(path string, attributes uint32, size int64) Node {
	if attributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 {
		if target, err := os.Readlink(path); err == nil {
			return Node{Kind: Link, Size: int64(len(target))}
		}
	}
	perm := uint16(0o666)
	if attributes&windows.FILE_ATTRIBUTE_READONLY != 0 {
		perm = 0o444
	}
	if attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		return Node{Kind: Folder, Perm: perm | 0o111}
	}
	return Node{Kind: File, Perm: perm, Size: size}
}
