// Package realshell says how to start the real shell for a line, so that it runs nothing else.
package realshell

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/shellparse"
)

// Argv returns the argv that runs line in the real shell of a dialect, with no start-up file.
// options are those that Bash and zsh have in common.
func Argv(dialect shellparse.Dialect, options []string, line string) []string {
	switch dialect {
	case shellparse.Bash:
		return slices.Concat([]string{firstOf("bash", bashPaths(runtime.GOOS)...), "--norc", "--noprofile"}, options, []string{"-c", "--", line})
	case shellparse.Zsh:
		return slices.Concat([]string{firstOf("zsh", "/bin/zsh"), "-f"}, options, []string{"-c", "--", line})
	case shellparse.PowerShell:
		return powerShell(line)
	case shellparse.Cmd:
		return []string{"cmd.exe", "/d", "/s", "/c", system.Unescaped(line)}
	}
	return []string{string(dialect), "-c", line}
}

// bashPaths lists where the real Bash may be, since the one on PATH may be a wrapper that leads back to guard.
// A Mac's own is version 3.2, so a newer one comes first. On Windows, the one on PATH may start WSL.
func bashPaths(goos string) []string {
	switch goos {
	case "darwin":
		return []string{"/opt/homebrew/bin/bash", "/usr/local/bin/bash", "/opt/local/bin/bash", "/bin/bash"}
	case "windows":
		return []string{os.Getenv("ProgramFiles") + `\Git\bin\bash.exe`, os.Getenv("LOCALAPPDATA") + `\Programs\Git\bin\bash.exe`}
	}
	return []string{"/bin/bash"}
}

// firstOf returns the first path that exists, or else the name to look up on PATH.
func firstOf(name string, paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return name
}

// powerShell encodes the line, so that no quoting on the way can change it.
func powerShell(line string) []string {
	program := "pwsh"
	if _, err := exec.LookPath(program); err != nil && runtime.GOOS == "windows" {
		program = "powershell.exe"
	}
	line = cmp.Or(line, " ") // an empty command is a usage error

	encoded, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(line))) // fails only for other types
	return []string{program, "-NoProfile", "-OutputFormat", "Text", "-EncodedCommand", base64.StdEncoding.EncodeToString(encoded)}
}

// Env returns env without the variables that make Bash or zsh run code which is not in the line,
// or read the line in another way.
func Env(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		switch name = system.VariableName(name); name {
		case "BASH_ENV", "SHELLOPTS", "BASHOPTS", "BASH_COMPAT", "CDPATH", "GLOBIGNORE", "EXECIGNORE", "PS4",
			"NULLCMD", "READNULLCMD":
			return true
		}
		return strings.HasPrefix(name, "BASH_FUNC_") || strings.HasPrefix(name, "__BASH_FUNC")
	})
}
