package content

import (
	"os"

	"golang.org/x/sys/unix"
)

// cloneFile makes to share all the blocks of from.
func cloneFile(to, from *os.File) error { return unix.IoctlFileClone(int(to.Fd()), int(from.Fd())) }

// cloneRange makes a range of to share the blocks of a range of from.
func cloneRange(to *os.File, toOffset int64, from *os.File, fromOffset, length int64) error {
	return unix.IoctlFileCloneRange(int(to.Fd()), &unix.FileCloneRange{
		Src_fd: int64(from.Fd()), Src_offset: uint64(fromOffset), Src_length: uint64(length), Dest_offset: uint64(toOffset),
	})
}

// punchHole frees the blocks of a range.
func punchHole(file *os.File, offset, length int64) error {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length)
}
