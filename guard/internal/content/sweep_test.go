package content

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/progent-guard/guard/guard/internal/system"
)

// sweep removes all but some content, and returns the size of that.
func sweep(t testing.TB, stateDir string, keep ...[]byte) int64 {
	t.Helper()
	w, err := OpenSweeper(stateDir)
	check(t, err)
	defer w.Close()
	tally := w.NewTally()
	for _, data := range keep {
		tally.Add([]ID{Sum(data)})
	}
	check(t, w.Sweep(tally, time.Now()))
	return tally.Bytes()
}

// wantOnly reads content from a store that it opens only for that.
func wantOnly(t testing.TB, stateDir string, contents ...[]byte) {
	t.Helper()
	s := open(t, stateDir)
	defer s.Close()
	for _, data := range contents {
		wantContent(t, s, data)
	}
}

func TestSweepKeepsExactlyWhatIsCounted(t *testing.T) {
	for seed := range uint64(3) {
		r, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		var kept, dropped [][]byte
		for range 8 {
			for range 1 + r.IntN(5) {
				var batch [][]byte
				for range []int{1, 3, 150}[r.IntN(3)] {
					batch = append(batch, random(r.Int(), 20+r.IntN(6000)))
				}
				batch = append(batch, random(r.Int(), 20+r.IntN(1<<(10+r.IntN(12)))))
				if len(kept) > 0 {
					// This shares chunks with other content.
					batch = append(batch, append(random(r.Int(), 20), kept[r.IntN(len(kept))]...))
				}
				put(t, dir, batch...)
				kept = append(kept, batch...)
			}
			kept = slices.DeleteFunc(kept, func(data []byte) bool {
				drop := r.IntN(3) == 0
				if drop {
					dropped = append(dropped, data)
				}
				return drop
			})
			size := sweep(t, dir, kept...)
			wantOnly(t, dir, kept...)
			if used := diskUsage(t, dir); used > size+size/20+200<<10 || count(t, dir, looseDir) > 0 || count(t, dir, packsDir) > 8 {
				t.Fatalf("seed %d: %d bytes take %d, in %d packs", seed, size, used, count(t, dir, packsDir))
			}
		}
		s := open(t, dir)
		if i := slices.IndexFunc(dropped, func(data []byte) bool { return s.Has(Sum(data)) }); i >= 0 {
			t.Errorf("seed %d: %d dropped bytes are still there", seed, len(dropped[i]))
		}
	}
}

func TestSweepYieldsToAnOpenStore(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, nil)
	open(t, dir)
	if _, err := OpenSweeper(dir); !errors.Is(err, system.ErrBusy) {
		t.Errorf("got %v", err)
	}
}

func numbered(n int) []byte { return random(n, []int{100, 30_000, 250_000, 2 << 20}[n%4]) }

// lastFew returns what the child of TestKill keeps once it has stored content n.
func lastFew(n int) (contents [][]byte) {
	for i := max(n-5, 0); i <= n; i++ {
		contents = append(contents, numbered(i))
	}
	return contents
}

func TestKill(t *testing.T) {
	const dirVariable, nextVariable = "GUARD_TEST_STORE", "GUARD_TEST_NEXT"
	if dir := os.Getenv(dirVariable); dir != "" {
		for n, _ := strconv.Atoi(os.Getenv(nextVariable)); ; n++ {
			put(t, dir, numbered(n))
			fmt.Println(n)
			if n%3 == 0 {
				sweep(t, dir, lastFew(n)...)
			}
		}
	}
	if testing.Short() {
		t.Skip("kills many processes")
	}
	dir, r, last := t.TempDir(), rand.New(rand.NewPCG(1, 0)), -1
	for range 60 {
		child := exec.Command(os.Args[0], "-test.run=^TestKill$")
		child.Env = append(os.Environ(), dirVariable+"="+dir, fmt.Sprint(nextVariable, "=", last+1))
		out, err := child.StdoutPipe()
		check(t, errors.Join(err, child.Start()))
		time.AfterFunc(time.Duration(r.IntN(80_000))*time.Microsecond, func() { _ = child.Process.Kill() })
		for lines := bufio.NewScanner(out); lines.Scan(); {
			last, err = strconv.Atoi(lines.Text())
			check(t, err)
		}
		_ = child.Wait()
		wantOnly(t, dir, lastFew(last)...)
		s := open(t, dir)
		for n := max(last-12, 0); n < last+2; n++ {
			if s.Has(Sum(numbered(n))) {
				wantContent(t, s, numbered(n))
			}
		}
		s.Close()
	}
	if size := sweep(t, dir, lastFew(last)...); last < 0 || diskUsage(t, dir) > size+size/20+200<<10 {
		t.Errorf("after content %d, %d bytes take %d", last, size, diskUsage(t, dir))
	}
}
