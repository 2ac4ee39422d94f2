package rules

import (
	"slices"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/secretfiles"
)

// Masks reports whether a secret of that name is masked in a tool's output or, for "", whether any is. A trusted
// layer other than a task can exempt names, unless another layer sets mask = true.
func (s Stack) Masks(name string) bool {
	layers := s.internal()
	return slices.ContainsFunc(layers, func(l policy.Layer) bool { return l.Policy.Mask.Required }) ||
		!slices.ContainsFunc(layers, func(l policy.Layer) bool { return l.MayLoosen() && l.Policy.Mask.Except.Match(name) })
}

// SecretFiles are the files of text that the built-in secrets.* rules name. They are not safe for concurrent use.
type SecretFiles struct {
	edge edge
	set  *secretfiles.Set
}

// SecretFilesOn returns the secret files of a machine.
func SecretFilesOn(facts Facts) SecretFiles {
	edge := newEdge(facts)
	return SecretFiles{edge, secretfiles.On(edge.facts)}
}

// Has reports whether an absolute path is one of them, or is a folder of them.
func (s SecretFiles) Has(path string) bool { return s.set.Has(fspath.Slashed(path)) }

// MayBeNamed reports whether a file of that name may be one in any folder. It is much faster than Has.
func (s SecretFiles) MayBeNamed(name string) bool { return s.set.MayBeNamed(name) }

// UserPlaces returns the files and folders of the user's that are or hold the others, as far as they exist.
func (s SecretFiles) UserPlaces() []string { return convert(s.set.UserPlaces(), s.edge.pathOut) }
