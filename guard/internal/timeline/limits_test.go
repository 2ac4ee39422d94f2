package timeline_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/guard/internal/timeline"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// A project drives the engine in a box, as an agent with all its hooks would.
type project struct {
	*scratch.Box
	dir    string
	engine *guard.Engine
	random *rand.ChaCha8
	// told collects the notices.
	told strings.Builder
}

func newProject(t *testing.T, limits string) *project {
	t.Parallel()
	box := scratch.Empty(t)
	box.Sh(`mkdir -p ~/.config/guard; printf 'version = 1\n[checkpoints]\n%s\n' "$1" >~/.config/guard/policy.toml`, limits)
	return openProject(box, box.Project)
}

func openProject(box *scratch.Box, dir string) *project {
	p := &project{Box: box, dir: dir, random: rand.NewChaCha8([32]byte{byte(len(dir))})}
	p.must(os.MkdirAll(dir, 0o755))
	var err error
	p.engine, err = guard.New(guard.Options{Dir: dir, Env: box.Env()})
	p.must(err)
	return p
}

func (p *project) must(err error) {
	p.TB.Helper()
	if err != nil {
		p.TB.Fatal(err)
	}
}

// act does something as an action that guard cannot read, and returns its point.
func (p *project) act(session string, do func()) string {
	outcome := p.engine.Admit(guard.Action{Command: "./tool", Session: session, Key: "k"}, nil)
	do()
	p.told.WriteString(outcome.Notice + p.engine.Observe(guard.Event{Kind: guard.ActionEnded, Session: session, Key: "k"}))
	return outcome.Point
}

func (p *project) write(name string, data []byte) {
	p.must(os.WriteFile(filepath.Join(p.dir, name), data, 0o644))
}

func (p *project) noise(size int) []byte {
	data := make([]byte, size)
	_, _ = p.random.Read(data)
	return data
}

func (p *project) rewind(point string) guard.RewindOutcome {
	p.TB.Helper()
	outcome, err := p.engine.Rewind(guard.RewindRequest{Point: point}, nil)
	p.must(err)
	return outcome
}

func (p *project) expect(name string, want []byte) {
	p.TB.Helper()
	if got, err := os.ReadFile(filepath.Join(p.dir, name)); err != nil || !bytes.Equal(got, want) {
		p.TB.Fatalf("%s has %d other bytes than the %d wanted: %v", name, len(got), len(want), err)
	}
}

func (p *project) stored() (size int64) {
	var seen []fs.FileInfo
	p.must(filepath.Walk(p.State, func(_ string, info fs.FileInfo, err error) error {
		for _, other := range seen {
			if err == nil && os.SameFile(info, other) {
				return nil
			}
		}
		if err == nil && !info.IsDir() {
			seen, size = append(seen, info), size+info.Size()
		}
		return err
	}))
	return size
}

func TestDatabaseThatKeepsChangingAddsLittle(t *testing.T) {
	p := newProject(t, "")
	database := p.noise(12 << 20)
	p.write("app.db", database)
	first, points := bytes.Clone(database), []string{}
	for i := range 10 {
		points = append(points, p.act("s", func() {
			copy(database[i<<20:], p.noise(4096))
			p.write("app.db", database)
		}))
	}
	if size := p.stored(); size > 18<<20 {
		t.Errorf("11 versions of 12 MB take %d MB", size>>20)
	}
	p.rewind(points[0])
	p.expect("app.db", first)
}

func TestFileThatIsRewrittenKeepsItsFirstAndLatestVersions(t *testing.T) {
	p := newProject(t, `max_total = "24MiB"`)
	var versions [][]byte
	var points []string
	p.write("notes", []byte("0"))
	for i := range 16 {
		versions = append(versions, p.noise(2<<20))
		if i == 0 {
			p.write("dump", versions[0])
			continue
		}
		points = append(points, p.act("s", func() { p.write("dump", versions[i]); p.write("notes", fmt.Append(nil, i)) }))
	}
	if size := p.stored(); size > 26<<20 || p.told.Len() > 0 {
		t.Errorf("the store takes %d MB, and guard said %q", size>>20, p.told.String())
	}
	p.rewind(points[14])
	p.expect("dump", versions[14])
	// Small files keep every version.
	if outcome := p.rewind(points[3]); len(outcome.Left) != 1 || !strings.Contains(outcome.Notice, "leaves dump") {
		t.Errorf("a version that is gone gave %+v", outcome)
	}
	p.expect("notes", []byte("3"))
	p.rewind("session")
	p.expect("dump", versions[0])
}

func TestThinningKeepsEachSessionsStartAndOthersEdits(t *testing.T) {
	p := newProject(t, "")
	p.write("shared", []byte("a\nb\nc\nd\n"))
	p.act("first", func() { p.write("shared", []byte("1\nb\nc\nd\n")) })
	middle := p.act("first", func() { p.write("made", []byte("x")) })
	p.write("shared", []byte("1\nb\nc\nperson\n"))
	p.act("second", func() { p.write("second", []byte("x")) })
	p.act("first", func() { p.write("shared", []byte("2\nb\nc\nperson\n")) })
	p.act("first", func() { p.write("shared", []byte("3\nb\nc\nperson\n")) })
	cutoff := time.Now().Add(time.Millisecond)
	time.Sleep(3 * time.Millisecond)
	p.act("first", func() { p.write("made", []byte("y")) })
	p.must(timeline.Holder{StateDir: p.State}.Thin(cutoff))

	points, err := p.engine.Points("first")
	if p.must(err); len(points) != 2 || points[1].Merged != 3 {
		t.Fatalf("the points are %+v", points)
	}
	if _, err := p.engine.Rewind(guard.RewindRequest{Point: middle}, nil); err == nil {
		t.Error("a point that was merged can be named")
	}
	p.rewind(points[0].ID)
	p.expect("made", []byte("x"))
	p.rewind(points[1].ID)
	p.expect("shared", []byte("a\nb\nc\nperson\n"))
	if files := p.Files(); len(files) != 2 || files["second"] == "" {
		t.Errorf("the project holds %v", files)
	}
}

func TestAnotherProjectsOnlyCopyIsNotDroppedInSilence(t *testing.T) {
	p := newProject(t, `max_total = "3MiB"`)
	other := openProject(p.Box, p.Home+"/other")
	other.write("thesis", other.noise(900<<10))
	other.act("o", func() { other.must(os.Remove(other.dir + "/thesis")) })
	for i := range 4 {
		p.act("s", func() { p.write(fmt.Sprint(i), p.noise(900<<10)) })
	}
	if told := p.told.String(); !strings.Contains(told, other.dir) || !strings.Contains(told, "max_total") {
		t.Errorf("guard said %q", told)
	}
	if len(retention.Dropped(p.State)) == 0 {
		t.Error("doctor has nothing to show")
	}
	if outcome := p.rewind("session"); len(outcome.Removed) != 4 {
		t.Errorf("the project's own session gave %+v", outcome)
	}
}

func TestOldSessionsAndArchivesExpire(t *testing.T) {
	p := newProject(t, "")
	// Enough is committed that it is left to git.
	committed := p.noise(9 << 20)
	p.write("big", committed)
	p.Sh("git init -q; git add -A; git commit -qm first")
	p.write("secret", []byte("old"))
	p.act("old", func() { p.Sh("rm secret; git rm -q --cached big; git commit -q --amend --allow-empty -m amended") })
	p.Collect()

	// The limit is shorter than any that a policy can set.
	limits := retention.Limits{MaxAge: 50 * time.Millisecond}
	time.Sleep(limits.MaxAge)
	open, err := timeline.Open(p.workspace(), p.State, limits)
	p.must(err)
	_, _, err = open.Record(timeline.Event{Entry: timeline.Entry{Kind: timeline.Look}})
	open.Close()
	p.must(err)
	between := time.Now()
	time.Sleep(5 * time.Millisecond)
	point := p.act("new", func() { p.Sh("rm big") })
	for range 2 { // the first drops the old session, and the second the archive that it needed
		limits.MaxAge = time.Since(between)
		_, err := retention.Enforce(p.State, limits, p.dir, timeline.Holder{StateDir: p.State, Limits: limits})
		p.must(err)
	}

	if _, err := p.engine.Points("old"); err == nil {
		t.Error("the old session is still there")
	}
	if archives, _ := filepath.Glob(p.State + "/projects/*/timeline/objects-*"); len(archives) != 1 {
		t.Errorf("the archives are %v", archives)
	}
	p.rewind(point)
	p.expect("big", committed)
}

func TestWhatIsTooLargeIsSaidOnceAndNeverRemoved(t *testing.T) {
	p := newProject(t, `max_size = "1MiB"`)
	video := p.noise(2 << 20)
	p.act("s", func() { p.write("video.mp4", video); p.write("small", nil) })
	p.act("s", func() {})
	if told := p.told.String(); strings.Count(told, "too large for the timeline, so not covered: video.mp4") != 1 {
		t.Errorf("guard said %q", told)
	}
	if out, _ := p.Confined(nil, "guard doctor"); !strings.Contains(out, "not covered: video.mp4") {
		t.Errorf("doctor said:\n%s", out)
	}
	if outcome := p.rewind(""); fmt.Sprint(outcome.Removed, outcome.Left) != "[small] [video.mp4]" {
		t.Errorf("the rewind gave %+v", outcome)
	}
	p.expect("video.mp4", video)
}

func TestProjectLargerThanTheStoreStaysWithinIt(t *testing.T) {
	p := newProject(t, `max_total = "16MiB"`)
	for i := range 16 {
		p.act("s", func() { p.write(fmt.Sprint(i), p.noise(2<<20)) })
	}
	if size := p.stored(); size > 19<<20 || !strings.Contains(p.told.String(), "too large for the timeline") {
		t.Errorf("the store takes %d MB, and guard said %q", size>>20, p.told.String())
	}
	p.write("notes", []byte("small work is still covered"))
	p.rewind(p.act("s", func() { p.Sh("rm notes") }))
	p.expect("notes", []byte("small work is still covered"))
}

func TestBuildOutputIsCoveredOnceGitTracksIt(t *testing.T) {
	p := newProject(t, "")
	p.Sh("git init -q; echo dist >.gitignore; mkdir -p dist/js; echo built >dist/js/app.js")
	p.act("s", func() { p.Sh("git add -f dist; git commit -qm release; echo patched >dist/js/app.js") })
	p.rewind(p.act("s", func() { p.Sh("rm -r dist") }))
	p.expect("dist/js/app.js", []byte("patched\n"))
}

func TestDamageIsSaidAndBlocksNothing(t *testing.T) {
	p := newProject(t, "")
	p.write("notes", []byte("kept"))
	point := p.act("s", func() { p.Sh("rm notes") })
	for _, damage := range []struct{ script, want string }{
		{`printf '{"version":1,"ki' >>log.jsonl`, ""},
		{`for table in table-*; do : >$table; done`, "table was damaged"},
		{`echo '{' >head.json`, "cannot record a point"},
		{`rm head.json`, ""},
	} {
		p.told.Reset()
		p.Sh(`cd "$1"/projects/*/timeline; `+damage.script, p.State)
		if p.act("s", func() {}); !strings.Contains(p.told.String(), damage.want) || damage.want == "" && p.told.Len() > 0 {
			t.Errorf("after %s guard said %q", damage.script, p.told.String())
		}
	}
	p.rewind(point)
	p.expect("notes", []byte("kept"))
}

func TestReadsAndFileToolsScanNothing(t *testing.T) {
	p := newProject(t, "")
	p.write("edited", []byte("before"))
	p.act("s", func() {})
	p.write("unseen", []byte("a scan would find this"))
	if outcome := p.engine.Admit(guard.Action{Command: "git status | head", Session: "s", Key: "r"}, nil); outcome.Point != "" {
		t.Error("a read has a point")
	}
	edit := guard.Action{Files: []shellparse.FileOp{{Op: shellparse.OpEdit, Path: "edited"}}, Session: "s", Key: "e"}
	point := p.engine.Admit(edit, nil).Point
	p.write("edited", []byte("after"))
	for _, key := range []string{"r", "e"} {
		p.engine.Observe(guard.Event{Kind: guard.ActionEnded, Session: "s", Key: key})
	}
	open, err := timeline.Read(p.workspace(), p.State)
	p.must(err)
	log, err := open.Log()
	if open.Close(); err != nil || log.Touches("unseen") || !log.Touches("edited") {
		t.Errorf("the log has the wrong changes: %v", err)
	}
	p.rewind(point)
	p.expect("edited", []byte("before"))
}

func (p *project) workspace() *workspace.Workspace { return workspace.Open(p.dir, p.Env()) }
