package powershell

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/handlers/processes"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func forEachObject(c *cmdletCall) {
	in := c.input()
	if c.objects == nil && !c.has("InputObject") {
		in = object{}
	}
	given, _ := c.flatten(c.values("Process", "Parallel", "MemberName", "RemainingScripts"))
	if len(given) == 0 {
		return
	}
	if given[0].kind != block {
		args, _ := c.flatten(c.values("ArgumentList"))
		c.forEachObject(in, given[0], append(given[1:], args...))
		return
	}
	first, last := c.values("Begin"), c.values("End")
	if len(given) > 1 && first == nil {
		first, given = given[:1], given[1:]
	}
	if len(given) > 1 && last == nil {
		last, given = given[len(given)-1:], given[:len(given)-1]
	}
	runAll := func(blocks []object, item object) {
		for _, o := range blocks {
			c.runOn(o, item)
		}
	}
	runAll(first, c.item)
	if c.has("Parallel") {
		c.LeavesRunning = c.LeavesRunning || c.on("AsJob") != value.No
		c.eachItem(in, limit.Unrolled, func(item object) { c.emit(c.apart(func() { runAll(given, item) })) })
	} else {
		c.eachItem(in, limit.Unrolled, func(item object) { runAll(given, item) })
	}
	runAll(last, c.item)
}

// runOn runs what should be a script block, with an item as $_.
func (s *session) runOn(o, item object) {
	options := o.options()
	s.branches(len(options), func(i int) {
		if options[i].kind == block {
			s.runBlock(options[i].block, item)
		} else if !options[i].isNull() {
			s.unknownCode("runs a script block that cannot be determined", s.trace(options[i]))
			s.emit(s.derived(item))
		}
	})
}

// forEachObject writes what a block, a property or a method makes of each item.
func (s *session) forEachObject(in, how object, args []object) {
	const methods = "Trim*|To*|Replace|Split|Substring|Pad*|Get*|Delete|MoveTo|CopyTo|Create|CreateText|Kill|Close*|Dispose|Stop|Start|Invoke*|Remove|Uninstall|Terminate"
	s.eachItem(in, limit.Unrolled, func(item object) {
		switch {
		case how.kind == typeName:
			s.emit(s.cast(how.text, item))
		case how.kind != text || !value.Known(how.text) || hasWildcard(how.text):
			s.runOn(how, item)
		case len(args) > 0 || match.Any(methods, how.text) && !match.Any("Total*", how.text):
			s.emit(s.each(item, func(item object) object { return s.method(item, how.text, args) }))
		default:
			s.emit(s.property(item, how.text))
		}
	})
}

func whereObject(c *cmdletCall) {
	test := c.get("FilterScript", "Property")
	if test.kind == block {
		c.emit(c.where(c.input(), test.block))
		return
	}
	if test.kind != text {
		c.runOn(test, c.derived(c.input()))
	}
	c.emit(c.keep(c.input(), func(item object) value.Truth {
		property := c.property(item, c.text(test))
		if c.has("In") {
			return c.contains(c.get("Value"), property, false)
		}
		for _, arg := range c.extra {
			operator := strings.ToLower(arg.name)
			if name, _ := syntax.Comparison(operator); name != "" {
				return c.truth(c.operate(operator, property, c.get("Value")))
			} else if operator == "not" {
				return c.truth(property).Not()
			} else if operator != "" {
				return value.Maybe
			}
		}
		return c.truth(property)
	}))
}

func (s *session) where(in object, test *closure) object {
	return s.keep(in, func(item object) value.Truth { return s.truth(s.apply(test, item)) })
}

// keep returns the items that may pass a test, which may change the session.
func (s *session) keep(in object, passes func(object) value.Truth) object {
	if in.kind == opaque && s.Values.Summary(in.text).ManyProcesses && !s.passesShared(passes) {
		return s.unknown()
	}
	items, exact := s.items(in)
	if len(items) > maxListed+limit.Unrolled || s.iterations > maxIterations {
		items, exact = []object{s.oneOf(items)}, false
	}
	s.MayChange = s.MayChange || len(items) == 0
	var kept []object
	before, writes := s.now, s.writes
	for _, item := range items {
		outcome := passes(item)
		if exact = exact && outcome != value.Maybe; outcome != value.No {
			kept = append(kept, item)
		}
	}
	if s.iterations += len(items) / 4; s.writes != writes {
		// The test has a memory, so what it says of an item depends on those before.
		s.now = s.joinStates(before, s.now)
		s.eachItem(s.list(items, false), limit.Unrolled, func(item object) { passes(item) })
		return s.output(items, false)
	}
	return s.output(kept, exact)
}

// passesShared reports whether a test may pick a process that is not the project's own.
func (s *session) passesShared(passes func(object) value.Truth) bool {
	return slices.ContainsFunc(processes.SharedNames(), func(name string) bool {
		path := str(`C:\Program Files\` + name + `\` + name + ".exe")
		keys := []string{"Name", "ProcessName", "Path", "ExecutablePath", "CommandLine", "MainWindowTitle", "Id", "ProcessId"}
		sample := s.record(keys, str(name), str(name), path, path, path, str(name), integer(-1), integer(-1))
		sample.cell.inexact = true
		if passes(sample) != value.No {
			return true
		}
		sample.cell.items[0] = str(name + ".exe")
		return passes(sample) != value.No
	})
}

func selectObject(c *cmdletCall) {
	in := c.input()
	properties, _ := c.flatten(c.values("Property"))
	isLazy := in.kind == lines || in.kind == list && in.cell.compute != nil
	if isLazy && c.proc.Stdout != process.Captured && !slices.ContainsFunc(properties, func(o object) bool { return o.kind != text }) {
		c.emit(in) // it only matters which secrets may be shown
		return
	}
	in = c.slice(in)
	switch {
	case c.has("ExpandProperty"):
		c.emit(c.property(in, c.text(c.get("ExpandProperty"))))
	case len(properties) == 0:
		c.emit(in)
	default:
		c.eachItem(in, limit.Unrolled, func(item object) { c.emit(c.project(item, properties)) })
	}
}

// slice applies the parameters of Select-Object that pick by position.
func (c *cmdletCall) slice(in object) object {
	if in.kind == opaque {
		return in
	}
	items, exact := c.items(in)
	count := func(name string) int {
		n, ok := c.get(name).int()
		exact = exact && (ok && n >= 0 || !c.has(name))
		return min(max(n, 0), len(items))
	}
	first, last, skip := count("First"), count("Last"), count("Skip")
	switch {
	case !exact || c.has("Index") || c.has("SkipIndex") || c.has("SkipLast") || c.has("Unique") || c.has("Last") && (c.has("Skip") || c.has("First")):
		return c.output(items, false)
	case c.has("Last"):
		return c.output(items[len(items)-last:], true)
	case c.has("First"):
		return c.output(items[skip:min(skip+first, len(items))], true)
	}
	return c.output(items[skip:], true)
}

// project returns an object with some of an item's properties, or with computed ones.
func (s *session) project(item object, properties []object) object {
	picked := s.newTable(customClass)
	for _, p := range properties {
		name, how := s.unknownText(value.Name), p
		if p.kind == text {
			name = p.text
		}
		if p.kind == table {
			for i, key := range p.cell.keys {
				if match.Any("n*|l*", key) {
					name = s.text(p.cell.items[i])
				} else if match.Any("e*", key) {
					how = p.cell.items[i]
				}
			}
		}
		var o object
		switch {
		case how.kind == block:
			o = s.apply(how.block, item)
		case how.kind != text || hasWildcard(how.text):
			name, o = value.Top, s.derived(item)
		default:
			o = s.property(item, how.text)
		}
		s.putNew(picked.cell, name, o)
	}
	return picked
}

func groupObject(c *cmdletCall) {
	items, _ := c.items(c.input())
	name := c.derived(append(c.mayRun(c.oneOf(items), c.given()...), items...)...)
	if c.on("AsHashTable") != value.No {
		c.emit(name)
		return
	}
	c.emit(c.output([]object{c.record([]string{"Name", "Count", "Group"}, name, c.someNumber(), c.list(items, false))}, false))
}

func measureObject(c *cmdletCall) {
	c.mayRun(c.derived(c.input()), c.given()...)
	if c.has("Maximum") || c.has("Minimum") {
		c.emit(c.derived(c.input()))
	} else {
		c.emit(c.someName())
	}
}

// selectString gives a match for each file that may have one. Its description has recorded the reads.
func selectString(c *cmdletCall) {
	if c.on("Quiet") == value.Yes {
		c.emit(c.boolean(value.Maybe))
		return
	}
	line := c.unknown(c.printedText, c.trace(c.input()))
	paths := slices.Concat(c.paths["Path"], c.paths["LiteralPath"])
	if len(paths) == 0 || c.proc.Stdout != process.Captured || c.has("Raw") {
		c.emit(line)
		return
	}
	p := c.process()
	matches := make([]object, len(paths))
	for i, path := range paths {
		path = c.fileObject(p, strings.ReplaceAll(path, "*", effect.Unknown)).text
		matches[i] = c.record([]string{"Path", "Filename", "LineNumber", "Line"}, str(path), str(c.leaf(path)), c.someNumber(), line)
		matches[i].cell.inexact = true
	}
	found := c.list(matches, false)
	found.class = outputClass
	c.emit(found)
}

func addMember(c *cmdletCall) {
	c.mayRun(c.unknown(), c.given()...)
	in, added := c.input(), c.derived(c.given()...)
	items, _ := c.items(in)
	for _, item := range items {
		if item.kind == table {
			c.putKey(item.cell, value.Top, added)
		} else {
			c.process().Disclose(c.trace(c.values("Value", "NotePropertyValue", "MemberType", "Name")...))
		}
	}
	if c.on("PassThru") != value.No {
		c.emit(in)
	}
}
