//go:build linux

package helper

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"unsafe"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of the Landlock ABI that introduce the features that guard uses.
const (
	ABIRefer       = 2 // before it, no file can be moved to another folder
	abiTruncate    = 3
	ABIUnixSockets = 9
)

// confine applies all of a setup but the network namespace.
func confine(s Setup) error {
	if s.has(Mounts) {
		if err := enterNamespaces(s); err != nil {
			return err
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot give up new privileges: %w", err)
	}
	if err := forbidInputInjection(); err != nil {
		return fmt.Errorf("cannot apply a seccomp filter: %w", err)
	}
	if s.has(Landlock) {
		return applyLandlock(s)
	}
	return nil
}

func enterNamespaces(s Setup) error {
	dir, err := unix.Getwd()
	if err != nil {
		return fmt.Errorf("cannot tell the working directory: %w", err)
	}
	if err := applyMounts(s); err != nil {
		return err
	}
	// The old working directory lies under the new mounts.
	if err := os.Chdir(dir); err != nil {
		return fmt.Errorf("the working directory is hidden: %w", err)
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("cannot drop capabilities: %w", err)
	}
	return nil
}

func isolateNetwork() error {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("cannot make a network namespace: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("cannot set up a private loopback: %w", err)
	}
	return nil
}

// raiseLoopback lets a command without a network still reach its own servers.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// Capabilities returns those that the helper must start with.
func Capabilities() []uintptr {
	return append(keptCapabilities(), unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP)
}

// keptCapabilities returns the command's. Root keeps those over files and users, and an ordinary user has none.
func keptCapabilities() []uintptr {
	if os.Geteuid() != 0 {
		return nil
	}
	return []uintptr{
		unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID,
		unix.CAP_KILL, unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_NET_BIND_SERVICE,
	}
}

// dropCapabilities gives up all but the [keptCapabilities].
func dropCapabilities() error {
	kept := keptCapabilities()
	var mask uint32
	for capability := uintptr(0); ; capability++ {
		if slices.Contains(kept, capability) {
			mask |= 1 << capability
		} else if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // past the last capability
		} else if err != nil {
			return err
		}
	}
	sets := [2]unix.CapUserData{{Effective: mask, Permitted: mask}}
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
}

// applyLandlock allows changes only in the writable regions. Unlike a read-only mount, that covers devices.
func applyLandlock(s Setup) error {
	abi := LandlockABI()
	onFiles := landlock.AccessFSSet(ll.AccessFSWriteFile)
	if abi >= abiTruncate {
		onFiles |= ll.AccessFSTruncate
	}
	if abi >= ABIUnixSockets && s.has(Offline) {
		onFiles |= ll.AccessFSResolveUnix
	}
	onFolders := onFiles | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
	var allowed []landlock.Rule
	allow := func(path string, stat func(string) (os.FileInfo, error)) {
		switch info, err := stat(path); {
		case err != nil:
		case info.IsDir():
			allowed = append(allowed, landlock.PathAccess(onFolders, path))
		case info.Mode().IsRegular() || info.Mode()&os.ModeCharDevice != 0:
			allowed = append(allowed, landlock.PathAccess(onFiles, path))
		}
	}
	for _, path := range s.args(Socket) {
		if access := onFiles & ll.AccessFSResolveUnix; access != 0 {
			allowed = append(allowed, landlock.PathAccess(access, path).IgnoreIfMissing())
		}
	}
	for _, path := range s.args(Writable) {
		allow(path, os.Lstat)
	}
	for _, device := range []string{"null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"} {
		allow("/dev/"+device, os.Stat)
	}
	// Opening /dev/stdout reopens the caller's file, wherever that is.
	for fd := range 3 {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY && hasName(fd) {
			allow("/proc/self/fd/"+strconv.Itoa(fd), os.Stat)
		}
	}
	config := landlock.Config{HandledAccessFS: onFolders | ll.AccessFSMakeChar | ll.AccessFSMakeBlock}
	ruleset, flags, err := config.NewRulesetFD(allowed...)
	if err == nil {
		defer unix.Close(ruleset)
		err = ll.LandlockRestrictSelf(ruleset, flags)
	}
	if errors.Is(err, unix.E2BIG) {
		return errors.New("cannot apply Landlock: guard runs under as many of its rulesets as the kernel allows")
	} else if err != nil {
		return fmt.Errorf("cannot apply Landlock: %w", err)
	}
	return nil
}

// hasName is false for an anonymous file, for which Landlock neither accepts nor needs a rule.
func hasName(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Nlink > 0
}

// LandlockABI returns 0 where the kernel has no Landlock.
func LandlockABI() int {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return abi
}

// forbidInputInjection keeps a command from putting input into its terminal.
// The unconfined shell would run that input.
func forbidInputInjection() error {
	// The numbers of ioctl in the 32-bit and x32 interfaces, which a 64-bit program can call too.
	const ioctl32, ioctlX32 = 54, 0x40000000 | 514
	// Offsets in struct seccomp_data. The kernel looks only at the low half of the request.
	number, request := uint32(0), uint32(24)
	if binary.NativeEndian.Uint16([]byte{0, 1}) == 1 {
		request += 4
	}
	const (
		load    = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		ifEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		answer  = unix.BPF_RET | unix.BPF_K
	)
	filter := []unix.SockFilter{
		{Code: load, K: number},
		{Code: ifEqual, K: unix.SYS_IOCTL, Jt: 2},
		{Code: ifEqual, K: ioctl32, Jt: 1},
		{Code: ifEqual, K: ioctlX32, Jf: 3},
		{Code: load, K: request},
		{Code: ifEqual, K: unix.TIOCSTI, Jt: 2},
		{Code: ifEqual, K: unix.TIOCLINUX, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}
