//go:build !darwin && !windows

package system

import (
	"os"
	"strconv"
	"strings"
)

func describeProcess(pid int) (p Process, parent int) {
	read := func(name string) string {
		text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name) // another user's environment is not readable
		return string(text)
	}
	if _, rest, ok := strings.Cut(read("status"), "\nPPid:"); ok {
		line, _, _ := strings.Cut(rest, "\n")
		parent, _ = strconv.Atoi(strings.TrimSpace(line))
	}
	return Process{Argv: splitAtNUL(read("cmdline")), Env: func() []string { return splitAtNUL(read("environ")) }}, parent
}

func splitAtNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}
