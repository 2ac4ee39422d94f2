// Gen compiles rules/packs/*.toml to packs_generated.go, and describes the rules in docs/built-in-rules.md.
// It is run by go generate in the folder of package builtin. It does not import that package, so it works
// when the generated file is stale or absent.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/generated"
	"github.com/progent-guard/guard/rules/internal/policy"
)

func main() {
	files, err := generate()
	if err != nil {
		log.Fatal(err)
	}
	for file, content := range files {
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the content of each generated file, by its path.
func generate() (map[string]string, error) {
	packs, _ := filepath.Glob("../../packs/*.toml") // the pattern is valid
	if len(packs) == 0 {
		return nil, errors.New("found no packs; run this in rules/internal/builtin")
	}
	writer := generated.Writer{Package: "builtin", Omit: []string{"Rule.Written"}, Width: 100, Constant: constant}
	var all []*policy.Rule
	source := header
	for _, file := range packs {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		rules, err := policy.ParsePack(filepath.Base(file), data)
		if err != nil {
			return nil, err
		}
		all = append(all, rules...)
		name := strings.TrimSuffix(filepath.Base(file), ".toml")
		source += fmt.Sprintf("\nvar %sPack = %s\n", name, writer.Literal(reflect.ValueOf(rules)))
	}
	source, err := generated.Format("rules/packs", source)
	return map[string]string{"packs_generated.go": source, "../../../docs/built-in-rules.md": page(all)}, err
}

const header = `package builtin

import (
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)
`

// constant returns the name of the Go constant for a value, or "" to have it written as a literal.
func constant(value reflect.Value) string {
	switch value.Type() {
	case reflect.TypeFor[policy.Decision]():
		return "policy." + capitalize(policy.Decision(value.Int()).String())
	case reflect.TypeFor[policy.Kind]():
		return "policy." + capitalize(value.String()) + "Kind"
	case reflect.TypeFor[policy.Place]():
		return "policy." + capitalize(value.String())
	}
	return ""
}

func capitalize(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

func page(rules []*policy.Rule) string {
	var page strings.Builder
	page.WriteString(pageStart)
	list := func(label string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(&page, "- %s: `%s`\n", label, strings.Join(items, "`, `"))
		}
	}
	slices.SortFunc(rules, func(a, b *policy.Rule) int { return strings.Compare(a.ID, b.ID) })
	for _, r := range rules {
		fmt.Fprintf(&page, "\n## %s\n\n**%s.** %s %s\n\n", r.ID, r.Decision, r.Reason, r.Builtin.Safer)
		if r.Builtin.OptIn {
			page.WriteString("- Off unless a policy [enables](rollout.md#switch-on-more-rules) it\n")
		}
		list("Matches", policy.Commands(r.Examples))
		list("Does not match", policy.Commands(r.Counterexamples))
		list("Paths", r.Match)
		var facts []string
		for _, fact := range r.Builtin.Unless {
			facts = append(facts, string(fact))
		}
		list("[Waived](waivers.md#waivers) for", facts)
	}
	return page.String() + pageEnd
}

const pageStart = "# Built-in rules\n\n<!-- Generated from rules/packs by: go generate ./... -->\n\n" +
	"These rules apply with or without a policy, but for `review.*` and `strict.*`. Whatever none of them matches is allowed.\n" +
	"[`disable`](policy.md#turning-a-built-in-rule-off) turns off any but the `guard.*` rules.\n" +
	"The examples assume a project with an edited `src/app.py`, an untracked `notes.txt`, an ignored\n" +
	"`.env`, a stash and an unpushed branch `feature`.\n"

const pageEnd = "\nIn paths, `$PROJECT` is the project, " +
	"`$DRIVE` the root of any Windows drive, " +
	"`$CONFIG` and `$STATE` are `$XDG_CONFIG_HOME` and `$XDG_STATE_HOME`,\n" +
	"and `$PROTECTED` is guard's other files, such as each policy in force. " +
	"The exceptions are in [rules/packs](../rules/packs).\n"
