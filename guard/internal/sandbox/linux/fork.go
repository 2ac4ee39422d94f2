//go:build linux

package linux

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/sandbox/linux/helper"
)

// forkHelper starts the helper, which inherits channel.
func forkHelper(channel int, use features, ownNetwork bool) (int, error) {
	// The helper inherits the socket under its present number, so that the caller's descriptors keep theirs.
	if _, err := unix.FcntlInt(uintptr(channel), unix.F_SETFD, 0); err != nil {
		return 0, err
	}
	args := []string{helper.Name, strconv.Itoa(channel)}
	if !use.namespaces {
		return forkSelf(args, syscall.SysProcAttr{})
	}
	if ownNetwork {
		args = append(args, helper.IsolateArgument)
	}
	pid, err := forkInNamespaces(args)
	if err != nil {
		return 0, fmt.Errorf("cannot make a user namespace: %w", err)
	}
	return pid, nil
}

func forkSelf(args []string, attr syscall.SysProcAttr) (int, error) {
	// The command dies with the thread that started it. Go ends a thread only with a goroutine
	// that is locked to it, and no such goroutine of guard ends.
	attr.Pdeathsig = syscall.SIGKILL
	// The helper starts faster with fewer threads. The command's environment comes with the setup.
	env := append([]string{"GOMAXPROCS=1"}, os.Environ()...)
	return syscall.ForkExec("/proc/self/exe", args, &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}, Sys: &attr})
}

// forkInNamespaces maps the ids after the exec where it can, since that allows a vfork. Go itself copies guard's
// memory for a new user namespace: its child waits for the maps, which a parent in vfork could never write.
func forkInNamespaces(args []string) (int, error) {
	shared := syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS, AmbientCaps: helper.Capabilities()}
	copied := shared
	shared.Cloneflags |= unix.CLONE_VFORK | unix.CLONE_VM // with mappings, this would deadlock
	copied.UidMappings, copied.GidMappings = identityMap("uid_map", os.Geteuid()), identityMap("gid_map", os.Getegid())
	copied.GidMappingsEnableSetgroups = len(copied.GidMappings) > 1 || copied.GidMappings[0].Size > 1
	pid, err := forkSelf(args, shared)
	if errors.Is(err, unix.EACCES) {
		return forkSelf(args, copied) // until the ids are mapped, root cannot run another user's private binary
	} else if err != nil {
		return 0, err
	}
	if err := mapIDs(pid, copied); err != nil {
		kill(pid)
		return 0, err
	}
	return pid, nil
}

func kill(pid int) {
	_ = unix.Kill(pid, unix.SIGKILL)
	_, _ = unix.Wait4(pid, nil, 0, nil)
}

// mapIDs does for a running process what Go does with the mappings in attr.
func mapIDs(pid int, attr syscall.SysProcAttr) (err error) {
	write := func(file, text string) {
		if err == nil {
			err = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/"+file, []byte(text), 0)
		}
	}
	format := func(ranges []syscall.SysProcIDMap) (text string) {
		for _, r := range ranges {
			text += fmt.Sprintln(r.ContainerID, r.HostID, r.Size)
		}
		return text
	}
	write("uid_map", format(attr.UidMappings))
	if !attr.GidMappingsEnableSetgroups {
		write("setgroups", "deny")
	}
	write("gid_map", format(attr.GidMappings))
	return err
}

// identityMap maps ids to themselves in the new namespace. For root it maps them all, so that files keep
// their owners. Any other user can map only their own id.
func identityMap(file string, own int) (ranges []syscall.SysProcIDMap) {
	if os.Geteuid() == 0 {
		known, _ := os.ReadFile("/proc/self/" + file)
		for line := range strings.Lines(string(known)) {
			var first, outside, size int
			if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
				ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
			}
		}
	}
	if ranges == nil {
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	return ranges
}
