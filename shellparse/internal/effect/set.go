package effect

import (
	"iter"
	"strings"
)

// A Set holds names in the order in which they were added. It is a string, so that it is comparable.
type Set[T ~string] string

// SetOf returns a set of one name.
func SetOf[T ~string](name T) Set[T] { return Set[T](name) }

// All yields the names.
func (s Set[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for name := range strings.FieldsSeq(string(s)) {
			if !yield(T(name)) {
				return
			}
		}
	}
}

// Has reports whether the set holds a name.
func (s Set[T]) Has(name T) bool {
	for member := range s.All() {
		if member == name {
			return true
		}
	}
	return false
}

// Add puts a name at the end, unless it is there.
func (s *Set[T]) Add(name T) {
	if *s == "" {
		*s = SetOf(name)
	} else if !s.Has(name) {
		*s += " " + SetOf(name)
	}
}

// Remove takes a name out.
func (s *Set[T]) Remove(name T) {
	var rest Set[T]
	for member := range s.All() {
		if member != name {
			rest.Add(member)
		}
	}
	*s = rest
}
