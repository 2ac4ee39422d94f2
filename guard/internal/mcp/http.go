package mcp

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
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

	mu sync.Mutex
	// header is sent with every request. It holds the user's headers and the session's.
	header  http.Header
	schemas map[string]json.RawMessage // of the tools' arguments
}

func dial(ctx context.Context, s Server) (connection, error) {
	if _, err := web.Parse(s.URL); err != nil {
		return nil, err
	}
	e := &endpoint{
		url: s.URL, client: web.Client(), stderr: s.Stderr, incoming: make(chan []message),
		header: http.Header{}, schemas: map[string]json.RawMessage{},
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
		if err := e.post(ctx, m); err != nil {
			fmt.Fprintln(e.stderr, "guard:", display.Line(err.Error()))
		} else if m.method == methodInitialized {
			go e.listen()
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
	if resp.StatusCode == http.StatusNotFound && inSession && (!explained || idKey(messages[0].id) != idKey(m.id)) {
		e.end(errors.New("the server has ended the session; connect again"))
		return context.Cause(e.ctx)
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
	for _, m := range messages {
		if !asked.isRequest() || !m.isResponse() || idKey(m.id) != idKey(asked.id) {
			continue
		}
		answered = true
		e.aborts.Delete(idKey(asked.id))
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

// maxMirrorDepth bounds the search of a schema for arguments that go into headers.
const maxMirrorDepth = 16

// mirror copies parts of a message into HTTP headers, as the stateless protocol requires for gateways.
func (e *endpoint) mirror(header http.Header, m message) {
	version := m.statelessVersion()
	if version == "" {
		return
	}
	header.Set(versionHeader, version)
	header.Set("Mcp-Method", m.method)
	switch params := m.child("params"); m.method {
	case "resources/read":
		header.Set("Mcp-Name", headerValue(params.text("uri")))
	case "prompts/get":
		header.Set("Mcp-Name", headerValue(params.text("name")))
	case methodCall:
		header.Set("Mcp-Name", headerValue(params.text("name")))
		e.mu.Lock()
		schema, _ := parseObject(e.schemas[params.text("name")])
		e.mu.Unlock()
		mirrorArguments(header, schema, params.child("arguments"), maxMirrorDepth)
	}
}

func (e *endpoint) noteSchemas(list object) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, tool := range toolsIn(list) {
		e.schemas[tool.Name] = tool.InputSchema
	}
}

// mirrorArguments copies the arguments whose schema has x-mcp-header.
func mirrorArguments(header http.Header, schema, args object, depth int) {
	for _, property := range schema.child("properties") {
		value := args.get(property.key)
		if value == nil || string(value) == "null" {
			continue
		}
		described, _ := parseObject(property.value)
		switch name := described.text("x-mcp-header"); {
		case value[0] == '{' && depth > 0:
			mirrorArguments(header, described, args.child(property.key), depth-1)
		case name != "":
			header.Set("Mcp-Param-"+name, headerValue(scalarText(value)))
		}
	}
}

func scalarText(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	if number, err := strconv.ParseFloat(string(value), 64); err == nil {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return string(value)
}

// headerValue encodes text in Base64 if a header cannot carry it literally.
func headerValue(text string) string {
	const opening, closing = "=?base64?", "?="
	printable := !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if printable && text == strings.TrimSpace(text) && !strings.HasPrefix(text, opening) {
		return text
	}
	return opening + base64.StdEncoding.EncodeToString([]byte(text)) + closing
}
