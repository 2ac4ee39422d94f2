package powershell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A kind says what is known of an object's type.
type kind uint8

const (
	null    kind = iota
	nothing      // no output: null, but no item of a pipeline
	text
	number
	boolean
	file     // a file or a folder, whose text is its absolute path
	typeName // its text is the name
	opaque   // anything, an array too; its text is unknown, and has its taint
	lines    // the lines of its text, which are cut only when they are needed
	list
	table // a hashtable, or an object with properties
	block
	choice // one of the cell's items
)

// An object is an abstract value. The zero object is $null.
type object struct {
	kind kind
	text string
	// class refines the kind: it is one of the constants below, or the name of a .NET type in lower case.
	class string
	cell  *cell
	block *closure
	// listed is set for a file from a listing, which Windows PowerShell may turn into its bare name.
	listed bool
}

// Classes.
const (
	folderClass     = "io.directoryinfo"
	fileClass       = "io.fileinfo"
	collectionClass = "collection" // a list that its methods change
	outputClass     = "output"     // a list that is its item, if it has only one
	hashtableClass  = "hashtable"
	customClass     = "pscustomobject"
	parameterClass  = "parameter" // a string in $args that was written as a parameter
	settingClass    = "setting"   // a whole line of a confidential file of settings
	commandClass    = "command"   // what Get-Command finds, whose text is its name
	nameClass       = "name"      // an unknown object, such as a date, whose members are all plain names
)

// A cell holds the parts of an object. All branches share it.
type cell struct {
	items []object
	// keys are those of a table's items.
	keys []string
	// inexact is set for a list of which any item may be missing, repeated or out of order, and for a table that has more keys.
	inexact bool
	// compute makes the items when they are first needed. They hold no secret.
	compute func() []object
	epoch   int
}

// A closure is a block with the code that it stands in.
type closure struct {
	*syntax.Block
	code, script, scriptName string
	inLine                   bool
}

func (s *session) closure(b *syntax.Block) *closure {
	return &closure{b, s.code, s.script, s.proc.Script, s.proc.InLine}
}

func str(content string) object { return object{kind: text, text: content} }
func integer(n int) object      { return object{kind: number, text: strconv.Itoa(n)} }

func boolOf(holds bool) object {
	if holds {
		return object{kind: boolean, text: "True"}
	}
	return object{kind: boolean, text: "False"}
}

func (s *session) boolean(t value.Truth) object {
	if t == value.Maybe {
		return object{kind: boolean, text: s.unknownText(value.Name)}
	}
	return boolOf(t == value.Yes)
}

func (s *session) someNumber() object { return object{kind: number, text: s.unknownText(value.Name)} }

// unknown returns an object of which nothing is known, but that it is made from these texts.
func (s *session) unknown(from ...string) object {
	return object{kind: opaque, text: s.unknownText(value.Any, from...)}
}

// derived is [session.unknown] for what is made from objects.
func (s *session) derived(from ...object) object {
	return s.unknown(s.trace(from...))
}

func (s *session) list(items []object, exact bool) object {
	if s.Budget.Spend(len(items)); len(items) > limit.Fields {
		limit.Exceed("an array of more than %d items", limit.Fields)
	}
	return object{kind: list, cell: &cell{items: items, inexact: !exact, epoch: s.epoch}}
}

func (s *session) lazyList(compute func() []object) object {
	return object{kind: list, class: outputClass, cell: &cell{compute: compute, inexact: true}}
}

func (s *session) newTable(class string) object {
	return object{kind: table, class: class, cell: &cell{epoch: s.epoch}}
}

// record returns an object with properties.
func (s *session) record(keys []string, items ...object) object {
	return object{kind: table, class: customClass, cell: &cell{keys: keys, items: items, epoch: s.epoch}}
}

// copyOf returns a table with the same entries.
func (s *session) copyOf(t object) object {
	t.cell = &cell{keys: t.cell.keys, items: t.cell.items, inexact: t.cell.inexact, epoch: s.epoch}
	return t
}

func strs(texts []string) []object {
	items := make([]object, len(texts))
	for i, t := range texts {
		items[i] = str(t)
	}
	return items
}

func (c *cell) all() []object {
	if compute := c.compute; compute != nil {
		c.compute = nil
		c.items = compute()
	}
	return c.items
}

func (c *cell) find(key string) int {
	return slices.IndexFunc(c.keys, func(k string) bool { return strings.EqualFold(k, key) })
}

func (o object) isNull() bool { return o.kind == null || o.kind == nothing }

// int returns the whole number that an object is, or reads as.
func (o object) int() (int, bool) {
	n, err := strconv.ParseInt(o.text, 10, 32)
	return int(n), err == nil && (o.kind == number || o.kind == text)
}

// items returns what an object sends down a pipeline. If that is not exact, any item may be missing or repeated.
func (s *session) items(o object) (items []object, exact bool) {
	switch o.kind {
	case nothing:
		return nil, true
	case opaque:
		return []object{o}, false
	case lines:
		texts, exact := s.Values.Items(strings.ReplaceAll(decode(s.Values.Force(o.text)), "\r\n", "\n"), "\n")
		s.Budget.Spend(len(texts))
		return strs(texts), exact
	case list:
		s.Budget.Spend(len(o.cell.all()))
		return slices.Clip(o.cell.items), !o.cell.inexact
	case choice:
		if !slices.ContainsFunc(o.cell.items, isSeveral) {
			break
		}
		for _, option := range o.cell.items {
			more, _ := s.items(option)
			items = append(items, more...)
		}
		return items, false
	}
	return []object{o}, true
}

// isSeveral reports an object that may send other than one item down a pipeline.
func isSeveral(o object) bool {
	return o.kind == nothing || o.kind == opaque || o.kind == lines || o.kind == list
}

// output returns items as a pipeline's result, which is no array if there is only one.
func (s *session) output(items []object, exact bool) object {
	switch {
	case exact && len(items) == 0:
		return object{kind: nothing}
	case len(items) == 1 && (exact || items[0].kind == opaque):
		return items[0]
	case !exact:
		items = s.distinct(items)
	}
	o := s.list(items, exact)
	o.class = outputClass
	return o
}

// collect returns the result of statements that have written these objects.
func (s *session) collect(written []object) object {
	if len(written) == 1 {
		if o := written[0]; o.kind != list || o.cell.compute != nil {
			return o
		}
	}
	return s.output(s.flatten(written))
}

func (s *session) flatten(objects []object) (all []object, exact bool) {
	exact = true
	for _, o := range objects {
		items, sure := s.items(o)
		all, exact = append(all, items...), exact && sure
	}
	return all, exact
}

// cut returns an object that is not of the kind lines.
func (s *session) cut(o object) object {
	if o.kind != lines {
		return o
	}
	items, exact := s.items(o)
	if !exact && len(items) == 1 && len(items[0].text) == len(value.Top) {
		return object{kind: opaque, text: items[0].text}
	}
	return s.output(items, exact)
}

// each applies a function to every object that o may be.
func (s *session) each(o object, apply func(object) object) object {
	if o.kind != choice {
		return apply(s.cut(o))
	}
	s.epoch++
	result := apply(s.cut(o.cell.items[0]))
	for _, option := range o.cell.items[1:] {
		result = s.join(result, apply(s.cut(option)))
	}
	return result
}

// mapItems applies a function to each item of a list, or else to the object itself.
func (s *session) mapItems(o object, apply func(object) object) object {
	return s.each(o, func(o object) object {
		if o.kind != list {
			return apply(o)
		}
		items, exact := s.items(o)
		results := make([]object, len(items))
		for i, item := range items {
			results[i] = apply(item)
		}
		results, flat := s.flatten(results)
		mapped := s.list(results, exact && flat)
		if o.class == outputClass {
			mapped.class = outputClass
		}
		return mapped
	})
}

// maxNesting is how deep objects inside objects are looked at. They may hold themselves.
const maxNesting = 12

// text returns an object as a string.
func (s *session) text(o object) string { return s.textAt(o, 0) }

func (s *session) textAt(o object, depth int) string {
	if s.Budget.Spend(1); depth > maxNesting {
		return s.derived(o).text
	}
	textOf := func(items []object) []string {
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = s.textAt(item, depth+1)
		}
		return texts
	}
	switch o = s.cut(o); o.kind {
	case file:
		return s.fileText(o)
	case block:
		return o.block.code[o.block.Start:o.block.Span.End]
	case table:
		return s.derived(o).text
	case choice:
		return s.Values.OneOf(textOf(o.cell.items))
	case list:
		texts := textOf(o.cell.all())
		if !o.cell.inexact {
			return s.concat(texts, " ")
		}
		if !slices.ContainsFunc(texts, func(t string) bool { return !strings.Contains(t, effect.Unknown) }) {
			texts = append(texts, "") // all are stand-ins for files that are not there
		}
		return s.Values.OneOf(texts)
	}
	return o.text
}

func (s *session) concat(texts []string, separator string) string {
	size := 0
	for _, t := range texts {
		size += len(t) + len(separator)
	}
	s.Budget.Spend(size)
	return strings.Join(texts, separator)
}

// texts returns each item of an object as a string.
func (s *session) texts(o object) []string {
	items, _ := s.items(o)
	texts := make([]string, 0, len(items))
	for _, item := range items {
		if !item.isNull() {
			texts = append(texts, s.text(item))
		}
	}
	return texts
}

// trace returns a text that has the unknown parts of all that the objects hold, and so their taint.
func (s *session) trace(objects ...object) string {
	var parts []string
	var seen map[*cell]bool
	for todo := slices.Clone(objects); len(todo) > 0; {
		o := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if s.Budget.Spend(1 + len(o.text)/64); !value.Known(o.text) {
			parts = append(parts, o.text)
		}
		if o.cell == nil || seen[o.cell] {
			continue
		}
		if seen == nil {
			seen = map[*cell]bool{}
		}
		seen[o.cell] = true
		todo = append(append(todo, o.cell.items...), strs(o.cell.keys)...)
	}
	if len(parts) == 0 {
		return ""
	}
	return s.Values.New(s.Values.Summary(parts...))
}

// printed returns the text that an object makes in a file or a pipe.
func (s *session) printed(o object) string {
	if o.kind == lines {
		return o.text
	}
	if o.kind == list && o.cell.compute != nil {
		return s.unknownText(value.Any)
	}
	items, exact := s.items(o)
	var texts []string
	for _, item := range items {
		if item.kind == file {
			item = s.derived(item) // a row of a table
		}
		if !item.isNull() {
			texts = append(texts, s.text(item))
		}
	}
	if !exact {
		return s.Values.SomeLines(texts)
	}
	return s.concat(append(texts, ""), "\n")
}

// truth returns what an object counts as in a condition.
func (s *session) truth(o object) value.Truth {
	switch o = s.cut(o); o.kind {
	case null, nothing:
		return value.No
	case opaque:
		return value.Maybe
	case text:
		return s.test(o.text, func(t string) value.Truth { return value.Decide(t == "" || value.Fill(t, "") != "", t != "") })
	case number, boolean:
		return s.test(o.text, func(t string) value.Truth { return value.Decide(value.Known(t), t != "0" && t != "False") })
	case choice:
		return agree(o.cell.items, s.truth)
	case list:
		switch items := o.cell.items; {
		case o.cell.inexact, len(items) == 1 && items[0].cell != nil:
			return value.Maybe
		case len(items) == 1:
			return s.truth(items[0])
		default:
			return value.Decide(true, len(items) > 1)
		}
	}
	return value.Yes
}

// test applies a test to every string that a text may be.
func (s *session) test(t string, holds func(string) value.Truth) value.Truth {
	return agree(s.Values.Alternatives(t), holds)
}

// agree returns the outcome of a test if it is the same for all options.
func agree[T any](options []T, holds func(T) value.Truth) value.Truth {
	result := value.Maybe
	for i, option := range options {
		outcome := holds(option)
		if outcome == value.Maybe || i > 0 && outcome != result {
			return value.Maybe
		}
		result = outcome
	}
	return result
}

// maxEdited is the length past which the result of editing a string is not worked out.
const maxEdited = 16 << 10

// mapText converts every string that a text may be. Where convert reports false, the result is unknown.
func (s *session) mapText(t string, convert func(string) (string, bool), others ...string) string {
	return s.Values.Map(s.Values.Alternatives(t), func(t string) string {
		if len(t) <= maxEdited {
			if result, ok := convert(t); ok {
				s.Budget.Spend(len(t) + len(result))
				return result
			}
		}
		return s.unknownText(value.Any, append(others, t)...)
	})
}
