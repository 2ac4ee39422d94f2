package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/web"
)

var errNoAnswer = errors.New("the server ended without an answer")

// A Server says how to reach an MCP server: by starting Argv, or at URL.
type Server struct {
	Argv []string
	// Dir and Env are the program's folder and environment. They default to this process's.
	Dir string
	Env []string

	// URL is a Streamable HTTP endpoint. Headers, each "Name: value", are sent with every request.
	URL     string
	Headers []string

	// Stderr receives the program's diagnostics, and guard's about the server. It may be nil.
	Stderr io.Writer
}

// Host returns the host of a server at a URL, as rules name it, or "".
func (s Server) Host() string {
	address, err := web.Parse(s.URL)
	if err != nil {
		return ""
	}
	return strings.ToLower(address.Hostname())
}

// A connection carries messages to and from a server, until the context passed to connect ends.
type connection interface {
	// send reports no error: a server that has gone shows in receive.
	send(message)
	// receive returns the next messages. After the last it returns io.EOF, or why the connection broke.
	receive() ([]message, error)
	// finish signals that nothing more will be sent, and gives the server some time to answer and exit.
	finish()
}

func (s Server) connect(ctx context.Context) (connection, error) {
	if s.Stderr == nil {
		s.Stderr = io.Discard
	}
	switch {
	case (s.URL == "") == (len(s.Argv) == 0):
		return nil, errors.New("name the server either with -- PROGRAM [ARG...] or with --url URL")
	case s.URL != "":
		return dial(ctx, s)
	}
	return start(ctx, s)
}

const (
	// finishWait is how long a server has to exit after its input ends, and killWait how long after SIGTERM.
	finishWait = 10 * time.Second
	killWait   = 2 * time.Second
)

// A process is a server that runs as a child and speaks over stdio.
type process struct {
	*lineWriter
	stdin  io.Closer
	stdout *bufio.Reader
	stderr io.Writer
	stop   context.CancelFunc
}

func start(ctx context.Context, s Server) (connection, error) {
	if _, err := launch.Find(s.Argv[0]); errors.Is(err, launch.ErrNotFound) && s.Dir == "" {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	output, sink := io.Pipe()
	cmd := exec.CommandContext(ctx, s.Argv[0], s.Argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.Dir, s.Env, sink, s.Stderr, killWait
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = system.StartServer(cmd)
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
	return &process{&lineWriter{out: stdin}, stdin, bufio.NewReaderSize(output, 64<<10), s.Stderr, stop}, nil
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
