package content

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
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
