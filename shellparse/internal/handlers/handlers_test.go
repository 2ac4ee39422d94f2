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

// memoryWorld is a disk with one root, whose paths have the given style.
type memoryWorld struct {
	style fspath.Style
	files fstest.MapFS
}

func (w memoryWorld) name(path string) string {
	return w.style.ToSlash(w.style.Join(".", path[len(w.style.Root(path)):]))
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

func TestAnotherShellAndPathStyle(t *testing.T) {
	files := fstest.MapFS{
		"work/package.json":    {Data: []byte(`{"scripts": {"tidy": "mkdir old then mv src/a.txt old"}}`)},
		"work/src/a.txt":       {},
		"work/src/cache/b.tmp": {},
	}
	const code = "find .. -name *.tmp -delete then npm run tidy"
	for style, want := range map[fspath.Style][]string{
		fspath.POSIX: {
			"/work/src", "delete /work/src/cache/b.tmp", "create /work/old",
			"read /work/src/a.txt", "create /work/old/a.txt", "delete /work/src/a.txt",
		},
		fspath.Windows: {
			`C:\work\src`, `delete C:\work\src\cache\b.tmp`, `create C:\work\old`,
			`read C:\work\src\a.txt`, `create C:\work\old\a.txt`, `delete C:\work\src\a.txt`,
		},
	} {
		dir, want := want[0], want[1:]
		a := process.NewAnalysis(memoryWorld{style, files}, style)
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
			t.Errorf("in %s:\n got: %q\nwant: %q", dir, got, want)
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
