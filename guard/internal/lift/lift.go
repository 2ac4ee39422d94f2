// Package lift writes the narrowest rule that allows one effect, and adds it to a person's own policy.
//
// [For] pins all that a rule can name: a command's words, flags, target, branch and project, a path and its access,
// a host, or a tool and its arguments. Whether the rule lifts a question is for the engine to check.
// [Save] appends to the file, so its text and comments stay as they are.
package lift

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse"
)

// A Rule allows one effect.
type Rule struct {
	// Head is the table's header and the keys that say what it matches, a line each.
	Head string
	// Disable has the built-in rules that it turns off.
	Disable  []string
	Priority int
}

// String returns the rule as TOML.
func (r Rule) String() string {
	text := r.Head + `decision = "allow"` + "\n"
	if r.Disable != nil {
		text += "disable = " + list(r.Disable) + "\n"
	}
	if r.Priority != 0 {
		text += fmt.Sprintf("priority = %d\n", r.Priority)
	}
	return text
}

// An Audience says which policy a rule is for.
type Audience int

// The audiences.
const (
	Person Audience = iota // applies in every project, so paths are whole and a command is tied to this one
	Team                   // lies at the project's root, and names no path outside it
)

// For returns the narrowest rule that matches an effect. The error says why there is none, as a clause.
func For(ws *workspace.Workspace, e shellparse.Effect, audience Audience) (Rule, error) {
	w := writer{ws: ws, audience: audience}
	switch e.Kind {
	case shellparse.Run:
		w.command(e)
	case shellparse.Read, shellparse.Create, shellparse.Write, shellparse.Delete:
		w.file(e)
	case shellparse.Connect:
		w.start("network", literal(e.Host))
	case shellparse.Call:
		w.tool(e)
	default:
		w.fail("no rule can single this out")
	}
	head := w.text.String()
	switch {
	case w.err != nil:
	case strings.Contains(head, shellparse.Unknown):
		w.fail("part of it cannot be determined")
	case audit.Redact(head) != head:
		w.fail("the rule would hold a secret")
	case display.Text(head) != head || len(head) > maxRuleLength:
		w.fail("the rule could not be shown whole")
	}
	return Rule{Head: head}, w.err
}

const maxRuleLength = 2000

type writer struct {
	ws       *workspace.Workspace
	audience Audience
	text     strings.Builder
	err      error
}

func (w *writer) fail(why string) { w.err = cmp.Or(w.err, errors.New(why)) }

func (w *writer) start(kind, match string) {
	w.text.WriteString("[[" + kind + "]]\n")
	w.key("match", quote(match))
}

func (w *writer) key(name, value string) { w.text.WriteString(name + " = " + value + "\n") }

func (w *writer) command(e shellparse.Effect) {
	c := e.Command
	match := literal(c.Program)
	if !c.OnPath && c.File != "" {
		match = w.path(c.File)
	}
	if strings.ContainsAny(match, " \t") {
		w.fail("a rule cannot name a program with a space in its path")
	}
	// The words of match are in order, and those of args are not.
	words := c.Words
	for ; len(words) > 0 && isPlainWord(words[0]); words = words[1:] {
		match += " " + words[0].Text
	}
	w.start("command", match)
	var args []string
	for _, word := range words {
		args = append(args, literal(word.Text))
	}
	w.key("args", list(args))
	w.flags(c.Flags)
	w.target(e)
	if branches := e.Branches(); (c.Program == "git" || c.Program == "gh") && len(branches) > 0 && !slices.Contains(branches, "") {
		w.key("branch", list(literals(branches)))
	}
	if e.Remote == "" && w.audience == Person {
		dir := cmp.Or(e.Dir, shellparse.Unknown)
		if fspath.Host().Within(dir, w.ws.Root) {
			dir = w.ws.Root
		}
		w.key("dir", quote(w.path(dir)))
	} else if e.Remote != "" && len(e.PossibleTargets()) == 0 {
		w.fail("a rule cannot name the machine that it runs on")
	}
}

func isPlainWord(word shellparse.Word) bool {
	return !word.MaybeValue && word.Text != "" && word.Text[0] != '-' && !strings.ContainsAny(word.Text, " \t\n\\*?[]{}")
}

func (w *writer) flags(flags []shellparse.Flag) {
	values := map[string][]string{}
	for _, flag := range flags {
		if flag.Implied {
			continue // an allow does not match by it
		}
		name := slices.MaxFunc(flag.Names, func(a, b string) int { return len(a) - len(b) })
		values[name] = append(values[name], flag.Value)
	}
	table := map[string]string{}
	for name, given := range values {
		if table[name] = "true"; !slices.Contains(given, "") {
			table[name] = list(literals(given))
		}
	}
	w.table("flags", table)
}

// target names the targets of the outermost kind, such as the cluster. A list of several kinds would match any one of them.
func (w *writer) target(e shellparse.Effect) {
	targets := e.PossibleTargets()
	var names []string
	for _, t := range targets {
		if t.Kind == targets[0].Kind || t.Production || strings.Contains(t.Name, shellparse.Unknown) {
			names = append(names, t.Name)
		}
	}
	if names != nil {
		w.key("target", list(literals(names)))
	}
}

func (w *writer) file(e shellparse.Effect) {
	switch {
	case e.Remote != "" || e.Resolved == "":
		w.fail("no rule can single this out")
	case fspath.Host().Within(w.ws.Home, e.Resolved), fspath.Host().Within(w.ws.Root, e.Resolved):
		w.fail("a rule for this folder would cover all that lies in it")
	}
	access := []string{string(e.Kind)}
	if e.Kind == shellparse.Create {
		access = append(access, string(shellparse.Write)) // the next time, it exists
	}
	w.start("path", w.path(e.Resolved))
	w.key("access", list(access))
}

func (w *writer) tool(e shellparse.Effect) {
	w.start("tool", literal(e.Tool))
	var args map[string]json.RawMessage
	if len(e.Args) > 0 && json.Unmarshal(e.Args, &args) != nil {
		w.fail("its arguments cannot be read")
	}
	when := map[string]string{}
	for name, raw := range args {
		var text string
		switch {
		case raw[0] == '"' && json.Unmarshal(raw, &text) == nil:
			when[name] = "{ const = " + quote(text) + " }"
		case raw[0] == '{' || raw[0] == '[' || raw[0] == 'n':
			w.fail("its arguments are more than text and numbers")
		default:
			when[name] = "{ const = " + string(raw) + " }"
		}
	}
	w.table("when", when)
}

func (w *writer) table(name string, values map[string]string) {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		if key == "" || strings.Trim(strings.ToLower(key), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
			key = quote(key)
		}
		pairs = append(pairs, key+" = "+value)
	}
	if pairs != nil {
		w.key(name, "{ "+strings.Join(pairs, ", ")+" }")
	}
}

// path returns the pattern for just this path.
func (w *writer) path(path string) string {
	style := fspath.Host()
	switch {
	case w.audience == Team && style.Within(path, w.ws.Root):
		path = "./" + phrase.Path(w.ws, path)
	case w.audience == Team:
		w.fail("a team's policy should name no path outside the project")
	case !style.IsRoot(w.ws.Home) && style.Within(path, w.ws.Home):
		path = "~/" + strings.TrimLeft(path[len(w.ws.Home):], string(filepath.Separator))
	}
	return literal(filepath.ToSlash(path))
}

// literal returns the glob that matches only text. Brackets work also where a backslash is a separator.
func literal(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", "[*]", "?", "[?]", "[", "[[]", "{", `\{`, "}", `\}`).Replace(text)
}

func literals(texts []string) (globs []string) {
	for _, text := range texts {
		globs = append(globs, literal(text))
	}
	return slices.Compact(globs)
}

// quote returns a basic string of TOML. [For] refuses the control characters that it leaves as they are.
func quote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`).Replace(text) + `"`
}

func list(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
