// Package toollist reads the names and schemas of an agent's tools, against which policies are linted
// and drafted. A list comes from a running MCP server, or from JSON in the format of MCP, Anthropic or OpenAI.
package toollist

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/mcp"
	"github.com/progent-guard/guard/rules"
)

// FromServer connects to an MCP server and returns its tools.
func FromServer(ctx context.Context, server mcp.Server) (tools []rules.Tool, err error) {
	listed, err := mcp.ListTools(ctx, server)
	if err != nil {
		// The error may quote a whole web page, and the command line wants one line.
		return nil, errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	if len(listed) == 0 {
		return nil, errors.New("the server has no tools")
	}
	for _, tool := range listed {
		tools = append(tools, rules.Tool{Name: tool.Name, Schema: tool.InputSchema})
	}
	return tools, nil
}

// A listedTool has the fields of all three formats. OpenAI may nest the tool under "function".
type listedTool struct {
	Name       string          `json:"name"`
	MCP        json.RawMessage `json:"inputSchema"`
	Anthropic  json.RawMessage `json:"input_schema"`
	Parameters json.RawMessage `json:"parameters"`
	Function   *listedTool     `json:"function"`
}

// Parse reads a JSON array of tools. That may be under the key "tools", which may be under "result".
func Parse(text []byte) (tools []rules.Tool, err error) {
	var file struct {
		Tools  []listedTool
		Result struct{ Tools []listedTool }
	}
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))); bytes.HasPrefix(text, []byte("[")) {
		err = json.Unmarshal(text, &file.Tools)
	} else {
		err = json.Unmarshal(text, &file)
	}
	if err != nil {
		return nil, fmt.Errorf("not a JSON list of tools: %w", err)
	}
	for i, entry := range slices.Concat(file.Tools, file.Result.Tools) {
		tool := cmp.Or(entry.Function, &entry)
		if tool.Name == "" {
			return nil, fmt.Errorf("tool %d has no name", i+1)
		}
		schema := slices.Concat(tool.MCP, tool.Anthropic, tool.Parameters)
		tools = append(tools, rules.Tool{Name: tool.Name, Schema: schema})
	}
	if tools == nil {
		return nil, errors.New(`lists no tools; expected {"tools": [{"name": …, "inputSchema": …}]}`)
	}
	return tools, nil
}
