package restore

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

const temp = TempPrefix + "test"

func holding(content string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
}

// apply restores files whose paths are relative to the project.
func apply(box *scratch.Box, files ...File) error {
	files = slices.Clone(files)
	for i := range files {
		files[i].Path = filepath.FromSlash(box.Project + "/" + files[i].Path)
	}
	return Apply(files, temp)
}

func TestReadOnlyFilesAndChangesOfKind(t *testing.T) {
	box := scratch.Empty(t)
	for _, files := range [][]File{
		{
			{Path: "fixed", Mode: 0o444, Open: holding("old")}, {Path: "thawed", Mode: 0o444, Open: holding("kept")},
			{Path: "was-folder/in/f", Mode: 0o644, Open: holding("")}, {Path: "was-file", Mode: 0o644, Open: holding("")},
			{Path: "stays/f", Mode: 0o644, Open: holding("f")}, {Path: "goes", Mode: 0o644, Open: holding("")},
		},
		{
			{Path: "fixed", Mode: 0o444, Open: holding("new")}, {Path: "thawed", Mode: 0o644},
			{Path: "was-folder", Mode: 0o644, Open: holding("file")}, {Path: "was-file", Mode: fs.ModeDir | 0o755},
			{Path: "was-file/f", Mode: 0o644, Open: holding("in")}, {Path: "stays", Absent: true}, {Path: "goes", Absent: true},
		},
	} {
		if err := apply(box, files...); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{
		"fixed": "new", "thawed": "kept", "was-folder": "file", "was-file/f": "in", "stays/f": "f",
	} {
		path := filepath.Join(box.Project, name)
		got, err := os.ReadFile(path)
		info, statErr := os.Stat(path)
		if string(got) != want || statErr != nil || (info.Mode()&0o200 == 0) != (name == "fixed") {
			t.Errorf("%s holds %q, %v, %v", name, got, err, info)
		}
	}
	_ = os.Chmod(filepath.Join(box.Project, "fixed"), 0o644) // or Wine cannot remove it
	if entries, _ := os.ReadDir(box.Project); len(entries) != 5 {
		t.Errorf("the project holds %v", entries)
	}
}
