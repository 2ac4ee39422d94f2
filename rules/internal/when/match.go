package when

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

// An Object is a decoded JSON object.
type Object = map[string]any

// Arguments is a whole `when`: a condition on the object that holds a call's arguments.
type Arguments struct {
	*Condition
	// compiled builds the validator on first use, so that actions other than tool calls do not pay for it.
	compiled func() (*jsonschema.Resolved, error)
}

// Decode converts the value of a `when` key. For the meaning of closed, see [Condition.Schema].
func Decode(value any, closed bool) (*Arguments, error) {
	properties, err := decodeProperties(value)
	c := &Condition{Types: []string{"object"}, keywordType: "object", Properties: properties}
	compile := func() (*jsonschema.Resolved, error) { return c.Schema(closed).Resolve(nil) }
	return &Arguments{c, sync.OnceValues(compile)}, err
}

// Match reports whether a call meets the condition. The answer is not certain if a server could read the
// arguments differently from guard.
func (a *Arguments) Match(call *Call) (matches, certain bool) {
	if call.ambiguous || !a.WellTyped(call.values) {
		return false, false
	}
	schema, err := a.compiled()
	return err == nil && schema.Validate(call.values) == nil, err == nil
}

// Schema translates a condition to JSON Schema. A closed schema rejects any property that the condition does
// not name, unless its value is null.
func (c *Condition) Schema(closed bool) *jsonschema.Schema {
	if c == nil {
		return nil
	}
	s := &jsonschema.Schema{
		Types: c.Types, Enum: c.Enum, Minimum: c.Minimum, Maximum: c.Maximum,
		ExclusiveMinimum: c.ExclusiveMinimum, ExclusiveMaximum: c.ExclusiveMaximum,
		MinLength: c.MinLength, MaxLength: c.MaxLength, MinItems: c.MinItems, MaxItems: c.MaxItems,
		Items: c.Items.Schema(closed), Contains: c.Contains.Schema(closed), Not: c.Not.Schema(false),
	}
	if c.Pattern != nil {
		s.Pattern = Anchored(*c.Pattern)
	}
	for _, one := range c.AnyOf {
		s.AnyOf = append(s.AnyOf, one.Schema(closed))
	}
	if c.Properties == nil {
		return s
	}
	s.Properties = make(map[string]*jsonschema.Schema, len(c.Properties))
	for name, property := range c.Properties {
		s.Properties[name] = property.Schema(closed)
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

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case float64:
		return "number"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case Object:
		return "object"
	}
	return "null"
}

// PossibleTypes returns the types that a value can have.
func (c *Condition) PossibleTypes() []string {
	if c.Types == nil {
		return []string{"string", "number", "boolean", "array", "object", "null"}
	}
	return c.Types
}

// AdmitsType reports whether the condition's types include all values of the named type.
func (c *Condition) AdmitsType(name string) bool {
	return c.Types == nil || slices.Contains(c.Types, name) || name == "integer" && slices.Contains(c.Types, "number")
}

// AdmitsSomeOf reports whether the condition's types include any value of the named type.
func (c *Condition) AdmitsSomeOf(name string) bool {
	return c.AdmitsType(name) || name == "number" && c.AdmitsType("integer")
}

func (c *Condition) hasType(value any) bool {
	number, isNumber := value.(float64)
	return c.AdmitsType(typeOf(value)) || isNumber && number == math.Trunc(number) && c.AdmitsType("integer")
}

// WellTyped reports whether a value and all its parts have the types that the condition expects.
// If not, it is unknown whether the value meets the condition: a server may read "9999" as 9999.
func (c *Condition) WellTyped(value any) bool {
	if c == nil {
		return true
	}
	if !c.hasType(value) || c.Not != nil && c.Not.hasType(value) && !c.Not.WellTyped(value) {
		return false
	}
	if c.AnyOf != nil && !slices.ContainsFunc(c.AnyOf, func(one *Condition) bool { return one.WellTyped(value) }) {
		return false
	}
	switch value := value.(type) {
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool {
			return !c.Items.WellTyped(item) || !c.Contains.WellTyped(item)
		})
	case Object:
		for name, property := range c.Properties {
			if !property.WellTyped(value[name]) {
				return false
			}
			for other := range value {
				// Some servers read "Amount" as "amount".
				if other != name && strings.EqualFold(other, name) && c.Properties[other] == nil {
					return false
				}
			}
		}
	}
	return true
}

// A Call holds the arguments of a tool call, decoded once for all rules.
type Call struct {
	values Object
	// ambiguous is set if the arguments are not a JSON object or repeat a key.
	ambiguous bool
}

// DecodeCall decodes the JSON arguments of a call. Empty input is an empty object.
func DecodeCall(raw json.RawMessage) *Call {
	call := &Call{}
	if len(raw) > 0 {
		// Unlike encoding/json, jsontext rejects a repeated key.
		call.ambiguous = json.Unmarshal(raw, &call.values) != nil ||
			!jsontext.Value(raw).IsValid(jsontext.AllowInvalidUTF8(true))
	}
	if call.values == nil {
		call.values = Object{}
	}
	return call
}
