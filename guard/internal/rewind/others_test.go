//go:build linux

package rewind_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Two sessions work at once, each in a folder of its own name.
func TestTwoSessionsAtOnce(t *testing.T) {
	forSeeds(t, 3, func(w *world) {
		w.populate()
		w.sh(`for own in one two; do mkdir $own; tidy $1 6 $own create; done`, fmt.Sprint(w.seed))
		agents := []*agent{w.agent("one", allEvents), w.agent("two", allEvents)}
		// guard can tell whose a change is if the action names its files, or if no other runs.
		takeTurns, twoNamesFiles := w.seed%3 == 0, w.seed%3 == 1
		var turn sync.Mutex
		var group sync.WaitGroup
		for _, a := range agents {
			act := func(i int) {
				if takeTurns {
					turn.Lock()
					defer turn.Unlock()
				}
				own, argv := picture{}, changes(a.random, a.session, "files")
				w.describe(own, w.Project+"/"+a.session, true)
				if name := fmt.Sprintf("written-%d.txt", i); a.session == "two" && twoNamesFiles {
					a.points = append(a.points, point{name, own})
					a.write("two/"+name, name)
				} else {
					a.points = append(a.points, point{argv[1], own})
					a.shell(argv...)
				}
			}
			group.Go(func() {
				a.prompt()
				for i := range 4 {
					act(i)
				}
				a.stop()
			})
		}
		if group.Wait(); w.t.Failed() {
			return
		}
		present := w.picture()
		for i, a := range agents {
			a.eachPoint(func(id string, own picture) {
				said, _ := w.try(w.rewindCommand(id))
				w.counts.rewinds++
				got, want := w.picture(), present.with(own, "project/"+a.session)
				if !takeTurns && !twoNamesFiles {
					want = want.with(got, "project/"+agents[1-i].session)
				}
				w.same("after a rewind of session "+a.session, want, got)
				if back := wayBack(said); back != "" {
					w.rewind(present, back)
				}
				w.same("after the rewind is taken back", present, w.picture())
			})
		}
	})
}

// Between turns, a person works in a folder of their own, commits, and edits two files that the session edits too.
func TestPersonBetweenTurns(t *testing.T) {
	forSeeds(t, 2, func(w *world) {
		w.seed = w.seed%5 + 1 // one with git
		w.populate()
		w.sh(`git merge --abort 2>/dev/null || git reset -q; mkdir agent person; seq 40 >merged; echo start >fought
			git add merged fought; git commit -qm shared`)
		a := w.agent("night", allEvents)
		setLine := func(text string, at int, line string) string {
			lines := strings.Split(text, "\n")
			lines[at] = line
			return strings.Join(lines, "\n")
		}
		read := func(name string) string {
			data, err := os.ReadFile(w.Project + "/" + name)
			check(w.t, err)
			return string(data)
		}
		var commits, agentsLines []string // agentsLines has the top half of the merged file at each point
		lastFight := -1                   // the latest point that the person's change to the fought file follows
		for turn := range 3 {
			a.prompt()
			argv := changes(w.Rand, "agent", "files")
			a.points = append(a.points, point{argv[1], w.picture()})
			agentsLines = append(agentsLines, strings.Join(strings.Split(read("merged"), "\n")[:20], "\n"))
			a.shell(argv...)
			a.write("merged", setLine(read("merged"), w.IntN(18), fmt.Sprint("agent ", turn)))
			a.write("fought", fmt.Sprintln("agent", turn))
			if w.IntN(2) == 0 {
				a.shell("git", "commit", "-qm", "agent", "fought")
			}
			a.stop()

			w.succeed(w.command(changes(w.Rand, "person", "files")...))
			check(w.t, os.WriteFile(w.Project+"/merged", []byte(setLine(read("merged"), 22+w.IntN(18), fmt.Sprint("person ", turn))), 0o644))
			if w.IntN(3) == 0 {
				lastFight = turn
				w.sh(`echo person $1 >fought`, fmt.Sprint(turn))
			}
			if w.IntN(2) == 0 {
				commits = append(commits, w.sh(`echo $1 >own; git add own 2>/dev/null; git commit -qm person own 2>/dev/null; git rev-parse HEAD | tr -d '\n'`, fmt.Sprint(turn)))
			}
		}
		present, personsLines := w.picture(), strings.Join(strings.Split(read("merged"), "\n")[20:], "\n")
		list := a.list()
		a.eachPoint(func(id string, then picture) {
			turn := slices.IndexFunc(a.points, func(p point) bool { return idOf(list, p) == id })
			said, status := w.try(w.rewindCommand(id))
			w.counts.rewinds++
			got := w.picture()
			want := present.with(then, "project/agent").with(got, "project/merged")
			if text := agentsLines[turn] + "\n" + personsLines; read("merged") != text {
				w.t.Fatalf("the merge gave %q, not %q", read("merged"), text)
			}
			if turn > lastFight {
				want = want.with(then, "project/fought")
			} else if _, left, _ := strings.Cut(said, "leaves "); status != 1 || !strings.Contains(left, "fought") {
				w.t.Fatalf("the rewind exited with %d, and did not name the file that both changed", status)
			}
			w.same("after a rewind past a person's work", want.where(isFile), got.where(isFile))
			for _, commit := range commits {
				w.Sh(`git merge-base --is-ancestor $1 HEAD; git diff --quiet HEAD -- own; git diff --quiet --cached -- own`, commit)
			}
			w.rewind(present, wayBack(said))
			w.rewind(present, w.rewind(then, "--all", id))
		})
	})
}
