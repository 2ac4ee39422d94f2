package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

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
	members := strings.ReplaceAll(f.Sh(`tar tf "$1"`, f.file("")), f.Project, "")
	if want := "checkpoint.json\nmanifest.json\npacks/0.pack\nfiles/src\nfiles/src/app.py\nfiles/src/util.py\n"; members != want {
		t.Errorf("tar lists\n%s", members)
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

func TestExpiry(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.Empty(t))
	f.store = NewStore(f.State, Limits{MaxTotal: 350_000, MaxAge: time.Hour})
	f.Sh("head -c 100000 /dev/zero >work")
	var ids []string
	for range 5 {
		ids = slices.Insert(ids, 0, f.save("delete work").ID)
	}
	if got := f.ids(); !slices.Equal(got, ids[:3]) {
		t.Errorf("by size, %v are left of %v", got, ids)
	}
	f.Sh(`touch -t 200001010000 "$1" "$2/left-by-a-kill"`, f.file(ids[1]), f.store.scratchDir())
	newest := f.save("delete work").ID
	if got := f.ids(); !slices.Equal(got, []string{newest, ids[0]}) || f.Sh(`ls "$1"`, f.store.scratchDir()) != "" {
		t.Errorf("by age, %v are left of %v", got, ids)
	}
	f.store = NewStore(f.State, Limits{MaxTotal: 1})
	if newest = f.save("delete work").ID; !slices.Equal(f.ids(), []string{newest}) {
		t.Errorf("the newest must stay, but %v are left", f.ids())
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
		"wrong checksum": func(data []byte) []byte { return bytes.Replace(data, []byte("precious"), []byte("pernicio"), 1) },
		"is damaged":     func(data []byte) []byte { return data[:100] },
		"upgrade guard":  func(data []byte) []byte { return bytes.Replace(data, []byte(`"version":1`), []byte(`"version":2`), 1) },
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
