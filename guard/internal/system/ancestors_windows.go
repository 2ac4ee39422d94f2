package system

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// describeProcess knows only the name of the program.
func describeProcess(pid int) (p Process, parent int) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return p, 0
	}
	defer windows.CloseHandle(snapshot) //nolint:errcheck // it was only read
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if int(entry.ProcessID) == pid {
			return Process{Argv: []string{windows.UTF16ToString(entry.ExeFile[:])}}, int(entry.ParentProcessID)
		}
	}
	return p, 0
}
