// Package judge decides the effects of an action, by the layers in force and the built-in rules.
//
// In each layer, the first rule that certainly matches an effect decides, or else the layer's default.
// Every matching built-in rule that is not disabled also gives a decision, and the strictest of all wins.
//
// Parts of an effect can be unknown, so a [Match] has three values. A restriction applies if it may match,
// and a rule that permits only if it certainly does. For an effect on a whole folder, the judge also walks
// the folder and decides each path in it that some rule names.
package judge

import (
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/pathmatch"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// Facts is rules.Facts, in the types of package policy.
type Facts interface {
	pathmatch.Machine
	Place(path string) policy.Place
	Loses(effect shellparse.Effect) bool
	Ignored(dir string) bool
	ReadDir(path string) ([]fs.DirEntry, error)
	Woken() []string
	Who() policy.Who
	Branch(path string) string
	LayersAbove(path string) (policy.Stack, error)
}

// A Judgement is the answer for a whole action. It has the fields of rules.Judgement.
type Judgement struct {
	Decision policy.Decision
	Results  []Result
	Matched  []string
}

// A Result is the answer for one effect. It has the fields of rules.Result.
type Result struct {
	Decision                    policy.Decision
	Rule                        string
	Layer                       policy.LayerKind
	Policy, Reason, Safer, Path string
	Liftable                    bool
	Hint                        string
	Checkpoint                  bool
	With                        string
	Words                       int
	Observed                    *Result
}

// merge keeps the stricter result (r on a tie), and any checkpoint or substitution that either requires.
func (r *Result) merge(other Result) {
	first := *r
	if other.Decision > r.Decision || r.Rule == "" {
		*r = other
	}
	r.Checkpoint = first.Checkpoint || other.Checkpoint
	r.With, r.Words = first.With, first.Words
	if r.With == "" {
		r.With, r.Words = other.With, other.Words
	}
}

// A Judge holds the state for judging one action.
type Judge struct {
	Paths *pathmatch.Matcher

	stack policy.Stack
	facts Facts
	style fspath.Style
	// matched has the ids of the rules that have matched in this action, and matchedEarlier in earlier ones.
	matched        []string
	matchedEarlier func() []string
	who            func() policy.Who
	// inactive has the rules that were skipped because of their `after`.
	inactive []*policy.Rule
	err      error
	// trial is set if observed rules count as enforced, and observes once a layer with such rules has been met.
	trial, observes bool
}

// New returns a judge for one action.
func New(stack policy.Stack, facts Facts) *Judge {
	paths := pathmatch.New(facts, stack)
	earlier := sync.OnceValue(facts.Woken)
	return &Judge{
		Paths: paths, stack: stack, facts: facts, style: paths.Style, matchedEarlier: earlier, who: sync.OnceValue(facts.Who),
	}
}

func (j *Judge) action(effects []shellparse.Effect) (Judgement, error) {
	for _, e := range effects {
		j.Paths.Expect(e.Path, e.Resolved, e.To)
	}
	for {
		j.inactive = nil
		judgement := Judgement{Results: make([]Result, len(effects))}
		for i, e := range effects {
			judgement.Results[i] = j.effect(e)
			if source, copied := j.copySource(e, effects[:i]); copied {
				judgement.Results[i].merge(j.walkCopy(e, source))
			}
			judgement.Decision = max(judgement.Decision, judgement.Results[i].Decision)
		}
		if j.err != nil {
			return Judgement{Decision: policy.Deny}, j.err
		}
		// A later effect can activate a rule for the whole action, and then the earlier ones are judged again.
		if !slices.ContainsFunc(j.inactive, j.Active) {
			judgement.Matched = j.matched
			return judgement, nil
		}
	}
}

func (j *Judge) effect(e shellparse.Effect) Result {
	if e.Resolved == "" {
		e.Resolved = e.Path
	}
	return j.effectBy(j.layersFor(e), builtin.For(e), e)
}

// effectBy decides an effect and the paths under it, by the given layers and built-in rules.
func (j *Judge) effectBy(layers policy.Stack, builtins []*policy.Rule, e shellparse.Effect) Result {
	v := j.Decide(layers, builtins, &Target{Effect: e})
	j.record(v.matched)
	if isLocalPath(e) && (e.Reach != "" || e.Kind == shellparse.Delete) {
		return j.walkSubtree(layers, builtins, e, v)
	}
	return v.Result
}

func isLocalPath(e shellparse.Effect) bool {
	return e.Path != "" && e.Remote == "" && e.Kind != shellparse.Discard && e.Kind != shellparse.Opaque &&
		!inUnknownFolder(e.Resolved)
}

// layersFor returns the stack, followed by the policies in the folders above an effect's path.
func (j *Judge) layersFor(e shellparse.Effect) policy.Stack {
	layers := slices.Clip(j.stack)
	if !isLocalPath(e) {
		return layers
	}
	for _, name := range names(e) {
		above, err := j.facts.LayersAbove(name)
		if err != nil {
			j.err = err
		}
		for _, l := range j.inForce(above) {
			if !layers.Has(l) {
				layers = append(layers, l)
			}
		}
	}
	return layers
}

// names returns an effect's path with symlinks resolved and, if that differs, as it was written.
func names(e shellparse.Effect) []string { return slices.Compact([]string{e.Resolved, e.Path}) }

func (j *Judge) record(matched []*policy.Rule) {
	for _, r := range matched {
		if r.Named && !slices.Contains(j.matched, r.ID) {
			j.matched = append(j.matched, r.ID)
		}
	}
}

// Active reports whether a rule has no `after`, or one of the rules that it names has matched.
func (j *Judge) Active(r *policy.Rule) bool {
	wakes := func(id string) bool { return j.wakes(r, id) }
	if r.After.Empty() || slices.ContainsFunc(j.matched, wakes) || slices.ContainsFunc(j.matchedEarlier(), wakes) {
		return true
	}
	if !slices.Contains(j.inactive, r) {
		j.inactive = append(j.inactive, r)
	}
	return false
}

// Awaits reports whether the `after` of any rule, in the stack or built in, names one of the ids.
func Awaits(stack policy.Stack, ids ...string) bool {
	awaits := func(r *policy.Rule) bool {
		return slices.ContainsFunc(ids, func(id string) bool { return r.After.Match(strings.TrimPrefix(id, observedMark)) })
	}
	return stack.AnyRule(awaits) || slices.ContainsFunc(builtin.All(), awaits)
}
