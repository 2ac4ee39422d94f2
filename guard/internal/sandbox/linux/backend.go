//go:build linux

// Package linux is the sandbox's back end for Linux.
//
// It starts a second guard, the helper, in new user and mount namespaces, and sends it the plan over a
// socket. The helper confines itself and then replaces itself with the command:
//
//   - Mounts make paths read-only, or hide them.
//   - A network namespace turns the network off, if the plan says so.
//   - Landlock protects devices, other processes' files and the mounts themselves.
//   - A seccomp filter stops the command from injecting input into its terminal.
//
// A best-effort run does without either the namespaces or Landlock, if the kernel lacks one of them.
package linux

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/sandbox"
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
	}
	return sandbox.Process{PID: pid, Missing: missing}, err
}

// Gaps implements [sandbox.Backend].
func (Backend) Gaps(plan *sandbox.Plan) []string {
	switch {
	case !plan.Offline:
		return nil
	case landlockABI() < abiUnixSockets:
		return []string{"Unix sockets, even with the network off: this kernel's Landlock is too old"}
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
	switch abi := landlockABI(); {
	case abi == 0:
		return errors.New("this kernel has no Landlock, or has it turned off")
	case abi < abiRefer:
		return errors.New("this kernel's Landlock is too old: Linux 5.19 is needed")
	}
	return nil
}
