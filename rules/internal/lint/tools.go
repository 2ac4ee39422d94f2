package lint

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/prove"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/rules/internal/when"
)

// A Tool is a server's description of a tool. It has the fields of rules.Tool.
type Tool struct {
	Name   string
	Schema json.RawMessage
}

// A schema is the part of JSON Schema that conditions are compared with.
type schema struct {
	Ref                                                  string             `json:"$ref"`
	Defs                                                 map[string]*schema `json:"$defs"`
	Definitions, Properties                              map[string]*schema
	Type                                                 typeNames
	Required                                             []string
	Enum                                                 []any
	Const                                                json.RawMessage
	Minimum, Maximum, ExclusiveMinimum, ExclusiveMaximum *float64
	Items                                                *schema
	AllOf, AnyOf, OneOf                                  []*schema
}

// UnmarshalJSON takes a boolean, or a list of schemas for the items of a tuple, to accept anything.
func (s *schema) UnmarshalJSON(data []byte) error {
	if bytes.ContainsAny(data[:1], "tf[") {
		return nil
	}
	type fields schema
	return json.Unmarshal(data, (*fields)(s))
}

// typeNames is written as one name or a list of them.
type typeNames []string

func (t *typeNames) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(t))
}

type toolSchema struct {
	name string
	root *schema // nil if it is unknown
}

func (l *linter) readTools() (tools []toolSchema) {
	for _, tool := range l.around.Tools {
		var root *schema
		if err := json.Unmarshal(tool.Schema, &root); err != nil && len(tool.Schema) > 0 {
			l.warn(l.policy.Name, "schema", "the schema of the tool %s cannot be read: %v", tool.Name, err)
			root = nil
		}
		tools = append(tools, toolSchema{tool.Name, root})
	}
	return tools
}

// matchedBy compares the servers only if both the tool and the pattern name one.
func (t toolSchema) matchedBy(g glob.Glob) bool {
	name := policy.CanonicalTool(t.name)
	if g.HasSlash() && strings.Contains(name, "/") {
		return g.Match(name)
	}
	return glob.New(policy.WithoutServer(g.String())).Match(policy.WithoutServer(name))
}

// checkTools checks that a tool rule names tools that exist, and that its `when` agrees with their schemas.
func (l *linter) checkTools(r *policy.Rule, tools []toolSchema) {
	if r.Tool == nil || tools == nil {
		return
	}
	var names, arguments []string
	for _, tool := range tools {
		names = append(names, tool.name)
		if tool.root == nil || !slices.ContainsFunc(r.Tool.Names.Globs, tool.matchedBy) {
			continue
		}
		if r.Tool.When != nil {
			l.checkObject(r, tool, tool.name, r.Tool.When.Condition, tool.root)
		}
		arguments = slices.AppendSeq(arguments, maps.Keys(tool.root.Properties))
	}
	slices.Sort(arguments)
	for _, judged := range r.Tool.Judge {
		if name, _, _ := strings.Cut(judged.Name, "."); arguments != nil && !slices.Contains(arguments, name) {
			l.fail(r.ID, "schema", "judge: there is no argument %q; the nearest is %q", name, tomlmap.Nearest(name, arguments))
		}
	}
	for _, g := range r.Tool.Names.Globs {
		if !slices.ContainsFunc(tools, func(t toolSchema) bool { return t.matchedBy(g) }) {
			nearest := tomlmap.Nearest(g.String(), names)
			l.warn(r.ID, "schema", "%q names none of the tools; the nearest is %q", g, nearest)
		}
	}
}

// maxAlternatives stops references that form a cycle.
const maxAlternatives = 256

// alternatives follows references and unions, and returns the plain schemas of which a value must meet one.
// If it cannot follow them, it returns a schema that accepts anything.
func (t toolSchema) alternatives(s *schema) (plain []*schema) {
	todo := []*schema{s}
	for i := 0; i < len(todo); i++ {
		switch s := todo[i]; {
		case s == nil || i > maxAlternatives:
			return []*schema{{}}
		case strings.HasPrefix(s.Ref, "#/$defs/"):
			todo = append(todo, t.root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")])
		case s.Ref != "":
			todo = append(todo, t.root.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")])
		case s.Type != nil:
			plain = append(plain, s)
		case len(s.AllOf) == 1:
			todo = append(todo, s.AllOf[0])
		case len(s.AnyOf)+len(s.OneOf) > 0:
			todo = slices.Concat(todo, s.AnyOf, s.OneOf)
		default:
			plain = append(plain, s)
		}
	}
	return plain
}

// valuesOf approximates a schema by its own type, choices and numeric range.
func valuesOf(s *schema) prove.ValueSet {
	c := &when.Condition{
		Types: s.Type, Enum: s.Enum, Minimum: s.Minimum, Maximum: s.Maximum,
		ExclusiveMinimum: s.ExclusiveMinimum, ExclusiveMaximum: s.ExclusiveMaximum,
	}
	var only any
	if json.Unmarshal(s.Const, &only) == nil {
		c.Enum = []any{only}
	}
	return prove.ValueSet{Condition: c}
}

// checkObject compares the properties of a condition with those of a schema. Messages call the object at.
func (l *linter) checkObject(r *policy.Rule, tool toolSchema, at string, c *when.Condition, s *schema) {
	if s.Properties == nil {
		return
	}
	known := slices.Sorted(maps.Keys(s.Properties))
	for _, name := range slices.Sorted(maps.Keys(c.Properties)) {
		switch property := c.Properties[name]; {
		case s.Properties[name] == nil && len(known) == 0:
			l.fail(r.ID, "schema", "%s takes no arguments, so no %q", at, name)
		case s.Properties[name] == nil:
			l.fail(r.ID, "schema", "%s has no argument %q; the nearest is %q", at, name, tomlmap.Nearest(name, known))
		default:
			l.checkValue(r, tool, at+"."+name, property, s.Properties[name])
			if !r.Permits() && !slices.Contains(s.Required, name) && !property.WellTyped(nil) {
				const message = `%s.%s is optional, and leaving it out matches this rule; add "null" to its type`
				l.warn(r.ID, "schema", message, at, name)
			}
		}
	}
	for _, name := range s.Required {
		if r.Permits() && c.Properties[name] == nil {
			l.fail(r.ID, "schema", "%s needs the argument %q, which this allow rejects; add %[2]s = {}", at, name)
		}
	}
}

// checkValue checks that some value which the schema accepts can meet the condition.
func (l *linter) checkValue(r *policy.Rule, tool toolSchema, at string, c *when.Condition, s *schema) {
	if slices.Equal(c.Types, []string{"null"}) {
		return // the condition asks that the argument is left out
	}
	var theirTypes []string
	var compatible []*schema
	for _, one := range tool.alternatives(s) {
		theirs := valuesOf(one)
		theirTypes = append(theirTypes, theirs.PossibleTypes()...)
		if slices.ContainsFunc(c.PossibleTypes(), func(t string) bool { return t != "null" && theirs.AdmitsSomeOf(t) }) {
			compatible = append(compatible, one)
		}
	}
	if compatible == nil {
		l.fail(r.ID, "schema", "%s is of type %s, but the condition is about %s",
			at, strings.Join(prove.Unique(theirTypes), " or "), strings.Join(c.PossibleTypes(), " or "))
		return
	}
	for _, value := range c.Enum {
		accepts := func(one *schema) bool { return len(valuesOf(one).Filter(value)) > 0 }
		if !slices.ContainsFunc(compatible, accepts) {
			text, _ := json.Marshal(value)
			l.fail(r.ID, "schema", "%s never has the value %s", at, text)
		}
	}
	mayMeet := func(one *schema) bool {
		return !l.prover.ValuesDisjoint(valuesOf(one), prove.ValueSet{Condition: c})
	}
	if c.Enum == nil && !slices.ContainsFunc(compatible, mayMeet) {
		l.fail(r.ID, "schema", "no value that %s can have meets the condition", at)
	}
	for _, part := range append(slices.Clone(c.AnyOf), c.Not) {
		if part != nil {
			l.checkValue(r, tool, at, part, s)
		}
	}
	if len(compatible) > 1 {
		return
	}
	for _, item := range []*when.Condition{c.Items, c.Contains} {
		if item != nil {
			l.checkValue(r, tool, at+"[]", item, compatible[0].Items)
		}
	}
	if c.Properties != nil {
		l.checkObject(r, tool, at, c, compatible[0])
	}
}
