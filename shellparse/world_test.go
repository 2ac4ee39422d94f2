package shellparse

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/programs/catalog"
)

// diskWorld is the real disk, seen from a scratch home.
type diskWorld struct {
	home string
	env  []string
}

func (w diskWorld) project() string { return filepath.Join(w.home, "project") }

func (w diskWorld) Environ() []string {
	return append([]string{"HOME=" + w.home, "PATH=/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1"}, w.env...)
}
func (diskWorld) Lstat(path string) (fs.FileInfo, error)     { return os.Lstat(path) }
func (diskWorld) Readlink(path string) (string, error)       { return os.Readlink(path) }
func (diskWorld) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }
func (diskWorld) Confidential(path string) bool              { return filepath.Base(path) == ".env" }

func (diskWorld) ReadFile(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return data[:limit], fs.ErrInvalid
	}
	return data, err
}

func (w diskWorld) Git(dir string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"--no-optional-locks"}, args...)...)
	cmd.Dir, cmd.Env = dir, w.Environ()
	output, err := cmd.Output()
	return string(output), err
}

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "shellparse"); err == nil {
		scratch, err = filepath.EvalSymlinks(scratch)
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// buildWorkspace makes the workspace of the labelled cases under root.
func buildWorkspace(root string) diskWorld {
	if output, err := exec.Command("bash", "../fixtures/workspace.sh", root).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	return diskWorld{home: filepath.Join(root, "home")}
}

// workspace is shared, so tests must not change it.
var workspace = sync.OnceValue(func() diskWorld { return buildWorkspace(scratch) })

// summary lists effects as docs/describing-programs.md defines, leaving out runs of the named programs.
func (w diskWorld) summary(effects []Effect, omit ...string) string {
	var entries []string
	for _, e := range effects {
		for _, fact := range e.Facts {
			if len(e.Does) > 0 || e.Kind != Run {
				entries = append(entries, "fact "+string(fact))
			}
		}
		for _, does := range e.Does {
			if does != LoseGitState && does != ChangeProduction {
				entries = append(entries, string(does))
			}
		}
		switch {
		case e.Kind == Run && !slices.Contains(omit, catalog.Programs.NameOf(e.Command.Program)):
			entries = append(entries, "run "+e.Command.Program)
		case e.Kind == Connect && e.Sends:
			entries = append(entries, "send "+e.Host)
		case e.Kind == Connect:
			entries = append(entries, "connect "+e.Host)
		case e.Kind == Discard:
			entries = append(entries, "discard "+e.Ref)
		case e.Path != "":
			entries = append(entries, w.pathEntry(e))
		}
	}
	return normalize(strings.Join(entries, "; "))
}

func (w diskWorld) pathEntry(e Effect) string {
	verb, path := string(e.Kind), e.Resolved
	if e.Quiet {
		verb = "load"
	} else if e.Keeps {
		verb = "edit"
	}
	if e.Remote != "" {
		verb = "remote " + verb
	}
	if fspath.POSIX.Within(path, w.project()) {
		path, _ = filepath.Rel(w.project(), path)
	} else if fspath.POSIX.Within(path, w.home) {
		path = "~" + path[len(w.home):]
	}
	return verb + " " + path + map[Reach]string{Tree: "/**", Somewhere: "/?"}[e.Reach]
}

func normalize(summary string) string {
	return strings.Join(slices.Compact(slices.Sorted(strings.SplitSeq(summary, "; "))), "; ")
}

// expect checks the summary of a line in the project.
func (w diskWorld) expect(t *testing.T, line, want string, omit ...string) {
	t.Helper()
	effects, err := Line(w, w.project(), line)
	if got := w.summary(effects, omit...); err != nil || got != normalize(want) {
		t.Errorf("%s\n got: %s\nwant: %s\nerror: %v", line, got, normalize(want), err)
	}
}
