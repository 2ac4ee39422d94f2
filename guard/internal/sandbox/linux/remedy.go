//go:build linux

package linux

import (
	"os"
	"strings"
)

// Remedy implements [sandbox.Backend]. It names each restriction that is in force here, or else all of them.
func (Backend) Remedy(obstacle string) []string {
	if !strings.Contains(obstacle, "user namespace") {
		return nil
	}
	var inForce, all []string
	for _, cause := range []struct{ file, line, remedy string }{
		{"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1",
			"Where AppArmor restricts user namespaces, as on Ubuntu 24.04, install guard's .deb, which has a profile " +
				"that permits them, or add that profile for this binary: see docs/sandbox.md."},
		{"/proc/self/status", "Seccomp:\t2",
			"Where a seccomp filter forbids user namespaces, as in Docker, start the container with " +
				"--security-opt seccomp=unconfined --security-opt apparmor=unconfined."},
		{"/proc/sys/user/max_user_namespaces", "0",
			"Where user namespaces are turned off, root can run: sysctl user.max_user_namespaces=16384"},
		{"/proc/sys/kernel/unprivileged_userns_clone", "0",
			"Where only root may make user namespaces, root can run: sysctl kernel.unprivileged_userns_clone=1"},
	} {
		all = append(all, cause.remedy)
		if text, _ := os.ReadFile(cause.file); strings.Contains("\n"+string(text), "\n"+cause.line+"\n") {
			inForce = append(inForce, cause.remedy)
		}
	}
	if inForce == nil {
		return all
	}
	return inForce
}
