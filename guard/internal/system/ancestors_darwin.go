package system

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

func describeProcess(pid int) (p Process, parent int) {
	if info, err := unix.SysctlKinfoProc("kern.proc.pid", pid); err == nil {
		parent = int(info.Eproc.Ppid)
	}
	// The answer is the number of arguments, and then the program's path, its arguments and its variables.
	const countBytes = 4
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < countBytes {
		return p, parent
	}
	texts := strings.FieldsFunc(string(raw[countBytes:]), func(r rune) bool { return r == 0 })
	texts = texts[min(1, len(texts)):]
	count := min(int(binary.NativeEndian.Uint32(raw)), len(texts))
	return Process{Argv: texts[:count], Env: func() []string { return texts[count:] }}, parent
}
