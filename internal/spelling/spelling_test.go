package spelling

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/progent-guard/guard/internal/fspath"
)

// mixedDisk ignores case and form under /mnt/c, and nowhere else.
type mixedDisk struct{ files fstest.MapFS }

func (d mixedDisk) stored(name string) string {
	if name == "/" {
		return "."
	}
	dir := d.stored(path.Dir(name))
	entries, _ := d.files.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(dir+"/", "mnt/c/") && Alike(entry.Name(), path.Base(name)) {
			return path.Join(dir, entry.Name())
		}
	}
	return path.Join(dir, path.Base(name))
}

func (d mixedDisk) Lstat(name string) (fs.FileInfo, error) { return d.files.Lstat(d.stored(name)) }

func (d mixedDisk) ReadDir(name string) ([]fs.DirEntry, error) {
	return d.files.ReadDir(d.stored(name))
}

func mixed() *Speller {
	return New(mixedDisk{fstest.MapFS{
		"home/me/a": {}, "home/me/A": {}, "home/me/bin/rm": {}, "mnt/c/Work/caf\u00e9": {}, "mnt/c/Work/1/2": {}, "mnt/c/bin/rm": {},
	}}, fspath.POSIX)
}

func TestPathOnTwoKindsOfDisk(t *testing.T) {
	for written, want := range map[string]string{
		"/mnt/c/WORK/CAFE\u0301": "/mnt/c/Work/caf\u00e9",
		"/mnt/c/work/New/File":   "/mnt/c/Work/New/File",
		"/mnt/C/work":            "/mnt/C/work",
		"/home/me/A":             "/home/me/A",
		"/home/me/BIN":           "/home/me/BIN",
	} {
		if got := mixed().Path(written); got != want {
			t.Errorf("Path(%q) = %q, want %q", written, got, want)
		}
	}
}

// unsearchable is a disk whose folders can be listed, but whose entries cannot be looked up.
type unsearchable struct{ lookups *int }

func (d unsearchable) Lstat(string) (fs.FileInfo, error) {
	*d.lookups++
	return nil, fs.ErrPermission
}

func (unsearchable) ReadDir(string) ([]fs.DirEntry, error) {
	one, err := fstest.MapFS{"file": {}}.ReadDir(".")
	return slices.Repeat(one, 1000), err
}

func TestProbingAFolderIsBounded(t *testing.T) {
	lookups := 0
	if New(unsearchable{&lookups}, fspath.POSIX).IgnoresCase("/") || lookups > 2*maxProbes {
		t.Errorf("the folder ignores case, or took %d lookups", lookups)
	}
}

func TestEachElementGoesByItsOwnFolder(t *testing.T) {
	for _, c := range []struct {
		path, dir string
		want      bool
	}{
		{"/mnt/c/work/new/x", "/mnt/c/Work/NEW", true},
		{"/mnt/c/Work/1/new", "/mnt/c/Work/1/NEW", true},
		{"/mnt/c/Work/.\u00dfh/x", "/mnt/c/Work/.ssh", true},
		{"/mnt/c/Work2", "/mnt/c/work", false},
		{"/MNT/c/Work", "/mnt/c/Work", false},
		{"/home/me/a", "/home/me/A", false},
		{"/home/me/new/x", "/home/me/new/X", false},
	} {
		if got := mixed().Within(c.path, c.dir); got != c.want {
			t.Errorf("Within(%q, %q) = %t", c.path, c.dir, got)
		}
	}
}

func TestProgramGoesByTheFolderThatHasIt(t *testing.T) {
	dirs := []string{"/home/me/bin", "/mnt/c/bin"}
	if s := mixed(); s.IgnoresCaseOfProgram(dirs, "rm") || !s.IgnoresCaseOfProgram(dirs, "RM") || s.IgnoresCaseOfProgram(dirs[:1], "RM") {
		t.Error("only RM in /mnt/c/bin ignores case")
	}
}
