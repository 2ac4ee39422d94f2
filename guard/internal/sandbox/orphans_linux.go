package sandbox

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes guard the parent of the processes that the command leaves behind.
// The returned function kills them.
func adoptOrphans() (end func()) {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // every kernel with Landlock has it
	return func() {
		for orphans := confinedChildren(); len(orphans) > 0; orphans = confinedChildren() {
			for _, pid := range orphans {
				if unix.Kill(pid, unix.SIGKILL) != nil {
					return
				}
				_, _ = unix.Wait4(pid, nil, unix.WALL, nil)
			}
		}
	}
}

// confinedChildren leaves out the children that guard has taken over from the shell that it replaced.
func confinedChildren() (pids []int) {
	ownMounts, _ := os.Readlink("/proc/self/ns/mnt")
	self := strconv.Itoa(os.Getpid())
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		if err != nil {
			continue
		}
		// The state and the parent follow the name, which is in parentheses.
		stat, _ := os.ReadFile("/proc/" + process.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 && string(fields[1]) == self {
			if mounts, _ := os.Readlink("/proc/" + process.Name() + "/ns/mnt"); mounts != ownMounts {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}
