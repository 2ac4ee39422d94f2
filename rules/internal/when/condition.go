// Package when implements a tool rule's `when` key: conditions on the JSON arguments of a tool call.
//
// A [Condition] is a subset of JSON Schema that is small enough to prove things about. It is stricter than
// JSON Schema in that keywords imply a type, a pattern must match the whole string, and a property is required
// unless it accepts null. The package evaluates conditions itself, since a validator library would add about
// 5% to every start of guard. A test holds it to such a library.
package when

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp/syntax"
	"slices"

	"github.com/progent-guard/guard/rules/internal/tomlmap"
)

// A Condition restricts one JSON value. Its exported fields are the JSON Schema keywords of the same names.
type Condition struct {
	// Types are declared, or implied by the keywords. Nil means any type.
	Types                                                []string
	Enum                                                 []any // as encoding/json decodes them
	Minimum, Maximum, ExclusiveMinimum, ExclusiveMaximum *float64
	MinLength, MaxLength, MinItems, MaxItems             *int
	Pattern                                              *string
	Items, Contains, Not                                 *Condition
	Properties                                           map[string]*Condition
	AnyOf                                                []*Condition

	// declared reports that the condition has a type key.
	declared bool
	// keywordType is the type that the keywords apply to: "number" for minimum, and so on.
	keywordType string
}

// maxExact is the size from which float64 cannot hold every whole number.
const maxExact = 1 << 53

func decodeCondition(value any) (*Condition, error) {
	if _, ok := value.(tomlmap.Table); !ok {
		return nil, tomlmap.WrongType("a table of keywords, such as { const = … }", value)
	}
	c := new(Condition)
	if err := tomlmap.Read(value, c.ReadKeys); err != nil {
		return nil, err
	}
	return c, c.implyTypes()
}

// ReadKeys reads the keywords of a condition.
func (c *Condition) ReadKeys(r *tomlmap.Reader) {
	tomlmap.Choices(r, "type", &c.Types, "string", "number", "integer", "boolean", "array", "object", "null")
	c.declared = c.Types != nil
	r.Key("enum", c.setEnum)
	r.Key("const", func(value any) error { return c.setEnum([]any{value}) })
	tomlmap.Field(r, "not", &c.Not, decodeCondition)
	tomlmap.Field(r, "anyOf", &c.AnyOf, func(value any) ([]*Condition, error) {
		return tomlmap.NonEmpty(value, decodeCondition)
	})
	tomlmap.Field(r, "minimum", &c.Minimum, forType(c, "number", decodeNumber))
	tomlmap.Field(r, "maximum", &c.Maximum, forType(c, "number", decodeNumber))
	tomlmap.Field(r, "exclusiveMinimum", &c.ExclusiveMinimum, forType(c, "number", decodeNumber))
	tomlmap.Field(r, "exclusiveMaximum", &c.ExclusiveMaximum, forType(c, "number", decodeNumber))
	tomlmap.Field(r, "minLength", &c.MinLength, forType(c, "string", decodeCount))
	tomlmap.Field(r, "maxLength", &c.MaxLength, forType(c, "string", decodeCount))
	tomlmap.Field(r, "pattern", &c.Pattern, forType(c, "string", decodePattern))
	tomlmap.Field(r, "items", &c.Items, forType(c, "array", decodeCondition))
	tomlmap.Field(r, "contains", &c.Contains, forType(c, "array", decodeCondition))
	tomlmap.Field(r, "minItems", &c.MinItems, forType(c, "array", decodeCount))
	tomlmap.Field(r, "maxItems", &c.MaxItems, forType(c, "array", decodeCount))
	tomlmap.Field(r, "properties", &c.Properties, forType(c, "object", decodeProperties))
}

// forType wraps the decoder of a keyword that applies to one type, so that keywords for two types cannot be mixed.
func forType[T any](c *Condition, name string, decode func(any) (T, error)) func(any) (T, error) {
	return func(value any) (zero T, err error) {
		if c.keywordType != "" && c.keywordType != name {
			return zero, fmt.Errorf("is about type %s, but another keyword is about %s; use anyOf", name, c.keywordType)
		}
		c.keywordType = name
		return decode(value)
	}
}

// implyTypes gives a condition the type that its keywords apply to.
// In plain JSON Schema, a value of any other type would pass them.
func (c *Condition) implyTypes() error {
	switch want := c.keywordType; {
	case c.declared:
		for _, name := range c.Types {
			if want != "" && name != want && name != "null" && (name != "integer" || want != "number") {
				return fmt.Errorf("the keywords are about type %s, so any %s would pass; use anyOf", want, name)
			}
		}
	case want != "":
		c.Types = []string{want}
	case c.Enum != nil:
		for _, value := range c.Enum {
			c.Types = append(c.Types, typeOf(value))
		}
	case c.AnyOf != nil && !slices.ContainsFunc(c.AnyOf, func(one *Condition) bool { return one.Types == nil }):
		for _, one := range c.AnyOf {
			c.Types = append(c.Types, one.Types...)
		}
	case c.Not != nil && c.Not.restrictsValue():
		c.Types = slices.Clone(c.Not.Types)
	}
	slices.Sort(c.Types)
	c.Types = slices.Compact(c.Types)
	return nil
}

// restrictsValue reports whether the condition asks for more than a type.
func (c *Condition) restrictsValue() bool {
	return c.keywordType != "" || c.Enum != nil || c.Not != nil ||
		slices.ContainsFunc(c.AnyOf, (*Condition).restrictsValue)
}

func (c *Condition) setEnum(value any) (err error) {
	if c.Enum != nil {
		return errors.New("use enum or const, not both")
	}
	c.Enum, err = tomlmap.NonEmpty(value, ToJSON)
	return err
}

// ToJSON converts a TOML value to what encoding/json would have decoded.
func ToJSON(value any) (converted any, err error) {
	switch value := value.(type) {
	case string, bool:
		return value, nil
	case int64:
		return ToJSON(float64(value))
	case float64:
		if math.IsNaN(value) || math.Abs(value) >= maxExact {
			return nil, errors.New("a number must lie between -2^53 and 2^53")
		}
		return value, nil
	case []any, []tomlmap.Table:
		list := slices.Clone(tomlmap.List(value))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = ToJSON(list[i])
		}
		return list, err
	case tomlmap.Table:
		object := Object{}
		for name, item := range value {
			if object[name], err = ToJSON(item); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	return nil, errors.New("JSON has no dates; put it in quotes")
}

func decodePattern(value any) (*string, error) {
	pattern, err := tomlmap.Text(value)
	if err != nil {
		return nil, err
	}
	// Parse it alone first, so that a pattern such as "a)|(b" cannot break out of the anchors.
	if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		return nil, err
	}
	_, err = syntax.Parse(Anchored(pattern), syntax.Perl)
	return &pattern, err
}

// Anchored makes a regular expression match whole strings only, and lets its dots match line breaks.
func Anchored(pattern string) string { return `\A(?s:` + pattern + `)\z` }

func decodeProperties(value any) (map[string]*Condition, error) {
	table, err := tomlmap.As[tomlmap.Table](value, "a table")
	if err != nil {
		return nil, err
	}
	properties := make(map[string]*Condition, len(table))
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if properties[name], err = decodeCondition(table[name]); err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
	}
	return properties, nil
}

func decodeNumber(value any) (*float64, error) {
	converted, err := ToJSON(value)
	number, ok := converted.(float64)
	if err == nil && !ok {
		return nil, tomlmap.WrongType("a number", value)
	}
	return &number, err
}

func decodeCount(value any) (*int, error) {
	count, ok := value.(int64)
	if !ok || count < 0 {
		return nil, errors.New("expected a whole number that is not negative")
	}
	return new(int(count)), nil
}
