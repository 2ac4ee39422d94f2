package survey

import (
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// stamper returns a function that gives the state of a folder under root. The stamp is empty where it could miss
// a change: on another file system than the root's, on one that may not keep change times, such as a shared
// folder, and so soon after a change that the next could get the same time.
func stamper(root string) func(path string) (stamp string, isLink bool) {
	const zfsMagic = 0x2fc12fc1
	local := []uint32{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic,
	}
	var system unix.Statfs_t
	var top unix.Stat_t
	keepsTimes := unix.Statfs(root, &system) == nil && slices.Contains(local, uint32(system.Type)) && unix.Stat(root, &top) == nil
	now := time.Now()
	return func(path string) (string, bool) {
		var stat unix.Stat_t
		err := unix.Lstat(path, &stat)
		tick := 50 * time.Millisecond
		if stat.Ctim.Nsec == 0 {
			tick += time.Second // the file system may keep only seconds
		}
		if err != nil || !keepsTimes || stat.Dev != top.Dev || stat.Mode&unix.S_IFMT != unix.S_IFDIR ||
			stat.Ctim.Nano() > now.Add(-tick).UnixNano() {
			return "", stat.Mode&unix.S_IFMT == unix.S_IFLNK
		}
		return strconv.FormatUint(stat.Ino, 36) + "." + strconv.FormatInt(stat.Ctim.Nano(), 36), false
	}
}
