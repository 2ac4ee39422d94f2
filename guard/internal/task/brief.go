package task

import (
	_ "embed" // for the instructions
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

//go:embed instructions.md
var instructions string

// unchanged is the reply of a model that has nothing to revise.
const unchanged = "UNCHANGED"

// What a model is shown is bounded, for the sake of small ones.
const (
	maxFiles       = 200
	maxDescription = 300
	maxSchema      = 2 << 10
	maxToolsText   = 48 << 10
)

// A Tool is one that the agent can call, under its name in rules.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	// Host is where its calls go, for a server that is reached over HTTP.
	Host string `json:"host,omitempty"`
}

// A Result is what a tool call gave.
type Result struct {
	Tool   string `json:"tool"`
	Args   string `json:"args"`
	Output string `json:"output"`
}

// A Brief is what a model drafts from.
type Brief struct {
	Workspace *workspace.Workspace
	// Prompts are what the user has asked for, the latest last.
	Prompts []string
	Tools   []Tool
	// Policy is the one in force, where it is to be revised, and Results what has happened under it.
	Policy  string
	Results []Result
}

// String returns the prompt. Text that the user did not write is quoted as JSON, so it cannot close its section.
func (b Brief) String() string {
	var out strings.Builder
	section := func(name string, lines ...string) {
		if len(lines) > 0 {
			fmt.Fprintf(&out, "<%s>\n%s\n</%[1]s>\n\n", name, strings.Join(lines, "\n"))
		}
	}
	section("files", asJSON(outline(b.Workspace))...)
	section("tools", describe(b.Tools)...)
	section("results", asJSON(b.Results)...)
	if b.Policy != "" {
		section("policy", b.Policy)
	}
	section("task", strings.Join(b.Prompts, "\n\nThen: "))
	if b.Policy == "" {
		return out.String() + "Write the policy for this task."
	}
	return out.String() + "This policy is in force. Revise it where the task now needs less, or more. " +
		"Keep the rules that still fit as they are. If nothing needs to change, reply with the one word " +
		unchanged + "."
}

func asJSON[T string | Tool | Result](values []T) (lines []string) {
	for _, value := range values {
		line, _ := json.Marshal(value) // a schema has been read as JSON
		lines = append(lines, string(line))
	}
	return lines
}

// describe lists the tools within a size limit. It drops schemas and descriptions before it drops names.
func describe(tools []Tool) (lines []string) {
	size := 0
	for _, tool := range tools {
		if tool.Description = display.Clip(tool.Description, maxDescription); len(tool.Schema) > maxSchema {
			tool.Schema = argumentNames(tool.Schema)
		}
		if size > maxToolsText {
			tool = Tool{Name: tool.Name, Host: tool.Host}
		}
		line := asJSON([]Tool{tool})[0]
		if size += len(line); size > 2*maxToolsText {
			break
		}
		lines = append(lines, line)
	}
	return lines
}

func argumentNames(schema json.RawMessage) json.RawMessage {
	var outer struct {
		Properties map[string]struct{} `json:"properties"`
	}
	_ = json.Unmarshal(schema, &outer) // a partial list is good enough
	names, _ := json.Marshal(outer)
	return names
}

// outline lists the project's files without reading them. If there are too many, deep paths are cut
// back to their folders.
func outline(ws *workspace.Workspace) []string {
	var files []string
	if ws.Repo != nil && ws.Repo.Top == ws.Root {
		listed, _ := ws.Git(ws.Root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
		files = workspace.Records(listed)
	} else {
		entries, _ := ws.ReadDir(ws.Root)
		for _, entry := range entries {
			if name := entry.Name(); entry.IsDir() {
				files = append(files, name+"/")
			} else {
				files = append(files, name)
			}
		}
	}
	for depth := 8; ; depth-- {
		names := map[string]bool{}
		for _, file := range files {
			parts := strings.SplitAfter(file, "/")
			names[strings.Join(parts[:min(depth, len(parts))], "")] = true
		}
		if len(names) <= maxFiles || depth == 1 {
			return slices.Sorted(maps.Keys(names))[:min(len(names), maxFiles)]
		}
	}
}
