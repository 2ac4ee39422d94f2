// Package builtin holds the built-in rules.
//
// They are written as TOML in rules/packs. The program in ./gen compiles them to Go literals, which the linker
// lays out, because decoding the TOML would add about 2 ms to every start of guard.
package builtin

import (
	"slices"

	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

//go:generate go run ./gen

// For returns the rules that can match an effect. Each pack is for one class of effects.
func For(e shellparse.Effect) (rules []*policy.Rule) {
	if e.Kind == shellparse.Create || e.Kind == shellparse.Write || e.Kind == shellparse.Delete {
		rules = append(rules, changesPack...)
	}
	if e.Kind == shellparse.Read && e.Path != "" {
		rules = append(rules, readsPack...)
	}
	if len(e.Does) > 0 {
		rules = append(rules, consequencesPack...)
	}
	if len(e.Routine) > 0 {
		rules = append(rules, optionalPack...)
	}
	if e.Sends {
		rules = append(rules, sendsPack...)
	}
	return rules
}

// All returns every built-in rule.
func All() []*policy.Rule {
	return slices.Concat(changesPack, readsPack, consequencesPack, optionalPack, sendsPack)
}
