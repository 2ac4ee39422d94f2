//go:build unix

package snapshot

import (
	"errors"

	"golang.org/x/sys/unix"
)

// An openFolder lists one folder at a time, and stats its entries. While none is open, it takes absolute paths.
type openFolder struct {
	fd      int
	isOpen  bool
	dirents []byte
}

func (f *openFolder) open(path string) (err error) {
	f.fd, err = unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	f.isOpen = err == nil
	return err
}

func (f *openFolder) close() {
	if f.isOpen {
		_ = unix.Close(f.fd)
	}
	f.isOpen = false
}

func (f *openFolder) names() (names []string, err error) {
	if f.dirents == nil {
		f.dirents = make([]byte, 16<<10)
	}
	for {
		n, err := unix.ReadDirent(f.fd, f.dirents)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(f.dirents[:n], -1, names)
	}
}

func (f *openFolder) stat(name string) (status, error) {
	fd := unix.AT_FDCWD
	if f.isOpen {
		fd = f.fd
	}
	var stat unix.Stat_t
	if err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return status{}, err
	}
	return status{
		node: nodeOf(&stat), mode: uint64(stat.Mode), id: stat.Ino, size: uint64(stat.Size),
		modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano(),
	}, nil
}

func nodeOf(stat *unix.Stat_t) Node {
	perm := uint16(stat.Mode & 0o7777)
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return Node{Kind: File, Perm: perm, Size: stat.Size}
	case unix.S_IFLNK:
		return Node{Kind: Link, Size: stat.Size}
	case unix.S_IFDIR:
		return Node{Kind: Folder, Perm: perm}
	}
	return Node{}
}
