package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/when"
	"github.com/progent-guard/guard/shellparse"
)

// A Target is what one decision is about: an effect, or the part of it that falls on one path under its folder.
type Target struct {
	shellparse.Effect
	// Assumed is a rule that is taken to match the path, which does not exist yet.
	Assumed *policy.Rule
	// MayLoad is set for a read that stands for any, as in a sandbox. A restriction on revealing does not stop it.
	MayLoad bool

	isPart   bool
	call     *when.Call // decoded on first use
	branches []string   // worked out on first use
}

// A Verdict is the answer of all layers and built-in rules for one target.
type Verdict struct {
	Result
	// Applied has the rules whose decisions went into the result.
	Applied []*policy.Rule

	// matched also has the named rules that match but come after the deciding rule of their layer.
	matched  []*policy.Rule
	disables []disable
	// allowedBy is a user's allow rule that decided in its layer.
	allowedBy *policy.Rule
}

// A disable is a list of built-in rules that a layer asks to turn off for the target.
type disable struct {
	layer policy.Layer
	ids   glob.List
	// partial is set if the list comes from a rule that may not cover all of the target's folder.
	partial bool
}

// Decide judges one target, without looking at the paths under it.
func (j *Judge) Decide(layers policy.Stack, builtins []*policy.Rule, t *Target) Verdict {
	var v Verdict
	var byDefault Result
	// A policy has no rule that could allow these effects, so they leave the default to the command that has them.
	_, exempt := waiver(layers, []shellparse.Fact{shellparse.Installed, shellparse.Disposable}, t)
	defaultApplies := !t.Guessed && !exempt && (t.Remote == "" || t.Path == "")
	for _, l := range layers {
		if p := l.Policy; !j.applyLayer(l, t, &v) && defaultApplies && p.Default > byDefault.Decision {
			byDefault = Result{
				Decision: p.Default, Rule: p.Name + ":default", Layer: l.Kind, Policy: p.Name,
				Reason: fmt.Sprintf("No rule in %s allows this.", p.Name), Path: t.Path,
			}
		}
	}
	for _, r := range builtins {
		if !isOn(r, layers) || !j.matchBuiltin(r, t) || !r.Only.Always() && j.matchCircumstances(r, t) == No {
			continue
		}
		if fact, ok := waiver(layers, r.Builtin.Unless, t); ok {
			reason := fmt.Sprintf("The rule %s is waived for the fact %q.", r.ID, fact)
			v.merge(Result{Rule: r.ID + ":waived", Layer: policy.BuiltIn, Reason: reason, Path: t.Path})
		} else {
			j.applyBuiltin(r, t, &v)
		}
	}
	v.merge(byDefault)
	return v
}

// waiver returns one of the facts that holds for the target, and that no layer refuses a waiver for.
func waiver(layers policy.Stack, facts []shellparse.Fact, t *Target) (shellparse.Fact, bool) {
	held := t.Facts
	if slices.Contains(facts, shellparse.NoSecret) && t.ShowsNoSecret(t.Resolved) {
		held = append(slices.Clip(held), shellparse.NoSecret)
	}
	for _, fact := range held {
		refuses := func(l policy.Layer) bool { return slices.Contains(l.Policy.NoWaiver, fact) }
		if slices.Contains(facts, fact) && !slices.ContainsFunc(layers, refuses) {
			return fact, true
		}
	}
	return "", false
}

// applyLayer adds a layer's rules to v. It reports whether one of them answered, so that the default does not apply.
func (j *Judge) applyLayer(l policy.Layer, t *Target, v *Verdict) (answered bool) {
	if !l.Policy.Disable.Empty() {
		v.disables = append(v.disables, disable{layer: l, ids: l.Policy.Disable})
	}
	// A rule that only may match is applied, but the search goes on, so that it cannot hide a stricter rule.
	// After a certain match, later rules matter only for their id and their disable list.
	decided := false
	for _, r := range l.Policy.Rules {
		if decided && !r.Named && r.Disable.Empty() {
			continue
		}
		match := j.Match(r, t)
		if match == No {
			continue
		}
		if !j.wouldLoosen(l, r) {
			v.matched = append(v.matched, r)
		} else if l.MayLoosen() {
			v.matched = append(v.matched, &policy.Rule{ID: observedMark + r.ID, Named: true}) // it still wakes restrictions
		}
		if match == Yes && !r.Disable.Empty() {
			v.disables = append(v.disables, disable{l, r.Disable, t.Reach != "" && r.HasExceptions()})
		}
		if decided {
			continue
		}
		decided = match == Yes
		answered = answered || decided || r.Decision >= policy.Ask
		v.Applied = append(v.Applied, r)
		v.merge(j.userResult(l, r, t))
		if r.Decision == policy.Allow && v.allowedBy == nil && l.Kind != policy.Task {
			v.allowedBy = r
		}
	}
	return answered
}

// wouldLoosen reports whether r is in a layer that may only restrict, yet its id would activate
// a lenient rule in another layer. A repository's policy with nothing to trust counts as trusted although
// nobody has looked at it, so its rule cannot stand in for one that another policy has under the same id.
func (j *Judge) wouldLoosen(l policy.Layer, r *policy.Rule) bool {
	return r.Named && slices.ContainsFunc(j.stack, func(other policy.Layer) bool {
		standsIn := l.Kind == policy.Repository && other.Kind != policy.Repository &&
			slices.ContainsFunc(other.Policy.Rules, func(own *policy.Rule) bool { return own.ID == r.ID }) &&
			l.Policy.TrustDigest() == ""
		return (standsIn || !l.MayLoosen()) && other.MayLoosen() && slices.ContainsFunc(other.Policy.Rules, func(waiting *policy.Rule) bool {
			return (waiting.Decision < policy.Ask || !waiting.Disable.Empty()) && waiting.After.Match(r.ID)
		})
	})
}

func newResult(r *policy.Rule, t *Target) Result {
	return Result{
		Decision: r.Decision, Rule: r.ID, Reason: r.Reason, Path: t.Path,
		Checkpoint: r.Decision == policy.Checkpoint, With: r.With,
	}
}

func (j *Judge) userResult(l policy.Layer, r *policy.Rule, t *Target) Result {
	result := newResult(r, t)
	result.Layer, result.Policy = l.Kind, cmp.Or(r.Origin, l.Policy.Name)
	if r.Reason == "" {
		result.Reason = fmt.Sprintf("The rule for %q in %s says %s.", r.Match[0], result.Policy, r.Decision)
	}
	result.Reason += j.branchNote(r, t)
	switch {
	case !l.IsTrusted() && r.Decision == policy.Substitute:
		result.Decision, result.With = policy.Deny, ""
		result.Reason += fmt.Sprintf(" It would be replaced with %q, but %s", r.With, notTrusted(l))
	case !l.IsTrusted() && r.Decision == policy.Terminate:
		result.Decision = policy.Deny
		result.Reason += " It would stop the session, but " + notTrusted(l)
	case r.Decision == policy.Substitute:
		_, result.Words = j.matchCommand(r, t)
	}
	return result
}

func notTrusted(l policy.Layer) string {
	return l.Policy.Name + " is not trusted until the user runs `guard trust`."
}

// applyBuiltin adds a matching built-in rule to v, unless a layer disables it.
func (j *Judge) applyBuiltin(r *policy.Rule, t *Target, v *Verdict) {
	result := newResult(r, t)
	result.Layer, result.Safer, result.Liftable = policy.BuiltIn, r.Builtin.Safer, j.stack.CanDisable(r.ID)
	note := ""
	for _, d := range v.disables {
		switch {
		case !d.ids.Match(r.ID), d.layer.Kind == policy.Task, d.partial && r.Builtin.Loses:
		case !result.Liftable:
			note = " This rule cannot be disabled."
		case !d.layer.IsTrusted():
			note = cmp.Or(note, " The policy disables this rule, but "+notTrusted(d.layer))
		default:
			return
		}
	}
	// Check these last: Loses may run git, and staysSecret makes a second decision.
	if r.Builtin.Loses && !j.facts.Loses(t.Effect) || r.Builtin.GuardsSecret() && j.staysSecret(t) {
		return
	}
	result.Reason += note
	if v.allowedBy != nil && result.Liftable && note == "" && r.Decision > policy.Checkpoint {
		const hint = "Rule %s allows this, but an allow lifts no built-in rule: add disable = [%q] to it."
		result.Hint = fmt.Sprintf(hint, v.allowedBy.ID, r.ID)
	}
	v.matched, v.Applied = append(v.matched, r), append(v.Applied, r)
	v.merge(result)
}

// staysSecret reports whether a copy or move puts a secret at a path that a rule for secrets also covers.
func (j *Judge) staysSecret(t *Target) bool {
	if t.To == "" || j.Paths.InDependencies(t.To) {
		return false
	}
	read := shellparse.Effect{Kind: shellparse.Read, Path: t.To, Resolved: t.To}
	there := j.Decide(j.layersFor(read), builtin.For(read), &Target{Effect: read})
	return slices.ContainsFunc(there.Applied, func(r *policy.Rule) bool {
		return r.Builtin != nil && r.Builtin.GuardsSecret()
	})
}
