package prove

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/when"
)

// whenImplies is [Prover.Implies] for the arguments of two tool rules.
func (p *Prover) whenImplies(a *policy.Rule, given judge.Match, b *policy.Rule, wanted judge.Match) bool {
	if a.Tool.When == nil || b.Tool.When == nil {
		return b.Tool.When == nil
	}
	from, to := a.Tool.When.Condition, b.Tool.When.Condition
	if given < wanted || !p.valuesWithin(ValueSet{from, a.Permits()}, ValueSet{to, b.Permits()}) {
		return false
	}
	if given == judge.Maybe {
		// Arguments of the wrong type may match a, so they must be of the wrong type for b too.
		return typedWithin(to, from)
	}
	return wanted == judge.Maybe || typedWithin(from, to)
}

// whenDisjoint proves that b does not match any arguments that a certainly matches.
func (p *Prover) whenDisjoint(a, b *policy.Rule) bool {
	first, second := a.Tool.When, b.Tool.When
	if first == nil || second == nil || !b.Permits() && !typedWithin(first.Condition, second.Condition) {
		return false
	}
	for name, property := range first.Properties {
		other := second.Properties[name]
		if other != nil && p.ValuesDisjoint(ValueSet{property, a.Permits()}, ValueSet{other, b.Permits()}) {
			return true
		}
	}
	return false
}

// A ValueSet is the set of JSON values that a condition accepts. For Closed, see [when.Condition.Schema].
type ValueSet struct {
	*when.Condition
	Closed bool
}

// anything accepts every value.
var anything = &when.Condition{}

// sub returns the set for a part of s's condition, which may be nil.
func (s ValueSet) sub(c *when.Condition) ValueSet { return ValueSet{cmp.Or(c, anything), s.Closed} }

// Filter returns those of the values that are in the set.
func (s ValueSet) Filter(values ...any) []any {
	return slices.DeleteFunc(slices.Clone(values), func(v any) bool { return !s.Accepts(v, s.Closed) })
}

func (s ValueSet) containsAll(values []any) bool { return len(s.Filter(values...)) == len(values) }

// valuesWithin proves that b accepts every value that a does.
func (p *Prover) valuesWithin(a, b ValueSet) bool {
	switch {
	case !p.budget.Spend(10):
		return false
	case reflect.DeepEqual(a, b):
		return true
	case a.Enum != nil:
		return p.budget.Spend(100) && b.containsAll(a.Filter(a.Enum...))
	case a.AnyOf != nil && all(a.AnyOf, func(one *when.Condition) bool { return p.valuesWithin(a.sub(one), b) }):
		return true
	}
	return all(a.PossibleTypes(), func(name string) bool { return p.typeWithin(a, name, b) })
}

// typeWithin is valuesWithin for the values of one type.
func (p *Prover) typeWithin(a ValueSet, name string, b ValueSet) bool {
	viaAlternative := func(one *when.Condition) bool { return p.typeWithin(a, name, b.sub(one)) }
	switch {
	case name == "null":
		return b.containsAll(a.Filter([]any{nil}...))
	case name == "boolean":
		return b.containsAll(a.Filter(true, false))
	case !b.AdmitsType(name), b.Enum != nil, b.AnyOf != nil && !slices.ContainsFunc(b.AnyOf, viaAlternative):
		return false
	case b.Not != nil:
		banned := ValueSet{b.Not, false}
		if !p.ValuesDisjoint(a, banned) && (a.Not == nil || !p.valuesWithin(banned, ValueSet{a.Not, false})) {
			return false
		}
	}
	switch name {
	case "number", "integer":
		low, high := a.numberRange(name == "integer")
		floor, ceiling := b.numberRange(false)
		return low >= floor && high <= ceiling
	case "string":
		return p.stringsWithin(a, b)
	case "array":
		return countsWithin(a.MinItems, a.MaxItems, b.MinItems, b.MaxItems) &&
			(b.Items == nil || p.valuesWithin(a.sub(a.Items), b.sub(b.Items))) &&
			(b.Contains == nil || a.Contains != nil && p.valuesWithin(a.sub(a.Contains), b.sub(b.Contains)))
	}
	if b.Properties == nil {
		return true
	}
	if b.Closed && (!a.Closed || a.Properties == nil) {
		return false
	}
	return all(keysOfBoth(a.Properties, b.Properties), func(name string) bool {
		return p.valuesWithin(a.property(name), b.property(name))
	})
}

// keysOfBoth returns the sorted union of two maps' keys.
func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (s ValueSet) property(name string) ValueSet {
	if s.Properties[name] == nil && s.Properties != nil && s.Closed {
		return s.sub(&when.Condition{Types: []string{"null"}})
	}
	return s.sub(s.Properties[name])
}

// numberRange returns the least and the greatest number, or whole number, within the set's limits.
func (s ValueSet) numberRange(whole bool) (low, high float64) {
	low, high = math.Inf(-1), math.Inf(1)
	if s.ExclusiveMinimum != nil {
		low = math.Nextafter(*s.ExclusiveMinimum, high)
	}
	if s.ExclusiveMaximum != nil {
		high = math.Nextafter(*s.ExclusiveMaximum, math.Inf(-1))
	}
	low, high = max(low, valueOr(s.Minimum, low)), min(high, valueOr(s.Maximum, high))
	if whole {
		return math.Ceil(low), math.Floor(high)
	}
	return low, high
}

func countsWithin(least, most, floor, ceiling *int) bool {
	return valueOr(least, 0) >= valueOr(floor, 0) && valueOr(most, math.MaxInt) <= valueOr(ceiling, math.MaxInt)
}

func (p *Prover) stringsWithin(a, b ValueSet) bool {
	if !countsWithin(a.MinLength, a.MaxLength, b.MinLength, b.MaxLength) &&
		!p.regexps.Within(a.regexps(), b.lengthRegexp()) {
		return false
	}
	return b.Pattern == nil ||
		a.Pattern != nil && (*a.Pattern == *b.Pattern || p.regexps.Within([]string{*a.Pattern}, *b.Pattern)) ||
		p.regexps.Within(a.regexps(), *b.Pattern)
}

// maxRepeat is the greatest count that a regular expression can have in braces.
const maxRepeat = 1000

// regexps returns regular expressions that each match every string in the set.
func (s ValueSet) regexps() []string {
	patterns := []string{valueOr(s.Pattern, ".*")}
	if max(valueOr(s.MinLength, 0), valueOr(s.MaxLength, 0)) <= maxRepeat {
		patterns = append(patterns, s.lengthRegexp())
	}
	return patterns
}

func (s ValueSet) lengthRegexp() string {
	if s.MaxLength == nil {
		return fmt.Sprintf(".{%d,}", valueOr(s.MinLength, 0))
	}
	return fmt.Sprintf(".{%d,%d}", valueOr(s.MinLength, 0), *s.MaxLength)
}

// ValuesDisjoint proves that no value is in both sets.
func (p *Prover) ValuesDisjoint(a, b ValueSet) bool {
	switch {
	case !p.budget.Spend(100):
		return false
	case a.Enum != nil:
		return len(b.Filter(a.Filter(a.Enum...)...)) == 0
	case b.Enum != nil:
		return p.ValuesDisjoint(b, a)
	}
	return all(a.PossibleTypes(), func(name string) bool {
		switch name {
		case "number", "integer":
			low, high := a.numberRange(name == "integer")
			floor, ceiling := b.numberRange(false)
			return !b.AdmitsType("integer") || high < floor || ceiling < low
		case "string":
			return !b.AdmitsType(name) || p.regexps.Disjoint(slices.Concat(a.regexps(), b.regexps())...)
		}
		return !b.AdmitsType(name)
	})
}

// typedWithin proves that every value that is [when.Condition.WellTyped] for a is so for b.
func typedWithin(a, b *when.Condition) bool {
	if b == nil || reflect.DeepEqual(a, b) {
		return true
	}
	a = cmp.Or(a, anything)
	if a.AnyOf != nil && all(a.AnyOf, func(one *when.Condition) bool { return typedWithin(one, b) }) {
		return true
	}
	return all(a.PossibleTypes(), func(name string) bool { return typedAs(a, name, b) })
}

// typedAs is typedWithin for the values of one type.
func typedAs(a *when.Condition, name string, b *when.Condition) bool {
	viaAlternative := func(one *when.Condition) bool { return typedAs(a, name, one) }
	if !b.AdmitsType(name) || b.AnyOf != nil && !slices.ContainsFunc(b.AnyOf, viaAlternative) {
		return false
	}
	if b.Not != nil && b.Not.AdmitsSomeOf(name) && !typedAs(a, name, b.Not) &&
		(a.Not == nil || !slices.Equal(a.Not.Types, b.Not.Types) || !typedWithin(a.Not, b.Not)) {
		return false
	}
	switch name {
	case "array":
		return all([]*when.Condition{b.Items, b.Contains}, func(item *when.Condition) bool {
			return typedWithin(a.Items, item) || typedWithin(a.Contains, item)
		})
	case "object":
		for name, property := range b.Properties {
			if a.Properties[name] == nil || !typedWithin(a.Properties[name], property) {
				return false
			}
			for other := range a.Properties {
				if b.Properties[other] == nil && strings.EqualFold(name, other) {
					return false
				}
			}
		}
	}
	return true
}
