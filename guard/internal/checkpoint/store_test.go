package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/scratch"
)

func (f fixture) ids() []string {
	f.TB.Helper()
	list, err := f.store.List(f.open())
	if err != nil {
		f.TB.Fatal(err)
	}
	var ids []string
	for _, c := range list {
		ids = append(ids, c.ID)
	}
	return ids
}

func (f fixture) file(id string) string {
	f.TB.Helper()
	c, err := f.store.Find(f.open(), id)
	if err != nil {
		f.TB.Fatal(err)
	}
	return c.path()
}

func TestOnlyWhatIsAtStakeIsStored(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	if saved, err := f.store.Save(f.open(), f.request("delete build, delete docs, delete missing")); saved.ID != "" || err != nil {
		t.Errorf("a harmless action gave %+v, %v", saved, err)
	}
	const repository = "find .git -type f -exec cksum {} + | sort"
	before := f.Sh(repository)
	saved := f.save("delete build, delete node_modules, delete src, discard refs/heads/feature")
	if want := []string{"src/app.py", "branch feature"}; !slices.Equal(saved.Names, want) {
		t.Errorf("saved %q, want %q", saved.Names, want)
	}
	undo, err := f.plan("")
	if err != nil {
		t.Fatal(err)
	}
	var paths []string
	for _, file := range undo.archive.Files {
		paths = append(paths, label(f.open(), string(file.Path)))
	}
	if want := []string{"src", "src/app.py", "src/util.py"}; !slices.Equal(paths, want) || len(undo.archive.Packs) != 1 {
		t.Errorf("the checkpoint holds %q and the packs %v", paths, undo.archive.Packs)
	}
	if f.Sh(repository) != before {
		t.Error("saving changed .git")
	}
	if open := f.Sh(`find "$1" \( -perm -040 -o -perm -004 \)`, f.State); open != "" {
		t.Errorf("others can read %s", open)
	}
}

func TestInsistedPathsAreSavedWhateverTheyAre(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	before := f.Files()
	request := f.request("delete node_modules, delete docs, delete missing")
	request.Insisted = request.Effects
	if _, err := f.store.Save(f.open(), request); err != nil {
		t.Fatal(err)
	}
	f.Sh("rm -r node_modules docs")
	f.undo("")
	f.same("after undo", before, f.Files())
}

func TestSizeLimit(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.store = NewStore(f.State, Limits{MaxSize: 10 << 10})
	f.Sh("head -c 20000 /dev/urandom >big; git checkout -q feature; git add big; git commit -qm big; git checkout -q main; git show feature:big >big")
	for effects, omitted := range map[string]string{"delete big, delete notes.txt": "big", "discard refs/heads/feature, delete notes.txt": "branch feature"} {
		request := f.request(effects)
		_, err := f.store.Save(f.open(), request)
		if _, ok := errors.AsType[*TooLargeError](err); !ok || !strings.Contains(err.Error(), "10 KiB") {
			t.Errorf("%s gave %v", effects, err)
		}
		request.Approved = true
		saved, err := f.store.Save(f.open(), request)
		if err != nil || !slices.Equal(saved.Names, []string{"notes.txt"}) || !slices.Equal(saved.Omitted, []string{omitted}) {
			t.Errorf("%s, approved, gave %+v, %v", effects, saved, err)
		}
	}
}

// The sandbox takes away root's power to read everything.
func TestUnreadableWorkIsAsked(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	f.Sh("mkdir locked; touch locked/f; chmod 0 notes.txt locked")
	f.expect(126, []string{"notes.txt: permission denied", "guard approve"}, "-c", "rm -f notes.txt")
	f.expect(126, []string{"locked cannot be read", "guard approve"}, "-c", "rm -rf locked")
}

func TestDiscardInABareRepositoryIsAnError(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	request := f.request("discard refs/heads/main")
	request.Effects[0].Dir = f.Dir + "/origin.git"
	if saved, err := f.store.Save(f.open(), request); err == nil {
		t.Errorf("got %+v", saved)
	}
}

// enforce applies the store's limits, and returns the notices.
func (f fixture) enforce() string {
	f.TB.Helper()
	notices, err := retention.Enforce(f.State, f.store.limits, f.Project, f.store.Holder())
	if err != nil {
		f.TB.Fatal(err)
	}
	return strings.Join(notices, "\n")
}

// stored returns the bytes that the state folder takes on disk.
func (f fixture) stored() int {
	f.TB.Helper()
	kib, err := strconv.Atoi(strings.Fields(f.Sh(`du -sk "$1"`, f.State))[0])
	if err != nil {
		f.TB.Fatal(err)
	}
	return kib << 10
}

func TestExpiry(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.Empty(t))
	f.store = NewStore(f.State, Limits{MaxTotal: 400_000, MaxAge: time.Hour})
	saveNew := func() string {
		f.Sh("head -c 100000 /dev/urandom >work")
		return f.save("delete work").ID
	}
	var ids []string
	for range 5 {
		ids = slices.Insert(ids, 0, saveNew())
	}
	notices := f.enforce()
	if got := f.ids(); !slices.Equal(got, ids[:3]) || !strings.Contains(notices, ids[4]) || f.stored() > 450_000 {
		t.Errorf("by size, %v are left of %v in %d bytes: %s", got, ids, f.stored(), notices)
	}
	f.Sh(`touch -t 200001010000 "$1" "$2/left-by-a-kill"`, f.file(ids[1]), f.store.scratchDir())
	newest := saveNew()
	notices = f.enforce()
	if got := f.ids(); !slices.Equal(got, []string{newest, ids[0], ids[2]}) || notices != "" || f.Sh(`ls "$1"`, f.store.scratchDir()) != "" {
		t.Errorf("by age, %v are left of %v: %s", got, ids, notices)
	}
	f.store = NewStore(f.State, Limits{MaxTotal: 1})
	if f.enforce(); !slices.Equal(f.ids(), []string{newest}) {
		t.Errorf("the newest must stay, but %v are left", f.ids())
	}
	f.allAreWhole()
}

func TestContentIsStoredOnceAndCountsOnce(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.Empty(t))
	f.store = NewStore(f.State, Limits{MaxSize: 5 << 20, MaxTotal: 10 << 20})
	f.Sh("mkdir data ../other; echo only copy >../other/work; for n in 1 2; do head -c 2000000 /dev/urandom >data/$n; done")
	project := f.Project
	f.Project = f.Home + "/other"
	only := f.save("delete work").ID
	f.Project = project
	for range 11 {
		f.save("delete data")
		if notices := f.enforce(); notices != "" {
			t.Fatal(notices)
		}
	}
	if f.file(only); f.stored() > 4_400_000 {
		t.Errorf("4 MB take %d bytes", f.stored())
	}

	// Together, the files are now over max_size. So is the largest, but little of it is new.
	f.Sh("head -c 2000000 /dev/urandom >data/0; cat data/1 data/2 data/1 >data/3")
	before := f.Files()
	if err := f.store.Check(f.open(), f.request("delete data")); err != nil {
		t.Error(err)
	}
	f.save("delete data")
	f.Sh("rm -r data")
	f.undo("").Close()
	f.same("after undo", before, f.Files())
	f.Sh("head -c 6000000 /dev/urandom >data/4")
	if _, ok := errors.AsType[*TooLargeError](f.store.Check(f.open(), f.request("delete data"))); !ok {
		t.Error("new content over max_size fits")
	}

	f.store = NewStore(f.State, Limits{MaxTotal: 1 << 20})
	if notices := f.enforce(); strings.Contains(notices, only) {
		t.Errorf("this project had more than its share, but: %s", notices)
	}
	f.save("delete data")
	want := "removed checkpoint " + only + ", the last saved work of " + f.Home + "/other"
	if notices := f.enforce(); !strings.Contains(notices, want) {
		t.Errorf("the notices lack %q:\n%s", want, notices)
	}
}

func TestRenamedProject(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	before := f.WorkAndGit()
	f.mustGuard("-c", "git reset -q --hard; rm -r notes.txt src; git branch -D feature")
	for _, name := range []string{"/renamed", "/renamed again"} {
		if err := os.Rename(f.Project, f.Home+name); err != nil {
			t.Fatal(err)
		}
		old := f.Project
		f.Project = f.Home + name
		f.mustGuard("undo", f.ids()[len(f.ids())-1])
		f.same("after undo", before, f.WorkAndGit())
		f.Sh(`test ! -e "$1"`, old)
		f.mustGuard("undo")
		f.Sh("test ! -e notes.txt")
	}
}

func TestVersion1ListsAndExpires(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.Empty(t))
	sample, err := filepath.Abs("../../../fixtures/stored/v1/checkpoints")
	if err != nil {
		t.Fatal(err)
	}
	f.Sh(`mkdir -p "$2"; cp -R "$1" "$2"; echo new >work`, sample, f.State)
	newer := f.save("delete work").ID
	old, err := f.store.ofProject("/mnt/home/project")
	if f.enforce(); err != nil || len(old) != 1 || f.file(old[0].ID) != old[0].path() {
		t.Fatalf("got %v, %v", old, err)
	}
	f.Sh(`touch -t 200001010000 "$1"`, old[0].path())
	f.enforce()
	if all, err := f.store.all(); err != nil || len(all) != 1 || all[0].ID != newer {
		t.Errorf("%v are left: %v", all, err)
	}
}

func TestUnreadableCheckpointKeepsItsContent(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.Empty(t))
	f.Sh("echo precious >work")
	path := f.file(f.save("delete work").ID)
	f.Sh(`cp "$1" ../intact; : >"$1"; rm work`, path)
	if _, err := retention.Enforce(f.State, Limits{}, f.Project, f.store.Holder()); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
	f.Sh(`cp ../intact "$1"`, path)
	f.undo("")
	f.Sh("grep precious work")
}

func TestIDsDoNotRepeat(t *testing.T) {
	t.Parallel()
	n, seen := counter{Order: time.Now().Add(time.Hour).UnixNano()}, map[string]bool{}
	for range 100_000 {
		last := n.Order
		if n.advance(); seen[n.id()] || n.Order <= last {
			t.Fatalf("%+v follows the order %d, after %d ids", n, last, len(seen))
		}
		seen[n.id()] = true
	}
}

func TestParallelSaves(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.Empty(t))
	f.Sh("for n in {0..15}; do echo $n >$n; done")
	before := f.Files()
	var group sync.WaitGroup
	for n := range 16 {
		group.Go(func() {
			if _, err := f.store.Save(f.open(), f.request(fmt.Sprint("delete ", n))); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	f.Sh("rm *")
	for _, id := range f.ids() {
		f.undo(id)
	}
	f.same("after undoing all", before, f.Files())
}

func TestBadArchiveRestoresNothing(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func([]byte) []byte{
		"wrong checksum": func(data []byte) []byte { return bytes.Replace(data, []byte("/work"), []byte("/fork"), 1) },
		"is damaged":     func(data []byte) []byte { return data[:100] },
		"upgrade guard":  func(data []byte) []byte { return bytes.Replace(data, []byte(`"version":2`), []byte(`"version":3`), 1) },
	} {
		f := inBox(scratch.Empty(t))
		f.Sh("echo precious >work")
		path := f.file(f.save("delete work").ID)
		data, err := os.ReadFile(path)
		if err = errors.Join(err, os.WriteFile(path, spoil(data), 0o600)); err != nil {
			t.Fatal(err)
		}
		if _, err := f.plan(""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBadContentRestoresNothingAndSpoilsNoLaterSave(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]string{
		"is damaged":         `printf X | dd of="$1" conv=notrunc status=none`,
		"content is missing": `: >"$1"`,
	} {
		f := inBox(scratch.Empty(t))
		f.Sh("echo precious >work")
		f.save("delete work")
		f.Sh(spoil, filepath.Join(f.State, "content/loose", content.Sum([]byte("precious\n")).String()))
		if _, err := f.plan(""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		f.save("delete work")
		f.Sh("rm work")
		f.undo("")
		f.Sh("grep precious work")
	}
}

func TestProjectsKeepApart(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.Empty(t))
	f.Sh("mkdir sub ../other; touch work")
	id := f.save("delete work").ID
	for dir, want := range map[string][]string{f.Project + "/sub": {id}, f.Home + "/other": nil} {
		if f.Project = dir; !slices.Equal(f.ids(), want) {
			t.Errorf("%s has %v, want %v", dir, f.ids(), want)
		}
	}
}
