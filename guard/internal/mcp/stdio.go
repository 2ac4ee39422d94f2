package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/launch"
)

const (
	// finishWait is how long a server has to exit after its input ends, and killWait how long after SIGTERM.
	finishWait = 10 * time.Second
	killWait   = 2 * time.Second
)

// A process is a server that runs as a child and speaks over stdio.
type process struct {
	writing sync.Mutex
	stdin   io.WriteCloser
	stdout  *bufio.Reader
	stderr  io.Writer
	stop    context.CancelFunc
}

func start(ctx context.Context, s Server) (connection, error) {
	if _, err := launch.Find(s.Argv[0]); errors.Is(err, launch.ErrNotFound) && s.Dir == "" {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	output, sink := io.Pipe()
	cmd := exec.CommandContext(ctx, s.Argv[0], s.Argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.Dir, s.Env, sink, s.Stderr, killWait
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return nil, fmt.Errorf("cannot start the server: %w", err)
	}
	go func() {
		if exit, failed := errors.AsType[*exec.ExitError](cmd.Wait()); failed && ctx.Err() == nil {
			sink.CloseWithError(fmt.Errorf("the server ended: %w", exit))
		}
		sink.Close()
	}()
	return &process{stdin: stdin, stdout: bufio.NewReaderSize(output, 64<<10), stderr: s.Stderr, stop: stop}, nil
}

func (p *process) send(m message) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	return writeLine(p.stdin, m)
}

func (p *process) receive() ([]message, error) {
	for {
		line, err := readLine(p.stdout)
		if errors.Is(err, errTooLarge) {
			p.stop()
			_, _ = io.Copy(io.Discard, p.stdout) // wait for the server to exit
			return nil, fmt.Errorf("from the server: %w", err)
		}
		if err != nil {
			return nil, err
		}
		if messages, err := parseMessages(line); err == nil {
			return messages, nil
		}
		if len(bytes.TrimSpace(line)) > 0 {
			fmt.Fprintln(p.stderr, "guard: the server printed:", display.Line(display.Clip(string(line), 1000)))
		}
	}
}

func (p *process) finish() {
	p.stdin.Close()
	time.AfterFunc(finishWait, p.stop)
}
