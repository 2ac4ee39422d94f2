package system

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// IsRunning asks the process, since its id stays in use while anyone holds a handle on it.
func IsRunning(pid int) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer func() { _ = windows.CloseHandle(process) }()
	event, _ := windows.WaitForSingleObject(process, 0)
	return event == uint32(windows.WAIT_TIMEOUT)
}

// Inheritable fails, since a program on Windows inherits no numbered descriptors.
func Inheritable(*os.File, int) (fd int, err error) { return 0, errors.ErrUnsupported }

// withoutConsole gives a program a console that nobody sees. With none at all, each of its children would open a window.
const withoutConsole = windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP

// StartDetached also leaves guard's job where that is allowed, since an agent may kill the job when the hook ends.
func StartDetached(cmd *exec.Cmd) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	err := windows.QueryInformationJobObject(0, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)), nil)
	if err == nil && limits.BasicLimitInformation.LimitFlags&windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0 {
		return start(cmd, withoutConsole|windows.CREATE_BREAKAWAY_FROM_JOB)
	}
	return start(cmd, withoutConsole)
}

// StartGroup uses a job.
func StartGroup(cmd *exec.Cmd) error { return startTree(cmd, withoutConsole) }

// StartServer kills the server's whole job, since Windows has no request to stop, and a server is often the child
// of a batch file.
func StartServer(cmd *exec.Cmd) error { return startTree(cmd, 0) }

// StartInPlace starts a command that stands in for guard, and so ends if guard is killed. What it starts may stay.
func StartInPlace(cmd *exec.Cmd) error {
	job, err := newJob(windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK)
	if err != nil {
		return err
	}
	return startIn(job, cmd, 0)
}

func startTree(cmd *exec.Cmd, flags uint32) error {
	job, err := newJob(0)
	if err != nil {
		return err
	}
	cmd.Cancel = func() error {
		_ = windows.TerminateJobObject(job, 1)
		_ = cmd.Process.Kill() // in case it could not join the job
		return nil
	}
	return startIn(job, cmd, flags)
}

// newJob returns a job whose processes end with guard. So its handle is never closed.
func newJob(flags uint32) (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | flags
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return job, err
}

func startIn(job windows.Handle, cmd *exec.Cmd, flags uint32) error {
	if err := start(cmd, flags); err != nil {
		_ = windows.CloseHandle(job)
		return err
	}
	// This fails if the process has ended already.
	_ = cmd.Process.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	return nil
}

// unescapedMark cannot be part of a real argument.
const unescapedMark = "\x00"

// Unescaped leaves a mark for start.
func Unescaped(argument string) string { return unescapedMark + argument }

// start runs a batch file through cmd.exe itself. Left to Windows, an argument such as a&b would start a command
// that nobody has judged.
func start(cmd *exec.Cmd, flags uint32) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: flags}
	last := len(cmd.Args) - 1
	if line, ok := strings.CutPrefix(cmd.Args[last], unescapedMark); ok {
		cmd.Args = cmd.Args[:last]
		cmd.SysProcAttr.CmdLine = windows.ComposeCommandLine(cmd.Args) + ` "` + line + `"`
	}
	if kind := strings.ToLower(filepath.Ext(strings.TrimRight(cmd.Path, ". "))); kind == ".bat" || kind == ".cmd" {
		line, err := batchLine(append([]string{filepath.Clean(cmd.Path)}, cmd.Args[1:]...))
		dir, dirErr := windows.GetSystemDirectory()
		if err := errors.Join(cmd.Err, err, dirErr); err != nil {
			return err
		}
		cmd.Path, cmd.SysProcAttr.CmdLine = filepath.Join(dir, "cmd.exe"), `cmd.exe /d /v:off /s /c "`+line+`"`
	}
	return cmd.Start()
}

func batchLine(argv []string) (string, error) {
	words := make([]string, len(argv))
	for i, word := range argv {
		if strings.ContainsAny(word, "\"%\r\n") {
			return "", fmt.Errorf("%q cannot be passed to a batch file, since cmd.exe would read a quote, "+
				"a percent sign or a line break in it as code", word)
		}
		if words[i] = word; word == "" || strings.ContainsAny(word, " \t&|<>^(),;=") {
			// A backslash before the closing quote would escape it, for the program that the batch file calls.
			words[i] = `"` + word + word[len(strings.TrimRight(word, `\`)):] + `"`
		}
	}
	return strings.Join(words, " "), nil
}
