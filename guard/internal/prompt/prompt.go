// Package prompt asks a person to confirm an action. It opens /dev/tty directly, so the standard streams stay
// free for the command, and it refuses a terminal that an agent may be typing into.
package prompt

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/session"
)

// A Terminal is the controlling terminal, with a person at it.
type Terminal struct {
	file   *os.File
	signal os.Signal
}

// Open returns the terminal, or an error that says why nobody can be asked. It fails in an agent's shell, and
// when guard is not in the terminal's foreground process group.
func Open(getenv func(string) string) (*Terminal, error) {
	if marker := session.Agent(getenv); marker != "" {
		return nil, fmt.Errorf("this is an agent's shell (%s is set)", marker)
	}
	file, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil, errors.New("there is no terminal")
	}
	if group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP); err != nil || group != unix.Getpgrp() {
		file.Close()
		return nil, errors.New("guard is running in the background")
	}
	return &Terminal{file: file}, nil
}

// Ask shows a question, which must be safe to display, and returns the line typed, trimmed and in lower case.
// It returns "" if the input ends or the person interrupts.
func (t *Terminal) Ask(question string) string {
	signals := make(chan os.Signal, 1)
	for _, stop := range []os.Signal{syscall.SIGINT, syscall.SIGHUP, syscall.SIGTERM} {
		if !signal.Ignored(stop) {
			signal.Notify(signals, stop)
		}
	}
	defer signal.Stop(signals)
	if _, err := t.file.WriteString(question); err != nil {
		return ""
	}
	typed := make(chan string, 1)
	go func() { typed <- t.readLine() }()
	select {
	case line := <-typed:
		return strings.ToLower(strings.TrimSpace(line))
	case t.signal = <-signals:
		fmt.Fprintln(t.file)
		return ""
	}
}

// readLine reads byte by byte, so that what is typed after the answer is left for the command.
func (t *Terminal) readLine() string {
	var line []byte
	for {
		var next [1]byte
		if _, err := t.file.Read(next[:]); err != nil {
			fmt.Fprintln(t.file)
			return ""
		}
		if next[0] == '\n' || next[0] == '\r' {
			return string(line)
		}
		line = append(line, next[0])
	}
}

// Close releases the terminal. If a signal interrupted Ask, Close raises it again, which ends the process. So
// record the refusal before calling Close.
func (t *Terminal) Close() {
	if stop, ok := t.signal.(syscall.Signal); ok && syscall.Kill(os.Getpid(), stop) == nil {
		select {}
	}
	t.file.Close()
}

// User names the account that runs guard.
func User() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
}
