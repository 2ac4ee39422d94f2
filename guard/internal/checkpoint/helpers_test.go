package checkpoint

import (
	"hash/crc32"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// sample skips all but about one subtest in n under -short. The name decides, so the sample is fixed.
func sample(t *testing.T, n uint32) {
	if testing.Short() && crc32.ChecksumIEEE([]byte(t.Name()))%n != 0 {
		t.Skip("not in the sample of -short")
	}
}

type fixture struct {
	*scratch.Box
	store Store
}

func inBox(box *scratch.Box) fixture { return fixture{box, NewStore(box.State, Limits{})} }

func (f fixture) open() *workspace.Workspace { return workspace.Open(f.Project, f.Env()) }

// request builds a request from a list of effects such as "delete src, discard stash@{0}".
func (f fixture) request(list string) Request {
	request := Request{Action: list}
	for item := range strings.SplitSeq(list, ", ") {
		verb, object, _ := strings.Cut(item, " ")
		path := filepath.Join(f.Project, object)
		e := shellparse.Effect{Kind: shellparse.Kind(verb), Dir: f.Project, Path: path, Resolved: path, Reach: shellparse.Tree}
		switch verb {
		case "somewhere":
			e.Kind, e.Reach = shellparse.Delete, shellparse.Somewhere
		case "unstage":
			e.Kind, e.Ref = shellparse.Discard, "index"
		case "discard":
			e = shellparse.Effect{Kind: shellparse.Discard, Dir: f.Project, Ref: object}
		case "git":
			e = shellparse.Effect{Kind: shellparse.Run, Command: &shellparse.Command{Program: "git", Argv: strings.Fields(item)}}
		}
		request.Effects = append(request.Effects, e)
	}
	return request
}

func (f fixture) save(list string) Saved {
	f.TB.Helper()
	saved, err := f.store.Save(f.open(), f.request(list))
	if err != nil || saved.ID == "" {
		f.TB.Fatalf("saving before %s gave %+v, %v", list, saved, err)
	}
	return saved
}

func (f fixture) plan(id string, names ...string) (*Undo, error) {
	ws := f.open()
	c, err := f.store.Find(ws, id)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(f.Project, name))
	}
	undo, err := f.store.Plan(ws, c, paths)
	if err == nil {
		f.TB.Cleanup(undo.Close)
	}
	return undo, err
}

func (f fixture) undo(id string, names ...string) *Undo {
	f.TB.Helper()
	undo, err := f.plan(id, names...)
	if err == nil {
		_, err = undo.Apply()
	}
	if err != nil {
		f.TB.Fatalf("undo: %v", err)
	}
	return undo
}

func (f fixture) same(when string, want, got map[string]string) {
	f.TB.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.TB.Fatalf("%s (-want +got):\n%s", when, diff)
	}
}
