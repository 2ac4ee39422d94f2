package toolcall

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/lang/dbscript"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// ApplyDeclared records the effects of an argument whose content a policy declares, and returns what its statements
// do. A name with dots leads into objects, and into lists of them.
func ApplyDeclared(c *invoke.Call, tool string, args json.RawMessage, name, holds string) (harm Harm) {
	t := newCall(tool, args)
	t.enterFolder(c)
	for _, raw := range lookUp(args, name) {
		texts := make([]string, 1)
		if json.Unmarshal(raw, &texts[0]) != nil && json.Unmarshal(raw, &texts) != nil {
			c.Proc.UnknownCode("the argument "+value.Excerpt(name)+" is neither text nor a list of texts", "")
			continue
		}
		if holds == "shell" && len(texts) > 1 && !strings.ContainsAny(texts[0], " \t\n") {
			// The list is the words of one command, or several lines.
			argv := quoted(c, texts)
			texts = append(slices.DeleteFunc(texts, func(line string) bool { return !c.Proc.Shell.Parses(line) }), argv)
		}
		for _, text := range texts {
			if text != "" {
				t.applyText(c, holds, text, &harm)
			}
		}
	}
	return harm
}

// Harm is what the statements in an argument do.
type Harm struct {
	Does    effect.Set[effect.Consequence]
	Detail  string
	Changes bool
}

func (t call) applyText(c *invoke.Call, holds, text string, harm *Harm) {
	switch holds {
	case "shell":
		t.runLine(c, text)
	case "powershell":
		c.Proc.Deliver(c.Proc.ShellFor(process.PowerShell).Run(c.Proc, process.Code{Text: text, Name: "pwsh"}))
	case "python", "javascript":
		c.RunCode(holds, text, nil)
	case "sql":
		harm.Changes = harm.Changes || dbscript.Changes(holds, text)
		if statement, found := dbscript.Destructive(holds, text); found {
			harm.Does.Add(effect.DestroyDatabase)
			harm.Detail = cmp.Or(harm.Detail, value.Excerpt(statement))
		}
		if statement, found := dbscript.Widens(holds, text); found {
			harm.Does.Add(effect.WidenAccess)
			harm.Detail = cmp.Or(harm.Detail, value.Excerpt(statement))
		}
	case "url":
		c.Apply(programs.URL, text)
	case "read":
		c.Apply(programs.ReadTree, localPath(c, text))
	case "write":
		c.Apply(programs.Write, localPath(c, text))
	case "delete":
		c.Apply(programs.DeleteTree, localPath(c, text))
	default:
		c.Proc.UnknownCode("an argument holds "+value.Excerpt(holds)+", which guard cannot read", "")
	}
}

func localPath(c *invoke.Call, text string) string {
	if text == "-" {
		return "./-" // to a tool it is no stream
	}
	return c.Proc.ExpandHome(strings.TrimPrefix(text, "file://"))
}

// lookUp returns the values other than null that a name leads to. It ignores case and separators, as servers may.
func lookUp(raw json.RawMessage, name string) (values []json.RawMessage) {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) == nil {
		for _, item := range items {
			values = append(values, lookUp(item, name)...)
		}
		return values
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(raw, &members) // anything but an object has no members
	first, rest, nested := strings.Cut(name, ".")
	for _, key := range slices.Sorted(maps.Keys(members)) {
		switch member := members[key]; {
		case string(member) == "null":
		case plainName(key) == plainName(name):
			values = append(values, member)
		case nested && plainName(key) == plainName(first):
			values = append(values, lookUp(member, rest)...)
		}
	}
	return values
}

func plainName(name string) string { return strings.Join(wellknown.Words(name), "") }

// Branches returns the branches that a call commits to by its arguments, or nil. Only the forge knows where
// a request is merged, and which branch is its default.
func Branches(tool string, args json.RawMessage) (branches []string) {
	t := newCall(tool, args)
	if has(t.name, "merge") && has(t.name, "pull pr mr request") && !has(t.name, inertWords+" create update") {
		return []string{effect.Unknown}
	}
	for _, name := range t.texts("branch branchname targetbranch") {
		branches = append(branches, strings.TrimPrefix(name, "refs/heads/"))
	}
	if branches == nil && has(t.server, "github gitlab gitea bitbucket") && has(t.name, "file files") && has(t.name, changeWords+" push") {
		return []string{effect.Unknown}
	}
	return branches
}
