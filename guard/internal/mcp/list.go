package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// maxPages bounds a list of tools whose cursor never ends.
const maxPages = 1000

// A Tool is one entry of a server's list.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`

	raw json.RawMessage
}

// toolsIn parses one page of a tools/list result.
func toolsIn(result object) []Tool {
	var entries []json.RawMessage
	_ = json.Unmarshal(result.get("tools"), &entries) // anything else lists nothing
	tools := make([]Tool, len(entries))
	for i, entry := range entries {
		o, _ := parseObject(entry)
		tools[i] = Tool{
			Name: o.text("name"), Description: o.text("description"), InputSchema: o.get("inputSchema"), raw: entry,
		}
	}
	return tools
}

// withTools returns a page of the list with other entries.
func withTools(page message, entries []json.RawMessage) message {
	return newMessage(page.with("result", page.child("result").with("tools", array(entries...)).json()))
}

// withNew appends the tools whose names a list lacks.
func withNew(list []Tool, page ...Tool) []Tool {
	for _, tool := range page {
		if !slices.ContainsFunc(list, func(listed Tool) bool { return listed.Name == tool.Name }) {
			list = append(list, tool)
		}
	}
	return list
}

// isCursor reports whether a value names a page. An empty string does.
func isCursor(value json.RawMessage) bool { return value != nil && string(value) != "null" }

// ListTools connects to a server, returns all its tools without calling any, and disconnects. The context
// bounds the wait.
func ListTools(ctx context.Context, server Server) ([]Tool, error) {
	connected, stop := context.WithCancel(ctx)
	defer stop()
	conn, err := server.connect(connected)
	if err != nil {
		return nil, err
	}
	c := &client{conn: conn, responses: make(chan message, 1)}
	go c.read()
	tools, err := c.listTools()
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the server did not answer: %w", ctx.Err())
	}
	conn.finish()
	stop()
	for range c.responses {
	}
	return tools, err
}

// A client sends one request at a time to a server.
type client struct {
	conn connection
	// responses is closed when the connection ends. ended then holds the reason.
	responses chan message
	ended     error
	sent      int
	// meta is sent with each request to a stateless server.
	meta json.RawMessage
}

func (c *client) read() {
	defer close(c.responses)
	for c.ended == nil {
		var messages []message
		messages, c.ended = c.conn.receive()
		for _, m := range messages {
			switch {
			case m.isResponse():
				c.responses <- m
			case m.isRequest() && m.method == "ping":
				c.conn.send(response(m.id, nil))
			case m.isRequest():
				c.conn.send(failure(m.id, codeNoMethod, errors.New("this client only lists tools")))
			}
		}
	}
	if errors.Is(c.ended, io.EOF) {
		c.ended = errNoAnswer
	}
}

func (c *client) call(method string, params object) (object, error) {
	c.sent++
	id := json.RawMessage(strconv.Itoa(c.sent))
	// If the server has gone, the loop below ends and c.ended says why.
	c.conn.send(request(id, method, params.with("_meta", c.meta)))
	for m := range c.responses {
		if idKey(m.id) == idKey(id) {
			return m.result()
		}
	}
	return nil, c.ended
}

func (c *client) listTools() ([]Tool, error) {
	self := object{{"name", quote("guard")}, {"version", quote("1")}}.json()
	hello, refused := c.call(methodInitialize, object{
		{"protocolVersion", quote(lastStateful)}, {"capabilities", object{}.json()}, {"clientInfo", self},
	})
	if refused != nil {
		c.meta = object{{metaVersion, quote(firstStateless)}, {metaCapabilities, object{}.json()},
			{metaClient, self}}.json()
	} else if hello.child("capabilities").get("tools") == nil {
		return nil, nil
	} else {
		c.conn.send(request(nil, methodInitialized, nil))
	}
	var tools []Tool
	var params object
	for range maxPages {
		page, err := c.call(methodList, params)
		// Some servers end a list with an empty cursor. Given it back, they fail or start again.
		known, afterEmpty := len(tools), string(params.get("cursor")) == `""`
		if tools = withNew(tools, toolsIn(page)...); afterEmpty && (err != nil || len(tools) == known && len(toolsIn(page)) > 0) {
			return tools, nil
		}
		if err != nil && refused != nil {
			return nil, refused
		}
		if err != nil {
			return nil, fmt.Errorf("listing the server's tools: %w", err)
		}
		next := page.get("nextCursor")
		if !isCursor(next) || afterEmpty && string(next) == `""` && len(tools) == known {
			return tools, nil
		}
		params = object{{"cursor", next}}
	}
	return nil, fmt.Errorf("the server's list of tools has more than %d pages", maxPages)
}
