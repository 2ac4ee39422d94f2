// Package prompt asks a person to confirm an action. It opens the terminal directly, so the standard streams stay
// free for the command, and it refuses a terminal that an agent may be typing into.
package prompt

import (
	"fmt"
	"os"
	"os/signal"
	"os/user"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/system"
)

// A Terminal is the controlling terminal, with a person at it.
type Terminal struct {
	in, out *os.File
	signal  os.Signal
}

// Open returns the terminal, or an error that says why nobody can be asked. It fails in an agent's shell, and
// when guard is not in the terminal's foreground process group.
func Open(getenv func(string) string) (*Terminal, error) {
	if sign := session.AgentShell(getenv); sign != "" {
		return nil, fmt.Errorf("this is an agent's shell (%s)", sign)
	}
	in, out, err := system.OpenTerminal()
	if err != nil {
		return nil, err
	}
	return &Terminal{in: in, out: out}, nil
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
	if _, err := t.out.WriteString(question); err != nil {
		return ""
	}
	typed := make(chan string, 1)
	go func() { typed <- t.readLine() }()
	select {
	case line := <-typed:
		return strings.ToLower(strings.TrimSpace(line))
	case t.signal = <-signals:
		fmt.Fprintln(t.out)
		return ""
	}
}

// readLine reads byte by byte, so that what is typed after the answer is left for the command.
func (t *Terminal) readLine() string {
	var line []byte
	for {
		var next [1]byte
		if _, err := t.in.Read(next[:]); err != nil {
			fmt.Fprintln(t.out)
			return ""
		}
		// Windows' console ends a line with both.
		if next[0] == '\n' || next[0] == '\r' && runtime.GOOS != "windows" {
			return string(line)
		}
		line = append(line, next[0])
	}
}

// Interrupted reports whether a signal has ended a question. Nothing more can be asked then.
func (t *Terminal) Interrupted() bool { return t.signal != nil }

// Close releases the terminal. If a signal interrupted Ask, Close raises it again, which ends the process. So
// record the refusal before calling Close.
func (t *Terminal) Close() {
	if t.signal != nil {
		system.EndBy(t.signal)
	}
	_, _ = t.in.Close(), t.out.Close()
}

// User names the account that runs guard.
func User() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
}
