//go:build unix

package restore

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/need"
)

func TestApply(t *testing.T) {
	t.Parallel()
	box := scratch.Empty(t)
	box.Sh(`umask 022; mkdir -p was-folder/in emptied kept; touch was-file emptied/f kept/f ` + temp + `; echo same >mode`)
	files := []File{
		{Path: "was-file/f", Mode: 0o600, Open: holding("inside")},
		{Path: "was-file", Mode: fs.ModeDir | 0o500},
		{Path: "was-folder", Mode: fs.ModeSetuid | 0o755, Open: holding("file")},
		{Path: "un/listed/link", Mode: fs.ModeSymlink, Target: "nowhere"},
		{Path: "mode", Mode: 0o400},
		{Path: "emptied", Absent: true},
		{Path: "emptied/f", Absent: true},
		{Path: "kept", Absent: true},
		{Path: "never/there", Absent: true},
	}
	want := map[string]string{
		"was-file": "dr-x------ ", "was-file/f": "-rw------- inside", "was-folder": "urwxr-xr-x file",
		"un": "drwxr-xr-x ", "un/listed": "drwxr-xr-x ", "un/listed/link": "nowhere",
		"mode": "-r-------- same\n", "kept": "drwxr-xr-x ", "kept/f": "-rw-r--r-- ",
	}
	for range 2 {
		if err := apply(box, files...); err != nil {
			t.Fatal(err)
		}
		got := box.Files()
		_, got["un/listed/link"], _ = strings.Cut(got["un/listed/link"], " ") // a link's mode depends on the system
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestFailureChangesNothing(t *testing.T) {
	t.Parallel()
	box := scratch.Empty(t)
	box.Sh(`mkdir -p real/in; echo old >real/f; ln -s real link; ln -s real/f file-link`)
	before := box.Files()
	broken := func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("broken")))), nil
	}
	for _, f := range []File{
		{Path: "link/f", Mode: 0o600, Open: holding("new")},
		{Path: "link/in/new/f", Mode: 0o600, Open: holding("new")},
		{Path: "link/f", Mode: 0o600},
		{Path: "file-link", Mode: 0o600},
		{Path: "real/f", Mode: 0o600, Open: broken},
		{Path: "real", Mode: 0o600, Open: broken},
		{Path: "real/../real/f", Absent: true},
		{Path: "real/f", Mode: fs.ModeNamedPipe},
	} {
		if apply(box, f) == nil {
			t.Errorf("%+v gave no error", f)
		}
	}
	if err := apply(box, File{Path: "link/f", Absent: true}); err != nil {
		t.Error(err)
	}
	if diff := cmp.Diff(before, box.Files()); diff != "" {
		t.Error(diff)
	}
}

// withoutPrivilege runs the test again in a process that permissions bind, and reports whether this is that one.
func withoutPrivilege(t *testing.T) bool {
	const marker = "GUARD_TEST_UNPRIVILEGED"
	if os.Geteuid() != 0 || os.Getenv(marker) != "" {
		return true
	}
	confine := []string{"--unshare-all", "--cap-drop", "ALL", "--bind", "/", "/", "--dev", "/dev", "--setenv", marker, "1"}
	if err := exec.Command("bwrap", append(confine, "true")...).Run(); err != nil {
		need.Lacking(t, "root needs bubblewrap to give up its privileges: %v", err)
	}
	if out, err := exec.Command("bwrap", append(confine, os.Args[0], "-test.run=^"+t.Name()+"$")...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

func TestLockedFolders(t *testing.T) {
	t.Parallel()
	if !withoutPrivilege(t) {
		return
	}
	box := scratch.Empty(t)
	box.Sh(`mkdir -p a/b/c gone/in replaced/in; touch a/b/{f,mode,extra} gone/in/f replaced/in/f
		chmod 000 a/b/* a/b a gone/in gone replaced/in; chmod 500 replaced .; ! ls a 2>/dev/null || exit 1`)
	err := apply(box,
		File{Path: "a/b/f", Mode: 0, Open: holding("new")}, File{Path: "a/b/mode", Mode: 0o400},
		File{Path: "a/b/extra", Absent: true}, File{Path: "a/b/c", Mode: fs.ModeDir | 0o100},
		File{Path: "a/b/c/made/f", Mode: 0o400, Open: holding("deep")},
		File{Path: "gone", Absent: true}, File{Path: "gone/in", Absent: true}, File{Path: "gone/in/f", Absent: true},
		File{Path: "replaced", Mode: 0o600, Open: holding("file")},
		File{Path: "z", Mode: fs.ModeDir}, File{Path: "z/f", Mode: 0o400, Open: holding("z")})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, name := range []string{".", "a", "a/b", "a/b/f", "a/b/mode", "a/b/c", "z"} {
		got = append(got, box.Sh(`ls -ld "$1" | cut -c-10 | tr -d '\n'; chmod u+rwx "$1"`, name))
	}
	got = append(got, box.Sh(`echo * a/b/*; cat a/b/f a/b/c/made/f replaced z/f`))
	want := []string{
		"dr-x------", "d---------", "d---------", "----------", "-r--------", "d--x------", "d---------",
		"a replaced z a/b/c a/b/f a/b/mode\nnewdeepfilez",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestComparePaths(t *testing.T) {
	want := []string{"/a", "/a/b", "/a/b/c", "/a/b.c", "/a b", "/a-b", "/ab"}
	if got := slices.SortedFunc(slices.Values(slices.Sorted(slices.Values(want))), ComparePaths); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
