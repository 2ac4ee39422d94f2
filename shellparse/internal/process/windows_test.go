package process

import (
	"testing"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// environment is a world of which only the variables are used.
type environment struct {
	World
	variables []string
}

func (e environment) Environ() []string { return e.variables }

func startIn(style fspath.Style, dir string, variables ...string) Process {
	return Start(NewAnalysis(environment{variables: append(variables, "HOME=/home/me")}, style), dir)
}

func TestWindowsName(t *testing.T) {
	linux := startIn(fspath.POSIX, "/home/me/project", "WSL_DISTRO_NAME=Debian")
	onDrive := startIn(fspath.POSIX, "/mnt/d/project")
	windows := startIn(fspath.GitBash(func(string) string { return "" }), `D:\project`)
	for _, c := range []struct {
		p          Process
		name, want string
	}{
		{linux, `C:\`, "/mnt/c/"},
		{linux, `c:`, "/mnt/c/"},
		{linux, `C:\..\Windows`, "/mnt/c/Windows"},
		{linux, `src\*.py`, "src/*.py"},
		{linux, `..\x. `, "../x"},
		{linux, `.env:stream:$DATA`, ".env"},
		{linux, `\tmp\x`, "/tmp/x"},
		{linux, `\\wsl$\Debian\home\me`, "/home/me"},
		{linux, `\\wsl.localhost\Other\home`, "/mnt/unc/wsl.localhost/Other/home"},
		{linux, `\\?\UNC\nas\share\x`, "/mnt/unc/nas/share/x"},
		{linux, `\\.\PHYSICALDRIVE0`, "/dev/disk/PHYSICALDRIVE0"},
		{linux, `build\nul`, "/dev/null"},
		{linux, `con`, "/dev/tty"},
		{onDrive, `\`, "/mnt/d/"},
		{onDrive, `/tmp`, "/tmp"},
		{onDrive, `D:x`, "x"},
		{onDrive, `..\..\..\x`, "/mnt/d/x"},
		{windows, `/tmp`, "/mnt/d/tmp"},
		{windows, `/mnt/c/Users/me\x`, "/mnt/c/Users/me/x"},
	} {
		got := WindowsName(c.p, c.name)
		if again := WindowsName(c.p, got); got != c.want || again != got {
			t.Errorf("%s in %s is %s and then %s, want %s", c.name, c.p.Dir, got, again, c.want)
		}
	}
}

func TestWindowsVariable(t *testing.T) {
	linux := startIn(fspath.POSIX, "/", "Stage=test")
	wsl := startIn(fspath.POSIX, "/", "PATH=/bin:/mnt/c/Users/Jo/AppData/Local/Microsoft/WindowsApps")
	for _, c := range []struct {
		p          Process
		name, want string
	}{
		{linux, "UserProfile", "/home/me"},
		{linux, "temp", "/tmp"},
		{linux, "STAGE", "test"},
		{linux, "SystemRoot", `C:\Windows`},
		{linux, "NOT_SET", "…"},
		{wsl, "TEMP", "/mnt/c/Users/Jo/AppData/Local/Temp"},
		{wsl, "HOMEPATH", `\Users\Jo`},
	} {
		if got := value.Show(WindowsVariable(c.p, c.name)); got != c.want {
			t.Errorf("%s is %s, want %s", c.name, got, c.want)
		}
	}
}
