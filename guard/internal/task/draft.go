package task

import (
	"context"
	_ "embed" // for the instructions
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

const (
	// maxRepairs is how often a draft is sent back.
	maxRepairs = 3
	// maxPolicy keeps a draft short enough for a person to read, and for each action to load.
	maxPolicy = 16 << 10
)

// Draft returns a valid policy. For a revision, that may be the one in force.
func (c Config) Draft(ctx context.Context, brief Brief) (string, error) {
	conversation := []turn{{"system", instructions}, {"user", brief.String()}}
	for repairs := 0; ; repairs++ {
		reply, problem := c.reply(ctx, conversation)
		if problem != nil && !errors.Is(problem, errCutOff) && !errors.Is(problem, errUnfinished) {
			return "", problem
		}
		var policy string
		if problem == nil {
			policy, problem = extractPolicy(reply)
		}
		if problem == nil && brief.Policy != "" && strings.Trim(policy, " \n.*`") == unchanged {
			return brief.Policy, nil
		}
		if problem == nil {
			policy, problem = validate(policy, brief)
		}
		if problem == nil {
			return policy, nil
		}
		why := display.Clip(problem.Error(), 2000)
		if repairs == maxRepairs {
			return "", fmt.Errorf("the model wrote no valid policy in %d tries; the last failed with: %s", repairs+1, why)
		}
		if strings.TrimSpace(reply) == "" {
			reply = "(nothing)" // some providers reject an empty turn, and some two turns of the user in a row
		}
		conversation = append(conversation,
			turn{"assistant", display.Clip(reply, maxPolicy)},
			turn{"user", "guard cannot use that: " + why + "\nReply with the whole policy, mended."})
	}
}

// extractPolicy returns a reply's last block of TOML, or all of a reply that has no block.
func extractPolicy(reply string) (string, error) {
	reply = strings.ReplaceAll(strings.TrimPrefix(reply, "\ufeff"), "\r\n", "\n")
	if _, answer, found := strings.Cut(reply, "</think>"); found {
		reply = answer
	}
	var block []string
	policy, language, open := reply, "", false
	for line := range strings.Lines(reply) {
		switch rest, fence := strings.CutPrefix(strings.TrimSpace(line), "```"); {
		case !fence:
			block = append(block, line)
		case !open:
			block, language, open = nil, strings.ToLower(strings.TrimSpace(rest)), true
		default:
			if open = false; language == "toml" || language == "" {
				policy = strings.Join(block, "")
			}
		}
	}
	if open {
		return "", errCutOff
	}
	if policy = strings.TrimSpace(policy); policy == "" {
		return "", errors.New("the reply is empty")
	}
	return policy + "\n", nil
}

// validate returns a draft as it is to be stored.
func validate(text string, brief Brief) (string, error) {
	if len(text) > maxPolicy {
		return "", fmt.Errorf("a policy may have at most %d bytes", maxPolicy)
	}
	if display.Text(text) != text {
		return "", errors.New("it has control or invisible characters")
	}
	policy, err := rules.Parse("task", brief.Workspace.Root, []byte(text))
	if err != nil {
		return "", err
	}
	var written map[string]toml.Primitive
	meta, err := toml.Decode(text, &written)
	if err != nil {
		return "", err
	}
	if err := checkOnlyRestricts(meta, written); err != nil {
		return "", err
	}
	var around rules.Surroundings
	for _, tool := range brief.Tools {
		around.Tools = append(around.Tools, rules.Tool{Name: tool.Name, Schema: tool.Schema})
	}
	var problems []error
	for _, problem := range policy.Lint(around) {
		if !problem.Warning {
			problems = append(problems, fmt.Errorf("%s: %s", problem.Rule, problem.Message))
		}
	}
	if !meta.IsDefined("version") {
		text = "version = 1\n" + text
	}
	return text, errors.Join(problems...)
}

// checkOnlyRestricts limits a draft to allow, ask and deny. A model that has read hostile text then cannot
// choose a substitute, stop a session, trigger another layer's `after`, or write a reason in guard's name.
func checkOnlyRestricts(meta toml.MetaData, written map[string]toml.Primitive) error {
	var fallback string
	if meta.PrimitiveDecode(written["default"], &fallback) != nil || fallback != "ask" && fallback != "deny" {
		return errors.New(`it must start with default = "ask" or default = "deny"`)
	}
	for _, kind := range slices.Sorted(maps.Keys(written)) {
		if kind == "version" || kind == "default" {
			continue
		}
		var entries []map[string]toml.Primitive
		isRuleList := slices.Contains([]string{"command", "path", "network", "tool"}, kind)
		if !isRuleList || meta.PrimitiveDecode(written[kind], &entries) != nil {
			return fmt.Errorf("a task's policy cannot have the key %q here", kind)
		}
		for i, entry := range entries {
			var decision string
			err := meta.PrimitiveDecode(entry["decision"], &decision)
			if err != nil || !slices.Contains([]string{"allow", "ask", "deny"}, decision) {
				return fmt.Errorf("%s[%d]: the decision must be allow, ask or deny", kind, i+1)
			}
			allowed := []string{"match", "decision", "priority", "flags", "args", "dir", "access", "except", "when"}
			for _, key := range slices.Sorted(maps.Keys(entry)) {
				if !slices.Contains(allowed, key) {
					return fmt.Errorf("%s[%d]: a task's policy cannot have the key %q", kind, i+1, key)
				}
			}
		}
	}
	return nil
}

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
