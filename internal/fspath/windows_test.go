package fspath

import (
	"slices"
	"testing"
)

func gitBashWith(variables map[string]string) Style {
	return GitBash(func(name string) string { return variables[name] })
}

func TestSlashFormComesBack(t *testing.T) {
	style := gitBashWith(nil)
	for native, slashed := range map[string]string{
		`C:\`:                  "/mnt/c",
		`D:\a b\c`:             "/mnt/d/a b/c",
		`\\host\share\`:        "/mnt/unc/host/share",
		`\\wsl$\Debian\home`:   "/mnt/unc/wsl$/Debian/home",
		`\\.\NUL`:              "/dev/null",
		`\\.\PhysicalDrive1`:   "/dev/disk/PhysicalDrive1",
		`\\.\C:`:               "/dev/disk/C:",
		`\\.\pipe\docker_host`: "/dev/pipe/docker_host",
	} {
		if Slashed(native) != slashed || style.Native(slashed) != native {
			t.Errorf("%s gives %s, and %s gives %s", native, Slashed(native), slashed, style.Native(slashed))
		}
	}
}

func TestGitBashFindsItsFolders(t *testing.T) {
	for path, root := range map[string]string{
		``:                                     `C:\Program Files\Git`,
		`C:\Windows;D:\Tools\Git\cmd`:          `D:\Tools\Git`,
		`C:\usr\bin;C:\msys64\usr\bin\;C:\bin`: `C:\msys64`,
	} {
		style := gitBashWith(map[string]string{"PATH": path, "TEMP": `D:\t`})
		if style.Native("/") != root || style.Native("/tmp/x") != `D:\t\x` {
			t.Errorf("with PATH=%s, / is %s and /tmp/x is %s", path, style.Native("/"), style.Native("/tmp/x"))
		}
	}
}

func TestSplitList(t *testing.T) {
	for list, want := range map[string][]string{
		"/a::b":                    {"/a", "", "b"},
		`C:\a`:                     {"/mnt/c/a"},
		`"C:\a b";;D:/c;/usr:/bin`: {"/mnt/c/a b", "/mnt/d/c", "/usr", "/bin"},
	} {
		if got := SplitList(list); !slices.Equal(got, want) {
			t.Errorf("%s: %q", list, got)
		}
	}
}
