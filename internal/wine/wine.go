// Package wine runs Windows programs for tests, under Wine and bubblewrap.
//
// One prefix is prepared in the user's cache folder, and is read-only from then on (prefix.go). A [Machine] adds a
// drive C: with a home folder, and has no network and nothing else that it can write to. [Build] and [BuildTest]
// compile Go packages for it (build.go).
package wine

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/progent-guard/guard/internal/need"
)

const (
	// prefixInside is where a machine sees its prefix. Wine wants to own the folder above, too.
	prefixInside = "/tmp/wine/prefix"
	// Home is the user's folder on a machine.
	Home = `C:\users\Jo Doe`
)

// A Machine is a Windows whose files last for one test. Changes to the registry last for one run.
type Machine struct {
	tb     testing.TB
	prefix string
	// drive holds C:.
	drive string
	// Env is added to the environment of each program, as NAME=value. Drive Z: is this machine's root, read-only.
	Env []string
}

// New returns an empty machine. It ends the test under -short, or if Wine, bubblewrap or MinGW is missing.
func New(tb testing.TB) *Machine {
	tb.Helper()
	if testing.Short() {
		tb.Skip("Wine is slow")
	}
	for _, program := range []string{"wine", "wineserver", "bwrap", compiler} {
		need.Program(tb, program)
	}
	if err := exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true").Run(); err != nil {
		need.Lacking(tb, "Wine runs only under bubblewrap: %v", err)
	}
	prefix, err := preparedPrefix()
	if err != nil {
		tb.Fatal(err)
	}
	m := &Machine{tb: tb, prefix: prefix, drive: tb.TempDir()}
	if err := os.MkdirAll(m.Path(Home+`\Temp`), 0o755); err != nil {
		tb.Fatal(err)
	}
	return m
}

// Path returns where a path on drive C: is on this machine. Names must have the case that they were made with.
func (m *Machine) Path(onC string) string {
	return filepath.Join(m.drive, strings.ReplaceAll(strings.TrimPrefix(onC, "C:"), `\`, "/"))
}

// Write creates a file on drive C:, with its folders.
func (m *Machine) Write(onC, content string) {
	m.tb.Helper()
	if err := os.MkdirAll(filepath.Dir(m.Path(onC)), 0o755); err != nil {
		m.tb.Fatal(err)
	}
	if err := os.WriteFile(m.Path(onC), []byte(content), 0o755); err != nil {
		m.tb.Fatal(err)
	}
}

// A Result is what a program printed, and the low byte of its exit status.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs a program in a folder of drive C:. argv[0] is a Windows path or a name such as "cmd".
func (m *Machine) Run(dir, stdin string, argv ...string) Result {
	m.tb.Helper()
	ctx, cancel := context.WithTimeout(m.tb.Context(), 10*time.Minute)
	defer cancel()
	driveInside := prefixInside + "/drive_c"
	mounts := []string{
		"--dir", prefixInside, "--bind", m.drive, driveInside,
		"--ro-bind", m.prefix + "/drive_c/windows", driveInside + "/windows",
		"--symlink", "../drive_c", prefixInside + "/dosdevices/c:", "--symlink", "/", prefixInside + "/dosdevices/z:",
	}
	for _, name := range []string{"system.reg", "user.reg", "userdef.reg", ".update-timestamp"} {
		mounts = append(mounts, "--ro-bind", m.prefix+"/"+name, prefixInside+"/"+name)
	}
	inside := driveInside + strings.TrimPrefix(m.Path(dir), m.drive)
	cmd := confined(ctx, mounts, slices.Concat([]string{"env", "--chdir", inside, "wine"}, argv)...)
	var stdout, stderr bytes.Buffer
	cmd.Env = append(cmd.Env, m.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		m.tb.Fatalf("%q: %v\n%s%s", argv, err, &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// confined returns a command that has no network, and can write only to the mounts and to a /tmp of its own.
func confined(ctx context.Context, mounts []string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bwrap", slices.Concat([]string{
		"--unshare-all", "--new-session", "--die-with-parent", "--cap-drop", "ALL",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", "--tmpfs", "/tmp",
	}, mounts, argv)...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=/tmp", "USER=Jo Doe", "LANG=C.UTF-8",
		"WINEPREFIX=" + prefixInside, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=",
	}
	return cmd
}
