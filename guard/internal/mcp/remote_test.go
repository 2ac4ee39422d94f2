package mcp

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const statelessMeta = `"_meta":{"` + metaVersion + `":"` + firstStateless + `"}`

// answering serves each request with the result that a function gives, or with an error for "".
func answering(tb testing.TB, result func(m message, header http.Header) string) Server {
	return serve(tb, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		messages, _ := parseMessages(body)
		if len(messages) != 1 || !messages[0].isRequest() {
			w.WriteHeader(http.StatusAccepted)
		} else if text := result(messages[0], req.Header); text != "" {
			fmt.Fprintf(w, `{"id":%s,"result":%s}`, messages[0].id, text)
		} else {
			fmt.Fprintf(w, `{"id":%s,"error":{"code":-32602,"message":"invalid"}}`, messages[0].id)
		}
	}))
}

func TestCallsOutliveAServersRestart(t *testing.T) {
	var current atomic.Pointer[sdk.StreamableHTTPHandler]
	var sessions atomic.Int32
	var down atomic.Bool
	restart := func() {
		server := bank()
		current.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	}
	restart()
	session := wireTo(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get(sessionHeader) == "" {
			if down.Load() {
				http.Error(w, "starting", http.StatusServiceUnavailable)
				return
			}
			sessions.Add(1)
		}
		current.Load().ServeHTTP(w, req)
	}))).connect(lastStateful, nil)
	expect(t, session, "balance", `{}`, "ran balance")

	restart()
	var calls sync.WaitGroup
	for range 5 {
		calls.Go(func() { expect(t, session, "balance", `{}`, "ran balance") })
	}
	calls.Wait()

	restart()
	down.Store(true)
	if err := session.Ping(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "no new one could be opened: the server answered 503") {
		t.Errorf("while the server is down: %v", err)
	}
	down.Store(false)
	expect(t, session, "balance", `{}`, "ran balance")
	expect(t, session, "close_account", `{}`, "error: guard: not run")
	if sessions.Load() != 3 {
		t.Errorf("opened %d sessions for three runs of the server", sessions.Load())
	}
}

func TestANewSessionMustSpeakTheSameProtocol(t *testing.T) {
	var sessions atomic.Int32
	w := wireTo(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch body, _ := io.ReadAll(req.Body); {
		case strings.Contains(string(body), `"initialize"`):
			n := sessions.Add(1)
			w.Header().Set(sessionHeader, fmt.Sprint(n))
			fmt.Fprintf(w, `{"id":0,"result":{"protocolVersion":"v%d","capabilities":{"tools":{"listChanged":true}}}}`, n/3)
		case strings.Contains(string(body), "missing"):
			http.Error(w, `{"id":1,"error":{"code":-32601,"message":"no such method"}}`, http.StatusNotFound)
		case strings.Contains(string(body), "ping"):
			http.Error(w, `{"id":2,"error":{"code":-32001,"message":"Session not found"}}`, http.StatusNotFound)
		}
	})))
	w.send(`{"id":0,"method":"initialize"}`)
	w.next("v0")
	w.send(`{"id":1,"method":"missing"}`)
	w.next("no such method")
	w.send(`{"id":2,"method":"ping"}`)
	w.next("notifications/tools/list_changed")
	w.next("has ended the session")
	w.send(`{"id":2,"method":"ping"}`)
	w.next("has changed its protocol")
	if err := <-w.done; err == nil {
		t.Error("the proxy ended without an error")
	}
}

func TestToolsWithInvalidHeadersAreLeftOut(t *testing.T) {
	schemas := map[string]string{
		"good": `{"properties":{"a":{"properties":{"b":{"type":["integer","null"],"x-mcp-header":"B"}}},
			"x-mcp-header":{"type":"object","default":{"x-mcp-header":""}}}}`,
		"empty":    `{"properties":{"a":{"type":"string","x-mcp-header":""}}}`,
		"spaced":   `{"properties":{"a":{"type":"string","x-mcp-header":"A b"}}}`,
		"unquoted": `{"properties":{"a":{"type":"string","x-mcp-header":true}}}`,
		"repeated": `{"properties":{"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}}}`,
		"number":   `{"properties":{"a":{"type":"number","x-mcp-header":"A"}}}`,
		"item":     `{"properties":{"a":{"items":{"type":"string","x-mcp-header":"A"}}}}`,
		"choice":   `{"oneOf":[{"properties":{"a":{"type":"string","x-mcp-header":"A"}}}]}`,
		"defined":  `{"$defs":{"a":{"type":"string","x-mcp-header":"A"}}}`,
	}
	var tools []Tool
	for name, schema := range schemas {
		tools = append(tools, Tool{Name: name, InputSchema: json.RawMessage(schema)})
	}
	list, _ := json.Marshal(tools)
	w := wireTo(t, answering(t, func(m message, header http.Header) string {
		if m.method == methodList {
			return fmt.Sprintf(`{"tools":%s}`, list)
		}
		return fmt.Sprintf(`{"header":%q}`, header.Get("Mcp-Param-B"))
	}))
	w.send(`{"id":1,"method":"tools/list","params":{` + statelessMeta + `}}`)
	if page := w.next(`"good"`); strings.Count(page, `"name"`) != 1 {
		t.Errorf("listed %s", page)
	}
	w.send(toolCall(`{"name":"good","arguments":{"a":{"b":42}},` + statelessMeta + `}`))
	w.next(`"header":"42"`)
	w.send(toolCall(`{"name":"spaced","arguments":{"a":"x"},` + statelessMeta + `}`))
	w.next("is not a header's name")
	// The older protocol has no such headers.
	w.send(`{"id":1,"method":"tools/list"}`)
	w.next(`"spaced"`)
}

func TestAnEmptyCursorNamesAPage(t *testing.T) {
	const a, b = `{"tools":[{"name":"a"}],"nextCursor":`, `{"tools":[{"name":"b"}],"nextCursor":`
	for name, pages := range map[string]map[string]string{
		"as specified":        {"": a + `""}`, `""`: b + `null}`},
		"meant as the end":    {"": a + `"2"}`, `"2"`: b + `""}`, `""`: a + `"2"}`},
		"not taken back":      {"": a + `"2"}`, `"2"`: b + `""}`},
		"followed by nothing": {"": a + `"2"}`, `"2"`: b + `""}`, `""`: `{"tools":[],"nextCursor":""}`},
	} {
		tools, err := ListTools(t.Context(), answering(t, func(m message, _ http.Header) string {
			if m.method == methodInitialize {
				return `{"capabilities":{"tools":{}}}`
			}
			return pages[string(m.child("params").get("cursor"))]
		}))
		if err != nil || len(tools) != 2 {
			t.Errorf("%s: got %d tools of 2: %v", name, len(tools), err)
		}
	}
}
