package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

func BenchmarkSave(b *testing.B) {
	for _, test := range []struct{ name, setup, effects string }{
		{"10000 files", manyFiles, "delete many"},
		{"1 MB", "head -c 1000000 /dev/urandom >big", "delete big"},
		{"200 MB", "head -c 200000000 /dev/urandom >big", "delete big"},
	} {
		b.Run(test.name, func(b *testing.B) {
			f := inBox(scratch.New(b))
			f.Sh(test.setup)
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				f.Sh(`rm -rf "$1"; sync`, f.State)
				b.StartTimer()
				f.save(test.effects)
			}
		})
		b.Run(test.name+" again", func(b *testing.B) {
			f := inBox(scratch.New(b))
			f.Sh(test.setup)
			f.save(test.effects)
			for b.Loop() {
				f.save(test.effects)
			}
		})
	}
}

// BenchmarkSaveAmongMany times a hook call that saves, in a project that has checkpoints already.
func BenchmarkSaveAmongMany(b *testing.B) {
	for _, count := range []int{0, 21_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			f, guard := inBox(scratch.New(b)), scratch.Guard(b)
			c, err := f.store.Find(f.open(), f.save("delete notes.txt").ID)
			data, readErr := os.ReadFile(c.path())
			for n := range count {
				c.ID, c.order = fmt.Sprintf("%06x", n), int64(n)
				err = errors.Join(err, os.WriteFile(c.path(), data, 0o600))
			}
			if err = errors.Join(err, readErr); err != nil {
				b.Fatal(err)
			}
			f.enforce()
			f.Sh("sync")
			call := fmt.Sprintf(`{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": %q, "tool_name": "Bash",
				"tool_input": {"command": "rm notes.txt"}}`, f.Project)
			for b.Loop() {
				hook := f.Command(guard, "hook", "claude")
				hook.Stdin = strings.NewReader(call)
				if out, err := hook.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("saved")) {
					b.Fatalf("%v: %s", err, out)
				}
			}
		})
	}
}

// BenchmarkProcess times whole runs of guard. Each line keeps its command from running, in a way
// that guard cannot foresee.
func BenchmarkProcess(b *testing.B) {
	for _, test := range []struct{ name, setup, line string }{
		{"no checkpoint", "", "[ $RANDOM = x ] && ls src; true"},
		{"few files", "", "[ $RANDOM = x ] && rm -r src notes.txt .env; true"},
		{"git reset", "", "[ $RANDOM = x ] && git reset --hard; true"},
		{"branch", "", "[ $RANDOM = x ] && git branch -D feature; true"},
		{"10000 files", manyFiles, "[ $RANDOM = x ] && rm -r many; true"},
	} {
		b.Run(test.name, func(b *testing.B) {
			f, guard := inBox(scratch.New(b)), scratch.Guard(b)
			f.Sh(test.setup)
			for b.Loop() {
				out, err := f.Command(guard, "-c", test.line).CombinedOutput()
				if err != nil || bytes.Contains(out, []byte("saved")) == (test.name == "no checkpoint") {
					b.Fatalf("%v: %s", err, out)
				}
			}
		})
	}
}

const manyFiles = `for d in {1..100}; do mkdir -p many/$d; for f in {1..100}; do printf '%500s' $d.$f >many/$d/$f; done; done`

// BenchmarkCopy is the yardstick for saving 10,000 files.
func BenchmarkCopy(b *testing.B) {
	f := inBox(scratch.Empty(b))
	f.Sh(manyFiles)
	for n := 0; b.Loop(); n++ {
		cp := f.Command("cp", "-a", "many", fmt.Sprint("copy", n))
		if cp.Stderr = os.Stderr; cp.Run() != nil {
			b.Fatal("cp failed")
		}
	}
}
