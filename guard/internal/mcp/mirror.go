package mcp

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/rawjson"
)

const (
	// headerKeyword marks an argument that is also sent as a header.
	headerKeyword = "x-mcp-header"
	// maxMirrorDepth bounds the search of a schema for it.
	maxMirrorDepth = 32
)

// A mirroring says which of a tool's arguments go into headers, or why its schema is not valid.
type mirroring struct {
	// paths has the keys that lead to each argument, by the header's name in lower case.
	paths map[string][]string
	fault error
}

// mirror copies parts of a message into HTTP headers, as the stateless protocol requires for gateways.
func (e *endpoint) mirror(header http.Header, m message) error {
	version := m.statelessVersion()
	if version == "" {
		return nil
	}
	header.Set(versionHeader, version)
	header.Set("Mcp-Method", m.method)
	switch params := m.child("params"); m.method {
	case "resources/read":
		header.Set("Mcp-Name", headerValue(params.text("uri")))
	case "prompts/get":
		header.Set("Mcp-Name", headerValue(params.text("name")))
	case methodTaskGet, "tasks/update", methodTaskCancel:
		header.Set("Mcp-Name", headerValue(params.text("taskId")))
	case methodCall:
		header.Set("Mcp-Name", headerValue(params.text("name")))
		e.mu.Lock()
		tool := e.mirrorings[params.text("name")]
		e.mu.Unlock()
		for name, path := range tool.paths {
			value := params.get("arguments")
			for _, key := range path {
				parent, _ := parseObject(value)
				value = parent.get(key)
			}
			if value != nil && string(value) != "null" {
				header.Set("Mcp-Param-"+name, headerValue(scalarText(value)))
			}
		}
		return tool.fault
	}
	return nil
}

// noteMirrorings records the headers of the tools in a page of the list, and removes the tools whose headers
// are not valid.
func (e *endpoint) noteMirrorings(page message) message {
	tools := toolsIn(page.child("result"))
	var valid []json.RawMessage
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, tool := range tools {
		found := mirroring{paths: map[string][]string{}}
		if err := found.search(tool.InputSchema, nil, true, maxMirrorDepth); err != nil {
			found.fault = fmt.Errorf("the server's tool %q is left out: %w", display.Clip(tool.Name, 200), err)
			fmt.Fprintln(e.stderr, "guard:", display.Line(found.fault.Error()))
		} else {
			valid = append(valid, tool.raw)
		}
		e.mirrorings[tool.Name] = found
	}
	if len(valid) == len(tools) {
		return page
	}
	return withTools(page, valid)
}

// search adds the headers of a schema or a list of schemas. direct is set if only "properties" lead to it.
func (m mirroring) search(raw json.RawMessage, path []string, direct bool, depth int) error {
	if depth == 0 || !bytes.Contains(raw, []byte(headerKeyword)) {
		return nil
	}
	schema, _ := parseObject(raw)
	var list []json.RawMessage
	if schema == nil && json.Unmarshal(raw, &list) == nil {
		for _, item := range list {
			schema = append(schema, member{"items", item})
		}
	}
	for _, keyword := range schema {
		var err error
		switch keyword.key {
		case "const", "default", "enum", "examples": // these hold values
		case headerKeyword:
			err = m.add(schema, path, direct)
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			for _, named := range schema.child(keyword.key) {
				below := append(slices.Clip(path), named.key)
				if err := m.search(named.value, below, direct && keyword.key == "properties", depth-1); err != nil {
					return err
				}
			}
		default:
			err = m.search(keyword.value, path, false, depth-1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m mirroring) add(schema object, path []string, direct bool) error {
	name, _ := rawjson.String(schema.get(headerKeyword))
	fault, key := "", strings.ToLower(name)
	switch {
	case name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }):
		fault = "is not a header's name"
	case m.paths[key] != nil:
		fault = "is repeated"
	case !direct || len(path) == 0:
		fault = `is not on an argument that "properties" alone lead to`
	case slices.ContainsFunc([]string{`"number"`, `"object"`, `"array"`}, func(kind string) bool { return bytes.Contains(schema.get("type"), []byte(kind)) }):
		fault = "is not on a string, an integer or a boolean"
	default:
		m.paths[key] = path
		return nil
	}
	return fmt.Errorf("its %s %q %s", headerKeyword, display.Clip(name, 100), fault)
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
