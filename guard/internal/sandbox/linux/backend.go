//go:build linux

// Package linux is the sandbox's back end for Linux.
//
// It starts a second guard, the helper, in new user and mount namespaces, and sends it the plan over a
// socket. The helper confines itself and then replaces itself with the command:
//
//   - Mounts make paths read-only, or hide them.
//   - A network namespace turns the network off, or leaves only the sockets on which guard serves its proxy.
//   - Landlock protects devices, other processes' files and the mounts themselves.
//   - A seccomp filter stops the command from injecting input into its terminal.
//
// A best-effort run does without either the namespaces or Landlock, if the kernel lacks one of them.
package linux

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/sandbox/linux/helper"
)

// Backend implements [sandbox.Backend].
type Backend struct{}

// features are the parts of the kernel that a run uses.
type features struct{ namespaces, landlock bool }

// Check implements [sandbox.Backend].
func (Backend) Check(plan *sandbox.Plan) (missing []string) {
	noLandlock := checkLandlock()
	use := features{namespaces: true, landlock: noLandlock == nil}
	pid, err := start(sandbox.Command{}, use, func() (*sandbox.Plan, error) { return plan, nil })
	switch {
	case err != nil && noLandlock != nil:
		const consequence = ", so nothing is enforced"
		return slices.Compact([]string{noLandlock.Error() + consequence, err.Error() + consequence})
	case err != nil:
		const consequence = ", so secrets, modes, the network and protected files in writable folders are left open"
		return []string{err.Error() + consequence}
	case noLandlock != nil:
		missing = []string{noLandlock.Error() + ", so devices are left open"}
	}
	_, _ = unix.Wait4(pid, nil, 0, nil)
	return missing
}

// Start implements [sandbox.Backend].
func (Backend) Start(c sandbox.Command, plan func() (*sandbox.Plan, error), bestEffort bool) (sandbox.Process, error) {
	var missing []string
	use := features{namespaces: true, landlock: true}
	if err := checkLandlock(); err != nil {
		if !bestEffort {
			return sandbox.Process{}, err
		}
		use.landlock, missing = false, []string{err.Error()}
	}
	pid, err := start(c, use, plan)
	if err != nil && bestEffort && use.landlock {
		use.namespaces, missing = false, []string{err.Error()}
		pid, err = start(c, use, plan)
		if p, _ := plan(); p != nil && p.Network != nil {
			missing = append(missing, "host rules are not enforced")
		}
	}
	return sandbox.Process{PID: pid, Missing: missing}, err
}

// Gaps implements [sandbox.Backend].
func (Backend) Gaps(plan *sandbox.Plan) []string {
	switch {
	case !plan.Offline && plan.Network == nil:
		return nil
	case helper.LandlockABI() < helper.ABIUnixSockets && plan.Offline:
		return []string{"Unix sockets, even with the network off: this kernel's Landlock is too old"}
	case helper.LandlockABI() < helper.ABIUnixSockets:
		return []string{"Unix sockets, but for those of well-known daemons: this kernel's Landlock is too old"}
	}
	return []string{"Unix sockets anywhere under a writable folder, such as those of tmux and ssh-agent"}
}

// IsConfined implements [sandbox.Backend].
func (Backend) IsConfined(stateDir string) bool {
	var stat unix.Statfs_t
	noNewPrivileges, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	return noNewPrivileges == 1 && unix.Statfs(stateDir, &stat) == nil && stat.Flags&unix.ST_RDONLY != 0
}

// checkLandlock fails if the kernel's Landlock is missing or too old.
func checkLandlock() error {
	switch abi := helper.LandlockABI(); {
	case abi == 0:
		return errors.New("this kernel has no Landlock, or has it turned off")
	case abi < helper.ABIRefer:
		return errors.New("this kernel's Landlock is too old: Linux 5.19 is needed")
	}
	return nil
}

// start runs a command in a helper that uses the given features, and returns once that is confined.
// The helper starts up while the plan is being worked out.
func start(c sandbox.Command, use features, getPlan func() (*sandbox.Plan, error)) (pid int, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	channel := os.NewFile(uintptr(ends[0]), "sandbox")
	isLinked := false
	defer func() {
		if err != nil || !isLinked {
			channel.Close()
		}
	}()
	pid, err = forkHelper(ends[1], use, c.OwnNetwork)
	unix.Close(ends[1])
	if err != nil {
		return 0, err
	}
	release := keepApart(pid)
	plan, err := getPlan()
	release()
	if err == nil {
		isLinked = use.namespaces && plan.Network != nil && c.Attach != nil
		err = instruct(&link{channel: channel}, plan, use, c, isLinked)
	}
	if err != nil {
		kill(pid)
		return 0, err
	}
	return pid, nil
}

// instruct sends the setup, and returns once the helper is confined and may start the command.
// It does its own preparing while the helper mounts.
func instruct(l *link, plan *sandbox.Plan, use features, c sandbox.Command, attaches bool) error {
	text, err := newSetup(plan, use, c).Encode()
	if err != nil {
		return err
	}
	if _, err := l.channel.Write(text); err != nil {
		return err
	}
	if c.Prepare != nil {
		c.Prepare()
	}
	_, spare, _ := l.receive() // a helper that has ended is reported below
	if spare >= 0 {
		l.spare.Store(&spare)
		defer l.dropSpare()
	}
	awaitReady := sync.OnceValue(func() error { return readReport(l.channel) })
	if attaches {
		// The proxy needs only the spare socket. Others must be asked for.
		if n := plan.Network; spare < 0 || len(n.ConnectPorts)+len(n.ListenPorts) > 0 {
			if err := awaitReady(); err != nil {
				return err
			}
		}
		if err := c.Attach(plan.Network, l); err != nil {
			return cmp.Or(awaitReady(), err)
		}
	}
	_, err = l.channel.Write([]byte{helper.AskDone})
	return cmp.Or(awaitReady(), err)
}

// readReport waits for the helper to report that it is confined, or why it is not.
func readReport(channel *os.File) error {
	first := make([]byte, 1)
	n, _ := channel.Read(first)
	if string(first[:n]) == helper.Ready {
		return nil
	}
	rest, _ := io.ReadAll(channel)
	return errors.New(cmp.Or(string(first[:n])+string(rest), "the helper ended without a word"))
}
