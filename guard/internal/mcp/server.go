package mcp

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/progent-guard/guard/guard/internal/web"
)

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
	send(message) error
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
