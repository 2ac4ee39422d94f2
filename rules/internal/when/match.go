package when

import (
	"encoding/json"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// An Object is a decoded JSON object.
type Object = map[string]any

// Arguments is a whole `when`: a condition on the object that holds a call's arguments.
type Arguments struct {
	*Condition
	closed bool
}

// Decode converts the value of a `when` key. For the meaning of closed, see [Condition.Accepts].
func Decode(value any, closed bool) (*Arguments, error) {
	properties, err := decodeProperties(value)
	c := &Condition{Types: []string{"object"}, keywordType: "object", Properties: properties}
	return &Arguments{c, closed}, err
}

// Match reports whether a call meets the condition. The answer is not certain if a server could read the
// arguments differently from guard.
func (a *Arguments) Match(call *Call) (matches, certain bool) {
	if call.ambiguous || !a.WellTyped(call.values) {
		return false, false
	}
	return a.Accepts(call.values, a.closed), true
}

// Accepts reports whether a value, as encoding/json decodes it, meets the condition. A nil condition accepts any.
// If closed is set, an object must not have a property that the condition does not name, unless its value is null.
func (c *Condition) Accepts(value any, closed bool) bool {
	if c == nil {
		return true
	}
	if !c.hasType(value) || c.Not != nil && c.Not.Accepts(value, false) ||
		c.Enum != nil && !slices.ContainsFunc(c.Enum, func(one any) bool { return reflect.DeepEqual(one, value) }) ||
		c.AnyOf != nil && !slices.ContainsFunc(c.AnyOf, func(one *Condition) bool { return one.Accepts(value, closed) }) {
		return false
	}
	switch value := value.(type) {
	case float64:
		return between(c.Minimum, value, c.Maximum) &&
			(c.ExclusiveMinimum == nil || value > *c.ExclusiveMinimum) &&
			(c.ExclusiveMaximum == nil || value < *c.ExclusiveMaximum)
	case string:
		return between(c.MinLength, utf8.RuneCountInString(value), c.MaxLength) &&
			(c.Pattern == nil || compile(*c.Pattern).MatchString(value))
	case []any:
		return between(c.MinItems, len(value), c.MaxItems) &&
			!slices.ContainsFunc(value, func(item any) bool { return !c.Items.Accepts(item, closed) }) &&
			(c.Contains == nil || slices.ContainsFunc(value, func(item any) bool { return c.Contains.Accepts(item, closed) }))
	case Object:
		return c.Properties == nil || c.acceptsProperties(value, closed)
	}
	return true
}

func (c *Condition) acceptsProperties(object Object, closed bool) bool {
	for name, property := range c.Properties {
		if !property.Accepts(object[name], closed) { // one that is missing counts as null
			return false
		}
	}
	for name, value := range object {
		if closed && value != nil && c.Properties[name] == nil {
			return false
		}
	}
	return true
}

func between[T int | float64](least *T, value T, most *T) bool {
	return (least == nil || value >= *least) && (most == nil || value <= *most)
}

// patterns caches compiled patterns. They are compiled on first use, so that only tool calls pay for them.
var patterns sync.Map

func compile(pattern string) *regexp.Regexp {
	compiled, ok := patterns.Load(pattern)
	if !ok {
		compiled, _ = patterns.LoadOrStore(pattern, regexp.MustCompile(Anchored(pattern))) // the loader has parsed it
	}
	return compiled.(*regexp.Regexp)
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
