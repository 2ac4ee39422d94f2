// Package permissions reads the permission rules that a repository keeps for Claude Code, Codex, Gemini CLI and opencode.
//
// One file for each agent turns its format into [Rule] values, which say what was meant in terms common to all.
// A rule that has no such meaning is kept too, with the reason, so that nothing is dropped in silence.
// Package starter writes them as a policy.
package permissions

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/progent-guard/guard/rules"
)

// A Kind says what a rule is about. It is the name of the policy's table for it.
type Kind string

// The kinds.
const (
	Command Kind = "command"
	Path    Kind = "path"
	Network Kind = "network"
	Tool    Kind = "tool"
)

// A Rule is one permission of an agent.
type Rule struct {
	// File is where it stands, and Text how it is written there.
	File, Text string
	// Problem says why it cannot be carried over. The fields below then mean nothing.
	Problem string

	Kind     Kind
	Decision rules.Decision
	Reason   string
	// Words start a command, and may have * as a wildcard. Exact says that no more may follow.
	Words []string
	Exact bool
	// Pattern is a path, a host or a tool, as a policy writes it.
	Pattern string
	// Changes is set for a path rule on changing files, and not on reading them.
	Changes bool
	// Rank is the rule's precedence among those of its Agent, where that has an order. Otherwise the strictest wins.
	Rank  int
	Agent string
}

// The problems that several formats share.
const (
	wholeTool  = "it is about all uses of one agent's tool, and a policy binds every agent"
	noMeaning  = "guard has no such rule"
	noDecision = "its decision is not known"
)

// Read returns the rules in a project's files.
func Read(project fs.FS) (all []Rule) {
	for _, format := range []struct {
		agent, glob string
		read        func(text []byte) ([]Rule, error)
	}{
		{"claude", ".claude/settings.json", readClaude},
		{"claude", ".claude/settings.local.json", readPersonal},
		{"codex", ".codex/rules/*.rules", readCodex},
		{"gemini", ".gemini/settings.json", readGeminiSettings},
		{"gemini", ".gemini/policies/*.toml", readGeminiPolicy},
		{"opencode", "opencode.json", readOpencode},
		{"opencode", "opencode.jsonc", readOpencode},
		{"opencode", ".opencode/opencode.json", readOpencode},
		{"opencode", ".opencode/opencode.jsonc", readOpencode},
	} {
		files, _ := fs.Glob(project, format.glob) // the patterns are valid
		for _, file := range files {
			var found []Rule
			text, err := readFile(project, file)
			if err == nil && len(bytes.TrimSpace(text)) > 0 {
				found, err = format.read(text)
			}
			if err != nil {
				found = []Rule{{Text: "the whole file", Problem: err.Error()}}
			}
			for _, r := range found {
				r.File, r.Agent = file, format.agent
				all = append(all, r)
			}
		}
	}
	return all
}

const maxFileSize = 256 << 10

func readFile(project fs.FS, name string) ([]byte, error) {
	if info, err := fs.Stat(project, name); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		return nil, errors.New("it is no regular file of at most 256 KiB")
	}
	text, err := fs.ReadFile(project, name)
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

// decodeJSON also accepts comments and trailing commas.
func decodeJSON[T any](text []byte) (decoded T, err error) {
	if text, err = hujson.Standardize(append(text, '\n')); err == nil {
		err = json.Unmarshal(text, &decoded)
	}
	return decoded, err
}

func (r Rule) skipped(problem string) Rule {
	r.Problem = problem
	return r
}

// decided sets the decision by any agent's word for it.
func (r Rule) decided(word string) Rule {
	switch word {
	case "allow":
		r.Decision = rules.Allow
	case "ask", "ask_user", "prompt":
		r.Decision = rules.Ask
	case "deny", "forbidden":
		r.Decision = rules.Deny
	default:
		r.Problem = noDecision
	}
	return r
}

// forLine makes r a rule for a command line, in which * is a wildcard.
func (r Rule) forLine(line string) Rule {
	if strings.ContainsAny(line, "|&;<>()$`'\"\\\n") {
		return r.skipped("it matches shell syntax, and a policy matches commands")
	}
	r.Kind, r.Words, r.Exact = Command, strings.Fields(line), !strings.HasSuffix(line, "*")
	if n := len(r.Words); n > 0 && r.Words[n-1] == "*" {
		r.Words = r.Words[:n-1]
	}
	if len(r.Words) == 0 {
		return r.skipped(wholeTool)
	}
	return r
}

func (r Rule) forPattern(kind Kind, pattern string) Rule {
	if r.Kind, r.Pattern = kind, pattern; strings.Trim(pattern, "*/") == "" {
		return r.skipped(wholeTool)
	}
	return r
}

// splitCall splits "Tool(argument)".
func splitCall(text string) (tool, argument string) {
	if tool, rest, ok := strings.Cut(text, "("); ok && strings.HasSuffix(rest, ")") {
		return tool, strings.TrimSpace(strings.TrimSuffix(rest, ")"))
	}
	return text, ""
}
