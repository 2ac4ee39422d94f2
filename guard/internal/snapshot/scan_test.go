package snapshot

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// A fixture is a project and its table, which is saved and loaded again after each scan.
type fixture struct {
	*scratch.Box
	t      *testing.T
	store  *content.Store
	table  *Table
	layers []string
	saves  int
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T, script string) *fixture {
	f := &fixture{Box: scratch.Empty(t), t: t}
	f.Sh("umask 022; " + script)
	var err error
	f.store, err = content.Open(f.State)
	check(t, err)
	f.table = NewTable(f.Project)
	f.table.AddRoot(".", false)
	t.Cleanup(func() {
		f.table.Close()
		f.store.Close()
	})
	return f
}

func (f *fixture) scan(adjust ...func(*Options)) Result {
	f.t.Helper()
	options := Options{
		Workspace: workspace.Open(f.Project, f.Env()), Store: f.store, MaxBytes: 1 << 30, MaxEntries: 1000,
		Deadline: time.Now().Add(time.Hour), Committed: func([]string) map[content.ID]bool { return nil },
	}
	for _, change := range adjust {
		change(&options)
	}
	result, err := f.table.Scan(options)
	check(f.t, errors.Join(err, f.store.Flush(false)))
	if f.table.Dirty() {
		f.saves++
		path := fmt.Sprint(f.Dir, "/layer", f.saves)
		isBase, err := f.table.Save(path)
		check(f.t, err)
		if f.layers = append(f.layers[:min(len(f.layers), 1)], path); isBase {
			f.layers = []string{path}
		}
		f.table.Close()
		f.table, err = Load(f.Project, f.layers...)
		check(f.t, err)
	}
	return result
}

// want scans, and compares the changes outside git's files, as "+made -removed ~changed", and then the gaps.
func (f *fixture) want(want string, adjust ...func(*Options)) Result {
	f.t.Helper()
	result := f.scan(adjust...)
	var got []string
	for _, c := range result.Changes {
		switch {
		case c.Repo != "":
		case c.From.Kind == Absent:
			got = append(got, "+"+string(c.Path))
		case c.To.Kind == Absent:
			got = append(got, "-"+string(c.Path))
		default:
			got = append(got, "~"+string(c.Path))
		}
	}
	for _, gap := range result.Gaps {
		got = append(got, fmt.Sprintf("(%s: %s)", gap.Path, gap.Why))
	}
	if strings.Join(got, " ") != want {
		f.t.Fatalf("the scan found %q, not %q", got, want)
	}
	return result
}

// settle waits until stamps are trusted, and records them.
func (f *fixture) settle() {
	f.t.Helper()
	time.Sleep(2 * fineTick)
	f.want("")
}

func only(names ...string) func(*Options) { return func(o *Options) { o.Only = names } }

func reconsider(o *Options) { o.Reconsider = true }

func TestStampsWithinOneTick(t *testing.T) {
	written := time.Unix(1_700_000_000, 0)
	for _, c := range []struct {
		fraction, age time.Duration
		trusted       bool
	}{
		{1, 0, false}, {1, fineTick - 1, false}, {1, -fineTick / 2, false}, {1, fineTick, true},
		{0, time.Second, false}, {0, coarseTick, true},
	} {
		stat := status{changed: written.Add(c.fraction).UnixNano()}
		if trusted := stat.stamp(written.Add(c.fraction+c.age)) != 0; trusted != c.trusted {
			t.Errorf("%+v: trusted is %v", c, trusted)
		}
	}

	f := newFixture(t, "echo 000 >a")
	f.settle()
	info, err := os.Stat(f.Project + "/a")
	check(t, err)
	for i := 1; i < 30; i++ {
		check(t, os.WriteFile(f.Project+"/a", fmt.Appendf(nil, "%03d\n", i), 0))
		check(t, os.Chtimes(f.Project+"/a", info.ModTime(), info.ModTime()))
		check(t, os.WriteFile(fmt.Sprint(f.Project, "/b", i), nil, 0o600))
		f.want(fmt.Sprint("~a +b", i))
	}
}

func TestUnchangedProjectLeavesTheTable(t *testing.T) {
	f := newFixture(t, "mkdir -p a/b; echo 1 >a/b/c; ln -s a link; mkfifo pipe")
	f.settle()
	saves := f.saves
	if f.want(""); f.saves != saves {
		t.Error("the table was saved again")
	}
}

func TestLimitedScanLeavesTheRestForLater(t *testing.T) {
	f := newFixture(t, "mkdir -p a/b gone; touch a/b/c a/b/d a/e gone/f")
	f.settle()
	f.Sh("echo 1 | tee a/b/c a/b/d a/b/new a/e; rm -r gone; mkdir -p x/y; touch x/y/z x/other")
	f.want("", only([]string{}...))
	f.want("~a/b/c", only("a/b/c", "a/b/missing", "/elsewhere"))
	f.want("+x +x/y +x/y/z", only("x/y/z"))
	f.want("~a/b/d +a/b/new", only("a/b", "a/b/c"))
	f.want("~a/e -gone -gone/f +x/other")
	f.want("")
}

func TestLayers(t *testing.T) {
	f := newFixture(t, "for n in $(seq 100); do mkdir $n; echo $n >$n/file; done")
	f.settle()
	for _, step := range [][2]string{
		{"echo new >1/file", "~1/file"},
		{"rm -r 2", "-2 -2/file"},
		{"echo new >3/file", "~3/file"},
		{"mkdir 2", "+2"},
		{"rmdir 2; touch 2", "~2"},
	} {
		f.Sh(step[0])
		f.want(step[1])
		if f.want(""); len(f.layers) != 2 {
			t.Fatalf("after %s the table has %d layers", step[0], len(f.layers))
		}
	}
	f.Sh("rm -r ?? 100")
	if f.scan(); len(f.layers) != 1 {
		t.Error("a large change did not make a new base")
	}
	f.want("")
}

func TestDamagedTable(t *testing.T) {
	f := newFixture(t, "mkdir a; echo 1 >a/b")
	f.scan()
	whole, err := os.ReadFile(f.layers[0])
	check(t, err)
	for at := range whole {
		altered := slices.Clone(whole)
		altered[at] ^= 0x40
		for _, data := range [][]byte{whole[:at], altered} {
			check(t, os.WriteFile(f.Dir+"/damaged", data, 0o600))
			if _, err := Load(f.Project, f.layers[0], f.Dir+"/damaged"); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d gave %v", at, err)
			}
		}
	}
}

func TestRebuildableFolders(t *testing.T) {
	f := newFixture(t, `git init -q; printf 'dist\nnode_modules\n.env\n' >.gitignore
		mkdir -p node_modules dist lib/node_modules; touch node_modules/a dist/tracked.js dist/built.js lib/node_modules/patched .env
		git add -f dist/tracked.js lib/node_modules/patched`)
	f.want("")
	const edit = "echo 1 | tee -a node_modules/a dist/tracked.js dist/built.js lib/node_modules/patched .env"
	f.Sh(edit)
	isOutput := func(result Result) (names []string) {
		for _, c := range result.Changes {
			if c.Output {
				names = append(names, string(c.Path))
			}
		}
		return names
	}
	if names := isOutput(f.want("~.env ~dist/built.js ~dist/tracked.js ~lib/node_modules/patched")); len(names) != 1 || names[0] != "dist/built.js" {
		t.Errorf("the build output is %q", names)
	}

	// What becomes covered is no change, or a rewind would remove it.
	f.Sh("git add -f node_modules/a")
	f.want("", reconsider)
	f.Sh("echo .env >.gitignore")
	f.want("~.gitignore")
	f.Sh(edit)
	if names := isOutput(f.want("~.env ~dist/built.js ~dist/tracked.js ~lib/node_modules/patched ~node_modules/a")); names != nil {
		t.Errorf("%q is still build output", names)
	}
}

func TestFolderThatStopsBeingIgnored(t *testing.T) {
	f := newFixture(t, "git init -q; mkdir -p .git/info build/deep; echo build >.git/info/exclude; seq 99999 >build/deep/a")
	f.want("")
	if _, covered := f.table.Lookup("build/deep/a"); covered {
		t.Error("large ignored output is covered")
	}
	f.Sh(": >.git/info/exclude")
	f.want("")
	f.Sh("rm -r build")
	f.want("-build -build/deep -build/deep/a")
}

func TestLimitOfBytes(t *testing.T) {
	f := newFixture(t, "echo 0123456789 >a")
	f.settle()
	room := func(n int64) func(*Options) { return func(o *Options) { o.MaxBytes = n } }
	f.Sh("echo 9876543210 >a")
	change := f.want("~a (a: too large)", room(5)).Changes[0]
	if !change.To.Unsaved() || !f.store.Has(change.From.Content) {
		t.Errorf("the earlier content is not kept: %+v", change)
	}
	f.Sh("head -c 3000000 /dev/urandom >large; echo work >small")
	result := f.scan(room(2 << 20))
	if small, _ := f.table.Lookup("small"); !f.store.Has(small.Content) || !slices.Contains(result.Gaps, Gap{"large", TooLarge}) {
		t.Errorf("a large file took the room of a small one, or is no gap: %+v", result)
	}
}

func TestLimitOfEntries(t *testing.T) {
	f := newFixture(t, "mkdir many")
	f.want("")
	f.Sh("touch many/{1..4}")
	f.want("+many/1 +many/2 (many: too large)", func(o *Options) { o.MaxEntries = 2 })
	f.want("", reconsider)
	f.Sh("rm many/4")
	f.want("-many/4")
}

func TestLimitOfTime(t *testing.T) {
	f := newFixture(t, "echo 1 >a")
	f.settle()
	f.Sh("echo 2 >a")
	f.want("(.: not read in time)", func(o *Options) { o.Deadline = time.Time{} })

	// Time runs out between the stat and the read, while git is asked.
	f.Sh("head -c 9000000 /dev/zero >large")
	f.scan(func(o *Options) {
		o.Deadline = time.Now().Add(200 * time.Millisecond)
		o.Committed = func([]string) map[content.ID]bool {
			time.Sleep(time.Until(o.Deadline))
			return nil
		}
	})
	isKept := func(c Change) bool { return c.Path == "a" && c.From.Content == content.Sum([]byte("1\n")) }
	if changes := f.scan().Changes; !slices.ContainsFunc(changes, isKept) {
		t.Errorf("the next scan found %+v", changes)
	}
}

func TestGitFolders(t *testing.T) {
	f := newFixture(t, "git init -q; git init -q nested")
	if repos := f.want("").Repos; !slices.Equal(repos, []string{".git", "nested/.git"}) {
		t.Errorf("the first scan found %q", repos)
	}
	f.Sh("echo 1 | git hash-object -w --stdin; touch .git/index.lock .git/FETCH_HEAD; rm -r nested/.git/objects/pack")
	if result := f.want(""); !slices.Equal(result.Repos, []string{"nested/.git"}) {
		t.Errorf("the next found %+v", result)
	}
}

func TestSubmoduleWithoutHead(t *testing.T) {
	const dir = ".git/modules/vendor/config"
	f := newFixture(t, "git init -q; git init -q --bare "+dir+"; echo 1 | git --git-dir="+dir+" hash-object -w --stdin")
	f.want("")
	f.Sh("rm " + dir + "/HEAD; touch " + dir + "/objects/new")
	if changes := f.want("").Changes; len(changes) != 1 || changes[0].Repo != dir {
		t.Errorf("the scan found %+v", changes)
	}
}
