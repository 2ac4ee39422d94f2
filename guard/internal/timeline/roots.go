package timeline

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

// A path outside the project stays covered for rootLife after an action last wanted it.
const (
	rootLife = 24 * time.Hour
	maxRoots = 64
)

// TooWide reports whether a folder is too much to cover: the home folder or one above it, or a whole temp folder.
func TooWide(ws *workspace.Workspace, dir string) bool {
	return system.Paths().IsRoot(dir) || system.Paths().Within(ws.Home, dir) || slices.Contains(ws.Folders(rules.Temp), dir)
}

// cover updates the table's roots for an event. It returns a gap if the project itself cannot be one.
func (t *Timeline) cover(table *snapshot.Table, event Event) (gaps []snapshot.Gap) {
	if t.head.Roots == nil {
		t.head.Roots = map[state.Text]time.Time{}
	}
	if TooWide(t.ws, t.ws.Root) {
		gaps = []snapshot.Gap{{Path: ".", Why: tooWide}}
	} else {
		table.AddRoot(".", false)
		t.coverGitFolder(table, t.ws.Root)
	}
	for _, path := range slices.Concat(event.Folders, event.Paths[:min(len(event.Paths), maxRoots)]) {
		name := snapshot.Name(t.ws.Root, path)
		_, covered := table.Lookup(name)
		switch root := table.Root(name); {
		case covered:
			t.addRoot(table, root, false)
		case root == "":
			t.coverOutside(table, path)
		case event.Exact && !isFolder(path):
			// What a file tool edits is someone's work, even among rebuildable files.
			t.addRoot(table, name, false)
		}
	}
	byAge := slices.SortedFunc(maps.Keys(t.head.Roots), func(a, b state.Text) int {
		return t.head.Roots[b].Compare(t.head.Roots[a])
	})
	for i, name := range byAge {
		// A look must still find what the last action did.
		if event.Kind == BeforeAction && (i >= maxRoots || time.Since(t.head.Roots[name]) > rootLife && !t.isAwaited(name)) {
			table.RemoveRoot(string(name))
			delete(t.head.Roots, name)
		}
	}
	return gaps
}

// isAwaited reports whether an action that may have changed a root has not been followed by a scan.
func (t *Timeline) isAwaited(root state.Text) bool {
	return slices.ContainsFunc(t.head.Running, func(r running) bool {
		return !r.Superseded && r.Time.Sub(t.head.Roots[root]) < rootLife
	})
}

// coverOutside covers the work tree that holds a path, or else the path alone.
func (t *Timeline) coverOutside(table *snapshot.Table, path string) {
	fits := func(dir string) bool { return !TooWide(t.ws, dir) && !system.Paths().Within(t.ws.Root, dir) }
	switch repo := t.ws.RepoOf(path); {
	case repo != nil && fits(repo.Top):
		t.addRoot(table, snapshot.Name(t.ws.Root, repo.Top), false)
		t.coverGitFolder(table, repo.Top)
	case fits(path) && !system.Paths().Within(path, workspace.Resolve(t.stateDir)):
		t.addRoot(table, snapshot.Name(t.ws.Root, path), false)
	case !TooWide(t.ws, path) && path != t.ws.Root:
		// A folder above the project: its other contents.
		entries, _ := os.ReadDir(path)
		for _, entry := range entries[:min(len(entries), maxRoots/2)] {
			t.coverOutside(table, filepath.Join(path, entry.Name()))
		}
	}
}

// coverGitFolder covers the git folder of a work tree, where that lies elsewhere.
func (t *Timeline) coverGitFolder(table *snapshot.Table, top string) {
	if repo := t.ws.RepoOf(top); repo != nil && repo.Top == top {
		name := snapshot.Name(t.ws.Root, repo.CommonDir)
		if root := table.Root(name); root == "" || root == name {
			t.addRoot(table, name, true)
		}
	}
}

func (t *Timeline) addRoot(table *snapshot.Table, name string, isGitFolder bool) {
	if name != "." {
		table.AddRoot(name, isGitFolder)
		t.head.Roots[state.Text(name)] = time.Now().UTC().Truncate(time.Second)
	}
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
