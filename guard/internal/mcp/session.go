package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

var errExpired = errors.New("the server has ended the session")

func (e *endpoint) session() string { return e.headers().Get(sessionHeader) }

func (e *endpoint) noteGreeting(hello, greeting message) {
	e.setHeader(versionHeader, greeting.child("result").text("protocolVersion"))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hello, e.greeting = hello, greeting
}

// renew opens a session in place of an expired one, unless another request has done so. The client speaks stdio
// and knows of no sessions, so guard repeats its handshake for it.
func (e *endpoint) renew(expired string) error {
	e.renewing.Lock()
	defer e.renewing.Unlock()
	if e.session() != expired {
		return nil
	}
	e.mu.Lock()
	hello, agreed := e.hello, e.greeting.child("result")
	e.mu.Unlock()
	session, offered, err := e.shakeHands(hello)
	if err != nil {
		return err
	}
	if was, now := agreed.text("protocolVersion"), offered.text("protocolVersion"); was != now {
		err := fmt.Errorf("the server has changed its protocol from %q to %q; connect again", was, now)
		e.end(err)
		return err
	}
	e.setHeader(sessionHeader, session)
	fmt.Fprintf(e.stderr, "guard: %v, so a new one was opened\n", errExpired)
	go e.listen(session)
	// A server that has restarted may offer other things.
	for _, kind := range []string{"tools", "prompts", "resources"} {
		if string(agreed.child("capabilities").child(kind).get("listChanged")) == "true" {
			e.deliver(request(nil, "notifications/"+kind+"/list_changed", nil))
		}
	}
	return nil
}

// shakeHands opens a session on an endpoint of its own, so that the client sees nothing of it, and no request
// enters the session before it is ready.
func (e *endpoint) shakeHands(hello message) (session string, result object, err error) {
	ctx, cancel := context.WithTimeout(e.ctx, orderedSendTimeout)
	defer cancel()
	fresh := &endpoint{ctx: ctx, url: e.url, client: e.client, header: e.headers(), incoming: make(chan []message)}
	sent := make(chan error)
	go func() { sent <- fresh.postOnce(ctx, fresh.headers(), hello) }()
	var greeting message
	for waiting := true; waiting; {
		select {
		case err = <-sent:
			waiting = false
		case messages := <-fresh.incoming:
			for _, m := range messages {
				if m.isResponse() {
					greeting = m
				}
			}
		}
	}
	if err == nil {
		result, err = greeting.result()
	}
	if err == nil {
		err = fresh.postOnce(ctx, fresh.headers(), request(nil, methodInitialized, nil))
	}
	return fresh.session(), result, err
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
