package powershell

import (
	"slices"
	"strings"
)

// A parameter is one that a cmdlet or a block declares.
type parameter struct {
	// names starts with its own, and goes on with its aliases.
	names    []string
	isSwitch bool
	// isCommon is set for one that every cmdlet has. An abbreviation means one of the others first.
	isCommon bool
}

// A signature is all that binding needs to know of a command.
type signature struct {
	parameters []parameter
	// positional names those that take values with no parameter before them, in order.
	positional []string
	// remaining names the one that takes all other values, if any does.
	remaining string
}

var commonParameters = []parameter{
	{[]string{"Verbose", "vb"}, true, true},
	{[]string{"Debug", "db"}, true, true},
	{[]string{"WhatIf", "wi"}, true, true},
	{[]string{"Confirm", "cf"}, true, true},
	{[]string{"ErrorAction", "ea"}, false, true},
	{[]string{"WarningAction", "wa"}, false, true},
	{[]string{"InformationAction", "infa"}, false, true},
	{[]string{"ProgressAction", "proga"}, false, true},
	{[]string{"ErrorVariable", "ev"}, false, true},
	{[]string{"WarningVariable", "wv"}, false, true},
	{[]string{"InformationVariable", "iv"}, false, true},
	{[]string{"OutVariable", "ov"}, false, true},
	{[]string{"OutBuffer", "ob"}, false, true},
	{[]string{"PipelineVariable", "pv"}, false, true},
}

// find returns the parameter that a name or an abbreviation stands for, or nil.
func (sig signature) find(typed string) *parameter {
	if fitting := sig.fitting(typed); len(fitting) > 0 {
		return fitting[0] // PowerShell refuses one that fits several, but a description may stand for several cmdlets
	}
	return nil
}

func (sig signature) fitting(typed string) []*parameter {
	var own, common []*parameter
	for i := range sig.parameters {
		p := &sig.parameters[i]
		if slices.ContainsFunc(p.names, func(name string) bool { return strings.EqualFold(name, typed) }) {
			return []*parameter{p}
		}
		switch {
		case !slices.ContainsFunc(p.names, func(name string) bool { return len(name) > len(typed) && strings.EqualFold(name[:len(typed)], typed) }):
		case p.isCommon:
			common = append(common, p)
		default:
			own = append(own, p)
		}
	}
	if len(own) == 0 && len(common) == 1 {
		return common
	}
	return own
}

// A binding gives each parameter its value.
type binding struct {
	// bound has the parameters under their own names.
	bound []argument
	// extra has the arguments that no parameter takes.
	extra []argument
}

func (b *binding) find(name string) int {
	return slices.IndexFunc(b.bound, func(a argument) bool { return a.name == name })
}

func (b *binding) has(name string) bool { return b.find(name) >= 0 }

// get returns the value of the first of some parameters that is bound, or $null.
func (b *binding) get(names ...string) object {
	for _, name := range names {
		if at := b.find(name); at >= 0 {
			return b.bound[at].value
		}
	}
	return object{}
}

// bind matches arguments to parameters: first by name, then by position.
func (s *session) bind(sig signature, args []argument) (b binding) {
	var rest []argument
	var unknown *argument
	for i, over := 0, false; i < len(args); i++ {
		arg := args[i]
		s.Budget.Spend(len(sig.parameters) + len(b.bound))
		switch {
		case arg.unknown:
			unknown = &args[i]
			continue
		case arg.name == "-" && !over:
			over = true
			continue
		case arg.name != "" && over:
			arg = argument{value: str("-" + arg.name + s.text(arg.value)), valued: true}
		}
		var p *parameter
		if arg.name != "" {
			p = sig.find(arg.name)
		}
		switch {
		case p == nil:
			rest = append(rest, arg)
		case arg.valued:
			b.bound = append(b.bound, named(p.names[0], arg.value))
		case p.isSwitch:
			b.bound = append(b.bound, named(p.names[0], boolOf(true)))
		case i+1 == len(args):
		case args[i+1].name == "":
			i++
			b.bound = append(b.bound, named(p.names[0], args[i].value))
		case sig.find(args[i+1].name) == nil:
			i++
			b.bound = append(b.bound, named(p.names[0], str("-"+args[i].name)))
		}
	}
	s.bindPositional(sig, &b, rest, unknown)
	return b
}

func (s *session) bindPositional(sig signature, b *binding, rest []argument, unknown *argument) {
	free := slices.DeleteFunc(slices.Clone(sig.positional), func(name string) bool {
		return b.has(name) || (name == "Path" || name == "FilePath") && b.has("LiteralPath")
	})
	for _, arg := range rest {
		if arg.name == "" && len(free) > 0 && free[0] != sig.remaining {
			b.bound, free = append(b.bound, named(free[0], arg.value)), free[1:]
		} else {
			b.extra = append(b.extra, arg)
		}
	}
	if unknown != nil {
		for _, name := range free {
			b.bound = append(b.bound, named(name, unknown.value))
		}
		b.extra = append(b.extra, *unknown)
	}
	if sig.remaining != "" && len(b.extra) > 0 && !b.has(sig.remaining) {
		items := s.leftOver(b.extra)
		if b.extra = nil; len(items) > 1 {
			items = []object{s.list(items, unknown == nil)}
		}
		b.bound = append(b.bound, named(sig.remaining, items[0]))
	}
}

// leftOver returns arguments as $args holds them.
func (s *session) leftOver(args []argument) (items []object) {
	for _, arg := range args {
		if arg.name != "" {
			items = append(items, object{kind: text, class: parameterClass, text: "-" + arg.name})
		}
		if arg.valued {
			items = append(items, arg.value)
		}
	}
	return items
}
