//go:build unix

package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

func lookPath(program string) (string, error) { return exec.LookPath(program) }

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

// Run runs a command as a supervised child, and waits for it.
func Run(argv, env []string) (Status, error) {
	path, err := Find(argv[0])
	if err != nil {
		return Status{}, err
	}
	pid, err := syscall.ForkExec(path, argv, &syscall.ProcAttr{Env: env, Files: []uintptr{0, 1, 2}})
	if err != nil {
		return Status{}, err
	}
	supervisor := NewSupervisor()
	supervisor.CatchSignals()
	return supervisor.Wait(pid), nil
}

// A Supervisor forwards guard's signals to a child, and stops guard whenever the child stops.
type Supervisor struct{ signals chan os.Signal }

// NewSupervisor returns a supervisor that catches no signals yet.
func NewSupervisor() Supervisor { return Supervisor{make(chan os.Signal, 16)} }

// CatchSignals starts to queue the signals that are meant for the child.
func (s Supervisor) CatchSignals() {
	for _, sig := range []os.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGALRM, syscall.SIGCONT, syscall.SIGWINCH, syscall.SIGABRT,
	} {
		if !signal.Ignored(sig) {
			signal.Notify(s.signals, sig)
		}
	}
}

// Wait supervises the child until it ends.
func (s Supervisor) Wait(pid int) Status {
	// Close guard's copies of stdin and stdout, so that the other end of a pipe sees the child close them.
	if null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0); err == nil {
		_, _ = unix.Dup2(int(null.Fd()), 0), unix.Dup2(int(null.Fd()), 1)
		null.Close()
	}
	// If Ctrl-Z stopped guard itself, it could learn of the command's stop too late, and stop again.
	signal.Ignore(syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	go func() {
		for sig := range s.signals {
			// The terminal sends these to the command as well.
			if (sig == syscall.SIGINT || sig == syscall.SIGQUIT || sig == syscall.SIGWINCH) && inForeground() {
				continue
			}
			_ = unix.Kill(pid, sig.(syscall.Signal))
		}
	}()
	for {
		var status syscall.WaitStatus
		switch _, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			panic(err) // impossible for guard's own child
		case !status.Stopped():
			return Status{status}
		case status.StopSignal() != syscall.SIGSTOP || inForeground():
			stopSelf(status.StopSignal())
		}
	}
}

// inForeground reports whether guard belongs to the terminal's foreground job.
func inForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(terminal)
	group, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}
