package system

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/progent-guard/guard/internal/need"
)

// roleVariable makes the test binary a process that waits, or one that first starts such a process.
const roleVariable = "GUARD_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		m.Run()
		return
	case "parent":
		_, _ = os.Stdin.Read(make([]byte, 1))
		child := inRole(context.Background(), "child")
		if child.Start() != nil {
			return
		}
		fmt.Println(child.Process.Pid)
	}
	time.Sleep(time.Minute)
}

func inRole(ctx context.Context, role string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stdout = append(os.Environ(), roleVariable+"="+role), os.Stdout
	return cmd
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string, flag int) *os.File {
	t.Helper()
	file, err := OpenFile(path, flag, 0o600)
	check(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	file := open(t, path, os.O_RDONLY)
	defer file.Close()
	if got, err := io.ReadAll(file); string(got) != want {
		t.Errorf("%s holds %q, %v, want %q", path, got, err, want)
	}
}

func TestLocksKeepOutOnlyLockers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	check(t, os.WriteFile(path, []byte("1"), 0o600))
	first, second, third := open(t, path, os.O_RDONLY), open(t, path, os.O_RDWR), open(t, path, os.O_RDWR)
	check(t, errors.Join(Lock(first, Shared, AtMost(0)), Lock(second, Shared, AtMost(0))))
	if err := Lock(third, Exclusive, AtMost(time.Millisecond)); !errors.Is(err, ErrBusy) {
		t.Errorf("beside shared locks: %v", err)
	}
	_, err := second.WriteAt([]byte("2"), 0)
	check(t, err)
	Unlock(first)
	Unlock(second)
	check(t, Lock(third, Exclusive, AtMost(0)))
	holds(t, path, "2")
}

func TestAppendAndTruncate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	for _, step := range []struct {
		flag int
		want string
	}{{os.O_CREATE | os.O_EXCL, "x"}, {os.O_CREATE | os.O_APPEND, "xx"}, {os.O_TRUNC, "x"}} {
		_, err := open(t, path, os.O_RDWR|step.flag).WriteString("x")
		check(t, err)
		holds(t, path, step.want)
	}
}

func TestRenameOverAFileThatIsBeingRead(t *testing.T) {
	dir := t.TempDir()
	old, next := filepath.Join(dir, "old"), filepath.Join(dir, "next")
	check(t, errors.Join(os.WriteFile(old, []byte("old"), 0o600), os.WriteFile(next, []byte("next"), 0o600)))
	reader, err := os.Open(old)
	check(t, err)
	defer reader.Close()
	time.AfterFunc(20*time.Millisecond, func() { reader.Close() })
	check(t, Rename(next, old))
	holds(t, old, "next")
}

func TestAnUnnamedFileLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	file, err := CreateUnnamed(dir)
	check(t, err)
	_, err = file.WriteString("data")
	check(t, errors.Join(err, file.Close()))
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}

func TestHardLinksShareAnID(t *testing.T) {
	dir := t.TempDir()
	a, b, c := filepath.Join(dir, "a"), filepath.Join(dir, "b"), filepath.Join(dir, "c")
	check(t, errors.Join(os.WriteFile(a, nil, 0o600), os.Link(a, b), os.WriteFile(c, nil, 0o600)))
	id := func(path string) uint64 {
		details, err := Describe(path)
		check(t, err)
		return details.ID
	}
	if id(a) != id(b) || id(a) == id(c) || !HasOtherLinks(a) || HasOtherLinks(c) {
		t.Errorf("ids %d, %d, %d; other links: %v, %v", id(a), id(b), id(c), HasOtherLinks(a), HasOtherLinks(c))
	}
}

func TestTheFirstPointerStays(t *testing.T) {
	name := filepath.Join(t.TempDir(), "pin")
	check(t, CreatePointer(name, "first"))
	err := CreatePointer(name, "second")
	if got, _ := ReadPointer(name); got != "first" || !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %q, %v", got, err)
	}
}

// On Windows this link is a junction.
func TestALinkToAFolder(t *testing.T) {
	need.Symlinks(t)
	dir, target := t.TempDir(), t.TempDir()
	check(t, os.WriteFile(filepath.Join(target, "inside"), []byte("x"), 0o600))
	folder, err := os.OpenRoot(dir)
	check(t, err)
	defer folder.Close()
	check(t, folder.WriteFile("link", nil, 0o400))
	check(t, errors.Join(Symlink(folder, target, "temp"), Replace(folder, "temp", "link")))
	link := filepath.Join(dir, "link")
	holds(t, filepath.Join(link, "inside"), "x")
	info, err := os.Lstat(link)
	check(t, err)
	if got, err := os.Readlink(link); got != target || info.Mode().Type() != fs.ModeSymlink {
		t.Errorf("got %v to %q, %v", info.Mode(), got, err)
	}
	if file, err := OpenNoFollow(link); err == nil {
		file.Close()
		t.Error("the link was followed")
	}
}

func TestAGroupEndsAsAWhole(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output, sink, err := os.Pipe()
	check(t, err)
	defer output.Close()
	cmd := inRole(ctx, "parent")
	cmd.Stdout = sink
	input, err := cmd.StdinPipe()
	check(t, err)
	check(t, errors.Join(StartGroup(cmd), sink.Close(), input.Close()))
	lines := bufio.NewReader(output)
	line, _ := lines.ReadString('\n')
	if child, _ := strconv.Atoi(strings.TrimSpace(line)); child == 0 || !IsRunning(child) {
		t.Fatalf("no child runs: %q", line)
	}
	cancel()
	_ = cmd.Wait()
	closed := make(chan struct{})
	go func() { _, _ = lines.ReadByte(); close(closed) }()
	select {
	case <-closed:
	case <-time.After(30 * time.Second):
		t.Error("the child still holds its output")
	}
	if IsRunning(cmd.Process.Pid) {
		t.Error("the parent still runs")
	}
}
