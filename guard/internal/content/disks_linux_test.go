package content

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/progent-guard/guard/internal/need"
)

// onDisk returns a folder on which a script has mounted a disk; the script gets it as $1. The mount is private to
// a new process, which runs the test again. In the first process, onDisk returns "".
func onDisk(t *testing.T, script string) string {
	const variable = "GUARD_TEST_DISK"
	if dir := os.Getenv(variable); dir != "" {
		return dir
	}
	dir := filepath.Join(t.TempDir(), "disk")
	check(t, os.Mkdir(dir, 0o700))
	args := []string{"--mount", "sh", "-ec", script + ` || exit 77; exec "$0" -test.v "-test.run=^$2\$"`, os.Args[0], dir, t.Name()}
	if os.Getuid() != 0 {
		args = append([]string{"--map-root-user"}, args...)
	}
	unshare := need.Program(t, "unshare")
	if out, err := exec.Command(unshare, append(args[:len(args)-6:len(args)-6], "true")...).CombinedOutput(); err != nil {
		need.Lacking(t, "no mount namespace: %s", out)
	}
	child := exec.Command(unshare, args...)
	child.Env = append(os.Environ(), variable+"="+dir)
	out, err := child.CombinedOutput()
	if child.ProcessState.ExitCode() == 77 {
		t.Skipf("cannot mount the disk: %s", out)
	}
	t.Logf("%s", out)
	check(t, err)
	return ""
}

func freeSpace(t *testing.T, dir string) int64 {
	folder, err := os.Open(dir)
	check(t, err)
	defer folder.Close()
	var stat syscall.Statfs_t
	check(t, errors.Join(folder.Sync(), syscall.Statfs(dir, &stat)))
	return int64(stat.Bfree) * int64(stat.Bsize) //nolint:unconvert // its type depends on the processor
}

func TestReflinks(t *testing.T) {
	if testing.Short() {
		t.Skip("makes a file system")
	}
	dir := onDisk(t, `truncate -s 320M "$1.img" && mkfs.xfs -q "$1.img" && mount -o loop "$1.img" "$1"`)
	if dir == "" {
		return
	}
	const size = 40<<20 + 123
	versions := [][]byte{random(1, size)}
	file := fileWith(t, dir, versions[0])
	check(t, file.Sync())
	free := freeSpace(t, dir)
	for n := range 4 {
		s := open(t, dir)
		_, added, err := s.PutFile(file, size)
		check(t, errors.Join(err, s.Flush(true)))
		if n > 0 && added > 2*clonedChunkSize {
			t.Errorf("a changed page added %d bytes", added)
		}
		if _, _, err := s.PutFile(file, size+1); !errors.Is(err, ErrChanged) {
			t.Errorf("a file that shrank gave %v", err)
		}
		s.Close()
		next, at := append([]byte(nil), versions[n]...), (n+1)<<22
		copy(next[at:], random(n+2, 4096))
		_, err = file.WriteAt(next[at:at+4096], int64(at))
		check(t, errors.Join(err, file.Sync()))
		versions = append(versions, next)
	}
	wantOnly(t, dir, versions[:4]...)
	sweep(t, dir, versions[2:4]...)
	wantOnly(t, dir, versions[2:4]...)
	used := free - freeSpace(t, dir)
	if t.Logf("four versions of %d bytes took %d", size, used); used > size/8 {
		t.Fail()
	}
}

func TestFullAndReadOnlyDisk(t *testing.T) {
	dir := onDisk(t, `mount -t tmpfs -o size=8m tmpfs "$1"`)
	if dir == "" {
		return
	}
	kept := [][]byte{random(1, 3<<20), random(2, 100), random(3, 50_000)}
	put(t, dir, append(kept[:1:1], random(4, 3<<20), random(5, 250_000))...)
	put(t, dir, kept[1], kept[2], random(6, 100))

	s := open(t, dir)
	small, err := s.Put([]byte("lost with its batch"))
	check(t, err)
	if _, err := s.Put(random(7, 4<<20)); !errors.Is(err, syscall.ENOSPC) || s.Flush(true) == nil || s.Has(small) {
		t.Errorf("a put that does not fit gave %v", err)
	}
	s.Close()
	if count(t, dir, tempDir) > 0 {
		t.Error("the failed batch takes space")
	}

	if os.WriteFile(filepath.Join(dir, "filler"), make([]byte, 8<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	sweep(t, dir, kept...)
	if free := freeSpace(t, dir); free < 3<<20 {
		t.Errorf("a sweep of the full disk freed %d bytes", free)
	}
	check(t, syscall.Mount("", dir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	wantOnly(t, dir, kept...)
	if _, err := open(t, dir).Put(nil); !errors.Is(err, syscall.EROFS) {
		t.Errorf("a put on a read-only disk gave %v", err)
	}
}
