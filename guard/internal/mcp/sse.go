package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
)

// maxResumes is the number of consecutive attempts to resume a broken stream.
const maxResumes = 5

// A stream is the state of a server-sent event stream that persists across reconnections.
type stream struct {
	// session is the one in which its event ids have their meaning.
	session string
	lastID  string
	retry   time.Duration
}

// readEvents delivers the data of each message event, until one answers the request or is unreadable. A
// connection that ends or breaks is not an error.
func (e *endpoint) readEvents(s *stream, body io.ReadCloser, asked message) (done bool, err error) {
	defer body.Close()
	lines := bufio.NewReader(body)
	var data []byte
	id, kind := s.lastID, ""
	for !done && err == nil {
		line, readErr := readLine(lines)
		if errors.Is(readErr, errTooLarge) || len(data)+len(line) > maxMessage {
			return false, fmt.Errorf("from the server: %w", errTooLarge)
		}
		if readErr != nil {
			break
		}
		if len(line) == 0 {
			if s.lastID = id; len(bytes.TrimSpace(data)) > 0 && (kind == "" || kind == "message") {
				done, err = e.deliverData(data, asked)
			}
			data, kind = nil, ""
			continue
		}
		field, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); string(field) {
		case "data":
			data = append(append(data, value...), '\n')
		case "event":
			kind = string(value)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.Atoi(string(value)); err == nil {
				s.retry = time.Duration(min(max(ms, 10), 60_000)) * time.Millisecond
			}
		}
	}
	return done, err
}

// readResponseStream reads a request's event stream up to its response. It resumes a broken stream if the
// server gave event ids, and never sends the request twice.
func (e *endpoint) readResponseStream(ctx context.Context, body io.ReadCloser, asked message, session string) error {
	s := stream{session: session, retry: time.Second}
	for {
		answered, err := e.readEvents(&s, body, asked)
		if answered || err != nil {
			return err
		}
		if s.lastID == "" {
			return errors.New("the server's stream ended before its answer")
		}
		if body, err = e.resume(ctx, &s); err != nil {
			return err
		}
	}
}

// listen relays the messages that the server initiates, if it offers a stream for them.
func (e *endpoint) listen(session string) {
	s := stream{session: session, retry: time.Second}
	body, err := e.open(e.ctx, &s)
	for err == nil {
		if _, err := e.readEvents(&s, body, message{}); err != nil {
			fmt.Fprintln(e.stderr, "guard:", display.Line(err.Error()))
		}
		body, err = e.resume(e.ctx, &s)
	}
}

func (e *endpoint) resume(ctx context.Context, s *stream) (body io.ReadCloser, err error) {
	for attempt := range maxResumes {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(s.retry << attempt):
		}
		if body, err = e.open(ctx, s); err == nil || errors.Is(err, errNoStream) {
			break
		}
	}
	return body, err
}

var errNoStream = errors.New("the server's stream broke, and it does not take it up again")

func (e *endpoint) open(ctx context.Context, s *stream) (io.ReadCloser, error) {
	header := e.headers()
	if header.Get(sessionHeader) != s.session {
		return nil, fmt.Errorf("%w (%w)", errNoStream, errExpired)
	}
	if header.Set("Accept", eventStream); s.lastID != "" {
		header.Set("Last-Event-ID", s.lastID)
	}
	resp, err := e.do(ctx, http.MethodGet, header, nil)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK || !isStream(resp) {
		resp.Body.Close()
		return nil, fmt.Errorf("%w (%s)", errNoStream, resp.Status)
	}
	return resp.Body, nil
}

func isStream(resp *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return kind == eventStream
}
