package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/system"
)

// ErrReadOnly says that this process may not write to the state folder.
var ErrReadOnly = errors.New("guard's state folder is read-only here, as in an agent's sandbox")

// RequireWritable returns an [ErrReadOnly] if this process may not write to stateDir. Its message tells an agent to
// have the user run line, a line of Bash, in the folder dir. Other faults, such as a full disk, are not reported.
func RequireWritable(stateDir, dir, line string) error {
	// Only a real write tells: access(2) knows nothing of Landlock.
	for folder := range system.Paths().Upward(stateDir) {
		probe, err := os.CreateTemp(folder, ".guard-probe-")
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case errors.Is(err, fs.ErrPermission), system.IsDiskReadOnly(err):
			return fmt.Errorf("nothing was restored, because %w\n  Ask the user to run, in %s: %s",
				ErrReadOnly, display.Line(dir), display.Line(line))
		case err == nil:
			_, _ = probe.Close(), os.Remove(probe.Name())
		}
		break
	}
	return nil
}
