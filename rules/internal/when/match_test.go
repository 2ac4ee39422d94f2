package when

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/progent-guard/guard/rules/internal/tomlmap"
)

// schema translates a condition to JSON Schema. A closed schema rejects any property that the condition does
// not name, unless its value is null.
func (c *Condition) schema(closed bool) *jsonschema.Schema {
	if c == nil {
		return nil
	}
	s := &jsonschema.Schema{
		Types: c.Types, Enum: c.Enum, Minimum: c.Minimum, Maximum: c.Maximum,
		ExclusiveMinimum: c.ExclusiveMinimum, ExclusiveMaximum: c.ExclusiveMaximum,
		MinLength: c.MinLength, MaxLength: c.MaxLength, MinItems: c.MinItems, MaxItems: c.MaxItems,
		Items: c.Items.schema(closed), Contains: c.Contains.schema(closed), Not: c.Not.schema(false),
	}
	if c.Pattern != nil {
		s.Pattern = Anchored(*c.Pattern)
	}
	for _, one := range c.AnyOf {
		s.AnyOf = append(s.AnyOf, one.schema(closed))
	}
	if c.Properties == nil {
		return s
	}
	s.Properties = make(map[string]*jsonschema.Schema, len(c.Properties))
	for name, property := range c.Properties {
		s.Properties[name] = property.schema(closed)
		if !property.acceptsNull() {
			s.Required = append(s.Required, name)
		}
	}
	if closed {
		s.AdditionalProperties = &jsonschema.Schema{Type: "null"}
	}
	return s
}

// acceptsNull reports whether the condition accepts null, in which case the property is optional.
func (c *Condition) acceptsNull() bool {
	return c.hasType(nil) && c.Enum == nil && (c.Not == nil || !c.Not.acceptsNull()) &&
		(c.AnyOf == nil || slices.ContainsFunc(c.AnyOf, (*Condition).acceptsNull))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(6); {
	case depth > 0 && kind == 0:
		return []any{randomValue(random, depth-1), randomValue(random, depth-1)}[:random.IntN(3)]
	case depth > 0 && kind == 1:
		return Object{pick(random, "a", "b"): randomValue(random, depth-1), pick(random, "a", "c"): randomValue(random, depth-1)}
	}
	return pick[any](random, nil, true, false, 0.0, 1.0, 1.5, 2.0, "", "a", "é", "ab", "a\nb", "1")
}

func randomCondition(random *rand.Rand, depth int) tomlmap.Table {
	count := func() any { return int64(random.IntN(3)) }
	keywords := map[string]func() any{
		"type": func() any {
			first := pick(random, "string", "integer", "number", "array", "object", "boolean")
			return []any{first, pick(random, "null", "string")}[:1+random.IntN(2)]
		},
		"enum":    func() any { return []any{pick[any](random, "a", int64(1), true), []any{pick[any](random, "a", 1.5)}} },
		"pattern": func() any { return pick(random, "a", "a.*", ".", "a|ab") },
		"minimum": count, "maximum": count, "exclusiveMinimum": count, "exclusiveMaximum": count,
		"minLength": count, "maxLength": count, "minItems": count, "maxItems": count,
	}
	if depth > 0 {
		inner := func() any { return randomCondition(random, depth-1) }
		keywords["not"], keywords["items"], keywords["contains"] = inner, inner, inner
		keywords["anyOf"] = func() any { return []any{inner(), inner()} }
		keywords["properties"] = func() any { return tomlmap.Table{"a": inner(), pick(random, "a", "b"): inner()} }
	}
	condition := tomlmap.Table{}
	for range random.IntN(3) {
		name := pick(random, slices.Sorted(maps.Keys(keywords))...)
		condition[name] = keywords[name]()
	}
	return condition
}

func TestAcceptsAgreesWithAValidator(t *testing.T) {
	random, outcomes := rand.New(rand.NewPCG(1, 1)), map[bool]int{}
	for range 3000 {
		written, closed := randomCondition(random, 2), random.IntN(2) == 0
		c, err := decodeCondition(written)
		if err != nil {
			continue // its keywords are for different types
		}
		validator, err := c.schema(closed).Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		for range 30 {
			value := randomValue(random, 2)
			want := validator.Validate(value) == nil
			if outcomes[want]++; c.Accepts(value, closed) != want {
				text, _ := json.Marshal(value)
				t.Fatalf("%v, closed %t: accepts %s: want %t", written, closed, text, want)
			}
		}
	}
	if min(outcomes[true], outcomes[false]) < 5000 {
		t.Errorf("too few of one outcome: %v", outcomes)
	}
}
