package permissions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

const geminiShell = "run_shell_command"

type geminiSettings struct {
	Tools struct{ Allowed, Exclude, Core []string }
	// These are the earlier names of the same lists.
	AllowedTools, ExcludeTools, CoreTools []string
	MCPServers                            map[string]struct {
		IncludeTools, ExcludeTools []string
		Trust                      bool
	}
}

func readGeminiSettings(text []byte) (found []Rule, err error) {
	s, err := decodeJSON[geminiSettings](text)
	add := func(decision string, entries []string) {
		for _, entry := range entries {
			tool, prefix := splitCall(entry)
			found = append(found, geminiRule(Rule{Text: decision + " " + entry}.decided(decision), "", tool, prefix))
		}
	}
	add("deny", slices.Concat(s.Tools.Exclude, s.ExcludeTools))
	add("allow", slices.Concat(s.Tools.Allowed, s.AllowedTools))
	const onlyThese = "it hides all other tools from one agent"
	if len(s.Tools.Core)+len(s.CoreTools) > 0 {
		found = append(found, Rule{Text: "tools.core", Problem: onlyThese})
	}
	for _, name := range slices.Sorted(maps.Keys(s.MCPServers)) {
		server := s.MCPServers[name]
		for _, tool := range server.ExcludeTools {
			found = append(found, geminiRule(Rule{Text: "deny " + name + "/" + tool}.decided("deny"), name, tool, ""))
		}
		if server.Trust {
			found = append(found, geminiRule(Rule{Text: "trust " + name}, name, "", ""))
		}
		if server.IncludeTools != nil {
			found = append(found, Rule{Text: name + ".includeTools", Problem: onlyThese})
		}
	}
	return found, err
}

// geminiRule makes r a rule for a tool, or for the commands of the shell tool that have a prefix.
func geminiRule(r Rule, server, tool, prefix string) Rule {
	switch {
	case server != "":
		return r.forPattern(Tool, server+"/"+cmp.Or(tool, "*"))
	case tool == geminiShell || tool == "ShellTool":
		return r.forLine(strings.TrimSuffix(prefix, "*") + " *")
	case strings.Contains(tool, "__"):
		return r.forPattern(Tool, strings.Replace(tool, "__", "/", 1))
	case strings.HasPrefix(tool, "mcp_") && strings.Count(tool, "_") > 1:
		return r.forPattern(Tool, strings.Replace(strings.TrimPrefix(tool, "mcp_"), "_", "/", 1))
	}
	return r.skipped(wholeTool)
}

// texts is a TOML string, or a list of them.
type texts []string

// UnmarshalTOML implements [toml.Unmarshaler].
func (t *texts) UnmarshalTOML(value any) error {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			return fmt.Errorf("%v is not a string", item)
		}
		*t = append(*t, text)
	}
	return nil
}

func (t texts) orBlank() texts {
	if len(t) == 0 {
		return texts{""}
	}
	return t
}

func readGeminiPolicy(text []byte) (found []Rule, err error) {
	var file struct {
		Rule []struct {
			ToolName, CommandPrefix, Modes                            texts
			MCPName, Decision, DenyMessage, CommandRegex, ArgsPattern string
			Subagent                                                  string
			Priority                                                  int
			Interactive                                               *bool
			ToolAnnotations                                           map[string]toml.Primitive
		}
	}
	err = toml.Unmarshal(text, &file)
	for _, entry := range file.Rule {
		if entry.ToolName == nil && entry.CommandPrefix != nil {
			entry.ToolName = texts{geminiShell}
		}
		for _, tool := range entry.ToolName.orBlank() {
			for _, prefix := range entry.CommandPrefix.orBlank() {
				written := []string{entry.Decision, entry.MCPName, tool, prefix, entry.CommandRegex, entry.ArgsPattern}
				r := Rule{Text: strings.Join(strings.Fields(strings.Join(written, " ")), " "), Reason: entry.DenyMessage, Rank: entry.Priority + 1}
				switch {
				case entry.CommandRegex+entry.ArgsPattern != "":
					r = r.skipped("it matches a regular expression")
				case entry.Modes != nil || entry.Interactive != nil || entry.Subagent != "" || entry.ToolAnnotations != nil:
					r = r.skipped("it depends on the agent's mode, or on what only the agent knows")
				default:
					r = geminiRule(r.decided(entry.Decision), entry.MCPName, tool, prefix)
				}
				found = append(found, r)
			}
		}
	}
	return found, err
}
