package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/web"
)

const (
	// orderedSendTimeout bounds the sending of a message that later ones must wait for.
	orderedSendTimeout = 30 * time.Second
	// maxResumes is the number of consecutive attempts to resume a broken stream.
	maxResumes = 5

	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
	eventStream   = "text/event-stream"
)

// An endpoint is a server that speaks Streamable HTTP.
type endpoint struct {
	ctx      context.Context
	end      context.CancelCauseFunc
	url      string
	client   *http.Client
	stderr   io.Writer
	incoming chan []message
	// answering counts the requests whose responses are still to come.
	answering sync.WaitGroup

	mu sync.Mutex
	// header is sent with every request. It holds the user's headers and the session's.
	header  http.Header
	aborts  map[string]context.CancelFunc
	schemas map[string]json.RawMessage // of the tools' arguments
}

func dial(ctx context.Context, s Server) (connection, error) {
	if _, err := web.Parse(s.URL); err != nil {
		return nil, err
	}
	e := &endpoint{
		url: s.URL, client: web.Client(), stderr: s.Stderr, incoming: make(chan []message),
		header: http.Header{}, aborts: map[string]context.CancelFunc{}, schemas: map[string]json.RawMessage{},
	}
	for i, line := range s.Headers {
		name, value, ok := strings.Cut(line, ":")
		if !ok || name == "" || strings.ContainsAny(name, " \t") {
			return nil, fmt.Errorf(`header %d is not of the form "Name: value"`, i+1)
		}
		e.header.Add(name, strings.TrimSpace(value))
	}
	e.ctx, e.end = context.WithCancelCause(ctx)
	return e, nil
}

func (e *endpoint) receive() ([]message, error) {
	select {
	case messages := <-e.incoming:
		return messages, nil
	case <-e.ctx.Done():
		e.closeSession()
		if cause := context.Cause(e.ctx); !errors.Is(cause, context.Canceled) {
			return nil, cause
		}
		return nil, io.EOF
	}
}

func (e *endpoint) deliver(messages ...message) {
	select {
	case e.incoming <- messages:
	case <-e.ctx.Done():
	}
}

// send runs requests concurrently. Other messages are sent in order, and so is initialize, because later
// requests depend on its response.
func (e *endpoint) send(m message) error {
	if m.method == methodCancelled {
		defer e.abort(idKey(m.child("params").get("requestId")))
		if e.headers().Get(versionHeader) == "" {
			return nil // without a session, closing the request's stream is what cancels it
		}
	}
	if !m.isRequest() {
		ctx, cancel := context.WithTimeout(e.ctx, orderedSendTimeout)
		defer cancel()
		if err := e.post(ctx, m); err != nil {
			fmt.Fprintln(e.stderr, "guard:", display.Line(err.Error()))
		} else if m.method == methodInitialized {
			go e.listen()
		}
		return nil
	}
	ctx, cancel := context.WithCancel(e.ctx)
	e.mu.Lock()
	e.aborts[idKey(m.id)] = cancel
	e.mu.Unlock()
	longLived := m.method == "subscriptions/listen"
	if !longLived {
		e.answering.Add(1)
	}
	go func() {
		if err := e.post(ctx, m); err != nil && ctx.Err() == nil {
			e.forget(m)
			e.deliver(failure(m.id, codeInternal, err))
		}
		cancel()
		if !longLived {
			e.answering.Done()
		}
	}()
	if m.method == methodInitialize {
		select {
		case <-ctx.Done():
		case <-time.After(orderedSendTimeout):
		}
	}
	return nil
}

func (e *endpoint) abort(key string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if cancel := e.aborts[key]; cancel != nil {
		cancel()
		delete(e.aborts, key)
	}
}

// forget drops a request's cancel function. Call it before delivering the response, after which the id may be reused.
func (e *endpoint) forget(m message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.aborts, idKey(m.id))
}

func (e *endpoint) headers() http.Header {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.header.Clone()
}

func (e *endpoint) setHeader(name, value string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.header.Del(name); value != "" {
		e.header.Set(name, value)
	}
}

func (e *endpoint) do(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, e.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	resp, err := e.client.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// Report only the host: the URL may contain a key, and the agent reads this error.
		return nil, fmt.Errorf("cannot reach %s: %w", req.URL.Host, failed.Err)
	}
	return resp, err
}

// post sends a message once, and delivers everything that comes back, up to its response.
func (e *endpoint) post(ctx context.Context, m message) error {
	header := e.headers()
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, "+eventStream)
	e.mirror(header, m)
	resp, err := e.do(ctx, http.MethodPost, header, m.raw)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode/100 != 2:
		return e.rejected(m, resp, header.Get(sessionHeader) != "")
	case !m.isRequest():
		return nil
	case m.method == methodInitialize:
		e.setHeader(sessionHeader, resp.Header.Get(sessionHeader))
	}
	if isStream(resp) {
		return e.readResponseStream(ctx, resp.Body, m)
	}
	body, err := web.ReadAtMost(resp.Body, maxMessage)
	if err != nil {
		return fmt.Errorf("cannot read the server's answer: %w", err)
	}
	answered, err := e.deliverData(body, m)
	if err == nil && !answered {
		err = errors.New("the server's answer holds no response")
	}
	return err
}

// rejected handles an HTTP error status. It passes on the server's JSON-RPC error if there is one.
func (e *endpoint) rejected(m message, resp *http.Response, inSession bool) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	messages, _ := parseMessages(body)
	explained := len(messages) == 1 && messages[0].child("error").get("code") != nil
	if resp.StatusCode == http.StatusNotFound && inSession && (!explained || idKey(messages[0].id) != idKey(m.id)) {
		e.end(errors.New("the server has ended the session; connect again"))
		return context.Cause(e.ctx)
	}
	if explained && m.isRequest() {
		e.forget(m)
		e.deliver(newMessage(messages[0].with("id", m.id)))
		return nil
	}
	hint := ""
	switch resp.StatusCode {
	case http.StatusUnauthorized:
		hint = " (give guard a token with --token-env or --header)"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		hint = " (the URL must be a Streamable HTTP endpoint, often /mcp, and not the older /sse)"
	}
	excerpt := display.Clip(strings.TrimSpace(string(body)), 300)
	return fmt.Errorf("the server answered %s%s: %s", resp.Status, hint, excerpt)
}

// deliverData delivers the messages in data, and reports whether one of them answers the request.
func (e *endpoint) deliverData(data []byte, asked message) (answered bool, err error) {
	messages, err := parseMessages(data)
	if err != nil {
		return false, fmt.Errorf("cannot read the server's answer: %w", err)
	}
	for _, m := range messages {
		if !asked.isRequest() || !m.isResponse() || idKey(m.id) != idKey(asked.id) {
			continue
		}
		answered = true
		e.forget(asked)
		switch asked.method {
		case methodInitialize:
			e.setHeader(versionHeader, m.child("result").text("protocolVersion"))
		case methodList:
			e.noteSchemas(m.child("result"))
		}
	}
	e.deliver(messages...)
	return answered, nil
}

// readResponseStream reads a request's event stream up to its response. It resumes a broken stream if the
// server gave event ids, and never sends the request twice.
func (e *endpoint) readResponseStream(ctx context.Context, body io.ReadCloser, asked message) error {
	s := stream{retry: time.Second}
	for {
		answered, err := s.read(body, func(data []byte) (bool, error) { return e.deliverData(data, asked) })
		if body.Close(); answered || err != nil {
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
func (e *endpoint) listen() {
	s := stream{retry: time.Second}
	body, err := e.open(e.ctx, "")
	for err == nil {
		_, err = s.read(body, func(data []byte) (bool, error) { return e.deliverData(data, message{}) })
		if body.Close(); err != nil {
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
		if body, err = e.open(ctx, s.lastID); err == nil || errors.Is(err, errNoStream) {
			break
		}
	}
	return body, err
}

var errNoStream = errors.New("the server's stream broke, and it does not take it up again")

func (e *endpoint) open(ctx context.Context, lastID string) (io.ReadCloser, error) {
	header := e.headers()
	if header.Set("Accept", eventStream); lastID != "" {
		header.Set("Last-Event-ID", lastID)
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

func (e *endpoint) finish() {
	time.AfterFunc(finishWait, func() { e.end(nil) })
	go func() {
		e.answering.Wait()
		e.end(nil)
	}()
}

// closeSession tells the server that the session is over. Errors are ignored, since the session expires anyway.
func (e *endpoint) closeSession() {
	ctx, cancel := context.WithTimeout(context.Background(), killWait)
	defer cancel()
	if header := e.headers(); header.Get(sessionHeader) != "" {
		if resp, err := e.do(ctx, http.MethodDelete, header, nil); err == nil {
			resp.Body.Close()
		}
	}
}
