package mcp

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
)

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
