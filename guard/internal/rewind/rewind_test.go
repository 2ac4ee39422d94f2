//go:build linux

package rewind_test

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	everyday = []string{"files", "files", "files", "git", "git", "stage"}
	anything = slices.Concat(everyday, everyday, []string{"wreck"})
)

// rewindToEach goes to each point, and takes some of those rewinds back.
func (a *agent) rewindToEach(before func()) {
	present := a.picture()
	a.eachPoint(func(id string, want picture) {
		before()
		if back := a.rewind(want, id); back != "" && a.IntN(2) == 0 {
			before()
			a.rewind(present, back)
		} else {
			present = a.picture()
		}
	})
}

func TestOneShortSession(t *testing.T) {
	forSeeds(t, 1, func(w *world) {
		w.populate()
		a := w.anyAgent()
		a.work(2, everyday...)
		a.rewindToEach(func() {})
	})
}

func TestEachPoint(t *testing.T) {
	forSeeds(t, 4, func(w *world) {
		w.populate()
		a := w.anyAgent()
		a.work(6, anything...)
		a.rewindToEach(func() {})
	})
}

func TestAfterGitCollectsGarbage(t *testing.T) {
	forSeeds(t, 2, func(w *world) {
		w.populate()
		// Expiring the reflog of refs/stash drops the stashes, so that is left to the session's own actions.
		collect := func() {
			w.Sh(`find . -name .git -prune -print0 | while read -rd '' dir; do (
				cd "${dir%.git}"; rm -f "$(git rev-parse --git-path ORIG_HEAD)"
				git -c gc.refs/stash.reflogExpire=never -c gc.refs/stash.reflogExpireUnreachable=never \
					-c gc.reflogExpire=now -c gc.reflogExpireUnreachable=now gc -q --prune=now) || true; done`)
		}
		a := w.anyAgent()
		a.prompt()
		for range 5 {
			a.act("files", "git", "git", "stage", "collect")
			collect()
		}
		a.stop()
		a.rewindToEach(collect)
	})
}

func TestByPathTouchesNothingElse(t *testing.T) {
	forSeeds(t, 2, func(w *world) {
		w.populate()
		a := w.anyAgent()
		a.work(5, everyday...)
		present := w.picture()
		a.eachPoint(func(id string, then picture) {
			all := maps.Clone(present)
			maps.Copy(all, then)
			path := pick(w.Rand, slices.Sorted(maps.Keys(all.where(func(name string) bool {
				// Its folder is there on both sides, and it holds no repository, whose refs no path names.
				inFolder := strings.HasPrefix(present[filepath.Dir(name)], "d") && strings.HasPrefix(then[filepath.Dir(name)], "d")
				return present[name] != then[name] && inFolder && name != "project" && isFile(name+"/") &&
					len(all.where(func(other string) bool { return within(other, name) && !isFile(other+"/") })) == 0
			})))...)
			if path == "" {
				return
			}
			said := w.succeed(w.rewindCommand(id, "--", strings.TrimPrefix(path, "project/")))
			w.counts.rewinds++
			got, want := w.picture(), present.with(then, path)
			for name := range got.where(func(name string) bool { return strings.HasSuffix(name, "/.git/index") }) {
				// The path's own entries go back with it.
				isOwn := func(line string) bool { return within(entryPath(name, line), path) }
				want[name] = strings.Join(slices.DeleteFunc(strings.Split(want[name], "\n"), isOwn), "\n")
				got[name] = strings.Join(slices.DeleteFunc(strings.Split(got[name], "\n"), isOwn), "\n")
			}
			w.same("after a rewind of "+path, want, got)
			w.rewind(present, wayBack(said))
		})
	})
}

func TestRecordingChangesNothing(t *testing.T) {
	forSeeds(t, 2, func(w *world) {
		w.seed = w.seed%5 + 1 // one with git
		w.populate()
		w.SetTraps(strings.Fields(w.Sh(`for top in . sub nested; do if [ -e $top/.git ]; then echo $top; fi; done`))...)
		untouched := func(cmd *exec.Cmd) string {
			before, after := picture{}, picture{}
			w.Sh(`: >../sprung`)
			w.describe(before, w.Home, false)
			said := w.succeed(cmd)
			w.describe(after, w.Home, false)
			if !maps.Equal(before, after) {
				w.t.Fatalf("%q changed %q", cmd.Args, slices.Collect(maps.Keys(after.where(func(name string) bool { return before[name] != after[name] }))))
			}
			return said
		}
		a := w.agent("night", allEvents)
		a.run = func(_ string, hook func() *exec.Cmd) string { return untouched(hook()) }
		a.prompt()
		for range 5 {
			a.shell(changes(w.Rand, ".", everyday...)...)
			w.counts.points++
		}
		a.stop()
		untouched(w.rewindCommand("--list"))
		untouched(w.rewindCommand("--diff", "session"))
	})
}
