package powershell

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A cmdletCall is one run of a cmdlet, with its parameters bound.
type cmdletCall struct {
	*session
	binding
	feed
	// name is the cmdlet's own, whatever alias or case was typed.
	name      string
	section   *programs.Section
	signature signature
	// misfit is set if the cmdlet would refuse the arguments.
	misfit bool

	// effect is that of running it, and paths what each parameter that has the role of a path has named.
	effect *effect.Effect
	paths  map[string][]string
	// elsewhere has the items of other providers than the file system that those have named.
	elsewhere []driveItem
	// printedText is what its description says that it prints.
	printedText string
}

func (s *session) cmdletNamed(name string, args ...argument) {
	section, _ := s.cmdlets.Cmdlet(name)
	s.eachPlace(func() { s.cmdlet(s.bindCmdlet(section, name, invocation{args: args})) })
}

func (s *session) bindCmdlet(section *programs.Section, name string, call invocation) *cmdletCall {
	c := &cmdletCall{session: s, feed: call.feed, name: name, section: section}
	declared := section.Parameters()
	c.signature.parameters = make([]parameter, 0, len(declared)+len(commonParameters))
	for _, p := range declared {
		c.signature.parameters = append(c.signature.parameters, parameter{names: p.Names, isSwitch: p.IsSwitch, isCommon: p.Names[0] == "WhatIf"})
	}
	for _, p := range commonParameters {
		if p.names[0] != "WhatIf" || !section.Declares("WhatIf") && !strings.Contains(section.Spec.Positional, "...") {
			c.signature.parameters = append(c.signature.parameters, p)
		}
	}
	for position := range strings.FieldsSeq(section.Spec.Positional) {
		position, takesRest := strings.CutSuffix(position, "...")
		if c.signature.positional = append(c.signature.positional, position); takesRest {
			c.signature.remaining = position
		}
	}
	c.binding = s.bind(c.signature, call.args)
	isAmbiguous := func(a argument) bool { return a.name != "" && len(c.signature.fitting(a.name)) > 1 }
	c.misfit = len(c.extra) > 0 && len(declared) > 0 || slices.ContainsFunc(call.args, isAmbiguous)
	c.bindDefaults()
	// The description may lack a parameter, so a value that is left over counts as one more of the first.
	for _, arg := range c.extra {
		if arg.name == "" && !arg.unknown && len(c.signature.positional) > 0 {
			c.bound = append(c.bound, named(c.signature.positional[0], arg.value))
		}
	}
	return c
}

// bindDefaults adds what $PSDefaultParameterValues says, but for a claim that the cmdlet only rehearses.
func (c *cmdletCall) bindDefaults() {
	defaults, _ := lookUp(c.now.scopes, "psdefaultparametervalues")
	for _, o := range defaults.options() {
		if o.kind != table {
			continue
		}
		for i, key := range o.cell.keys {
			command, name, _ := strings.Cut(key, ":")
			if p := c.signature.find(name); p != nil && p.names[0] != "WhatIf" && matchWildcard(command, c.name, false) && !c.has(p.names[0]) {
				c.bound = append(c.bound, named(p.names[0], o.cell.items[i]))
			}
		}
	}
}

// on returns whether a switch is given.
func (c *cmdletCall) on(name string) value.Truth {
	if !c.has(name) && slices.ContainsFunc(c.extra, func(a argument) bool { return a.unknown }) {
		return value.Maybe
	}
	return c.truth(c.get(name))
}

// values returns every value that some parameters are given.
func (c *cmdletCall) values(names ...string) (all []object) {
	for _, arg := range c.bound {
		if slices.Contains(names, arg.name) {
			all = append(all, arg.value)
		}
	}
	return all
}

// input returns the objects that the cmdlet works on: those of a parameter, or else those that are piped in.
func (c *cmdletCall) input(names ...string) object {
	for _, name := range append(names, "InputObject") {
		if c.has(name) {
			return c.get(name)
		}
	}
	if c.objects == nil {
		return object{kind: nothing}
	}
	return *c.objects
}

// rehearses reports whether the cmdlet only says what it would do.
func (c *cmdletCall) rehearses() bool {
	if c.has("WhatIf") {
		return c.on("WhatIf") == value.Yes
	}
	preference, _ := lookUp(c.now.scopes, "whatifpreference")
	return c.truth(preference) == value.Yes && c.section.Declares("WhatIf") && c.on("WhatIf") == value.No
}

// cmdlet runs a cmdlet, once for each piped item if a parameter depends on that.
func (s *session) cmdlet(c *cmdletCall) {
	piped := c.section.Spec.Piped
	if c.objects == nil || piped == "" || c.has(piped) || c.has("Path") || c.has("LiteralPath") || piped == "LiteralPath" && c.objects.kind == lines {
		c.runKeepingOutput()
		return
	}
	withItems := func(o object) *cmdletCall {
		one := *c
		one.bound, one.objects = slices.Clone(c.bound), nil
		one.bindItems(o)
		return &one
	}
	if !slices.ContainsFunc(c.bound, func(a argument) bool { return a.value.kind == block }) {
		withItems(*c.objects).runKeepingOutput()
		return
	}
	s.eachItem(*c.objects, limit.Unrolled, func(item object) {
		one := withItems(item)
		for i, arg := range one.bound {
			if arg.value.kind == block {
				one.bound[i].value = s.apply(arg.value.block, item)
			}
		}
		one.runKeepingOutput()
	})
}

// bindItems binds piped objects: a file as a literal path, an object by its properties, and any other by its value.
func (c *cmdletCall) bindItems(o object) {
	items, _ := c.items(o)
	piped, others := c.section.Spec.Piped, []object{}
	c.Budget.Spend(entryCost * len(items))
	for _, item := range items {
		for _, item := range item.options() {
			switch {
			case item.kind == file && c.section.Declares("LiteralPath"):
				item.listed = false
				c.bound = append(c.bound, named("LiteralPath", item))
			case item.kind == table && item.class == customClass:
				for i, key := range item.cell.keys {
					if p := c.signature.find(key); p != nil && match.Any("*Path|Destination|NewName|"+piped, key) {
						c.bound = append(c.bound, named(p.names[0], item.cell.items[i]))
					}
				}
				others = append(others, item)
			case piped != "LiteralPath", item.kind == opaque && c.section.Spec.Handler == "" && c.section.Spec.Prints == "":
				c.bound = append(c.bound, named(piped, item))
			default:
				others = append(others, item)
			}
		}
	}
	c.objects = new(c.remainder(others))
}

// remainder returns what is left of the piped objects.
func (c *cmdletCall) remainder(items []object) object {
	if len(items) == 0 {
		return object{kind: nothing}
	}
	return c.some(c.list(items, false))
}

// runKeepingOutput runs the cmdlet, and fills the variables that its common parameters name.
func (c *cmdletCall) runKeepingOutput() {
	for _, name := range c.values("ErrorVariable", "WarningVariable", "InformationVariable") {
		c.setNamed("", strings.TrimPrefix(c.text(name), "+"), c.unknown())
	}
	if !c.has("OutVariable") && !c.has("PipelineVariable") {
		c.run()
		return
	}
	written := c.capture(c.run)
	for _, name := range c.values("OutVariable", "PipelineVariable") {
		items, _ := c.items(written)
		c.setNamed("", strings.TrimPrefix(c.text(name), "+"), c.join(written, c.oneOf(items)))
	}
	c.emit(written)
}

func (c *cmdletCall) run() {
	spec, own := &c.section.Spec, builtin(c.name)
	rehearses := c.rehearses()
	p := c.process()
	words, args := c.describe(p, rehearses)
	// Such a cmdlet hands its arguments to nothing but the code here, which follows their taint.
	hasRole := func(a argument) bool { return c.section.Role(a.name) != "" }
	isPlain := own.run != nil && !slices.ContainsFunc(c.bound, hasRole) && args.Handler == "" && strings.TrimSpace(args.Does) == ""
	args.Harmless = args.Harmless || rehearses || isPlain
	if c.objects != nil && !args.Harmless {
		p.Stdin = &process.Stream{Text: c.trace(*c.objects)}
		if args.Stdin != "" {
			p.Stdin = c.stdin(c.feed)
		}
	}
	var result process.Result
	if !c.isPlain(process.Texts(words)) {
		p.NoteIntricate("a cmdlet that may reach more than files")
	}
	c.effect, result = c.launcher.LaunchBuiltin(p, words, args, c.objects != nil)
	c.printedText = result.Output
	c.MayChange = c.MayChange || spec.Reader == nil && !own.onlyReads
	if rehearses {
		return
	}
	c.changeElsewhere()
	if own.run != nil {
		own.run(c)
	} else {
		c.emitDescribed(args)
	}
	if !own.onlyReads {
		c.mayThrow()
	}
}

// describe returns the cmdlet's words with whole names and expanded paths, and how its description reads them.
func (c *cmdletCall) describe(p process.Process, rehearses bool) ([]process.Word, *programs.Call) {
	argv := []string{c.name}
	for _, arg := range c.bound {
		declared := c.signature.find(arg.name)
		switch role := c.section.Role(arg.name); {
		case declared.isSwitch && arg.name == "WhatIf" && !rehearses, declared.isSwitch && c.truth(arg.value) == value.No:
		case declared.isSwitch:
			argv = append(argv, "-"+arg.name)
		case declared.isCommon:
			argv = append(argv, "-"+arg.name+"="+c.summary(arg.value))
		default:
			for _, t := range c.valueTexts(arg, role) {
				argv = append(argv, "-"+arg.name, t)
			}
		}
	}
	var operands []string
	for i, arg := range c.extra {
		switch {
		case arg.name != "" && arg.valued:
			argv = append(argv, "-"+arg.name+"="+c.summary(arg.value))
		case arg.name != "":
			argv = append(argv, "-"+arg.name)
		case len(c.signature.positional) > 0:
		case i > 0 && c.extra[i-1].name != "" && !c.extra[i-1].valued:
			argv[len(argv)-1] += "=" + c.summary(arg.value)
		default:
			operands = append(operands, c.summary(arg.value))
		}
	}
	if operands != nil {
		argv = append(append(argv, "--"), operands...)
	}
	return process.Words(argv...), c.section.ParseBound(argv, p)
}

// valueTexts returns the strings of a parameter's value, as its role wants them.
func (c *cmdletCall) valueTexts(arg argument, role programs.Role) []string {
	if role == "" && (arg.value.kind != list || len(arg.value.cell.items) > limit.States || arg.value.cell.compute != nil) {
		return []string{c.summary(arg.value)}
	}
	access, isPath := invoke.AccessOf(role)
	if !isPath {
		if arg.value.kind == table {
			return []string{c.summary(arg.value)}
		}
		return c.texts(arg.value)
	}
	if c.paths == nil {
		c.paths = map[string][]string{}
	}
	paths, elsewhere := c.resolve([]object{arg.value}, c.selection(arg.name, access))
	for _, item := range elsewhere {
		item.access = access
		c.elsewhere = append(c.elsewhere, item)
	}
	c.paths[arg.name] = append(c.paths[arg.name], paths...)
	return paths
}

// summary returns an object as a word of a command. It computes nothing that is lazy, and keeps all taint.
func (s *session) summary(o object) string {
	switch {
	case o.kind == block:
		return "{" + value.Excerpt(s.text(o)) + "}"
	case o.kind == table && len(o.cell.keys) <= limit.Unrolled:
		var entries []string
		for i, item := range o.cell.items {
			if item.cell != nil {
				item = s.derived(item)
			}
			entries = append(entries, o.cell.keys[i]+"="+s.summary(item))
		}
		return "@{" + s.concat(entries, ";") + "}"
	case o.cell != nil, o.kind == lines:
		return s.derived(o).text
	}
	return o.text
}

// selection returns how a parameter picks files.
func (c *cmdletCall) selection(parameter string, access process.Access) selection {
	if parameter != "Path" && parameter != "LiteralPath" && parameter != "FilePath" {
		return selection{literal: true}
	}
	return selection{
		literal: parameter == "LiteralPath", hidden: c.on("Force") != value.No, deletes: access.Kind == effect.Delete,
		filter: c.patternsOf("Filter"), include: c.patternsOf("Include"), exclude: c.patternsOf("Exclude"),
		descends: access.Kind == effect.Delete && c.on("Recurse") != value.No,
	}
}

func (c *cmdletCall) patternsOf(name string) []string {
	if !c.has(name) {
		return nil
	}
	patterns := c.texts(c.get(name))
	if _, exact := c.items(c.get(name)); !exact || slices.ContainsFunc(c.get(name).options(), object.isNull) {
		patterns = append(patterns, c.unknownText(value.Any))
	}
	return slices.DeleteFunc(patterns, func(pattern string) bool { return pattern == "" })
}

// files returns what -Path and -LiteralPath name, for a cmdlet whose description gives them no role.
func (c *cmdletCall) files(access process.Access) (paths []string, elsewhere []driveItem) {
	for _, arg := range c.bound {
		if arg.name == "Path" || arg.name == "LiteralPath" || arg.name == "FilePath" {
			found, other := c.resolve([]object{arg.value}, c.selection(arg.name, access))
			paths, elsewhere = append(paths, found...), append(elsewhere, other...)
		}
	}
	return paths, elsewhere
}

// given returns the values of all arguments.
func (c *cmdletCall) given() (values []object) {
	for _, arg := range slices.Concat(c.bound, c.extra) {
		values = append(values, arg.value)
	}
	return values
}

// emitDescribed writes what a cmdlet's description says that it does.
func (c *cmdletCall) emitDescribed(args *programs.Call) {
	in := c.input()
	var fromBlocks []object
	if given := c.given(); slices.ContainsFunc(given, func(o object) bool { return c.holdsBlock(o, 0) }) {
		items, _ := c.items(in)
		fromBlocks = c.mayRun(c.oneOf(value.OrElse(items, c.unknown())), given...)
	}
	switch {
	case args.Prints == programs.PrintsNothing && c.on("PassThru") == value.No:
		c.process().DiscloseDeferred(c.trace(in))
	case args.Prints == programs.PrintsName:
		c.emit(object{kind: opaque, class: nameClass, text: c.unknownText(value.Name)})
	case args.Prints == programs.PrintsLines && c.proc.Stdout == process.Captured:
		c.emit(c.some(in))
	case args.Prints == programs.PrintsLines, args.Prints == programs.PrintsInput:
		c.emit(c.unknown(c.trace(slices.Concat(fromBlocks, c.given())...), c.trace(in), c.printedText))
	case c.Values.Summary(c.printedText).Downloaded && c.Values.Summary(c.trace(in)).Taints == nil:
		c.emit(object{kind: opaque, text: secrets.Untainted(c.proc, c.printedText)})
	default:
		c.process().DiscloseDeferred(c.trace(in))
		c.emit(c.unknown(c.trace(fromBlocks...), c.printedText))
	}
}

// does records a consequence of the cmdlet.
func (c *cmdletCall) does(what effect.Consequence, detail string) {
	c.MayChange = true
	if c.effect.Does.Add(what); c.effect.Detail == "" {
		c.effect.Detail = value.Excerpt(detail)
	}
}
