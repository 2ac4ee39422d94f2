package bash

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// assigned returns the value that an assignment gives to a variable that was old.
func (x *expander) assigned(as *syntax.Assign, old expand.Variable) (assigned expand.Variable) {
	defer func() { x.trace(assigned.Str) }()
	if x.isZsh {
		return x.zshAssigned(as, old)
	}
	if as.Array != nil {
		return x.array(as, old)
	}
	was := x.storing
	x.storing = true
	val := x.expandValue(expand.AssignValue, as.Value)
	x.storing = was
	if old.Local {
		x.isNumber(val) // it may be evaluated
	}
	if as.Name.Value == "PS4" && hasSubstitution(val) {
		x.unknownCode("a command in the trace prompt", "")
	}
	if as.Index == nil && old.Kind != expand.Indexed && old.Kind != expand.Associative {
		if as.Append {
			val = old.Str + val
			x.Budget.Spend(len(val))
		}
		return text(val)
	}
	return x.setElement(old, as.Index, val, as.Append)
}

// unknownArray is a plain unknown value, since every expansion of one is unknown too.
func (x *expander) unknownArray(old expand.Variable, val string) expand.Variable {
	return text(x.unknown(value.Any, append([]string{old.Str, val}, old.List...)...))
}

func (x *expander) setElement(old expand.Variable, index syntax.ArithmExpr, val string, appends bool) expand.Variable {
	if w, isWord := index.(*syntax.Word); isWord && old.Kind == expand.Associative {
		key := x.literal(w)
		if !value.Known(key) {
			return x.unknownArray(old, val)
		}
		entries := map[string]string{}
		maps.Copy(entries, old.Map)
		if x.Budget.Spend(len(entries)); appends {
			val = entries[key] + val
		}
		entries[key] = val
		return expand.Variable{Set: true, Kind: expand.Associative, Map: entries}
	}
	list := slices.Clone(old.List)
	if old.Kind == expand.String && old.Set {
		list = []string{old.Str}
	}
	x.Budget.Spend(len(list))
	switch i, err := strconv.Atoi(x.arithmetic(index)); {
	case err != nil || i < 0 || i > len(list) || !value.Known(old.Str) || old.Kind == expand.Associative:
		return x.unknownArray(old, val)
	case i == len(list):
		list = append(list, val)
	case appends:
		list[i] += val
	default:
		list[i] = val
	}
	return expand.Variable{Set: true, Kind: expand.Indexed, List: list}
}

func (x *expander) array(as *syntax.Assign, old expand.Variable) expand.Variable {
	v := old
	if !as.Append {
		v = expand.Variable{Kind: max(old.Kind, expand.Indexed)}
	} else if old.Kind == expand.String && old.Set {
		v = expand.Variable{Kind: expand.Indexed, List: []string{old.Str}}
	}
	v.Set, v.Kind, v.List = true, max(v.Kind, expand.Indexed), slices.Clip(v.List)
	for _, element := range as.Array.Elems {
		switch {
		case element.Index != nil:
			v = x.setElement(v, element.Index, x.literal(element.Value), false)
		case v.Kind != expand.Indexed:
			v = x.unknownArray(v, x.literal(element.Value))
		default:
			x.inArray = true
			v.List = append(v.List, process.Texts(x.fields(element.Value))...)
			x.inArray = false
		}
	}
	x.Budget.Spend(len(v.List))
	if v.List == nil && v.Kind == expand.Indexed {
		v.List = []string{}
	}
	return v
}

// current returns a variable, through any references to it.
func (x *expander) current(name string) expand.Variable {
	v := x.variable(x.state, name)
	if v.Kind == expand.NameRef {
		_, v = v.Resolve(x)
	}
	return v
}

// declare runs export, local, declare, readonly and typeset.
func (p point) declare(clause *syntax.DeclClause) flow {
	x := p.expander()
	d := declaration{builtin: clause.Variant.Value}
	// All values are expanded before any is assigned.
	before := p.expander()
	before.storing = d.builtin == "export"
	for _, as := range clause.Args {
		switch {
		case as.Name == nil:
			for _, arg := range before.fields(as.Value) {
				d.argument(x, arg.Text)
			}
		case p.isZsh:
			d.declare(x, before, as)
		default:
			d.declare(x, before, withLastBrace(as))
		}
	}
	return d.finish(x)
}

// withLastBrace turns `a={x,y}`, which a declaration expands like any argument, into the `a=y` that it comes to.
func withLastBrace(as *syntax.Assign) *syntax.Assign {
	if as.Value == nil {
		return as
	}
	last, val := *as, *as.Value
	if !syntax.SplitBraces(&val) {
		return as
	}
	count := 0
	for w, err := range expand.BracesSeq(nil, &val) {
		if count++; err != nil || count > limit.Fields {
			tooManyWords()
		}
		last.Value = w
	}
	return &last
}

// declareWords is declare for a command that the parser did not know for one, as in `command export`.
func declareWords(p point, args []process.Word) flow {
	x, d := p.expander(), declaration{builtin: args[0].Text}
	for _, arg := range args[1:] {
		d.argument(x, arg.Text)
	}
	return d.finish(x)
}

// A declaration is one run of declare or its like.
type declaration struct {
	builtin string
	flags   string
	named   bool
}

func (d *declaration) has(flags string) bool { return strings.ContainsAny(d.flags, flags) }

// exportFromFiles handles a word such as `$(xargs <.env)`, which may set any variable of a confidential file.
// If it has no such file, it may set any variable at all.
func exportFromFiles(x *expander, arg string) {
	name, _, _ := strings.Cut(arg, "=")
	if !value.Known(name) && !slices.ContainsFunc(x.Values.Summary(arg).Taints, func(t value.Taint) bool { return t.Kind == value.DeferredFile }) {
		x.state = x.state.export(process.UnknownExport, "1")
	}
	for _, taint := range x.Values.Summary(arg).Taints {
		if taint.Kind != value.DeferredFile {
			continue
		}
		file := secrets.ReadDotenv(x.proc(), taint.Name)
		for _, name := range file.Names {
			secret := secrets.ValueFrom(x.proc(), taint.Name, name, file)
			if before := x.proc().Getenv(name); before != "" {
				secret = x.Values.OneOf([]string{before, secret})
			}
			x.state = x.state.export(name, secret)
		}
	}
}

func (d *declaration) argument(x *expander, arg string) {
	if strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+") {
		if d.flags += arg; x.isZsh && d.has("m") && !d.has("f") {
			x.unknownCode("declares variables by a pattern", "")
		}
		return
	}
	x.checkSubscript(arg)
	name, val, assigns := strings.Cut(arg, "=")
	if !syntax.ValidName(name) {
		d.named = true
		if name, _, isElement := strings.Cut(name, "["); isElement {
			x.store(name, text(x.unknown(value.Any, val)))
		} else if d.builtin == "export" {
			exportFromFiles(x, arg)
		}
		return
	}
	if strings.HasPrefix(val, "(") && d.has("aA") {
		if hasSubstitution(val) {
			x.unknownCode("a command inside an array's value", "")
		}
		val = x.unknown(value.Any, val)
	}
	literal := wordOf(&syntax.SglQuoted{Value: val})
	d.declare(x, x, &syntax.Assign{Name: &syntax.Lit{Value: name}, Naked: !assigns, Value: literal})
}

// declare declares one variable in x, and expands its value in values.
func (d *declaration) declare(x, values *expander, as *syntax.Assign) {
	name := as.Name.Value
	d.named = true
	if d.has("p") {
		x.state = x.deliver(name + "=" + x.parameter(name).String() + "\n")
	}
	if d.has("f") && (d.builtin == "export" && !d.has("n") || d.has("x") && !d.has("+")) {
		x.state = x.state.bind(exportedPrefix+name, expand.Variable{})
	}
	if d.has("pf") || !x.isZsh && d.has("F") || x.isZsh && !d.prepareZsh(x, as) {
		return
	}
	v := x.variable(x.state, name)
	if d.isLocal(x.state) && !x.state.hides(name) {
		x.state, v = x.state.hide(name), expand.Variable{Exported: v.Exported}
	}
	if v.ReadOnly {
		return
	}
	if v.Local = v.Local || d.has("ilu"); d.has("A") {
		v.Kind = expand.Associative
	} else if d.has("a") && !v.Set {
		v.Kind = expand.Indexed
	}
	attributes := v
	if !as.Naked {
		if v = values.assigned(as, attributes); attributes.Local && v.Kind == expand.String {
			v.Str = x.Values.Widen(v.Str, v.Str)
		}
	} else if !v.Set && d.builtin == "export" {
		v = x.parameter(name)
	} else if !v.Set && x.isZsh {
		v.Set, v.Kind = true, max(v.Kind, expand.String)
	}
	if d.builtin == "nameref" || d.has("n") && d.builtin != "export" {
		x.checkSubscript(v.Str)
		v.Kind = expand.NameRef
	}
	v.Local, v.ReadOnly = attributes.Local, d.builtin == "readonly" || d.has("r")
	v.Exported = attributes.Exported || d.builtin == "export" || d.has("x") || x.state.has(allExport)
	if d.builtin == "export" && d.has("n") || strings.Contains(d.flags, "+x") {
		v.Exported = false
	}
	x.state = x.state.bind(name, v)
}

func (d *declaration) finish(x *expander) flow {
	if !d.named && !d.has("fF") && d.builtin != "local" {
		return succeed(x.deliver(secrets.DumpEnvironment(x.proc())))
	}
	return succeed(x.state)
}
