// Package binary builds guard for the tests that run it as a process.
//
// A test package that uses it calls [Remove] from TestMain. It also imports guard/cli, so that
// go test does not answer from its cache after guard has changed.
package binary

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
)

var dir string

// Name returns that of guard's file.
func Name() string {
	if runtime.GOOS == "windows" {
		return "guard.exe"
	}
	return "guard"
}

var build = sync.OnceValue(func() (err error) {
	if dir, err = os.MkdirTemp("", "guard-bin"); err != nil {
		return err
	}
	// Unlike go build, go run keeps the linked program in the build cache, so test packages share one link.
	cmd := exec.Command("go", "run", "-buildvcs=false", "-tags", "urfave_cli_no_docs", "-exec", "cp", "github.com/progent-guard/guard", filepath.Join(dir, "guard"))
	if runtime.GOOS == "windows" { // which has no cp
		cmd = exec.Command("go", "build", "-buildvcs=false", "-o", filepath.Join(dir, Name()), "github.com/progent-guard/guard")
	}
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building guard: %w\n%s", err, out)
	}
	return nil
})

// Dir returns a temp folder that holds guard, built as for a release. The first call builds it.
func Dir() (string, error) {
	err := build()
	return dir, err
}

// Remove deletes that folder, if there is one.
func Remove() { _ = os.RemoveAll(dir) }
