// Package rules is guard's policy language. It loads policies, and judges effects by them and by
// the built-in rules.
//
// [Load] or [Parse] each file, put the policies in a [Stack], and call [Stack.Judge] with all the effects of
// one action. An empty Stack judges by the built-in rules alone. The judge learns what it needs to know about
// the machine and the session from [Facts].
//
// [Policy.Lint] finds mistakes in a policy, and [Compare] proves that a change makes it no more lenient.
// [Stack.Bounds] lists the files that a sandbox must protect.
//
// Policies and stacks are safe for concurrent use. docs/policy.md describes the format.
package rules

// This package declares the API and merges the layers' settings. The packages under internal/ do the rest:
//
//	policy        the model and its loader, which use glob, tomlmap and when
//	builtin       the built-in rules, generated from packs/
//	judge         decides effects, with pathmatch for path patterns
//	prove, lint   compare and check policies, with automata for regular expressions
//	sandboxpaths  lists the files for a sandbox
//	secretfiles   says which files hold the values to mask
//
// The types here repeat those of the internal packages. Aliases would be shorter, but go doc would not show their
// fields and methods.

// convert applies a conversion to each item. It returns nil for nil.
func convert[From, To any](items []From, one func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}
