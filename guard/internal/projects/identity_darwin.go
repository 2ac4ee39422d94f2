package projects

import "syscall"

func identify(path string) identity {
	var stat syscall.Stat_t
	if syscall.Lstat(path, &stat) != nil {
		return identity{}
	}
	return newIdentity(stat.Ino, stat.Birthtimespec.Nano())
}
