package checkpoint

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/binary"
	"github.com/progent-guard/guard/internal/need"
)

func TestMain(m *testing.M) {
	defer binary.Remove()
	m.Run()
}

var probeSandbox = sync.OnceValue(func() error {
	return exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true").Run()
})

// confined runs a script with guard on its PATH, no terminal, no network, and nothing
// writable but the box and a /tmp of its own. It returns the output and the exit status.
func (f fixture) confined(mounts []string, script string, args ...string) (string, int) {
	f.TB.Helper()
	if err := probeSandbox(); err != nil {
		need.Lacking(f.TB, "these commands are destructive and run only under bubblewrap: %v", err)
	}
	bin := filepath.Dir(scratch.Guard(f.TB))
	argv := []string{
		"bwrap", "--unshare-all", "--new-session", "--die-with-parent", "--cap-drop", "ALL",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", "--tmpfs", "/tmp",
		"--ro-bind", bin, bin, "--bind", f.Dir, f.Dir, "--setenv", "PATH", bin + ":" + os.Getenv("PATH"),
	}
	argv = append(append(argv, mounts...), "bash", "-c", script, "bash")
	cmd := f.Command(append(argv, args...)...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		f.TB.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func (f fixture) guard(args ...string) (string, int) {
	f.TB.Helper()
	return f.confined(nil, `guard "$@"`, args...)
}

func (f fixture) mustGuard(args ...string) string {
	f.TB.Helper()
	out, status := f.guard(args...)
	if status != 0 {
		f.TB.Fatalf("guard %q exited %d:\n%s", args, status, out)
	}
	return out
}
