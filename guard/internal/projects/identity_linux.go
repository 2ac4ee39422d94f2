package projects

import "golang.org/x/sys/unix"

func identify(path string) identity {
	const wanted = unix.STATX_INO | unix.STATX_BTIME
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, wanted, &stat) != nil || stat.Mask&wanted != wanted {
		return identity{}
	}
	return newIdentity(stat.Ino, stat.Btime.Sec*1e9+int64(stat.Btime.Nsec))
}
