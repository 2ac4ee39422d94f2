package powershell

import (
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// equal reports whether two objects stand for the same values.
func (s *session) equal(a, b object) bool { return s.equalAt(a, b, 0) }

func (s *session) equalAt(a, b object, depth int) bool {
	s.Budget.Spend(1)
	switch {
	case a == b:
		return true
	case a.kind != b.kind || a.text != b.text || a.class != b.class || depth > maxNesting:
		return false
	case a.kind == block:
		return *a.block == *b.block
	}
	return a.cell != nil && b.cell != nil && a.cell.inexact == b.cell.inexact && slices.Equal(a.cell.keys, b.cell.keys) &&
		slices.EqualFunc(a.cell.all(), b.cell.all(), func(x, y object) bool { return s.equalAt(x, y, depth+1) })
}

// distinct drops repeated items.
func (s *session) distinct(items []object) (kept []object) {
	seen := make(map[object]bool, len(items))
	for _, item := range items {
		isSame := func(other object) bool { return s.equal(item, other) }
		isCompound := item.cell != nil || item.block != nil
		if !seen[item] && (!isCompound || len(kept) > limit.Unrolled || !slices.ContainsFunc(kept, isSame)) {
			seen[item], kept = true, append(kept, item)
		}
	}
	return kept
}

func (o object) isScalar() bool { return o.kind >= text && o.kind <= opaque }
func (o object) isArray() bool  { return o.kind == list && o.class != collectionClass }

// options returns the objects that o may be.
func (o object) options() []object {
	if o.kind == choice {
		return o.cell.items
	}
	return []object{o}
}

// join returns an object that covers two.
func (s *session) join(a, b object) object {
	if s.equal(a, b) {
		return a
	}
	options := slices.Clone(a.options())
	for _, option := range b.options() {
		options = s.addOption(options, option)
	}
	switch {
	case len(options) == 1:
		return options[0]
	case len(options) > 4*limit.States:
		return s.derived(options...)
	}
	return object{kind: choice, cell: &cell{items: options}}
}

// addOption merges an object into the option of its own kind, if there is one.
func (s *session) addOption(options []object, o object) []object {
	for i, other := range options {
		switch {
		case s.equal(other, o):
		case o.isScalar() && o.kind != typeName && o.kind == other.kind:
			if options[i].text = s.joinText(other.text, o.text); other.class != o.class {
				options[i].class = ""
			}
		case o.kind == lines && other.kind == lines:
			options[i].text = s.joinText(other.text, o.text)
		case o.isArray() && other.isArray():
			options[i] = s.joinArrays(other, o)
		default:
			continue
		}
		return options
	}
	return append(options, o)
}

func (s *session) joinText(a, b string) string {
	u := s.Values.First(a)
	switch {
	case a == b:
		return a
	case len(a) == len(value.Top) && u.Choices == nil && (u.Shape == value.Name && isCount(b) || u.Shape == value.Any && s.Values.Force(a) == a):
		return s.Values.Widen(a, b)
	case !s.widening:
		return s.Values.Join(a, b)
	}
	known, added := s.Values.Alternatives(a), s.Values.Alternatives(b)
	if len(known) <= limit.Unrolled && !slices.ContainsFunc(added, func(t string) bool { return !slices.Contains(known, t) }) {
		return a
	}
	if !slices.ContainsFunc(append(known, added...), func(t string) bool {
		return !isCount(t) && (len(t) != len(value.Top) || s.Values.Shape(t) != value.Name)
	}) {
		return s.unknownText(value.Name, a, b)
	}
	return s.Values.Widen(a, b)
}

func isCount(t string) bool {
	_, ok := str(t).int()
	return ok
}

func (s *session) joinArrays(a, b object) object {
	items := s.distinct(slices.Concat(a.cell.all(), b.cell.all()))
	if s.widening && len(items) > len(a.cell.items) {
		items = []object{s.derived(items...)}
	}
	joined := s.list(items, false)
	if a.class == outputClass || b.class == outputClass {
		joined.class = outputClass
	}
	return joined
}

// oneOf returns an object that may be any of some.
func (s *session) oneOf(options []object) object {
	if len(options) == 0 {
		return object{}
	}
	first := options[0]
	if first.isScalar() && !slices.ContainsFunc(options, func(o object) bool { return o.kind != first.kind }) {
		texts := make([]string, len(options))
		for i, o := range options {
			if texts[i] = o.text; o.class != first.class {
				first.class = ""
			}
		}
		first.text = s.Values.OneOf(texts)
		return first
	}
	for _, o := range options[1:] {
		first = s.join(first, o)
	}
	return first
}

// put sets an item of a cell. Where another branch may share the cell, the item keeps its old value as an option.
func (s *session) put(c *cell, at int, o object) {
	if c.epoch != s.epoch {
		o = s.join(c.items[at], o)
	}
	if !s.equal(c.items[at], o) {
		c.items = slices.Clone(c.items)
		c.items[at] = o
		s.Budget.Spend(len(c.items))
		s.noteChange(c)
	}
}

func (s *session) noteChange(c *cell) {
	s.oldestChanged = min(s.oldestChanged, c.epoch)
	s.writes++
}

// putKey sets an entry of a table.
func (s *session) putKey(c *cell, key string, o object) {
	s.Budget.Spend(len(c.keys))
	if !value.Known(key) {
		for at := range c.items {
			s.put(c, at, s.join(c.items[at], o))
		}
		key, c.inexact = s.unknownText(value.Any, key), true
		if at := c.find(key); at >= 0 {
			return
		}
	}
	at := c.find(key)
	if at < 0 {
		at, c.keys, c.items = len(c.keys), append(slices.Clip(c.keys), key), append(slices.Clip(c.items), object{})
		s.noteChange(c)
	}
	s.put(c, at, o)
}

// add appends to a list that its methods change.
func (s *session) add(c *cell, items []object, exact bool) {
	before := len(c.all())
	if c.epoch != s.epoch || !exact {
		s.loosen(c)
	}
	if s.widening {
		items = []object{s.derived(items...)}
	}
	if c.items = append(slices.Clip(c.items), items...); c.inexact {
		c.items = s.distinct(c.items)
	}
	if s.Budget.Spend(len(c.items)); len(c.items) != before {
		s.noteChange(c)
	}
}

// loosen notes that a list may have lost items, or its order.
func (s *session) loosen(c *cell) {
	if !c.inexact {
		c.inexact = true
		s.noteChange(c)
	}
}
