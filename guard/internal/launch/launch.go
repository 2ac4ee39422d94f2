// Package launch starts the command that guard has admitted.
//
// Normally the command replaces guard ([Exec]), so that its exit status, signals, streams and job control
// are its own. If guard has work to do afterwards, as in the sandbox, the command runs as a child, and
// a [Supervisor] makes guard behave as the command does.
package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/progent-guard/guard/guard/internal/workspace"
)

// ErrNotFound reports that there is no such program.
var ErrNotFound = errors.New("command not found")

// The exit statuses that shells give to a command that did not start.
const (
	StatusNotRun   = 126
	StatusNotFound = 127
)

// An ExecError reports that a program could not replace guard.
type ExecError struct{ error }

// Status returns the exit status that a shell would give.
func (e ExecError) Status() int {
	if errors.Is(e.error, ErrNotFound) || errors.Is(e.error, fs.ErrNotExist) {
		return StatusNotFound
	}
	return StatusNotRun
}

// Self returns the path of the running guard. It prefers the path that PATH gives, because a package
// manager keeps that one across upgrades.
func Self() (path string, onPath bool, err error) {
	if path, err := exec.LookPath("guard"); err == nil && IsSelf(path) {
		return path, true, nil
	}
	path, err = os.Executable()
	return path, false, err
}

// IsSelf reports whether path leads to the running guard.
func IsSelf(path string) bool {
	self, err := os.Executable()
	return err == nil && workspace.Resolve(self) == workspace.Resolve(path)
}

// Find returns the file that a program's name stands for, as a shell would find it.
func Find(program string) (string, error) {
	path, err := exec.LookPath(program)
	switch {
	case err == nil || errors.Is(err, exec.ErrDot):
		return path, nil
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: %w", program, ErrNotFound)
	}
	return "", err
}

// Exec runs argv in place of this process. It returns only if that fails, with an [ExecError].
func Exec(argv, env []string) error {
	path, err := Find(argv[0])
	if err != nil {
		return ExecError{err}
	}
	err = syscall.Exec(path, argv, env)
	if errors.Is(err, syscall.ENOEXEC) {
		// A script without a #! line, which shells and execvp give to sh.
		err = syscall.Exec("/bin/sh", append([]string{"sh", "--", path}, argv[1:]...), env)
	}
	return ExecError{fmt.Errorf("%s: %w", argv[0], err)}
}

// Bash returns the argv that runs line in the real Bash, with no start-up file. It prefers
// /bin/bash, since the bash on PATH may be a wrapper that leads back to guard.
func Bash(options []string, line string) []string {
	bash := "/bin/bash"
	if _, err := os.Stat(bash); err != nil {
		bash = "bash"
	}
	return slices.Concat([]string{bash, "--norc", "--noprofile"}, options, []string{"-c", "--", line})
}

// ShellEnv returns env without the variables that make Bash run code which is not in the line,
// or read the line in another way.
func ShellEnv(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		switch name {
		case "BASH_ENV", "SHELLOPTS", "BASHOPTS", "BASH_COMPAT", "CDPATH", "GLOBIGNORE", "EXECIGNORE", "PS4":
			return true
		}
		return strings.HasPrefix(name, "BASH_FUNC_") || strings.HasPrefix(name, "__BASH_FUNC")
	})
}
