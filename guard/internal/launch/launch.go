// Package launch starts the command that guard has admitted.
//
// Normally the command replaces guard ([Exec]), so that its exit status, signals, streams and job control
// are its own. If guard has work to do afterwards, as in the sandbox, the command runs as a child, and
// a [Supervisor] makes guard behave as the command does. Windows cannot replace a process, so there the command
// is always a child.
package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"syscall"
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

// Find returns the file that a program's name stands for, as a shell would find it.
func Find(program string) (string, error) {
	path, err := lookPath(program)
	switch {
	case err == nil || errors.Is(err, exec.ErrDot):
		return path, nil
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: %w", program, ErrNotFound)
	}
	return "", err
}

// A Status says how a command ended.
type Status struct{ syscall.WaitStatus }

// Code returns the status as a shell reports it.
func (s Status) Code() int {
	if s.Signaled() {
		return 128 + int(s.Signal())
	}
	return s.ExitStatus()
}
