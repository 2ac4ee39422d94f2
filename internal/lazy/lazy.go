// Package lazy has values that are made on first use.
//
// A package-level variable of these types is laid out by the linker. One from sync.OnceValue needs code at start-up,
// and so a page fault in each package that has one.
package lazy

import (
	"regexp"
	"sync"
)

// A Value calls Make once. It must not be copied after that.
type Value[T any] struct {
	Make func() T

	once  sync.Once
	value T
}

// Get returns what Make has returned.
func (v *Value[T]) Get() T {
	v.once.Do(func() { v.value = v.Make() })
	return v.value
}

// A Regexp is compiled once. It must not be copied after that.
type Regexp struct {
	Expression string

	once     sync.Once
	compiled *regexp.Regexp
}

// Get returns the compiled expression, which must be valid.
func (r *Regexp) Get() *regexp.Regexp {
	r.once.Do(func() { r.compiled = regexp.MustCompile(r.Expression) })
	return r.compiled
}
