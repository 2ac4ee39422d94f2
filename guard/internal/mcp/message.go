// Package mcp implements the parts of the Model Context Protocol that guard needs: a [Proxy] that submits each
// tool call to the engine, and [ListTools], a minimal client.
//
// A server is reached over stdio (server.go) or Streamable HTTP (http.go). Messages stay raw JSON, so anything
// that guard does not understand passes through byte for byte. A call that guard and the server might read
// differently, such as one with a repeated key, is refused (call.go). When a rule asks, the proxy puts the
// question to the client's user by elicitation (elicit.go). A call's result may come later, in a task (tasks.go).
package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/rawjson"
)

// maxMessage bounds one message, from either side.
const maxMessage = 64 << 20

var errTooLarge = fmt.Errorf("a message is larger than %d MiB", maxMessage>>20)

// The protocol has two variants. Up to version lastStateful, a session opens with initialize. From
// firstStateless on, each request describes its client in _meta, and the server sends no requests.
const (
	lastStateful   = "2025-11-25"
	firstStateless = "2026-07-28"

	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaClient       = "io.modelcontextprotocol/clientInfo"
)

const (
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"
	methodCancelled   = "notifications/cancelled"
	methodCall        = "tools/call"
	methodList        = "tools/list"
	methodElicit      = "elicitation/create"
	methodTaskGet     = "tasks/get"
	methodTaskCancel  = "tasks/cancel"
)

// JSON-RPC's error codes.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeNoMethod       = -32601
	codeInternal       = -32603
)

// A message is one request, notification or response.
type message struct {
	object
	// raw is the message as it was sent, on one line.
	raw    []byte
	id     json.RawMessage
	method string
	// cause is set if this is an error response that guard made itself.
	cause error
	// admitted is set on a tool call that is forwarded.
	admitted *guard.Action
}

func newMessage(o object) message {
	return message{object: o, raw: o.json(), id: o.get("id"), method: o.text("method")}
}

// parseMessages reads one message, or those of a batch.
func parseMessages(raw []byte) ([]message, error) {
	raw = bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\ufeff")))
	if !json.Valid(raw) {
		return nil, errors.New("it is not JSON")
	}
	// In valid JSON, line breaks can only be white space. Remove them, or a line-based reader would see several
	// messages.
	for _, lineBreak := range []string{"\r", "\n"} {
		raw = bytes.ReplaceAll(raw, []byte(lineBreak), []byte(" "))
	}
	items := []json.RawMessage{raw}
	if raw[0] == '[' {
		items = nil
		if err := json.Unmarshal(raw, &items); err != nil {
			return nil, err
		}
	}
	messages := make([]message, len(items))
	for i, item := range items {
		o, err := parseObject(item)
		if err != nil {
			return nil, err
		}
		messages[i] = message{object: o, raw: item, id: o.get("id"), method: o.text("method")}
	}
	return messages, nil
}

func (m message) isRequest() bool  { return m.method != "" && m.id != nil }
func (m message) isResponse() bool { return m.method == "" && m.id != nil }

// statelessVersion returns the protocol version that a request names, or "" if it is not a stateless one.
func (m message) statelessVersion() string {
	if version := m.child("params").child("_meta").text(metaVersion); version >= firstStateless {
		return version
	}
	return ""
}

// result returns a response's result, or its error.
func (m message) result() (object, error) {
	if failure := m.child("error"); failure != nil {
		return nil, cmp.Or(m.cause, errors.New(failure.text("message")))
	}
	return parseObject(m.get("result"))
}

// idKey normalises an id, so that different encodings of the same id compare equal.
func idKey(id json.RawMessage) string {
	var text string
	if json.Unmarshal(id, &text) == nil {
		return strconv.Quote(text)
	}
	if number, err := strconv.ParseFloat(string(id), 64); err == nil && bytes.ContainsAny(id, ".eE") {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return string(id)
}

func envelope(id json.RawMessage) object {
	return object{{"jsonrpc", quote("2.0")}}.with("id", id)
}

// request returns a request or, if id is nil, a notification.
func request(id json.RawMessage, method string, params object) message {
	return newMessage(envelope(id).with("method", quote(method)).with("params", params.json()))
}

func response(id json.RawMessage, result object) message {
	return newMessage(envelope(id).with("result", result.json()))
}

func failure(id json.RawMessage, code int, cause error) message {
	if id == nil {
		id = json.RawMessage("null")
	}
	detail := object{{"code", json.RawMessage(strconv.Itoa(code))}, {"message", quote("guard: " + cause.Error())}}
	m := newMessage(envelope(id).with("error", detail.json()))
	m.cause = cause
	return m
}

func textBlock(text string) json.RawMessage {
	return object{{"type", quote("text")}, {"text", quote(text)}}.json()
}

// textOf joins the text blocks of a tool's result.
func textOf(result object) string {
	var blocks []struct{ Text string }
	_ = json.Unmarshal(result.get("content"), &blocks) // any other content has no text
	var text []byte
	for _, block := range blocks {
		text = append(append(text, block.Text...), '\n')
	}
	return string(bytes.TrimSpace(text))
}

// readLine returns the next line without its ending, or io.EOF.
func readLine(in *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		part, err := in.ReadSlice('\n')
		if len(line)+len(part) > maxMessage {
			return nil, errTooLarge
		}
		line = append(line, part...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil || errors.Is(err, io.EOF) && len(line) > 0:
			return bytes.TrimRight(line, "\r\n"), nil
		default:
			return nil, err
		}
	}
}

// A lineWriter writes one message a line, from any goroutine.
type lineWriter struct {
	mu  sync.Mutex
	out io.Writer
}

// send ignores errors: if the other side has gone, the goroutine that reads from it notices.
func (w *lineWriter) send(m message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.out.Write(append(slices.Clip(m.raw), '\n'))
}

// An object is a JSON object that keeps its members' order and raw values. Keys are matched exactly.
type object []member

type member struct {
	key   string
	value json.RawMessage
}

// parseObject splits valid JSON into its members, repeated ones included.
func parseObject(raw []byte) (object, error) {
	var o object
	add := func(key string, value json.RawMessage) { o = append(o, member{key, value}) }
	if err := rawjson.Members(raw, add); err != nil {
		return nil, err
	}
	return o, nil
}

func (o object) get(key string) json.RawMessage {
	for _, m := range o {
		if m.key == key {
			return m.value
		}
	}
	return nil
}

// text returns a member that is a string, or else "".
func (o object) text(key string) string {
	text, _ := rawjson.String(o.get(key))
	return text
}

// child returns a member that is an object, or else an empty one.
func (o object) child(key string) object {
	child, _ := parseObject(o.get(key))
	return child
}

// with returns a copy in which key has the value. A nil value removes the key.
func (o object) with(key string, value json.RawMessage) object {
	changed := slices.Clone(o)
	switch i := slices.IndexFunc(o, func(m member) bool { return m.key == key }); {
	case i >= 0 && value == nil:
		return slices.Delete(changed, i, i+1)
	case i >= 0:
		changed[i].value = value
	case value != nil:
		changed = append(changed, member{key, value})
	}
	return changed
}

func (o object) json() json.RawMessage {
	out := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, quote(m.key)...), ':'), m.value...)
	}
	return append(out, '}')
}

// checkExactKeys fails if one of the keys is repeated, or appears in a different case. Of two equal keys, some
// servers use the first and some the last, and some accept "Name" for "name".
func (o object) checkExactKeys(keys ...string) error {
	for _, key := range keys {
		seen := false
		for _, m := range o {
			switch {
			case !strings.EqualFold(m.key, key):
			case m.key != key:
				return fmt.Errorf("the key %q could be taken for %q", m.key, key)
			case seen:
				return fmt.Errorf("the key %q is repeated", key)
			default:
				seen = true
			}
		}
	}
	return nil
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

func array(items ...json.RawMessage) json.RawMessage {
	out := []byte{'['}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}
