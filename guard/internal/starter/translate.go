package starter

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/permissions"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A translation is one way to write an agent's rule in a policy.
type translation struct {
	permissions.Rule
	match string
	// conditions are further lines of TOML. checks are examples, which test the translation and are not kept.
	conditions, checks string
	priority           int
}

// translate returns the ways to write a rule, the likeliest first. Where there is none, it says why.
func translate(r permissions.Rule) (ways []translation, problem string) {
	t := translation{Rule: r, match: r.Pattern}
	switch {
	case r.Kind == permissions.Command:
		return translateCommand(t)
	case r.Kind != permissions.Path:
	case r.Changes && r.Decision == rules.Allow:
		t.conditions = "access = [\"create\", \"write\"]\n"
	case r.Changes:
		t.conditions = "access = [\"create\", \"write\", \"delete\"]\n"
	case r.Decision == rules.Allow:
		t.conditions = "access = [\"read\"]\n"
	default:
		t.conditions = "access = [\"reveal\"]\n"
	}
	return []translation{t}, ""
}

// translateCommand splits a command into its leading words, its flags and its other operands. A word after
// a flag may be either the flag's value or an operand, which only the program's description can tell.
func translateCommand(t translation) (ways []translation, problem string) {
	words, allows := slices.Clone(t.Words), t.Decision == rules.Allow
	if len(words) == 1 && !strings.HasSuffix(words[0], "/*") {
		words[0] = strings.TrimSuffix(words[0], "*")
	}
	if words[0] == "" || words[0][0] == '*' || strings.Contains(words[0], "=") {
		return nil, "it does not start with a program"
	}
	if allows && slices.Contains(words, "*") {
		return nil, "a policy could only approve more than it does"
	}
	branch := ""
	if at := slices.IndexFunc(words, isMainBranch); !allows && at > 1 && words[0] == "git" && words[1] == "push" {
		// The branch may be spelt in many ways, or not at all.
		branch = words[at]
		words = append(words[:2:2], slices.DeleteFunc(words[2:], func(word string) bool { return !isFlag(word) })...)
	}
	end := slices.IndexFunc(words, func(word string) bool { return isFlag(word) || word == "*" || word == "--" })
	if end < 0 {
		end = len(words)
	}
	if !allows && end == 2 && shellparse.Proofread(words[:1], nil).TakesTasks {
		end = 1 // the task may come after another
	}
	rest := slices.DeleteFunc(slices.Clone(words[end:]), func(word string) bool { return word == "*" || word == "--" })
	t.match = escape(strings.Join(words[:end], " "))
	for _, takesValues := range []bool{false, true} {
		flags, operands := splitFlags(rest, takesValues)
		way := t
		way.checks = "examples = " + list([]string{sample(words[:end], rest)}) + "\n"
		if !allows {
			flags, way.conditions = withTarget(words[:end], flags)
		}
		if len(flags) > 0 {
			way.conditions += "flags = { " + strings.Join(flags, ", ") + " }\n"
		}
		if branch != "" {
			way.conditions += "branch = " + quote(branch) + "\n"
			way.checks = "examples = " + list([]string{sample(words[:end], rest, []string{"origin", branch})}) + "\n"
		}
		// In an allow, args lists all the operands that there may be. In a restriction, any one of them is enough.
		if operands != nil && allows && !t.Exact && flags != nil && !takesValues {
			way.match += " " + strings.Join(operands, " ") // as in python -m pytest, after which any operand may follow
		} else if operands != nil || allows && (t.Exact || flags != nil && !takesValues) {
			way.conditions += "args = " + list(operands) + "\n"
		}
		if allows && len(rest) > 0 {
			way.checks += "counterexamples = " + list([]string{sample(words[:end], []string{"other"}, rest), sample(words[:end])}) + "\n"
		}
		ways = append(ways, way)
	}
	return ways, ""
}

func isMainBranch(word string) bool { return word == "main" || word == "master" }

// withTarget turns the flag that names a command's target into the key target, which also sees variables and settings.
func withTarget(words, flags []string) (others []string, target string) {
	for i, flag := range flags {
		if name, text, _ := strings.Cut(flag, " = "); text != "true" && len(shellparse.Proofread(words, []string{name}).TargetFlags) > 0 {
			return slices.Delete(flags, i, i+1), "target = " + text + "\n"
		}
	}
	return flags, ""
}

func isFlag(word string) bool { return word[0] == '-' && strings.Trim(word, "-*") != "" }

// maxCluster is how many letters after one dash are taken for as many flags, as in -rf. More are a name, as in -delete.
const maxCluster = 3

// splitFlags returns the flags as TOML's `name = value`, and the operands as globs.
func splitFlags(words []string, takesValues bool) (flags, operands []string) {
	for i := 0; i < len(words); i++ {
		if !isFlag(words[i]) {
			operands = append(operands, escape(words[i]))
			continue
		}
		name, text, valued := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		names := []string{strings.TrimSuffix(name, "*")}
		if !strings.HasPrefix(words[i], "--") && len(names[0]) <= maxCluster {
			names = strings.Split(names[0], "")
		}
		if !valued && takesValues && i+1 < len(words) && !isFlag(words[i+1]) {
			text, valued, i = words[i+1], true, i+1
		}
		for n, name := range names {
			condition := "true"
			if valued && n == len(names)-1 {
				condition = quote(escape(cmp.Or(text, "*")))
			}
			if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz-") != "" {
				name = quote(name)
			}
			flags = append(flags, name+" = "+condition)
		}
	}
	return flags, operands
}

// sample returns a line that the words match.
func sample(parts ...[]string) string {
	words := slices.Concat(parts...)
	for i, word := range words {
		if words[i] = strings.ReplaceAll(word, "*", ""); words[i] == "" || strings.HasSuffix(word, "/*") {
			words[i] += "x"
		}
	}
	return shellparse.Quote(words)
}

// escape leaves * as the only wildcard.
func escape(text string) string {
	return strings.NewReplacer("[", `\[`, "{", `\{`, "}", `\}`, "?", `\?`).Replace(text)
}

// quote returns a TOML string.
func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSpace(quoted.String())
}

const approves = "approve = true\n"

// body returns all the rule's keys but match.
func (t translation) body() string {
	text := t.conditions + fmt.Sprintf("decision = %q\n", t.Decision)
	if t.Decision == rules.Allow {
		text += approves
	}
	if t.priority != 0 {
		text += fmt.Sprintf("priority = %d\n", t.priority)
	}
	if t.Reason != "" && t.Decision != rules.Allow {
		text += "reason = " + quote(t.Reason) + "\n"
	}
	return text
}

// reach keeps a restriction to what it covered in the agent's settings: what an agent itself types.
func (t translation) reach() string {
	switch {
	case t.Decision == rules.Allow:
		return ""
	case t.Kind == permissions.Command:
		return "who = \"agent\"\ndirect = true\n"
	}
	return "who = \"agent\"\n"
}

func (t translation) toml(id string) string {
	return fmt.Sprintf("[[%s]]\nid = %q\nmatch = %s\n%s", t.Kind, id, quote(t.match), t.body())
}
