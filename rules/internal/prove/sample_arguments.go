package prove

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/rules/internal/when"
)

// sampleArguments returns arguments, as JSON, for calls that a tool rule's clause is likely to match.
func (p *Prover) sampleArguments(s Clause, neighbors []Clause) (calls []string) {
	var conditions []*when.Condition
	for _, c := range append([]Clause{s}, neighbors...) {
		if c.Tool.When != nil {
			conditions = append(conditions, c.Tool.When.Condition)
		}
	}
	for _, object := range p.sampleObjects(append(conditions, anything)) {
		if text, err := json.Marshal(object); err == nil {
			calls = append(calls, string(text))
		}
	}
	return Unique(calls)
}

// sampleObjects returns objects that meet as many of the conditions as possible, with preference for the earlier
// ones. They are followed by the objects that differ from those in one property.
func (p *Prover) sampleObjects(conditions []*when.Condition) (objects []any) {
	byName := map[string][]*when.Condition{"other": nil}
	for _, c := range conditions {
		for name, property := range c.Properties {
			byName[name] = append(byName[name], property)
		}
	}
	// own has only the properties of the first condition, and joint has those of all.
	own, joint, choices := when.Object{}, when.Object{}, map[string][]any{}
	for name, properties := range byName {
		choices[name] = p.sampleValues(properties)
		best := append([]any{nil}, choices[name]...)
		for _, property := range properties {
			if accepted := (ValueSet{property, true}).Filter(best...); len(accepted) > 0 {
				best = accepted
			}
		}
		if best[0] != nil {
			if joint[name] = best[0]; conditions[0].Properties[name] != nil {
				own[name] = best[0]
			}
		}
	}
	objects = []any{own, joint}
	for _, base := range []when.Object{own, joint} {
		for _, name := range slices.Sorted(maps.Keys(choices)) {
			for _, value := range choices[name] {
				varied := maps.Clone(base)
				varied[name] = value
				objects = append(objects, varied)
			}
			objects = append(objects, tomlmap.Without(base, name))
		}
	}
	return objects
}

// sampleValues returns JSON values at and next to the limits of the conditions, and one value of each type.
func (p *Prover) sampleValues(conditions []*when.Condition) (values []any) {
	var items, objects []*when.Condition
	var patterns []string
	sizes := []int{1, 0, 2}
	for i := 0; i < len(conditions) && p.budget.Spend(200); i++ {
		c := conditions[i]
		conditions = slices.Concat(conditions, c.AnyOf, nonNil(c.Not))
		values, items = append(values, c.Enum...), append(items, nonNil(c.Items, c.Contains)...)
		for _, limit := range nonNil(c.Minimum, c.Maximum, c.ExclusiveMinimum, c.ExclusiveMaximum) {
			values = append(values, *limit, math.Floor(*limit)+1, math.Ceil(*limit)-1, *limit+0.5, *limit-0.5)
		}
		for _, limit := range nonNil(c.MinLength, c.MaxLength) {
			text := strings.Repeat("x", min(*limit, maxRepeat))
			values = append(values, text, text+"x")
		}
		for _, limit := range nonNil(c.MinItems, c.MaxItems) {
			sizes = append(sizes, min(*limit, maxRepeat), min(*limit, maxRepeat)+1)
		}
		if c.Pattern != nil {
			patterns = append(patterns, *c.Pattern)
			values = append(values, p.regexps.Find(ValueSet{Condition: c}.regexps(), nil).Text)
		}
		if c.Properties != nil {
			objects = append(objects, c)
		}
	}
	for _, a := range patterns {
		for _, b := range patterns {
			if both := p.regexps.Find([]string{a, b}, nil); both.Found {
				values = append(values, both.Text)
			}
			if onlyA := p.regexps.Find([]string{a, ".+"}, []string{b}); onlyA.Found {
				values = append(values, onlyA.Text)
			}
		}
	}
	if objects != nil {
		values = append(values, p.sampleObjects(objects)...)
	}
	elements := []any{"other"}
	if items != nil {
		elements = p.sampleValues(items)
	}
	values = append(values, "other", 1.0, true, false)
	for _, size := range sizes {
		for _, element := range elements {
			values = append(values, slices.Repeat([]any{element}, size))
		}
	}
	return append(values[:min(len(values), maxSamples)], when.Object{})
}

func nonNil[T any](pointers ...*T) []*T {
	return slices.DeleteFunc(pointers, func(p *T) bool { return p == nil })
}
