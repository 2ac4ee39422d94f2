package handlers

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs/data"
)

// memoryWorld is a disk whose paths are in the slash form.
type memoryWorld struct{ files fstest.MapFS }

func (w memoryWorld) name(path string) string {
	return fspath.POSIX.Join(".", path)
}

func (w memoryWorld) Lstat(path string) (fs.FileInfo, error) { return w.files.Lstat(w.name(path)) }
func (w memoryWorld) Readlink(path string) (string, error)   { return w.files.ReadLink(w.name(path)) }
func (w memoryWorld) ReadDir(path string) ([]fs.DirEntry, error) {
	return w.files.ReadDir(w.name(path))
}
func (w memoryWorld) ReadFile(path string, _ int64) ([]byte, error) {
	return w.files.ReadFile(w.name(path))
}
func (memoryWorld) Environ() []string                     { return nil }
func (memoryWorld) Confidential(string) bool              { return false }
func (memoryWorld) Git(string, ...string) (string, error) { return "", fs.ErrNotExist }

// thenShell is a shell that is not Bash: it separates commands with " then ", and expands nothing.
type thenShell struct{ process.POSIXShell }

func (thenShell) Run(p process.Process, code process.Code) (output string) {
	for command := range strings.SplitSeq(code.Text, " then ") {
		output += p.Exec(process.Words(strings.Fields(command)...))
	}
	return output
}

func (thenShell) RunUtility(process.Process, []process.Word) (string, bool) { return "", false }
func (thenShell) IsBuiltin(string) bool                                     { return false }

// idleShell runs nothing.
type idleShell struct{ process.Shell }

func (idleShell) Run(process.Process, process.Code) string { return "" }

func TestAnotherShellAndPathStyle(t *testing.T) {
	files := fstest.MapFS{
		"mnt/c/work/package.json":    {Data: []byte(`{"scripts": {"tidy": "mkdir old then mv src/a.txt old"}}`)},
		"mnt/c/work/src/a.txt":       {},
		"mnt/c/work/src/cache/b.tmp": {},
	}
	const dir = "/mnt/c/work/src"
	want := []string{
		"delete /mnt/c/work/src/cache/b.tmp", "create /mnt/c/work/old",
		"read /mnt/c/work/src/a.txt", "create /mnt/c/work/old/a.txt", "delete /mnt/c/work/src/a.txt",
	}
	for style, top := range map[fspath.Style]string{fspath.POSIX: "..", fspath.GitBash(func(string) string { return "" }): `C:\work`} {
		code := "find " + top + " -name *.tmp -delete then npm run tidy"
		a := process.NewAnalysis(memoryWorld{files}, style)
		a.NewShell = func(process.Dialect) process.Shell { return idleShell{} } // on Windows, npm may use cmd
		a.Shell = thenShell{}
		Install(a)
		process.Start(a, dir).RunShell(code)
		var got []string
		for _, same := range a.Log.Distinct() {
			e := a.Log.All()[same[0]]
			if e.Path != "" {
				got = append(got, fmt.Sprint(e.Kind, " ", e.Resolved))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("in %s:\n got: %q\nwant: %q", top, got, want)
		}
	}
}

func TestDescriptionsNameHandlersThatExist(t *testing.T) {
	all, err := data.All()
	if err != nil {
		t.Fatal(err)
	}
	launcher := Install(process.NewAnalysis(memoryWorld{}, fspath.POSIX))
	for _, d := range all {
		for _, b := range d.Behaviours() {
			if b.Handler != "" && launcher.Handler(b.Handler) == nil {
				t.Errorf("%s: unknown handler %q", d.Header, b.Handler)
			}
		}
	}
}
