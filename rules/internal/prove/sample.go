package prove

import (
	"encoding/json"
	"iter"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/rules/internal/when"
	"github.com/progent-guard/guard/shellparse"
)

const (
	maxSamples   = 400 // effects for one clause
	maxNeighbors = 12  // clauses whose patterns are used to vary those effects
)

// Examples guesses at effects that the suspects match, the simplest first. It varies them to fall on either side
// of the limits of neighbors: the suspects themselves, and those of the other clauses that may overlap with them.
// The guesses prove nothing until the caller has had them judged.
func (p *Prover) Examples(suspects, others []Clause) iter.Seq[Example] {
	return func(yield func(Example) bool) {
		var after []string
		for _, s := range suspects {
			if !s.After.Empty() {
				after = append(after, sampleTrigger(s.Rule))
			}
		}
		for _, s := range suspects {
			if !p.budget.Spend(1000) {
				return
			}
			neighbors := slices.DeleteFunc(slices.Clone(suspects), func(c Clause) bool { return c.Kind != s.Kind })
			for _, c := range others {
				if len(neighbors) < maxNeighbors && !p.Disjoint(s, judge.Maybe, c) &&
					(s.Tool == nil || !slices.Contains(neighbors, c)) {
					neighbors = append(neighbors, c)
				}
			}
			effects := p.sampleEffects(s, neighbors)
			for _, e := range effects[:min(len(effects), maxSamples)] {
				for _, x := range variants(Example{Effect: e, After: slices.Compact(after)}, append([]Clause{s}, neighbors...)) {
					if !p.budget.Spend(200) || !yield(x) {
						return
					}
				}
			}
		}
	}
}

// sampleTrigger returns an id that satisfies a rule's `after`.
func sampleTrigger(r *policy.Rule) string {
	for _, other := range slices.Concat(r.Policy.Rules, builtin.All()) {
		if other.Named && r.After.Match(other.ID) {
			return other.ID
		}
	}
	return r.After.Globs[0].Sample("x")
}

// unlikelyClauses returns a clause of each kind for something that a policy is unlikely to have a rule for.
func unlikelyClauses() []Clause {
	list := func(name string) glob.List { return glob.List{Globs: []glob.Glob{glob.New(name)}} }
	command := &policy.CommandRule{Patterns: []policy.CommandPattern{{Program: glob.New("other")}}}
	file := &policy.PathRule{Patterns: []policy.PathPattern{{Anchor: policy.AtPolicy, Stem: "other"}}}
	return []Clause{
		{Rule: &policy.Rule{Kind: policy.CommandKind, Command: command}},
		{Rule: &policy.Rule{Kind: policy.ToolKind, Tool: &policy.ToolRule{Names: list("other")}}},
		{Rule: &policy.Rule{Kind: policy.NetworkKind, Network: &policy.NetworkRule{Hosts: list("other.example")}}},
		{Rule: &policy.Rule{Kind: policy.PathKind, Path: file}, Access: shellparse.Read},
	}
}

func (p *Prover) sampleEffects(s Clause, neighbors []Clause) (effects []shellparse.Effect) {
	switch s.Kind {
	case policy.CommandKind:
		return sampleRuns(s, neighbors)
	case policy.PathKind:
		return sampleAccesses(s, neighbors)
	}
	var others []glob.Glob
	for _, c := range neighbors {
		others = append(others, c.name())
	}
	names := p.sampleNames(s.name(), others)
	if s.Network != nil {
		for _, host := range append(names, shellparse.Unknown) {
			effects = append(effects, shellparse.Effect{Kind: shellparse.Connect, Host: host})
		}
		return effects
	}
	for _, other := range others {
		if both := p.regexps.Find([]string{toolRegexp(s.name()), toolRegexp(other), `\w.*`}, nil); both.Found {
			names = append(names, both.Text)
		}
	}
	names = Unique(names)
	for _, args := range p.sampleArguments(s, neighbors) {
		for _, tool := range names {
			effects = append(effects, shellparse.Effect{Kind: shellparse.Call, Tool: tool, Args: json.RawMessage(args)})
		}
	}
	return effects
}

// sampleNames returns strings that g matches: one that each of the others also matches, and one that none does.
func (p *Prover) sampleNames(g glob.Glob, others []glob.Glob) []string {
	names := []string{g.Sample("x")}
	if g.Literal {
		return names
	}
	own := []string{g.Regexp("."), `[^.].*`}
	var avoidable []string
	for _, other := range others {
		names = append(names, other.Sample("x"), p.regexps.Find(append(own, other.Regexp(".")), nil).Text)
		if !p.globWithin(g, other) {
			avoidable = append(avoidable, other.Regexp("."))
		}
	}
	names = append(names, p.regexps.Find(own, avoidable).Text)
	return slices.DeleteFunc(Unique(names), func(name string) bool { return name == "" || !g.Match(name) })
}

// Unique returns the texts in their order, without repeats.
func Unique(texts []string) (unique []string) {
	seen := map[string]bool{}
	for _, text := range texts {
		if !seen[text] {
			seen[text], unique = true, append(unique, text)
		}
	}
	return unique
}

func sampleAccesses(s Clause, neighbors []Clause) (effects []shellparse.Effect) {
	own := s.PathPattern().Sample("x")
	files := []string{own, path.Join(own, "x"), s.PathPattern().Sample("other")}
	for _, c := range neighbors {
		for _, pattern := range append([]policy.PathPattern{c.PathPattern()}, c.Path.Except...) {
			file := pattern.Sample("x")
			files = append(files, file, path.Join(own, path.Base(file)), path.Join(path.Dir(own), path.Base(file)))
		}
	}
	if s.PathPattern().AnyDepth() {
		files = append(files, path.Join("x", own))
	}
	add := func(name, resolved string) {
		access := accessEffect(s.Access)
		effects = append(effects, shellparse.Effect{Kind: access.Kind, Quiet: access.Quiet, Path: name, Resolved: resolved})
	}
	for _, file := range Unique(files) {
		add(file, file)
	}
	inUnknownFolder := path.Join("/", shellparse.Unknown, path.Base(own))
	add(inUnknownFolder, inUnknownFolder)
	for _, linkTarget := range Unique(append(files, "other")) {
		add(own, linkTarget)
	}
	return effects
}

// A command is a sample command line that is being built.
type command struct {
	program, dir string
	words        []string
	flags        map[string]string
}

// SampleLine returns the simplest shell line that a command rule's clause is meant for.
func SampleLine(c Clause) string {
	sample := newCommand(c, c)
	if args := c.Command.Args; args != nil && !args.Empty() {
		sample = sample.withWord(args.Globs[0].Sample("x"))
	}
	return sample.effect().Source
}

func sampleRuns(s Clause, neighbors []Clause) (effects []shellparse.Effect) {
	var samples []command
	for _, c := range neighbors {
		samples = append(samples, newCommand(s, c), newCommand(c, s))
	}
	for _, base := range slices.Clone(samples) {
		for _, c := range neighbors {
			for _, g := range valueOr(c.Command.Args, glob.List{}).Globs {
				samples = append(samples, base.withWord(g.Sample("x")))
			}
			for _, flag := range c.Command.Flags {
				for _, g := range valueOr(flag.Values, glob.List{Globs: []glob.Glob{glob.New("")}}).Globs {
					varied := base
					varied.flags = maps.Clone(base.flags)
					varied.flags[flag.Name] = g.Sample("x")
					samples = append(samples, varied)
				}
			}
		}
		if len(samples) > maxSamples {
			break
		}
		samples = append(samples, base.withWord("other"))
	}
	offPath := samples[0]
	offPath.program = "./" + path.Base(offPath.program)
	for _, sample := range append(samples, offPath, samples[0].withWord(shellparse.Unknown)) {
		effects = append(effects, sample.effect())
	}
	return effects
}

// newCommand returns a command that c matches. What c leaves open is chosen so that other matches too.
func newCommand(c, other Clause) command {
	sample := command{dir: ".", flags: map[string]string{}}
	sample.adaptTo(other)
	sample.adaptTo(c)
	return sample
}

// adaptTo changes the command as little as is needed for a clause to match it.
func (c *command) adaptTo(clause Clause) {
	pattern, rule := clause.commandPattern(), clause.Command
	if pattern.File != nil {
		if c.program = pattern.File[0].Sample("x"); pattern.File[0].Anchor == policy.AtPolicy {
			c.program = "./" + c.program
		}
	} else if !pattern.Program.Match(path.Base(c.program)) || c.program == "" {
		c.program = pattern.Program.Sample("x")
	}
	wanted := slices.Clone(pattern.Words)
	if rule.Args != nil && !clause.Permits() {
		wanted = append(wanted, rule.Args.Globs[0])
	}
	for i, g := range wanted {
		if i == len(c.words) {
			c.words = append(c.words, g.Sample("x"))
		} else if !g.Match(c.words[i]) {
			c.words[i] = g.Sample("x")
		}
	}
	for _, flag := range rule.Flags {
		if c.flags[flag.Name] = ""; !flag.Present {
			delete(c.flags, flag.Name)
		} else if flag.Values != nil && !flag.Values.Empty() {
			c.flags[flag.Name] = flag.Values.Globs[0].Sample("x")
		}
	}
	if rule.Dirs != nil {
		c.dir = rule.Dirs[0].Sample("x")
	}
}

func (c command) withWord(word string) command {
	c.words = append(slices.Clone(c.words), word)
	return c
}

func (c command) effect() shellparse.Effect {
	run := &shellparse.Command{Argv: append([]string{c.program}, c.words...), Program: path.Base(c.program), OnPath: true}
	if strings.Contains(c.program, "/") {
		run.File, run.OnPath = c.program, false
	}
	for _, word := range c.words {
		unknown := strings.Contains(word, shellparse.Unknown)
		run.Words = append(run.Words, shellparse.Word{Text: word, Unknown: unknown, Wild: unknown})
	}
	for _, name := range slices.Sorted(maps.Keys(c.flags)) {
		run.Flags = append(run.Flags, shellparse.Flag{Names: []string{name}, Value: c.flags[name]})
		dashes := strings.Repeat("-", min(len(name), 2))
		if run.Argv = append(run.Argv, dashes+name); c.flags[name] != "" {
			run.Argv = append(run.Argv, c.flags[name])
		}
	}
	return shellparse.Effect{Kind: shellparse.Run, Source: shellparse.Quote(run.Argv), Dir: c.dir, Command: run}
}

// sampleArguments returns arguments, as JSON, for calls that a tool rule's clause is likely to match.
func (p *Prover) sampleArguments(s Clause, neighbors []Clause) (calls []string) {
	var conditions []*when.Condition
	for _, c := range append([]Clause{s}, neighbors...) {
		if c.Tool.When != nil {
			conditions = append(conditions, c.Tool.When.Condition)
		}
	}
	for _, object := range p.sampleObjects(append(conditions, anything)) {
		if text, err := json.Marshal(object); err == nil {
			calls = append(calls, string(text))
		}
	}
	return Unique(calls)
}

// sampleObjects returns objects that meet as many of the conditions as possible, with preference for the earlier
// ones. They are followed by the objects that differ from those in one property.
func (p *Prover) sampleObjects(conditions []*when.Condition) (objects []any) {
	byName := map[string][]*when.Condition{"other": nil}
	for _, c := range conditions {
		for name, property := range c.Properties {
			byName[name] = append(byName[name], property)
		}
	}
	// own has only the properties of the first condition, and joint has those of all.
	own, joint, choices := when.Object{}, when.Object{}, map[string][]any{}
	for name, properties := range byName {
		choices[name] = p.sampleValues(properties)
		best := append([]any{nil}, choices[name]...)
		for _, property := range properties {
			if accepted := (ValueSet{property, true}).Filter(best...); len(accepted) > 0 {
				best = accepted
			}
		}
		if best[0] != nil {
			if joint[name] = best[0]; conditions[0].Properties[name] != nil {
				own[name] = best[0]
			}
		}
	}
	objects = []any{own, joint}
	for _, base := range []when.Object{own, joint} {
		for _, name := range slices.Sorted(maps.Keys(choices)) {
			for _, value := range choices[name] {
				varied := maps.Clone(base)
				varied[name] = value
				objects = append(objects, varied)
			}
			objects = append(objects, tomlmap.Without(base, name))
		}
	}
	return objects
}

// sampleValues returns JSON values at and next to the limits of the conditions, and one value of each type.
func (p *Prover) sampleValues(conditions []*when.Condition) (values []any) {
	var items, objects []*when.Condition
	var patterns []string
	sizes := []int{1, 0, 2}
	for i := 0; i < len(conditions) && p.budget.Spend(200); i++ {
		c := conditions[i]
		conditions = slices.Concat(conditions, c.AnyOf, nonNil(c.Not))
		values, items = append(values, c.Enum...), append(items, nonNil(c.Items, c.Contains)...)
		for _, limit := range nonNil(c.Minimum, c.Maximum, c.ExclusiveMinimum, c.ExclusiveMaximum) {
			values = append(values, *limit, math.Floor(*limit)+1, math.Ceil(*limit)-1, *limit+0.5, *limit-0.5)
		}
		for _, limit := range nonNil(c.MinLength, c.MaxLength) {
			text := strings.Repeat("x", min(*limit, maxRepeat))
			values = append(values, text, text+"x")
		}
		for _, limit := range nonNil(c.MinItems, c.MaxItems) {
			sizes = append(sizes, min(*limit, maxRepeat), min(*limit, maxRepeat)+1)
		}
		if c.Pattern != nil {
			patterns = append(patterns, *c.Pattern)
			values = append(values, p.regexps.Find(ValueSet{Condition: c}.regexps(), nil).Text)
		}
		if c.Properties != nil {
			objects = append(objects, c)
		}
	}
	for _, a := range patterns {
		for _, b := range patterns {
			if both := p.regexps.Find([]string{a, b}, nil); both.Found {
				values = append(values, both.Text)
			}
			if onlyA := p.regexps.Find([]string{a, ".+"}, []string{b}); onlyA.Found {
				values = append(values, onlyA.Text)
			}
		}
	}
	if objects != nil {
		values = append(values, p.sampleObjects(objects)...)
	}
	elements := []any{"other"}
	if items != nil {
		elements = p.sampleValues(items)
	}
	values = append(values, "other", 1.0, true, false)
	for _, size := range sizes {
		for _, element := range elements {
			values = append(values, slices.Repeat([]any{element}, size))
		}
	}
	return append(values[:min(len(values), maxSamples)], when.Object{})
}

func nonNil[T any](pointers ...*T) []*T {
	return slices.DeleteFunc(pointers, func(p *T) bool { return p == nil })
}
