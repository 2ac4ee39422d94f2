package powershell

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// maxRecursion is how deep a block that calls itself is followed.
const maxRecursion = 3

// enter makes the frame that of a block's code.
func (s *session) enter(c *closure) {
	s.code, s.script = c.code, c.script
	s.proc.InLine, s.proc.Script = c.inLine && s.proc.Script == "" && s.proc.Remote == nil, c.scriptName
}

// call runs a script, a function or a script block. A dotted one runs in the present scope. input may be nil.
func (s *session) call(c *closure, args []argument, input *object, dotted bool) {
	defer s.Budget.Descend()()
	defer s.keepFrame()()
	key, calls := "block "+c.script+" "+strconv.Itoa(len(c.code))+" "+strconv.Itoa(c.Start), 0
	for _, caller := range s.proc.Callers {
		if caller == key {
			calls++
		}
	}
	if calls >= maxRecursion {
		s.unknownCode("a function keeps calling itself", "")
		s.emit(s.unknown())
		return
	}
	s.enter(c)
	s.proc = s.proc.CalledBy(key)
	depth := len(s.now.scopes)
	if !dotted {
		s.now.scopes = append(slices.Clip(s.now.scopes), &scope{})
	}
	b := s.bindParameters(c, args, dotted)
	if input != nil {
		s.set("", "input", *input)
	}
	s.part(c.Begin)
	switch {
	case input == nil:
		s.part(c.Process)
	case c.Process != nil:
		s.eachItem(*input, limit.Unrolled, func(item object) {
			s.item = item
			s.bindPiped(c, b, item)
			s.part(c.Process)
		})
	case len(c.Params) > 0:
		items, _ := s.items(*input)
		s.bindPiped(c, b, s.oneOf(items))
	}
	s.part(c.End)
	s.now.scopes = s.now.scopes[:depth]
}

// part runs statements that `return` ends.
func (s *session) part(list []syntax.Node) {
	if len(list) > 0 {
		outer := s.returns
		s.returns = s.newTarget()
		s.statements(list)
		s.land(s.returns)
		s.returns = outer
	}
}

// runBlock runs a block in the present scope, with an item as $_.
func (s *session) runBlock(c *closure, item object) {
	defer s.Budget.Descend()()
	defer s.keepFrame()()
	s.enter(c)
	s.item = item
	for _, param := range c.Params {
		s.set("", strings.ToLower(param.Name), s.derived(item))
	}
	s.part(c.Begin)
	s.part(c.Process)
	s.part(c.End)
}

// apply returns what a block writes for an item.
func (s *session) apply(c *closure, item object) object {
	return s.capture(func() { s.runBlock(c, item) })
}

// blockFrom returns the script block of a text.
func (s *session) blockFrom(code string) object {
	var options []object
	for _, version := range s.Values.Alternatives(code) {
		if c := s.compile(version); c != nil {
			options = append(options, object{kind: block, block: c})
		} else {
			options = append(options, s.unknown(version))
		}
	}
	return s.oneOf(options)
}

// mayRun looks at the script blocks among some objects, which are handed to something that may call them at any time.
// It returns what they write.
func (s *session) mayRun(item object, objects ...object) (written []object) {
	defer s.descend()()
	for _, o := range objects {
		switch {
		case o.kind == block:
			written = append(written, s.capture(func() {
				s.repeat(func() {
					defer s.keepFrame()()
					s.item = item
					s.call(o.block, []argument{s.unknownArguments(s.trace(item))}, nil, false)
				})
			}))
		case o.cell != nil && s.holdsBlock(o, 0):
			written = append(written, s.mayRun(item, o.cell.items...)...)
		}
	}
	return written
}

func (s *session) holdsBlock(o object, depth int) bool {
	s.Budget.Spend(1)
	return o.kind == block || o.cell != nil && depth < 3 &&
		slices.ContainsFunc(o.cell.items, func(item object) bool { return s.holdsBlock(item, depth+1) })
}

// setting returns an argument of a parameter's [Parameter()] attribute, or nil.
func setting(p syntax.Param, name string) syntax.Node {
	for _, a := range p.Attributes {
		if n := a.Named[name]; n != nil && a.Name == "parameter" {
			return n
		}
	}
	return nil
}

func (s *session) signatureOf(c *closure) (sig signature) {
	positions := map[string]int{}
	isAdvanced := strings.Contains(c.Attributes, "cmdletbinding")
	for _, p := range c.Params {
		declared := parameter{names: []string{strings.ToLower(p.Name)}, isSwitch: isSwitch(p)}
		for _, a := range p.Attributes {
			isAdvanced = isAdvanced || a.Name == "parameter"
			for _, alias := range a.Args {
				if a.Name == "alias" {
					declared.names = append(declared.names, s.text(s.eval(alias)))
				}
			}
		}
		name := declared.names[0]
		if n := setting(p, "position"); n != nil {
			positions[name], _ = s.eval(n).int()
		}
		if setting(p, "valuefromremainingarguments") != nil {
			sig.remaining = name
		}
		if sig.parameters = append(sig.parameters, declared); !declared.isSwitch {
			sig.positional = append(sig.positional, name)
		}
	}
	if len(positions) > 0 {
		sig.positional = slices.DeleteFunc(sig.positional, func(name string) bool { _, ok := positions[name]; return !ok })
		slices.SortStableFunc(sig.positional, func(a, b string) int { return cmp.Compare(positions[a], positions[b]) })
	}
	if isAdvanced {
		sig.parameters = append(sig.parameters, commonParameters...)
	}
	return sig
}

func isSwitch(p syntax.Param) bool { return match.Any("switch|*SwitchParameter", p.Type) }

// bindParameters sets a block's parameters and $args.
func (s *session) bindParameters(c *closure, args []argument, dotted bool) binding {
	if len(c.Params)+len(args) == 0 && dotted {
		return binding{}
	}
	b := s.bind(s.signatureOf(c), args)
	isOpen := slices.ContainsFunc(args, func(a argument) bool { return a.unknown })
	given := s.newTable(hashtableClass)
	given.cell.inexact = isOpen
	for _, arg := range b.bound {
		s.putNew(given.cell, arg.name, arg.value)
	}
	s.set("", "psboundparameters", given)
	s.set("", "args", s.list(s.leftOver(b.extra), !isOpen))
	if b.has("WhatIf") {
		s.set("", "whatifpreference", b.get("WhatIf"))
	}
	if b.has("ErrorAction") {
		s.set("", "erroractionpreference", b.get("ErrorAction"))
	}
	for _, p := range c.Params {
		name := strings.ToLower(p.Name)
		o := b.get(name)
		switch {
		case b.has(name):
		case isOpen:
			o = s.derived(b.get(name), s.list(s.leftOver(args), false))
		case p.Default != nil:
			o = s.eval(p.Default)
		case setting(p, "mandatory") != nil && s.truth(s.eval(setting(p, "mandatory"))) != value.No:
			o = s.unknown()
		}
		for _, a := range p.Attributes {
			for _, check := range a.Args {
				if check, ok := check.(*syntax.Block); ok && a.Name == "validatescript" {
					s.apply(s.closure(check), o)
				}
			}
		}
		s.set("", name, s.convertParameter(p, o))
	}
	return b
}

func (s *session) convertParameter(p syntax.Param, o object) object {
	if p.Type == "" || o.isNull() && !match.Any("string|switch|bool|int", p.Type) {
		return o
	}
	return s.cast(p.Type, o)
}

// bindPiped sets the parameters that take their value from the pipeline.
func (s *session) bindPiped(c *closure, b binding, item object) {
	for _, p := range c.Params {
		name := strings.ToLower(p.Name)
		var options []object
		if setting(p, "valuefrompipeline") != nil {
			options = append(options, item)
		}
		if setting(p, "valuefrompipelinebypropertyname") != nil {
			for _, property := range s.signatureOf(c).find(name).names {
				options = append(options, s.property(item, property))
			}
		}
		if options != nil && !b.has(name) {
			s.set("", name, s.convertParameter(p, s.oneOf(options)))
		}
	}
}
