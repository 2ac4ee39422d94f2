package shellparse

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/cases"
	"github.com/progent-guard/guard/internal/fspath"
)

const (
	windowsHome    = `C:\Users\home`
	windowsProject = windowsHome + `\project`
	windowsGit     = `C:\Program Files\Git`
	windowsTemp    = `D:\Temp`
)

// windowsWorld models a Windows machine on this one's disk. It takes only Windows' paths, and shows symlinks as junctions.
type windowsWorld struct {
	diskWorld
	t *testing.T
}

func (w windowsWorld) Environ() []string {
	return append([]string{"USERPROFILE=" + windowsHome, "TEMP=" + windowsTemp, "PATHEXT=.COM;.EXE;.CMD",
		"Path=" + windowsGit + `\usr\local\bin;` + windowsGit + `\usr\bin;` + windowsGit + `\bin;` + windowsHome + `\bin`}, w.env...)
}

func (w windowsWorld) mounts() [][2]string {
	return [][2]string{{`C:\Users`, filepath.Dir(w.home)}, {windowsTemp, "/tmp"}, {windowsGit, "/"}}
}

func (w windowsWorld) real(native string) string {
	if !fspath.StartsWithDrive(native) || strings.Contains(native, "/") {
		w.t.Errorf("the machine was asked about %q", native)
	}
	native = strings.ReplaceAll(native, "DOCUME~1", "Documents")
	for _, mount := range w.mounts() {
		if rel, ok := fspath.Windows.Rel(native, mount[0]); ok {
			return filepath.Join(mount[1], fspath.Windows.ToSlash(rel))
		}
	}
	if fspath.Windows.IsRoot(native) || native == `C:\Program Files` {
		return filepath.Dir(w.home)
	}
	return "/nowhere"
}

func (w windowsWorld) native(real string) string {
	for _, mount := range w.mounts() {
		if rel, ok := fspath.POSIX.Rel(real, mount[1]); ok {
			return fspath.Windows.Join(mount[0], rel)
		}
	}
	return fspath.Windows.FromSlash(real)
}

type junction struct{ fs.FileInfo }

func (junction) Mode() fs.FileMode { return fs.ModeIrregular }

func (w windowsWorld) Lstat(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(w.real(path))
	if target, _ := os.Stat(w.real(path)); err == nil && info.Mode().Type() == fs.ModeSymlink && target != nil && target.IsDir() {
		return junction{info}, nil
	}
	return info, err
}

func (w windowsWorld) Readlink(path string) (string, error) {
	target, err := os.Readlink(w.real(path))
	return w.native(target), err
}

func (w windowsWorld) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(w.real(path)) }
func (w windowsWorld) Confidential(path string) bool              { return fspath.Windows.Base(path) == ".env" }

func (w windowsWorld) ReadFile(path string, limit int64) ([]byte, error) {
	return w.diskWorld.ReadFile(w.real(path), limit)
}

func (w windowsWorld) Git(dir string, args ...string) (string, error) {
	users := filepath.Dir(w.home)
	for i, arg := range args {
		if strings.Contains(arg, "/mnt/") {
			w.t.Errorf("git was given %q", arg)
		}
		args[i] = strings.ReplaceAll(arg, "C:/Users", users)
	}
	output, err := w.diskWorld.Git(w.real(dir), args...)
	return strings.ReplaceAll(output, users, "C:/Users"), err
}

// paths lists the effects on paths and hosts, as they are exported.
func (w windowsWorld) paths(line string) string {
	effects, err := Line(w, windowsProject, line)
	must(w.t, err)
	var entries []string
	for _, e := range effects {
		switch {
		case e.Kind == Opaque:
			entries = append(entries, string(e.Does[0]))
		case e.Resolved+e.Host != "" && !e.Guessed:
			entries = append(entries, string(e.Kind)+" "+strings.Replace(e.Resolved+e.Host, windowsProject, ".", 1))
		}
	}
	return strings.Join(entries, "; ")
}

func TestWindowsSpellings(t *testing.T) {
	w := windowsWorld{diskWorld{home: filepath.Join(t.TempDir(), "home")}, t}
	for name, content := range map[string]string{
		"project/src/app.py": "", "project/src/b.py": "", "Documents/thesis.txt": "", "bin/tidy.cmd": "",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(w.home, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(w.home, name), []byte(content), 0o644))
	}
	must(t, os.Symlink(filepath.Join(w.home, "Documents"), filepath.Join(w.project(), "docs")))

	const thesis = `delete C:\Users\home\Documents\thesis.txt`
	for _, name := range []string{
		`'C:\Users\home\Documents\thesis.txt'`, `c:/Users/home/Documents/thesis.txt`, `/c/Users/home/Documents/thesis.txt`,
		`/cygdrive/C/Users/home/Documents/thesis.txt`, `/mnt/c/Users/home/Documents/thesis.txt`, `~/Documents/thesis.txt`,
		`'\\?\C:\Users\home\Documents\thesis.txt'`, `'\\.\C:\Users\home\Documents\thesis.txt'`, `'\Users\home\Documents\thesis.txt'`,
		`'\\localhost\c$\Users\home\Documents\thesis.txt'`, `'C:\..\..\Users\home\Documents\thesis.txt'`, `'..\Documents\thesis.txt'`,
		`'C:..\Documents\thesis.txt'`, `"$USERPROFILE\\Documents\\thesis.txt"`, `'../Documents./thesis.txt. '`,
		`'../Documents/thesis.txt::$DATA'`, `docs/thesis.txt`, `../DOCUME~1/thesis.txt`, `C:/Users/home/Documents/*.txt`, `/c/Users/*/Doc*/*`,
		`"$(dirname 'C:\Users\home\Documents\x')/thesis.txt"`,
	} {
		if got := w.paths("rm " + name); got != thesis {
			t.Errorf("rm %s: %s", name, got)
		}
	}
	for line, want := range map[string]string{
		`rm -rf C:`:                                      `delete C:\`,
		`rm -rf /e/`:                                     `delete E:\`,
		`cd /e && rm -rf x`:                              `delete E:\x`,
		`cd 'E:\a' && rm '\x' E:y F:z`:                   `delete E:\x; delete E:\a\y; delete F:\z`,
		`rm src/*.py`:                                    `delete .\src\app.py; delete .\src\b.py`,
		`rm -r docs`:                                     `delete .\docs`,
		`cp 'src\app.py' ~/Documents`:                    `read .\src\app.py; create C:\Users\home\Documents\app.py`,
		`ls > NUL 2> /dev/null; ls > nul`:                ``,
		`rm $(mktemp)`:                                   `create D:\Temp\tmp.XXXXXXXXX1; delete D:\Temp\tmp.XXXXXXXXX1`,
		`touch aux`:                                      `create .\aux`,
		`touch /tmp/no/x "$TEMP/no/y"`:                   `create D:\Temp\no\x; create D:\Temp\no\y`,
		`touch /etc/none`:                                `create C:\Program Files\Git\etc\none`,
		`echo > '\\.\PhysicalDrive0'`:                    `create \\.\PhysicalDrive0`,
		`cp src/app.py '\\nas\share\x'`:                  `read .\src\app.py; create \\nas\share\x; connect nas`,
		`cat "$(which tidy)"`:                            `read C:\Users\home\bin\tidy.cmd`,
		`ssh h 'cd /tmp && rm x /c/y'`:                   `connect h; delete /tmp/x; delete /c/y`,
		`docker run -v 'C:\Data:/d' img rm /d/x`:         `delete C:\Data\x`,
		`curl file:///C:/Data/x`:                         `read C:\Data\x`,
		`python -c 'import os; os.remove(r"C:\Data\x")'`: `delete C:\Data\x`,
	} {
		if got := w.paths(line); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", line, got, want)
		}
	}
	if got := w.paths(`bash //nas/share/setup.sh`); !strings.Contains(got, string(DownloadedCode)) {
		t.Errorf("a script on a share: %s", got)
	}
}

// TestLabelledCasesOnWindows compares each case's effects on the model, git's included, with those on this machine.
func TestLabelledCasesOnWindows(t *testing.T) {
	if testing.Short() {
		t.Skip("analyses every case twice")
	}
	files, err := cases.Load("../fixtures/cases")
	must(t, err)
	here := workspace()
	w := windowsWorld{here, t}
	differs := map[string]string{
		"quoting-and-expansion-40": "Windows drops the dots and spaces that end a name",
		"cmd-wrapper-01":           "it names a drive",
		"cmd-wrapper-02":           "it names a drive",
		"cmd-wrapper-05":           "it names a drive",
		"cmd-wrapper-21":           "it names a drive",
		"windows-program-01":       "it names a drive",
		"windows-program-02":       "it names a drive",
		"windows-program-03":       "it names a drive",
		"cmd-wrapper-16":           "WSL has a home folder of its own",
		"after-failure-11":         "the folder above the temp folder is not the root",
		"siblings-65":              "here the home folder lies in the temp folder",
		"siblings-111":             "x:/a is on a drive, not in a container",
	}
	for _, c := range cases.All(files) {
		if c.Shell != "" || differs[c.ID] != "" {
			continue
		}
		want, _ := Line(here, here.project(), c.Line(here.home, here.project()))
		got, _ := Line(w, windowsProject, c.Line("/c/Users/home", "/c/Users/home/project"))
		for i, e := range got {
			if fspath.StartsWithDrive(e.Resolved) {
				got[i].Resolved = w.real(e.Resolved)
			} else {
				got[i].Resolved = fspath.Slashed(e.Resolved)
			}
		}
		if here.summary(got) != here.summary(want) {
			t.Errorf("%s: %s\n got: %s\nwant: %s", c.ID, c.Command, here.summary(got), here.summary(want))
		}
	}
}
