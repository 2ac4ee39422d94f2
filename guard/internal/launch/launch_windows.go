package launch

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/progent-guard/guard/guard/internal/system"
)

// lookPath looks for a bare name on PATH alone, as the analysis did. Windows would try the working directory first.
func lookPath(program string) (string, error) {
	if strings.ContainsAny(program, `:/\`) {
		return exec.LookPath(program)
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return "", exec.ErrNotFound
}

// Exec runs argv, and ends this process with its status. It returns only if it cannot start, with an [ExecError].
func Exec(argv, env []string) error {
	status, err := Run(argv, env)
	if err != nil {
		return ExecError{err}
	}
	os.Exit(status.Code())
	return nil
}

// Run runs a command as a supervised child, and waits for it.
func Run(argv, env []string) (Status, error) {
	path, err := Find(argv[0])
	if err != nil {
		return Status{}, err
	}
	cmd := &exec.Cmd{Path: path, Args: argv, Env: env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	supervisor := NewSupervisor()
	supervisor.CatchSignals()
	if err := system.StartInPlace(cmd); err != nil {
		return Status{}, fmt.Errorf("%s: %w", argv[0], err)
	}
	defer runtime.KeepAlive(cmd) // its handle keeps the process's id and status
	return supervisor.Wait(cmd.Process.Pid), nil
}

// A Supervisor keeps guard alive until its child ends. The console sends Ctrl-C to both, so it forwards nothing.
type Supervisor struct{ signals chan os.Signal }

// NewSupervisor returns a supervisor that catches no signals yet.
func NewSupervisor() Supervisor { return Supervisor{make(chan os.Signal, 1)} }

// CatchSignals leaves Ctrl-C to the child.
func (s Supervisor) CatchSignals() { signal.Notify(s.signals, os.Interrupt) }

// Wait supervises the child until it ends.
func (Supervisor) Wait(pid int) Status {
	child, err := os.FindProcess(pid)
	if err != nil {
		panic(err) // impossible for guard's own child
	}
	ended, err := child.Wait()
	if err != nil {
		panic(err)
	}
	return Status{ended.Sys().(syscall.WaitStatus)}
}

// Exit returns the command's exit status.
func (s Status) Exit() int { return s.Code() }
