package sandbox

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// tailSize is how much of a stream is searched for the cause of a failure.
const tailSize = 64 << 10

// watchOutput lets guard read the end of what a command writes to stderr, and to stdout if that is the same file
// or withStdout is set. Call started once the command has inherited the streams, and then ended.
// A terminal stays as it is, and is not read.
func watchOutput(withStdout bool) (started func(), ended func() string) {
	var stats [3]unix.Stat_t
	_, _ = unix.Fstat(1, &stats[1]), unix.Fstat(2, &stats[2])
	streams := [][]int{{2}}
	if stats[1].Dev == stats[2].Dev && stats[1].Ino == stats[2].Ino {
		streams = [][]int{{2, 1}}
	} else if withStdout {
		streams = append(streams, []int{1})
	}
	var relays []*relay
	var tails []func() []byte
	for _, fds := range streams {
		switch stat := stats[fds[0]]; stat.Mode & unix.S_IFMT {
		case unix.S_IFREG:
			tails = append(tails, watchFile(fds[0], stat.Size))
		case unix.S_IFIFO, unix.S_IFSOCK:
			if r, err := newRelay(fds); err == nil {
				relays, tails = append(relays, r), append(tails, r.finish)
			}
		}
	}
	started = func() {
		for _, r := range relays {
			r.start()
		}
	}
	return started, func() (text string) {
		for _, tail := range tails {
			text += string(tail()) + "\n"
		}
		return text
	}
}

// watchFile returns a function that reads back what has been added to the file behind a descriptor.
func watchFile(fd int, size int64) func() []byte {
	file, err := os.Open("/proc/self/fd/" + strconv.Itoa(fd))
	return func() []byte {
		if err != nil {
			return nil
		}
		defer file.Close()
		end, _ := file.Seek(0, io.SeekEnd)
		tail, _ := io.ReadAll(io.NewSectionReader(file, max(size, end-tailSize), tailSize))
		return tail
	}
}

// A relay puts a pipe of guard's own before one that the command would inherit.
type relay struct {
	fds      []int
	from, to *os.File
	tail     []byte
	done     chan error
}

func newRelay(fds []int) (*relay, error) {
	original, err := unix.FcntlInt(uintptr(fds[0]), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	r := &relay{fds: fds, to: os.NewFile(uintptr(original), "output"), done: make(chan error, 1)}
	var input *os.File
	if r.from, input, err = os.Pipe(); err != nil {
		return nil, errors.Join(err, r.to.Close())
	}
	defer input.Close()
	for _, fd := range fds {
		_ = unix.Dup2(int(input.Fd()), fd) // both are open
	}
	return r, nil
}

// start gives guard its own streams back, and passes on what the command writes.
func (r *relay) start() {
	raw, _ := r.to.SyscallConn() // unlike Fd, this leaves the caller's stream in its mode
	_ = raw.Control(func(original uintptr) {
		for _, fd := range r.fds {
			_ = unix.Dup2(int(original), fd)
		}
	})
	go func() {
		_, err := io.Copy(r, struct{ io.Reader }{r.from})
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			r.from.Close() // if the reader has gone, the command must notice
		}
		r.done <- err
	}()
}

func (r *relay) Write(data []byte) (int, error) {
	if r.tail = append(r.tail, data...); len(r.tail) > 2*tailSize {
		r.tail = append(r.tail[:0], r.tail[len(r.tail)-tailSize:]...)
	}
	return r.to.Write(data)
}

// finish passes on what is left. If a process that outlives the command still has the pipe, cat takes over.
func (r *relay) finish() []byte {
	defer r.to.Close()
	_ = r.from.SetReadDeadline(time.Now())
	if err := <-r.done; !errors.Is(err, os.ErrDeadlineExceeded) {
		return r.tail
	}
	defer r.from.Close()
	_ = r.from.SetReadDeadline(time.Time{})
	pipe := int(r.from.Fd())
	pending, _ := unix.IoctlGetInt(pipe, unix.TIOCINQ)
	_, _ = io.CopyN(r, r.from, int64(pending))
	state := []unix.PollFd{{Fd: int32(pipe), Events: unix.POLLIN}}
	if _, _ = unix.Poll(state, 0); state[0].Revents != unix.POLLHUP {
		// cat runs unconfined, so it must not come from a PATH that the command can write to.
		cat := exec.Command("/bin/sh", "-c", "command -p cat")
		cat.Stdin, cat.Stdout, cat.Dir, cat.Env = r.from, r.to, "/", []string{}
		_ = cat.Start()
	}
	return r.tail
}
