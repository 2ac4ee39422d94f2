package system

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// OpenTerminal opens the console. Windows has no foreground job, and gives a background program a console that
// nobody sees. So a standard stream must lead to the console too, and no full-screen program may be reading it.
func OpenTerminal() (in, out *os.File, err error) {
	if consoleMode(os.Stdin)|consoleMode(os.Stdout)|consoleMode(os.Stderr) == 0 {
		return nil, nil, errors.New("there is no terminal")
	}
	if in, err = os.OpenFile("CONIN$", os.O_RDWR, 0); err != nil {
		return nil, nil, errors.New("there is no terminal")
	}
	if out, err = os.OpenFile("CONOUT$", os.O_RDWR, 0); err != nil || consoleMode(in)&windows.ENABLE_LINE_INPUT == 0 {
		_, _ = in.Close(), out.Close()
		return nil, nil, errors.New("another program is using the terminal")
	}
	return in, out, nil
}

// consoleMode returns zero for a file that is not a console.
func consoleMode(file *os.File) (mode uint32) {
	if windows.GetConsoleMode(windows.Handle(file.Fd()), &mode) != nil {
		return 0
	}
	return mode
}

// TerminalSize returns the size of the console's window, not of its buffer.
func TerminalSize(file *os.File) (columns, lines int) {
	var info windows.ConsoleScreenBufferInfo
	if windows.GetConsoleScreenBufferInfo(windows.Handle(file.Fd()), &info) != nil {
		return 0, 0
	}
	return int(info.Window.Right-info.Window.Left) + 1, int(info.Window.Bottom-info.Window.Top) + 1
}

// EndBy exits with the status of a program that Ctrl-C has ended.
func EndBy(os.Signal) { windows.ExitProcess(uint32(windows.STATUS_CONTROL_C_EXIT)) }
