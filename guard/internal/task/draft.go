package task

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/progent-guard/guard/guard/internal/display"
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
		if problem != nil && !errors.Is(problem, errCutOff) {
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
	return strings.TrimSpace(policy) + "\n", nil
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
