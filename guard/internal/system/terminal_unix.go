//go:build unix

package system

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// OpenTerminal opens the terminal itself, whatever the standard streams are. It fails unless guard is in the
// terminal's foreground. in and out may be one file.
func OpenTerminal() (in, out *os.File, err error) {
	file, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil, nil, errors.New("there is no terminal")
	}
	if group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP); err != nil || group != unix.Getpgrp() {
		file.Close()
		return nil, nil, errors.New("guard is running in the background")
	}
	return file, file, nil
}

// TerminalSize returns the size of the terminal that a file goes to, or zeros.
func TerminalSize(file *os.File) (columns, lines int) {
	size, err := unix.IoctlGetWinsize(int(file.Fd()), unix.TIOCGWINSZ)
	if err != nil {
		return 0, 0
	}
	return int(size.Col), int(size.Row)
}

// EndBy ends guard as if it had not caught a signal.
func EndBy(signal os.Signal) {
	if number, ok := signal.(syscall.Signal); ok && syscall.Kill(os.Getpid(), number) == nil {
		select {}
	}
}
