package permissions

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/rawjson"
)

type opencodeEntry struct{ Action, Resource, Effect string }

type opencodeConfig struct {
	// Permission is the format of version 1, and Permissions that of version 2. In both the last match wins.
	Permission  json.RawMessage
	Permissions []opencodeEntry
	Tools       map[string]bool
	MCP         map[string]json.RawMessage
	Agent       map[string]struct{ Permission, Permissions json.RawMessage }
}

func readOpencode(text []byte) (found []Rule, err error) {
	config, err := decodeJSON[opencodeConfig](text)
	if err != nil {
		return nil, err
	}
	var entries []opencodeEntry
	for _, tool := range slices.Sorted(maps.Keys(config.Tools)) {
		if !config.Tools[tool] {
			entries = append(entries, opencodeEntry{tool, "*", "deny"})
		}
	}
	eachMember(config.Permission, func(action string, resources json.RawMessage) {
		eachMember(resources, func(resource string, value json.RawMessage) {
			effect, _ := rawjson.String(value)
			entries = append(entries, opencodeEntry{action, resource, effect})
		})
	})
	for i, entry := range append(entries, config.Permissions...) {
		r := Rule{Text: entry.Effect + " " + entry.Action + " " + entry.Resource, Rank: i + 1}
		found = append(found, config.rule(r.decided(entry.Effect), entry))
	}
	for _, name := range slices.Sorted(maps.Keys(config.Agent)) {
		if agent := config.Agent[name]; agent.Permission != nil || agent.Permissions != nil {
			found = append(found, Rule{Text: "agent " + name, Problem: "its rules are for one of opencode's agents alone"})
		}
	}
	return found, nil
}

// eachMember visits an object's members in order. Any other value stands for all keys.
func eachMember(value json.RawMessage, visit func(key string, value json.RawMessage)) {
	if value != nil && rawjson.Members(value, visit) != nil {
		visit("*", value)
	}
}

func (c opencodeConfig) rule(r Rule, entry opencodeEntry) Rule {
	switch entry.Action {
	case "bash", "shell":
		return r.forLine(entry.Resource)
	case "read", "edit", "write":
		r.Changes = entry.Action != "read"
		return r.forPattern(Path, opencodePath(entry.Resource))
	}
	for _, server := range slices.Sorted(maps.Keys(c.MCP)) {
		if tool, ok := strings.CutPrefix(entry.Action, server+"_"); ok && entry.Resource == "*" {
			return r.forPattern(Tool, server+"/"+tool)
		}
	}
	if entry.Resource == "*" {
		return r.skipped(wholeTool)
	}
	return r.skipped(noMeaning)
}

// opencodePath converts a pattern that matches a whole path, and in which * matches slashes too.
func opencodePath(pattern string) string {
	if rest, ok := strings.CutPrefix(pattern, "$HOME/"); ok {
		pattern = "~/" + rest
	}
	switch dir, name := path.Split(pattern); {
	case strings.HasPrefix(dir, "*/"):
		return "*" + pattern
	case dir == "" && !strings.HasPrefix(name, "*"):
		return "./" + name
	case dir != "" && !strings.HasSuffix(dir, "**/") && strings.HasPrefix(name, "*") && strings.Trim(name, "*") != "":
		return dir + "**/" + name
	}
	return pattern
}
