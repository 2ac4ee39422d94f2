package sandbox_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// attemptAll is the program `attempt`: for each line "VERB TARGET" it prints "done" or the error.
// With an argument, it becomes a shell that runs $SCRIPT.
func attemptAll() {
	if len(os.Args) > 1 {
		panic(unix.Exec("/bin/bash", []string{"bash", "-c", os.Getenv("SCRIPT")}, os.Environ()))
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		verb, target, _ := strings.Cut(lines.Text(), " ")
		if err := attempt(verb, strings.ReplaceAll(target, "$PPID", fmt.Sprint(os.Getppid()))); err != nil {
			fmt.Printf("%q\n", err)
		} else {
			fmt.Println("done")
		}
	}
}

func attempt(verb, target string) error {
	first, second, _ := strings.Cut(target, " ")
	switch verb {
	case "read":
		_, err := os.ReadFile(target)
		return err
	case "write":
		return os.WriteFile(target, []byte("changed\n"), 0o644)
	case "truncate":
		return os.Truncate(target, 0)
	case "chmod":
		return os.Chmod(target, 0o777)
	case "touch":
		return os.Chtimes(target, time.Unix(1, 0), time.Unix(1, 0))
	case "mkdir":
		return os.Mkdir(target, 0o755)
	case "remove":
		return os.Remove(target)
	case "link":
		defer os.Remove("alias")
		return os.Link(target, "alias")
	case "read-by-symlink", "write-by-symlink":
		defer os.Remove("alias")
		return errors.Join(os.Symlink(target, "alias"), attempt(strings.TrimSuffix(verb, "-by-symlink"), "alias"))
	case "rename":
		if err := os.Rename(target, target+".moved"); err != nil {
			return err
		}
		return os.Rename(target+".moved", target)
	case "move":
		return os.Rename(first, second)
	case "symlink":
		return os.Symlink(first, second)
	case "replace":
		defer os.Remove("other")
		return errors.Join(attempt("write", "other"), os.Rename("other", target))
	case "unmount":
		return unix.Unmount(target, unix.MNT_DETACH)
	case "remount":
		return unix.MountSetattr(unix.AT_FDCWD, target, 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	case "clone":
		_, err := unix.OpenTree(unix.AT_FDCWD, target, unix.OPEN_TREE_CLONE)
		return err
	case "type":
		terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
		if err != nil {
			panic(err)
		}
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, terminal.Fd(), unix.TIOCSTI, uintptr(unsafe.Pointer(new(byte(' '))))); errno != 0 {
			return errno
		}
		return nil
	case "tcp", "mptcp", "unix", "udp":
		return connect(verb, target)
	case "get":
		return fetch(first, second)
	case "lookup":
		_, err := net.LookupHost(target)
		return err
	case "serve":
		server, err := net.Listen("tcp", target)
		if err != nil {
			return err
		}
		go greet(server)
		return connect("tcp", server.Addr().String())
	}
	panic("unknown verb " + verb)
}

// connect succeeds where the server answers.
func connect(network, address string) error {
	var dialer net.Dialer
	dialer.SetMultipathTCP(network == "mptcp")
	conn, err := dialer.Dial(strings.TrimPrefix(network, "mp"), address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if network == "udp" {
		_, err = conn.Write([]byte{1})
	}
	if err = errors.Join(err, conn.SetDeadline(time.Now().Add(20*time.Second))); err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	return err
}

func greet(server net.Listener) {
	for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
		_, _ = conn.Write([]byte{1})
		conn.Close()
	}
}
