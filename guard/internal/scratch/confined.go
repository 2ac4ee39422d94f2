package scratch

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/progent-guard/guard/internal/need"
)

var probeSandbox = sync.OnceValue(func() error {
	return exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true").Run()
})

// Confined runs a script with guard on its PATH, no terminal, no network, and nothing
// writable but the box and a /tmp of its own. It returns the output and the exit status.
func (b *Box) Confined(mounts []string, script string, args ...string) (string, int) {
	b.TB.Helper()
	if err := probeSandbox(); err != nil {
		need.Lacking(b.TB, "these commands are destructive and run only under bubblewrap: %v", err)
	}
	bin := filepath.Dir(Guard(b.TB))
	argv := []string{
		"bwrap", "--unshare-all", "--new-session", "--die-with-parent", "--cap-drop", "ALL",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", "--tmpfs", "/tmp",
		"--ro-bind", bin, bin, "--bind", b.Dir, b.Dir, "--setenv", "PATH", bin + ":" + os.Getenv("PATH"),
	}
	argv = append(append(argv, mounts...), "bash", "-c", script, "bash")
	cmd := b.Command(slices.Concat(b.Wrapper, argv, args)...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		b.TB.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}
