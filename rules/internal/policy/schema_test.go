package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/rules/internal/when"
)

func editorSchema(t *testing.T) (schema *jsonschema.Schema) {
	text, err := os.ReadFile("../../../docs/progent.schema.json")
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestSchemaHasTheLoadersKeys(t *testing.T) {
	schema := editorSchema(t)
	check := func(place string, s *jsonschema.Schema, names []string) {
		if diff := cmp.Diff(slices.Sorted(slices.Values(names)), slices.Sorted(maps.Keys(s.Properties))); diff != "" {
			t.Errorf("keys of %s (-loader +docs/progent.schema.json):\n%s", place, diff)
		}
	}
	top := tomlmap.Known(new(Policy).readSettings)
	for _, kind := range []Kind{CommandKind, PathKind, NetworkKind, ToolKind} {
		top = append(top, string(kind))
		check(string(kind), schema.Definitions[string(kind)], tomlmap.Known(newRule(kind, "").readKeys))
	}
	check("the file", schema, top)
	check("checkpoints", schema.Properties["checkpoints"], tomlmap.Known(new(Checkpoints).readKeys))
	check("sandbox", schema.Definitions["sandbox"], tomlmap.Known(new(Sandbox).readKeys))
	check("a condition", schema.Definitions["condition"], tomlmap.Known(new(when.Condition).ReadKeys))
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	schema, err := editorSchema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	reference, err := os.ReadFile("../../../docs/policy.md")
	recipes, recipesErr := os.ReadFile("../../../docs/recipes.md")
	if err != nil || recipesErr != nil {
		t.Fatal(err, recipesErr)
	}
	var texts []string
	for _, rest := range strings.Split(string(reference)+string(recipes), "```toml\n")[1:] {
		block, _, _ := strings.Cut(rest, "```")
		texts = append(texts, block)
	}
	rule := func(kind Kind, decision string) string {
		return fmt.Sprintf("[[%s]]\nmatch = 'a'\ndecision = %q\n", kind, decision)
	}
	files, _ := filepath.Glob("../../../fixtures/policies/*.toml")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(text))
	}
	// Try each key with a value of each type.
	for _, value := range []string{"true", "1", "1.5", "'ask'", "['read']", "[1]", "{}", "{ a = 1 }"} {
		set := func(prefix string, names []string) {
			for _, name := range names {
				if name != "match" && name != "decision" && name != "with" {
					texts = append(texts, prefix+name+" = "+value)
				}
			}
		}
		set("", tomlmap.Known(new(Policy).readSettings))
		set("checkpoints.", tomlmap.Known(new(Checkpoints).readKeys))
		set("sandbox.", tomlmap.Known(new(Sandbox).readKeys))
		set(rule(ToolKind, "ask")+"when.a.", tomlmap.Known(new(when.Condition).ReadKeys))
		for _, kind := range []Kind{CommandKind, PathKind, NetworkKind, ToolKind} {
			set(rule(kind, "ask"), tomlmap.Known(newRule(kind, "").readKeys))
			texts = append(texts, rule(kind, value[:1]))
		}
	}
	for _, text := range texts {
		var decoded tomlmap.Table
		if toml.Unmarshal([]byte(text), &decoded) != nil {
			continue
		}
		value, err := when.ToJSON(decoded)
		if err != nil {
			t.Fatal(err)
		}
		_, loadErr := Parse("p", "/", []byte(text))
		if schemaErr := schema.Validate(value); (loadErr == nil) != (schemaErr == nil) {
			t.Errorf("%s\nloader: %v\nschema: %v", text, loadErr, schemaErr)
		}
	}
}
