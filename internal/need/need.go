// Package need skips a test that this machine cannot run, or fails it where GUARD_TEST_ALL is set.
package need

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// A Test is a testing.TB, or a testscript's.
type Test interface {
	Skip(args ...any)
	Fatal(args ...any)
}

// All reports that every test is to run, the slow ones too.
func All() bool { return os.Getenv("GUARD_TEST_ALL") != "" }

// Program returns the path of a program, without which the test ends.
func Program(t Test, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		Lacking(t, "%v", err)
	}
	return path
}

// FIFO makes a named pipe, or ends the test where there are none.
func FIFO(t Test, path string) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows keeps no pipes among its files")
	}
	if out, err := exec.Command(Program(t, "mkfifo"), path).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
}

// Symlinks ends a test where none can be made: on Windows without the privilege, and under Wine, which only pretends.
func Symlinks(t interface {
	Test
	TempDir() string
}) {
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink("target", link); err != nil {
		Lacking(t, "%v", err)
	} else if _, err := os.Readlink(link); err != nil {
		Lacking(t, "%v", err)
	}
}

// Lacking ends a test for want of something.
func Lacking(t Test, format string, args ...any) {
	cause := fmt.Sprintf(format, args...)
	if All() {
		t.Fatal("GUARD_TEST_ALL is set: " + cause)
	}
	t.Skip(cause)
}
