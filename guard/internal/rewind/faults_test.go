//go:build linux

package rewind_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// kill starts a command, waits until ready and then for up to a delay, and sends SIGKILL. It returns once the git
// processes that the command left behind have ended too, and reports whether the signal came in time.
func (w *world) kill(cmd *exec.Cmd, ready func() bool, longest time.Duration) bool {
	delay := time.Duration(w.Int64N(int64(longest)) >> w.IntN(4))
	ended, inherited, err := os.Pipe()
	check(w.t, err)
	defer ended.Close()
	cmd.ExtraFiles = []*os.File{inherited}
	check(w.t, errors.Join(cmd.Start(), inherited.Close()))
	gone := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, ended)
		close(gone)
	}()
	waits := func(d time.Duration) bool {
		select {
		case <-gone:
			return false
		case <-time.After(d):
			return true
		}
	}
	for !ready() && waits(200*time.Microsecond) { //nolint:revive // it only waits
	}
	waits(delay)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	<-gone
	killed := cmd.ProcessState.ExitCode() < 0
	if w.t.Logf("%q killed after %v: %v", cmd.Args, delay, killed); killed {
		w.counts.faults++
	}
	return killed
}

func always() bool { return true }

func TestKilledRecording(t *testing.T) {
	forSeeds(t, 2, func(w *world) {
		w.populate()
		a := w.agent("night", style(w.seed%2))
		a.run = func(event string, hook func() *exec.Cmd) string {
			if !w.kill(hook(), always, 150*time.Millisecond) || event == "PostToolUse" {
				return ""
			}
			return w.succeed(hook()) // the agent tries again
		}
		a.work(5, everyday...)
		a.rewindToEach(func() { w.kill(w.rewindCommand("--list"), always, 50*time.Millisecond) })
	})
}

func TestKilledRewind(t *testing.T) {
	forSeeds(t, 2, func(w *world) {
		w.populate()
		a := w.anyAgent()
		a.work(4, anything...)
		begun := func() int {
			logs, _ := filepath.Glob(w.State + "/*/*/timeline/log.jsonl")
			log, err := os.ReadFile(pick(a.random, logs...))
			check(w.t, err)
			return bytes.Count(log, []byte(`"kind":"rewind"`))
		}
		a.eachPoint(func(id string, want picture) {
			args := []string{id}
			for range 1 + w.IntN(2) {
				earlier, atOnce := begun(), w.IntN(5) == 0
				w.kill(w.rewindCommand(args...), func() bool { return atOnce || begun() > earlier }, 40*time.Millisecond)
				if args = []string{id}; strings.HasSuffix(a.list()[0], "guard rewind "+id+" (interrupted)") {
					args = nil
				}
			}
			w.rewind(want, args...)
		})
	})
}

// onSmallDisk moves a folder of the box to the small disk. fill leaves only some bytes free there, and free undoes that.
func (w *world) onSmallDisk(move func(dir string)) (fill func(room int64), free func()) {
	dir, err := os.MkdirTemp(os.Getenv(diskVariable), "")
	check(w.t, err)
	w.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	move(dir)
	free = func() { check(w.t, os.WriteFile(dir+"/filler", nil, 0o600)) }
	free()
	return func(room int64) {
		filler, err := os.OpenFile(dir+"/filler", os.O_WRONLY, 0)
		check(w.t, err)
		var disk syscall.Statfs_t
		check(w.t, syscall.Statfs(dir, &disk))
		check(w.t, errors.Join(syscall.Fallocate(int(filler.Fd()), 0, 0, int64(disk.Bavail)*4096-room), filler.Close()))
		w.t.Logf("the disk has %d bytes free", room)
	}, free
}

func TestFullStateDisk(t *testing.T) {
	forSeeds(t, 2, func(w *world) {
		fill, free := w.onSmallDisk(func(dir string) { w.State = dir + "/guard" })
		w.populate()
		a := w.anyAgent()
		a.work(2, everyday...)
		a.prompt()
		for range 4 {
			argv := changes(w.Rand, ".", everyday...)
			p := point{argv[1], w.picture()}
			fill(4096 * w.Int64N(12))
			said := a.shell(argv...) // which must run
			free()
			switch recorded := idOf(a.list(), p) != ""; {
			case strings.Contains(said, "cannot record a point"):
				w.counts.faults++
			case !recorded:
				w.t.Fatalf("the action has no point, and guard said only %q", said)
			default:
				a.points = append(a.points, p)
			}
		}
		a.stop()
		// Nothing tells whose the changes of an action without a point are.
		a.eachPoint(func(id string, want picture) {
			fill(4096 * w.Int64N(12))
			_, status := w.try(w.rewindCommand("--all", id))
			if free(); status == 0 {
				w.same("after a rewind that found room", want, w.picture())
			}
			w.rewind(want, "--all", id)
		})
	})
}

func TestFullProjectDisk(t *testing.T) {
	forSeeds(t, 2, func(w *world) {
		fill, free := w.onSmallDisk(func(dir string) {
			w.Sh(`mv "$HOME" "$1"`, dir)
			w.Home, w.Project = dir+"/home", dir+"/home/project"
		})
		w.populate()
		a := w.anyAgent()
		a.work(5, anything...)
		a.eachPoint(func(id string, want picture) {
			fill(4096 * w.Int64N(4))
			said, status := w.try(w.rewindCommand(id))
			free()
			switch {
			case status == 0:
				w.same("after a rewind that found room", want, w.picture())
				w.counts.rewinds++
				return
			case strings.Contains(said, "only part is restored"):
				w.rewind(want)
			case strings.Contains(said, "nothing was restored"):
				w.rewind(want, id)
			default:
				w.t.Fatalf("a rewind on a full disk said %q", said)
			}
			w.counts.faults++
		})
	})
}

func TestUnreadableAndReadOnly(t *testing.T) {
	forSeeds(t, 2, func(w *world) {
		w.populate()
		a := w.anyAgent()
		a.work(6, "files", "files", "files", "git", "lock", "lock")
		a.eachPoint(func(id string, want picture) {
			said, status := w.try(w.rewindCommand(id))
			w.counts.rewinds++
			unknown := w.counts.faults
			// Of what was unreadable at the point, only the mode is known. All else must come back.
			got := w.picture()
			for _, name := range slices.Sorted(maps.Keys(want.where(isFile))) {
				mode, _, _ := strings.Cut(want[name], " ")
				if owner := mode[max(len(mode)-9, 0):]; mode != "" && (owner[0] != 'r' || mode[0] == 'd' && owner[2] != 'x') {
					gotMode, _, _ := strings.Cut(got[name], " ")
					if mode[0] != 'd' && status == 1 && strings.Contains(said, "unreadable") {
						gotMode = mode // a file that was never read cannot come back, and that is said
					}
					want, got = want.with(picture{name: mode}, name), got.with(picture{name: gotMode}, name)
					w.counts.faults++
				}
			}
			if status != 0 && (status != 1 || w.counts.faults == unknown) {
				w.t.Fatalf("the rewind exited with %d: %s", status, said)
			}
			w.same("after a rewind to "+id, want, got)
		})
	})
}
