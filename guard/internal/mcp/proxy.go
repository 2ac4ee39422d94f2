package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/progent-guard/guard/guard"
)

// A Proxy sits between a client and a server. It judges tool calls, masks secrets in results, and relays everything else.
type Proxy struct {
	Engine *guard.Engine
	Server Server
	// Name is the server's name in rules, if it has one.
	Name string
	// Dir and Home are the working and home folders of a server on this machine.
	Dir, Home string
	// Hidden returns a predicate for the tools to omit from a list. Tools are named as in rules.
	Hidden func() func(tool string) bool
	// Listed and Returned, if set, are called with the complete list of tools and with each result. Tools are
	// named as in rules. They must not block.
	Listed   func([]Tool)
	Returned func(tool string, args json.RawMessage, result string)
}

// A relay is one run of a proxy.
type relay struct {
	Proxy
	conn   connection
	client *lineWriter
	// prefix starts the ids that guard generates. It is random, so they cannot collide with either side's.
	prefix string
	serial atomic.Int64
	// resumeReader wakes the goroutine that reads from the client, once a call is settled or waits for a person.
	resumeReader chan struct{}
	// judging counts the calls that have been neither forwarded nor refused.
	judging sync.WaitGroup

	pending sync.Map    // exchanges, by the key of the request's id
	elicits atomic.Bool // a stateful client can show forms

	mu        sync.Mutex
	questions map[string]*question // by guard's own id
	resumable []continuation
	listed    map[string]bool // the names of the server's tools
	shown     []Tool          // the pages so far of the list that the client is fetching
	roots     []string
	tasks     []task
}

// An exchange is a request that the server has yet to answer.
type exchange struct {
	request message
	// then receives the response.
	then func(message)
}

// Run serves the client on in and out until either side disconnects or ctx ends. If the server is a program and
// it fails, the error wraps its [os/exec.ExitError].
func (p Proxy) Run(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	conn, err := p.Server.connect(ctx)
	if err != nil {
		return err
	}
	r := &relay{
		Proxy: p, conn: conn, client: &lineWriter{out: out}, prefix: "guard-" + rand.Text() + "-",
		resumeReader: make(chan struct{}), questions: map[string]*question{}, listed: map[string]bool{},
	}
	go func() {
		if err := r.readClient(bufio.NewReaderSize(in, 64<<10)); !errors.Is(err, io.EOF) {
			stop(fmt.Errorf("from the client: %w", err))
			return
		}
		for id := range r.openQuestions() {
			r.answer(id, reply{answer: guard.Nobody})
		}
		r.judging.Wait()
		conn.finish()
	}()
	ended := r.readServer()
	if err = cmp.Or(context.Cause(ctx), ended); errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) {
		err = nil
	}
	for key, asked := range r.pending.Range {
		if !strings.Contains(key.(string), r.prefix) {
			r.client.send(failure(asked.(exchange).request.id, codeInternal, cmp.Or(err, errNoAnswer)))
		}
	}
	return err
}

func (r *relay) readClient(in *bufio.Reader) error {
	for {
		line, err := readLine(in)
		if err != nil {
			return err
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		// Never forward what guard cannot parse: a more lenient server might find a call in it.
		messages, err := parseMessages(line)
		if err != nil {
			r.client.send(failure(nil, codeParse, fmt.Errorf("cannot read the message: %w", err)))
		}
		for _, m := range messages {
			r.fromClient(m)
		}
	}
}

func (r *relay) fromClient(m message) {
	if err := m.checkEnvelope(); err != nil {
		r.client.send(failure(m.id, codeInvalidRequest, err))
		return
	}
	then := r.client.send
	switch {
	case m.method == methodCall:
		r.onCall(m)
		return
	case m.method == methodList:
		if !isCursor(m.child("params").get("cursor")) {
			r.mu.Lock()
			r.shown = nil
			r.mu.Unlock()
		}
		then = func(page message) { r.client.send(r.hideTools(page)) }
	case strings.HasPrefix(m.method, "tasks/"):
		then = func(answer message) { r.client.send(r.followTask(m, answer)) }
	case m.method == methodInitialize:
		r.elicits.Store(showsForms(m.child("params").child("capabilities")))
	case m.method == methodCancelled:
		key := idKey(m.child("params").get("requestId"))
		if r.withdraw(key) {
			return
		}
		r.pending.Delete(key)
	case m.isResponse() && strings.HasPrefix(m.text("id"), r.prefix):
		r.answer(m.text("id"), reply{answer: answerIn(m.child("result"))})
		return
	case m.isResponse():
		r.noteRoots(m.child("result"))
	}
	r.forward(m, then)
}

// checkEnvelope fails if a server might read the message as a tool call that guard does not see.
func (m message) checkEnvelope() error {
	if err := m.checkExactKeys("id", "method", "params"); err != nil {
		return err
	}
	if m.get("method") != nil && m.method == "" {
		return errors.New("the method is not a name")
	}
	if m.method != methodCall && confusable(m.method, methodCall) {
		return fmt.Errorf("the method %q could be taken for %q", m.method, methodCall)
	}
	return nil
}

// confusable reports whether a lenient server could read the name a as b.
func confusable(a, b string) bool {
	a, _, _ = strings.Cut(a, "\x00")
	return strings.EqualFold(strings.TrimSpace(a), b)
}

// forward sends a message to the server, and has its response passed to then. If the server has gone, Run fails
// the pending requests.
func (r *relay) forward(m message, then func(message)) {
	if m.isRequest() {
		r.pending.Store(idKey(m.id), exchange{m, then})
	}
	r.conn.send(m)
}

func (r *relay) readServer() error {
	for {
		messages, err := r.conn.receive()
		if err != nil {
			return err
		}
		for _, m := range messages {
			asked := exchange{request: message{method: m.method}, then: r.client.send}
			if m.isResponse() {
				if pending, ok := r.pending.LoadAndDelete(idKey(m.id)); ok {
					asked = pending.(exchange)
				}
			}
			if m = r.mask(asked.request, m); strings.HasPrefix(m.method, "notifications/tasks") {
				m = r.followStatus(m, "params")
			}
			asked.then(m)
		}
	}
}

func (r *relay) newID() string {
	return r.prefix + strconv.FormatInt(r.serial.Add(1), 10)
}

// ruleName returns a tool's name in rules. It escapes slashes, so that a tool cannot pose as another server's.
func ruleName(server, tool string) string {
	if tool = strings.ReplaceAll(tool, "/", "%2F"); server == "" {
		return tool
	}
	return server + "/" + tool
}

// hideTools records a page of the server's tools, and removes the hidden ones from it.
func (r *relay) hideTools(m message) message {
	result := m.child("result")
	tools, hidden := toolsIn(result), r.Hidden()
	r.mu.Lock()
	defer r.mu.Unlock()
	var entries []json.RawMessage
	for _, tool := range tools {
		r.listed[tool.Name] = true
		if tool.Name = ruleName(r.Name, tool.Name); !hidden(tool.Name) {
			r.shown, entries = withNew(r.shown, tool), append(entries, tool.raw)
		}
	}
	// A client may take an empty cursor for the end. If it goes on, the longer list replaces this one.
	if r.Listed != nil && result != nil && result.text("nextCursor") == "" {
		r.Listed(r.shown)
	}
	if len(entries) == len(tools) {
		return m
	}
	return withTools(m, entries)
}
