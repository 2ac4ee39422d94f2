package sandbox_test

import (
	"encoding/binary"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/internal/need"
)

// refusing returns a wrapper under which a system call fails if its first argument has any of the bits.
func (b *box) refusing(call, bits uint32) string {
	b.TB.Helper()
	const load, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_RET | unix.BPF_K
	filter, err := binary.Append(nil, binary.NativeEndian, []unix.SockFilter{
		{Code: load}, {Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 3},
		{Code: load, K: 16}, {Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: bits, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}, {Code: answer, K: unix.SECCOMP_RET_ALLOW},
	})
	if err == nil {
		err = os.WriteFile(b.Dir+"/filter", filter, 0o644)
	}
	if err != nil {
		b.TB.Fatal(err)
	}
	return "bwrap --dev-bind / / --seccomp 9 9<../../filter "
}

func TestARefusalSaysHowToPermitUserNamespaces(t *testing.T) {
	need.Program(t, "bwrap")
	need.Program(t, "unshare")
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("the filter is for little-endian machines")
	}
	asEachUser(t, func(t *testing.T, b *box) {
		b.policy("sandbox = true")
		advises := func(wrapper, remedy string) {
			t.Helper()
			b.expect(126, wrapper+"guard -- true", "user namespace", remedy, "best_effort")
			b.expect(1, wrapper+"guard doctor", remedy)
			b.expect(1, wrapper+"guard explain --sandbox", remedy)
		}
		// Docker's seccomp filter refuses the namespace, and its AppArmor profile the mounts.
		advises(b.refusing(unix.SYS_CLONE, unix.CLONE_NEWUSER), "--security-opt seccomp=unconfined")
		advises(b.refusing(unix.SYS_MOUNT, ^uint32(0)), "--security-opt apparmor=unconfined")
		// The limit belongs to the new namespace, and ends with it.
		advises(`unshare -Ur sh -ec 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"' sh `, "sysctl user.max_user_namespaces=")
		if out := b.must("guard explain --sandbox"); strings.Contains(out, "AppArmor") {
			t.Errorf("advice without an obstacle:\n%s", out)
		}
	})
}
