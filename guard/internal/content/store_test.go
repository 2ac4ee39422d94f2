package content

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/internal/need"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, stateDir string) *Store {
	t.Helper()
	s, err := Open(stateDir)
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

func random(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16), byte(seed >> 24)}).Read(data)
	return data
}

func fileWith(t testing.TB, dir string, data []byte) *os.File {
	t.Helper()
	file, err := os.CreateTemp(dir, "")
	check(t, err)
	t.Cleanup(func() { file.Close() })
	_, err = file.Write(data)
	check(t, err)
	return file
}

func wantContent(t testing.TB, s *Store, data []byte) {
	t.Helper()
	if got, err := s.ReadAll(Sum(data)); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("reading %d bytes gave %d, %v", len(data), len(got), err)
	}
}

func TestRoundTrip(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	other := open(t, dir)
	for _, size := range []int{0, 1, mostUnsplit, mostUnsplit + 1, 100 << 10, 300 << 10, bufferSize, bufferSize + 1, 9<<20 + 7} {
		for _, data := range [][]byte{random(size, size), make([]byte, size)} {
			s := open(t, dir)
			if _, err := other.Reader(Sum(append(data, 1))); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("absent content gave %v", err)
			}
			file := fileWith(t, t.TempDir(), append(data, "more"...))
			id, _, err := s.PutFile(file, int64(size))
			check(t, err)
			if summed, err := SumFile(file, int64(size)); id != Sum(data) || summed != id || err != nil || !s.Has(id) {
				t.Fatalf("%d bytes have the ids %s, %s and %s: %v", size, id, summed, Sum(data), err)
			}
			wantContent(t, s, data)
			check(t, s.Flush(true))
			wantContent(t, other, data)
			if _, added, err := other.PutFile(file, int64(size)); added != 0 || err != nil {
				t.Errorf("storing %d bytes again added %d: %v", size, added, err)
			}
			if _, _, err := s.PutFile(file, int64(size+5)); !errors.Is(err, ErrChanged) {
				t.Errorf("a file that shrank gave %v", err)
			}
			s.Close()
		}
	}
}

func put(t testing.TB, stateDir string, contents ...[]byte) {
	t.Helper()
	s, err := Open(stateDir)
	check(t, err)
	defer s.Close()
	for _, data := range contents {
		_, err := s.Put(data)
		check(t, err)
	}
	check(t, s.Flush(false))
}

// diskUsage counts blocks as du does.
func diskUsage(t testing.TB, dir string) (bytes int64) {
	t.Helper()
	seen := map[uint64]bool{}
	check(t, filepath.Walk(dir, func(path string, _ fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		details, err := system.Describe(path)
		if !seen[details.ID] {
			seen[details.ID], bytes = true, bytes+details.Used
		}
		return err
	}))
	return bytes
}

func count(t testing.TB, stateDir, folder string) int {
	t.Helper()
	names, err := listFolder(filepath.Join(storeDir(stateDir), folder))
	check(t, err)
	return len(names)
}

func TestIDIsGits(t *testing.T) {
	data := random(1, 5000)
	git := exec.Command(need.Program(t, "git"), "hash-object", "--stdin")
	git.Dir, git.Stdin = t.TempDir(), bytes.NewReader(data)
	out, err := git.Output()
	check(t, err)
	var id ID
	if check(t, id.UnmarshalText(bytes.TrimSpace(out))); id != Sum(data) || id.UnmarshalText(out[:38]) == nil {
		t.Errorf("git says %s, and Sum %s", out, Sum(data))
	}
}

func TestReadingCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing")
	s := open(t, dir)
	lacking, err := s.Lacks(fileWith(t, t.TempDir(), random(1, leastCloned)), leastCloned, leastCloned)
	if s.Has(Sum(nil)) || lacking != leastCloned || err != nil || s.Flush(true) != nil {
		t.Errorf("an empty store lacks %d bytes: %v", lacking, err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the state folder was made")
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, nil)
	check(t, os.WriteFile(filepath.Join(storeDir(dir), versionFile), []byte("2\n"), 0o600))
	_, openErr := Open(dir)
	_, sweepErr := OpenSweeper(dir)
	for _, err := range []error{openErr, sweepErr} {
		if err == nil || !strings.Contains(err.Error(), "upgrade guard") {
			t.Errorf("got %v", err)
		}
	}
}

func TestManySmallFilesMakeOnePack(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for n := range 3000 {
				if id, err := s.Put(random(n, 1+n*2)); err != nil || !s.Has(id) {
					t.Errorf("content %d is missing: %v", n, err)
				}
			}
		})
	}
	group.Wait()
	check(t, s.Flush(false))
	if packs, loose := count(t, dir, packsDir), count(t, dir, looseDir); packs != 1 || loose != 0 {
		t.Errorf("%d packs and %d loose objects", packs, loose)
	}
	later := open(t, dir)
	for n := range 3000 {
		wantContent(t, later, random(n, 1+n*2))
	}
}

func TestSmallEditsAddLittle(t *testing.T) {
	edits := 1000
	if testing.Short() {
		edits = 100
	}
	names, _ := filepath.Glob("../checkpoint/*.go")
	var source []byte
	for _, name := range names {
		data, err := os.ReadFile(name)
		check(t, err)
		source = append(source, data...)
	}
	for _, size := range []int{2 << 10, 20 << 10, 100 << 10} {
		dir, data, r := t.TempDir(), slices.Clone(source[:size]), rand.New(rand.NewPCG(1, 0))
		put(t, dir, data)
		before := diskUsage(t, dir)
		for n := range edits {
			at := r.IntN(len(data) - 20)
			data = slices.Replace(data, at, at+r.IntN(20), fmt.Appendf(nil, "edit %4d", n)...)
			put(t, dir, data)
		}
		wantContent(t, open(t, dir), data)
		added := diskUsage(t, dir) - before
		if t.Logf("%d edits of %d bytes added %d", edits, size, added); added > int64(edits)*8000 {
			t.Fail()
		}
	}
}

func TestEditOfALargeFileAddsLittle(t *testing.T) {
	dir, data := t.TempDir(), random(1, 8<<20)
	put(t, dir, data)
	s := open(t, dir)
	data = slices.Insert(data, 3<<20, []byte("a new entry")...)
	file, size := fileWith(t, t.TempDir(), data), int64(len(data))
	if clone := (&writer{store: s}).clone(file, size); clone != nil {
		clone.Close()
		t.Skip("this disk has reflinks, whose chunks are fixed")
	}
	lacking, err := s.Lacks(file, size, size)
	check(t, err)
	_, added, err := s.PutFile(file, size)
	if err != nil || added > 300<<10 || lacking == 0 || lacking > added {
		t.Errorf("%d bytes were lacking, and %d added: %v", lacking, added, err)
	}
}

func TestFileThatChangesMeanwhile(t *testing.T) {
	const size = 5 << 20
	s, file := open(t, t.TempDir()), fileWith(t, t.TempDir(), random(1, size))
	var stop atomic.Bool
	var group sync.WaitGroup
	defer group.Wait()
	defer stop.Store(true)
	group.Go(func() {
		for n := 0; !stop.Load(); n++ {
			_, _ = file.WriteAt(random(n, 100), int64(n)*77777%(size-100))
		}
	})
	for _, size := range []int64{size, size, 100 << 10} {
		id, _, err := s.PutFile(file, size)
		check(t, err)
		if data, err := s.ReadAll(id); err != nil || Sum(data) != id {
			t.Fatalf("%s holds %s: %v", id, Sum(data), err)
		}
	}
}

// Whatever happens to a file of the store, content is either right or an error, and putting it again mends it.
func TestDamageIsNoticedAndMended(t *testing.T) {
	for seed := range 60 {
		r, dir := rand.New(rand.NewPCG(uint64(seed), 0)), t.TempDir()
		data := random(seed, []int{10, 9000, 250_000}[seed%3])
		put(t, dir, data)
		files, _ := filepath.Glob(storeDir(dir) + "/[lp]*/*")
		path := files[r.IntN(len(files))]
		stored, err := os.ReadFile(path)
		check(t, err)
		switch seed / 3 % 5 {
		case 0:
			stored = nil
		case 1:
			stored = stored[:r.IntN(len(stored))]
		case 2:
			clear(stored[:len(stored)/2])
		case 3:
			stored[r.IntN(len(stored))]++
		case 4:
			stored[len(stored)-1-r.IntN(footerSize+entrySize)]++
		}
		check(t, os.WriteFile(path, stored, 0o600))
		s := open(t, dir)
		if got, err := s.ReadAll(Sum(data)); err == nil && !bytes.Equal(got, data) || stored == nil && s.Has(Sum(data)) {
			t.Fatalf("seed %d: damaged content passes", seed)
		}
		s.Close()
		put(t, dir, data)
		wantOnly(t, dir, data)
		sweep(t, dir, data)
		wantOnly(t, dir, data)
	}
}

func BenchmarkPut(b *testing.B) {
	for _, stored := range []int{0, 300_000} {
		b.Run(fmt.Sprintf("an edit of 20 KB among %d", stored), func(b *testing.B) {
			dir, data := b.TempDir(), random(1, 20<<10)
			others := make([][]byte, stored)
			for n := range others {
				others[n] = random(n, 50)
			}
			put(b, dir, others...)
			for n := 0; b.Loop(); n++ {
				copy(data[n*997%20000:], fmt.Sprint(n))
				put(b, dir, data)
			}
		})
	}
	b.Run("100000 small files", func(b *testing.B) {
		contents := make([][]byte, 100_000)
		for n := range contents {
			contents[n] = random(n, 500)
		}
		for b.Loop() {
			put(b, b.TempDir(), contents...)
		}
	})
	b.Run("an edit of 100 MB", func(b *testing.B) {
		const size = 100 << 20
		s, file := open(b, b.TempDir()), fileWith(b, b.TempDir(), random(1, size))
		_, _, err := s.PutFile(file, size)
		check(b, errors.Join(err, s.Flush(false)))
		b.SetBytes(size)
		for n := 0; b.Loop(); n++ {
			_, _ = file.WriteAt(random(n, 4096), int64(n)<<20%size)
			_, _, err := s.PutFile(file, size)
			check(b, errors.Join(err, s.Flush(false)))
		}
	})
}
