package permissions

import (
	"cmp"
	"errors"
	"strings"
)

type claudeSettings struct {
	Permissions struct {
		Allow, Ask, Deny, AdditionalDirectories []string
		DefaultMode                             string
	}
}

func readClaude(text []byte) (found []Rule, err error) {
	settings, err := decodeJSON[claudeSettings](text)
	p := settings.Permissions
	for _, list := range []struct {
		decision string
		entries  []string
	}{{"deny", p.Deny}, {"ask", p.Ask}, {"allow", p.Allow}} {
		for _, entry := range list.entries {
			found = append(found, claudeRule(Rule{Text: list.decision + " " + entry}.decided(list.decision), entry))
		}
	}
	for _, dir := range p.AdditionalDirectories {
		found = append(found, Rule{Text: "additionalDirectories " + dir, Problem: "a folder outside the project belongs in each person's own policy"})
	}
	if p.DefaultMode != "" {
		found = append(found, Rule{Text: "defaultMode " + p.DefaultMode, Problem: noMeaning})
	}
	return found, err
}

// readPersonal keeps one person's rules, which often quote tokens, out of the team's policy.
func readPersonal(text []byte) ([]Rule, error) {
	if found, err := readClaude(text); len(found) == 0 {
		return nil, err
	}
	return nil, errors.New("these rules are one person's, and the policy is shared")
}

func claudeRule(r Rule, entry string) Rule {
	tool, argument := splitCall(entry)
	switch tool {
	case "Bash", "PowerShell":
		if prefix, ok := strings.CutSuffix(argument, ":*"); ok {
			argument = prefix + " *"
		}
		return r.forLine(argument)
	case "Read", "Edit", "Write", "MultiEdit", "NotebookEdit":
		r.Changes = tool != "Read"
		return r.forPattern(Path, claudePath(argument))
	case "WebFetch":
		if host, ok := strings.CutPrefix(argument, "domain:"); ok || argument == "" {
			return r.forPattern(Network, host)
		}
	}
	if name, ok := strings.CutPrefix(entry, "mcp__"); ok && argument == "" {
		server, tool, _ := strings.Cut(name, "__")
		return r.forPattern(Tool, server+"/"+cmp.Or(tool, "*"))
	}
	return r.skipped(noMeaning)
}

// claudePath converts a pattern in which one slash starts from the project, and two from the root.
func claudePath(pattern string) string {
	switch {
	case strings.HasPrefix(pattern, "//"):
		return pattern[1:]
	case strings.HasPrefix(pattern, "/"):
		return "." + pattern
	}
	return pattern
}
