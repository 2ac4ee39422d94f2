package bash

import (
	"iter"
	"maps"
	"slices"

	"mvdan.cc/sh/v3/expand"
)

// variables are those that the line has set, in a persistent hash trie of fixed depth. Branches share
// all that they have not changed, so they copy and compare little. nil is the empty trie.
type variables struct {
	children [fanOut]*variables
	entries  []*entry // at the last level
}

type entry struct {
	name  string
	value expand.Variable
}

const (
	fanOut = 8
	levels = 3
)

// hash is the same in every run, so that the order of effects is.
func hash(name string) (h uint32) {
	for i := range len(name) {
		h = h*31 + uint32(name[i])
	}
	return h
}

func (v *variables) get(name string) (expand.Variable, bool) {
	if e := v.lookup(name); e != nil {
		return e.value, true
	}
	return expand.Variable{}, false
}

func (v *variables) lookup(name string) *entry {
	for level, h := 0, hash(name); v != nil && level < levels; level, h = level+1, h/fanOut {
		v = v.children[h%fanOut]
	}
	return v.find(name)
}

func (v *variables) find(name string) *entry {
	for _, e := range v.ownEntries() {
		if e.name == name {
			return e
		}
	}
	return nil
}

func (v *variables) ownEntries() []*entry {
	if v == nil {
		return nil
	}
	return v.entries
}

func (v *variables) child(i int) *variables {
	if v == nil {
		return nil
	}
	return v.children[i]
}

// with returns the trie with another entry for a name, or with none if e is nil.
func (v *variables) with(name string, e *entry) *variables { return v.put(name, e, hash(name), 0) }

func (v *variables) put(name string, e *entry, h uint32, level int) *variables {
	var changed variables
	if v != nil {
		changed = *v
	}
	if level < levels {
		changed.children[h%fanOut] = changed.children[h%fanOut].put(name, e, h/fanOut, level+1)
		return &changed
	}
	changed.entries = append(make([]*entry, 0, len(changed.entries)+1), changed.entries...)
	changed.entries = slices.DeleteFunc(changed.entries, func(old *entry) bool { return old.name == name })
	if e != nil {
		changed.entries = append(changed.entries, e)
	}
	return &changed
}

// differences yields the names whose values differ.
func (v *variables) differences(w *variables) iter.Seq[string] {
	return func(yield func(string) bool) { v.compare(w, yield) }
}

func (v *variables) compare(w *variables, differs func(string) bool) (goOn bool) {
	if v == w {
		return true
	}
	for _, e := range v.ownEntries() {
		if !e.equal(w.find(e.name)) && !differs(e.name) {
			return false
		}
	}
	for _, e := range w.ownEntries() {
		if v.find(e.name) == nil && !differs(e.name) {
			return false
		}
	}
	for i := range fanOut {
		if a, b := v.child(i), w.child(i); a != b && !a.compare(b, differs) {
			return false
		}
	}
	return true
}

func (v *variables) equal(w *variables) bool { return v.compare(w, func(string) bool { return false }) }

func (e *entry) equal(f *entry) bool {
	if e == f || f == nil {
		return e == f
	}
	a, b := &e.value, &f.value
	return a.Set == b.Set && a.Str == b.Str && a.Kind == b.Kind &&
		a.Exported == b.Exported && a.ReadOnly == b.ReadOnly && a.Local == b.Local &&
		slices.Equal(a.List, b.List) && slices.Equal(a.Indexes, b.Indexes) && maps.Equal(a.Map, b.Map)
}
