package bash

import (
	"maps"
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// assigned returns the value that an assignment gives to a variable that was old.
func (x *expander) assigned(as *syntax.Assign, old expand.Variable) expand.Variable {
	if as.Array != nil {
		return x.array(as, old)
	}
	was := x.storing
	x.storing = true
	val := x.expandWith(expand.AssignValue, as.Value)
	x.storing = was
	if old.Local {
		x.isNumber(val) // it may be evaluated
	}
	if as.Name.Value == "PS4" && hasSubstitution(val) {
		x.opaque(effect.UnknownCode, "a command in the trace prompt", "")
	}
	if as.Index == nil && old.Kind != expand.Indexed && old.Kind != expand.Associative {
		if as.Append {
			val = old.Str + val
			x.budget.Spend(len(val))
		}
		return text(val)
	}
	return x.setElement(old, as.Index, val, as.Append)
}

// unknownArray is a plain unknown value, since every expansion of one is unknown too.
func (x *expander) unknownArray(old expand.Variable, val string) expand.Variable {
	return text(x.unknown(value.Any, append([]string{old.Str, val}, old.List...)...))
}

func (x *expander) setElement(old expand.Variable, index syntax.ArithmExpr, val string, appends bool) expand.Variable {
	if w, isWord := index.(*syntax.Word); isWord && old.Kind == expand.Associative {
		key := x.literal(w)
		if !value.Known(key) {
			return x.unknownArray(old, val)
		}
		entries := map[string]string{}
		maps.Copy(entries, old.Map)
		if x.budget.Spend(len(entries)); appends {
			val = entries[key] + val
		}
		entries[key] = val
		return expand.Variable{Set: true, Kind: expand.Associative, Map: entries}
	}
	list := slices.Clone(old.List)
	if old.Kind == expand.String && old.Set {
		list = []string{old.Str}
	}
	x.budget.Spend(len(list))
	switch i, err := strconv.Atoi(x.arithmetic(index)); {
	case err != nil || i < 0 || i > len(list) || !value.Known(old.Str) || old.Kind == expand.Associative:
		return x.unknownArray(old, val)
	case i == len(list):
		list = append(list, val)
	case appends:
		list[i] += val
	default:
		list[i] = val
	}
	return expand.Variable{Set: true, Kind: expand.Indexed, List: list}
}

func (x *expander) array(as *syntax.Assign, old expand.Variable) expand.Variable {
	v := old
	if !as.Append {
		v = expand.Variable{Kind: max(old.Kind, expand.Indexed)}
	} else if old.Kind == expand.String && old.Set {
		v = expand.Variable{Kind: expand.Indexed, List: []string{old.Str}}
	}
	v.Set, v.Kind, v.List = true, max(v.Kind, expand.Indexed), slices.Clip(v.List)
	for _, element := range as.Array.Elems {
		switch {
		case element.Index != nil:
			v = x.setElement(v, element.Index, x.literal(element.Value), false)
		case v.Kind != expand.Indexed:
			v = x.unknownArray(v, x.literal(element.Value))
		default:
			x.inArray = true
			v.List = append(v.List, process.Texts(x.fields([]*syntax.Word{element.Value}))...)
			x.inArray = false
		}
	}
	x.budget.Spend(len(v.List))
	if v.List == nil && v.Kind == expand.Indexed {
		v.List = []string{}
	}
	return v
}

// current returns a variable, through any references to it.
func (x *expander) current(name string) expand.Variable {
	v := x.variable(x.state, name)
	if v.Kind == expand.NameRef {
		_, v = v.Resolve(x)
	}
	return v
}
