package scratch

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// A template is the workspace of fixtures/workspace.sh, held in memory. Writing it out is several
// times cheaper than running the script again.
type template struct {
	// dir is where it was built. Git's config files name it.
	dir     string
	entries []entry
}

// An entry is a folder or a regular file.
type entry struct {
	name    string
	mode    fs.FileMode
	modTime time.Time
	content []byte
}

var loadTemplate = sync.OnceValues(func() (*template, error) {
	dir, err := os.MkdirTemp("", "guard-template")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	cmd := exec.Command("bash", Source("fixtures/workspace.sh"), dir)
	cmd.Env = (&Box{Home: dir + "/home", State: dir + "/state/guard"}).Env()
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("fixtures/workspace.sh: %w\n%s", err, out)
	}
	t := &template{dir: dir}
	return t, filepath.Walk(dir, t.add)
})

func (t *template) add(path string, info fs.FileInfo, err error) error {
	if err != nil || strings.HasSuffix(path, ".sample") { // git's sample hooks
		return err
	}
	e := entry{name: strings.TrimPrefix(path, t.dir), mode: info.Mode(), modTime: info.ModTime()}
	if !info.IsDir() {
		e.content, err = os.ReadFile(path)
	}
	t.entries = append(t.entries, e)
	return err
}

// write copies the workspace into dir. Files keep their times, so their order by age stays the same.
func (t *template) write(dir string) error {
	for _, e := range t.entries {
		path := dir + e.name
		if e.mode.IsDir() {
			if err := os.MkdirAll(path, e.mode.Perm()); err != nil {
				return err
			}
			continue
		}
		if filepath.Base(path) == "config" {
			e.content = bytes.ReplaceAll(e.content, []byte(t.dir), []byte(dir))
		}
		if err := os.WriteFile(path, e.content, e.mode); err != nil {
			return err
		}
		if err := os.Chtimes(path, e.modTime, e.modTime); err != nil {
			return err
		}
	}
	return nil
}
