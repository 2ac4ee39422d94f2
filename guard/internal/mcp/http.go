package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	// aborts holds each of those requests' cancel function, by the key of its id. An entry is deleted before the
	// response is delivered, after which the id may be reused.
	aborts sync.Map

	// renewing is held while an expired session is replaced.
	renewing sync.Mutex

	mu sync.Mutex
	// header is sent with every request. It holds the user's headers and the session's.
	header http.Header
	// hello is the client's initialize request, and greeting the server's response.
	hello, greeting message
	mirrorings      map[string]mirroring // by the tool's name
}

func dial(ctx context.Context, s Server) (connection, error) {
	if _, err := web.Parse(s.URL); err != nil {
		return nil, err
	}
	e := &endpoint{
		url: s.URL, client: web.Client(), stderr: cmp.Or(s.Stderr, io.Discard), incoming: make(chan []message),
		header: http.Header{}, mirrorings: map[string]mirroring{},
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
func (e *endpoint) send(m message) {
	if m.method == methodCancelled {
		defer e.abort(idKey(m.child("params").get("requestId")))
		if e.headers().Get(versionHeader) == "" {
			return // without a session, closing the request's stream is what cancels it
		}
	}
	if !m.isRequest() {
		ctx, cancel := context.WithTimeout(e.ctx, orderedSendTimeout)
		defer cancel()
		session := e.session()
		if err := e.post(ctx, m); err != nil {
			fmt.Fprintln(e.stderr, "guard:", display.Line(err.Error()))
		} else if m.method == methodInitialized && e.session() == session { // a new session has its listener
			go e.listen(session)
		}
		return
	}
	ctx, cancel := context.WithCancel(e.ctx)
	e.aborts.Store(idKey(m.id), cancel)
	longLived := m.method == "subscriptions/listen"
	if !longLived {
		e.answering.Add(1)
	}
	go func() {
		if err := e.post(ctx, m); err != nil && ctx.Err() == nil {
			e.aborts.Delete(idKey(m.id))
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
}

func (e *endpoint) abort(key string) {
	if cancel, ok := e.aborts.LoadAndDelete(key); ok {
		cancel.(context.CancelFunc)()
	}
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

// post sends a message, and delivers everything that comes back, up to its response. It sends the message again
// only if the server has turned it away for an expired session.
func (e *endpoint) post(ctx context.Context, m message) error {
	header := e.headers()
	err := e.postOnce(ctx, header, m)
	if !errors.Is(err, errExpired) {
		return err
	}
	if m.isResponse() || m.method == methodCancelled {
		return nil // what it refers to has ended with the session
	}
	if err := e.renew(header.Get(sessionHeader)); err != nil {
		return fmt.Errorf("%w, and no new one could be opened: %w", errExpired, err)
	}
	if m.method == methodInitialized {
		return nil
	}
	return e.postOnce(ctx, e.headers(), m)
}

func (e *endpoint) postOnce(ctx context.Context, header http.Header, m message) error {
	if m.method == methodInitialize {
		header.Del(sessionHeader)
		header.Del(versionHeader)
	}
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, "+eventStream)
	if err := e.mirror(header, m); err != nil {
		return err
	}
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
		return e.readResponseStream(ctx, resp.Body, m, cmp.Or(header.Get(sessionHeader), resp.Header.Get(sessionHeader)))
	}
	body, err := web.ReadAtMost(resp.Body, maxMessage)
	if err != nil {
		return fmt.Errorf("cannot read the server's answer: %w", err)
	}
	if answered, err := e.deliverData(body, m); answered || err != nil {
		return err
	}
	return errors.New("the server's answer holds no response")
}

// rejected handles an HTTP error status. It passes on the server's JSON-RPC error if there is one.
func (e *endpoint) rejected(m message, resp *http.Response, inSession bool) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	messages, _ := parseMessages(body)
	explained := len(messages) == 1 && messages[0].child("error").get("code") != nil
	// Some servers also give a 404 for a method or a resource that they lack.
	aboutRequest := explained && m.isRequest() && idKey(messages[0].id) == idKey(m.id) &&
		!strings.Contains(strings.ToLower(messages[0].child("error").text("message")), "session")
	if resp.StatusCode == http.StatusNotFound && inSession && !aboutRequest {
		return errExpired
	}
	if explained && m.isRequest() {
		e.aborts.Delete(idKey(m.id))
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
	for i, m := range messages {
		if !asked.isRequest() || !m.isResponse() || idKey(m.id) != idKey(asked.id) {
			continue
		}
		answered = true
		e.aborts.Delete(idKey(asked.id))
		switch {
		case asked.method == methodInitialize:
			e.noteGreeting(asked, m)
		case asked.method == methodList && asked.statelessVersion() != "":
			messages[i] = e.noteMirrorings(m)
		}
	}
	e.deliver(messages...)
	return answered, nil
}

func (e *endpoint) finish() {
	time.AfterFunc(finishWait, func() { e.end(nil) })
	go func() {
		e.answering.Wait()
		e.end(nil)
	}()
}
