package mcp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

// A wire is a client that writes its own JSON.
type wire struct {
	*rig
	lines *bufio.Reader
}

func wireTo(tb testing.TB, server Server) wire {
	r := startProxy(scratch.Empty(tb), server, bankPolicy)
	return wire{r, bufio.NewReader(r.out)}
}

// mirrorServer sends back what it gets, which shows what reached it.
var mirrorServer = Server{Argv: []string{"cat"}}

func (w wire) send(line string) {
	_, _ = io.WriteString(w.in, line+"\n") // a proxy that has ended shows in next
}

func (w wire) next(want string) string {
	w.TB.Helper()
	line, err := readLine(w.lines)
	if err != nil || !strings.Contains(string(line), want) {
		w.TB.Fatalf("\n got %.500s (%v)\nwant %.500s", line, err, want)
	}
	return string(line)
}

func toolCall(params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":` + params + `}`
}

const marker = `{"jsonrpc":"2.0","method":"marker"}`

func TestRelaysTheRestByteForByte(t *testing.T) {
	w := wireTo(t, mirrorServer)
	for _, line := range []string{
		`{ "method" : "future/thing", "id": 12345678901234567890, "params": {"b":1.50,"a":"<\u00e9>","a":2}, "extra": [] }`,
		`{"jsonrpc":"2.0","id":"x","result":{"z":null}}`,
		toolCall(`{"arguments":{"amount":1.0e1,"to":"\ud83d\ude00"},"name":"send_\u006doney","_meta":{"progressToken":1}}`),
		toolCall(`{"name":"balance","arguments":{"blob":"` + strings.Repeat("x", 1<<20) + `"}}`),
	} {
		w.send(line)
		if got := w.next(""); got != line {
			t.Errorf("\n got %.200s\nwant %.200s", got, line)
		}
	}
}

func TestAmbiguousCallsNeverReachTheServer(t *testing.T) {
	w := wireTo(t, mirrorServer)
	denied := `{"name":"close_account"}`
	for line, want := range map[string]string{
		toolCall(`{"name":"send_money","arguments":{"amount":5000,"amount":1}}`):      "is repeated",
		toolCall(`{"name":"balance","arguments":{"a":[{"b":1,"\u0062":2}]}}`):         "is repeated",
		toolCall(`{"name":"send_money","arguments":{"amount":1,"Amount":5000}}`):      "guard approve",
		toolCall(`{"name":"send_money","arguments":{"amount":"5000"}}`):               "guard approve",
		toolCall(`{"name":"balance","name":"close_account"}`):                         "is repeated",
		toolCall(`{"name":"balance","NAME":"close_account"}`):                         "could be taken for",
		toolCall(`{"name":"send_money","arguments":{"amount":1},"argument\u017f":1}`): "could be taken for",
		toolCall(`{"name":"balance","arguments":"{}"}`):                               "not a JSON object",
		toolCall(`{"name":"close_` + "\xff" + `account"}`):                            "UTF-8",
		toolCall(`["close_account"]`):                                                 "names no tool",
		toolCall(`{"name":"balance"},"Params":` + denied):                             "could be taken for",
		toolCall(denied + `,"method":"ping"`):                                         "is repeated",
		`{"id":1,"Method":"tools/call","params":` + denied + `}`:                      "could be taken for",
		`{"id":1,"method":"Tools/Call","params":` + denied + `}`:                      "could be taken for",
		`{"id":1,"method":["tools/call"],"params":` + denied + `}`:                    "not a name",
		`{"method":"tools/call","params":` + denied + `}`:                             "needs an id",
		marker + toolCall(denied):                                                     "not JSON",
		"[" + toolCall(denied) + "]":                                                  "guard: not run",
		"[[" + toolCall(denied) + "]]":                                                "expected a JSON object",
		"\ufeff" + toolCall(denied) + "\r":                                            "guard: not run",
	} {
		w.send(line)
		w.send(marker)
		w.next(want)
		w.next(marker)
	}
	w.send(`{"method":"note","params":` + "\r" + toolCall(denied) + "\r}")
	if line := w.next("note"); strings.Contains(line, "\r") {
		t.Errorf("a server that ends lines at CR would find a call in %q", line)
	}
}

var guardsID = regexp.MustCompile(`guard-\w+-\d+`)

func TestCancellingACallWithdrawsItsQuestion(t *testing.T) {
	w := wireTo(t, mirrorServer)
	w.send(`{"id":0,"method":"initialize","params":{"capabilities":{"elicitation":{}}}}`)
	w.next("initialize")
	w.send(toolCall(`{"name":"sign"}`))
	id := guardsID.FindString(w.next(methodElicit))
	w.send(`{"method":"notifications/cancelled","params":{"requestId":7}}`)
	w.next(`"requestId":"` + id)
	w.send(`{"id":"` + id + `","result":{"action":"accept","content":{"allow":"once"}}}`)
	w.send(marker)
	w.next(marker)

	w.send(toolCall(`{"name":"sign"}`))
	w.send(`{"id":"` + guardsID.FindString(w.next(methodElicit)) + `","result":{"action":"accept","content":{}}}`)
	w.next("guard approve")

	w.send(toolCall(`{"name":"sign"}`))
	w.next(methodElicit)
	w.in.Close()
	w.next("guard approve")
}

func TestAStatelessAnswerCoversOneCallOnce(t *testing.T) {
	w := wireTo(t, mirrorServer)
	meta := fmt.Sprintf(`"_meta":{%q:%q,%q:{"elicitation":{"form":{}}}}`, metaVersion, firstStateless, metaCapabilities)
	original := toolCall(`{"name":"send_money","arguments":{"amount":500},` + meta + `}`)
	w.send(original)
	yes := `,"requestState":"` + guardsID.FindString(w.next(inputRequired)) + `","inputResponses":{"guard":{"action":"accept","content":{"allow":"once"}}}}`
	w.send(toolCall(`{"name":"send_money","arguments":{"amount":9000},` + meta + yes))
	w.next("about another call")
	w.send(toolCall(`{"name":"send_money","arguments":{"amount":500},` + meta + yes))
	w.next(original)
	w.send(toolCall(`{"name":"send_money","arguments":{"amount":500},` + meta + yes))
	w.next("has expired")
}

func TestAServerThatEndsFailsItsRequests(t *testing.T) {
	w := wireTo(t, Server{Argv: []string{"sh", "-c", "echo starting; read line; exit 3"}})
	w.send(toolCall(`{"name":"balance"}`))
	w.next(`"id":7,"error":{"code":-32603,"message":"guard: the server ended: exit status 3"`)
	if exit, ok := errors.AsType[*exec.ExitError](<-w.done); !ok || exit.ExitCode() != 3 {
		t.Errorf("the proxy ended with %v", exit)
	}
}

func TestMessagesAreBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("sends very large messages")
	}
	w := wireTo(t, Server{Argv: []string{"sh", "-c", "read line; exec cat /dev/zero"}})
	w.send(toolCall(`{"name":"balance"}`))
	w.next("from the server: a message is larger than 64 MiB")

	w = wireTo(t, mirrorServer)
	w.send(strings.Repeat(" ", maxMessage+1))
	if err := <-w.done; !errors.Is(err, errTooLarge) {
		t.Errorf("the proxy ended with %v", err)
	}
}

func TestHTTPSession(t *testing.T) {
	var posts, deletes atomic.Int32
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		w.Header().Set("Content-Type", eventStream+"; charset=utf-8")
		switch seen := req.Header.Get("X-Key") + " " + req.Header.Get(sessionHeader) + " " + req.Header.Get(versionHeader); {
		case strings.Contains(string(body), `"initialize"`):
			w.Header().Set(sessionHeader, "s1")
			fmt.Fprint(w, ": hello\r\nevent: message\r\ndata: {\"id\":0,\r\ndata: \"result\":{\"protocolVersion\":\"2025-06-18\"}}\r\n\r\n")
		case seen != "a: b s1 2025-06-18":
			t.Errorf("the headers are %q", seen)
		case strings.Contains(string(body), "notifications/"):
			w.WriteHeader(http.StatusAccepted)
		case req.Method == http.MethodDelete:
			deletes.Add(1)
		case strings.Contains(string(body), "balance"):
			posts.Add(1)
			fmt.Fprint(w, "id: e1\nretry: 1\ndata:\n\nid: e2\ndata: {\"cut")
		case req.Header.Get("Last-Event-ID") == "e1":
			fmt.Fprint(w, "data: {\"id\":7,\"result\":{\"resumed\":true}}\n\n")
		case strings.Contains(string(body), "busy"):
			http.Error(w, "slow down", http.StatusTooManyRequests)
		case strings.Contains(string(body), "late"):
			http.NotFound(w, req)
		}
	}))
	server.Headers = []string{"X-Key: a: b"}
	w := wireTo(t, server)
	w.send(`{"id":0,"method":"initialize"}`)
	w.send(toolCall(`{"name":"balance"}`))
	w.next(`"result":{"protocolVersion"`)
	w.next("resumed")
	w.send(`{"id":1,"method":"busy"}`)
	w.next("429 Too Many Requests: slow down")
	w.send(`{"id":2,"method":"silent"}`)
	w.next("ended before its answer")
	w.send(`{"id":3,"method":"late"}`)
	w.next("has ended the session")
	w.in.Close()
	if err := <-w.done; err != nil || posts.Load() != 1 || deletes.Load() != 1 {
		t.Errorf("ended with %v after %d calls and %d deletes", err, posts.Load(), deletes.Load())
	}
}
