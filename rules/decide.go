package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/progent-guard/guard/shellparse"
)

// A verdict is the answer of all layers for one target.
type verdict struct {
	Result
	// matched are the rules that match, and applied those of them that had their say.
	matched, applied []*rule
	// lifts are the disable lists that bear on the target.
	lifts []lift
	// allowedBy is a user's allow that decided in its layer.
	allowedBy *rule
}

type lift struct {
	layer Layer
	ids   globs
	// partial marks a rule that may not cover all of a tree.
	partial bool
}

// decide judges one target, without looking under it.
func (j *judge) decide(layers Stack, builtins []*rule, t *target) verdict {
	var v verdict
	var fallback Result
	for _, l := range layers {
		if !j.applyLayer(l, t, &v) && l.Policy.fallback > fallback.Decision && meetsDefault(t) {
			fallback = Result{
				Decision: l.Policy.fallback, Rule: l.Policy.name + ":default", Layer: l.Kind, Policy: l.Policy.name,
				Reason: fmt.Sprintf("No rule in %s allows this.", l.Policy.name), Path: t.Path,
			}
		}
	}
	for _, r := range builtins {
		if j.fitsBuiltin(r, t) {
			j.applyBuiltin(r, t, &v)
		}
	}
	v.merge(fallback)
	return v
}

func meetsDefault(t *target) bool {
	return !t.Guessed && (t.Remote == "" || t.Path == "")
}

// applyLayer reports whether a rule has answered, so that the layer's default does not.
func (j *judge) applyLayer(l Layer, t *target, v *verdict) (answered bool) {
	if len(l.Policy.disable.written) > 0 {
		v.lifts = append(v.lifts, lift{layer: l, ids: l.Policy.disable})
	}
	// A rule that matches only in doubt has its say, but hides no stricter rule behind it.
	final := false
	for _, r := range l.Policy.rules {
		if final && !r.named && len(r.disable.written) == 0 {
			continue
		}
		f := j.fit(r, t)
		if f == no {
			continue
		}
		if !j.wouldLoosen(l, r) {
			v.matched = append(v.matched, r)
		}
		if f == yes && len(r.disable.written) > 0 {
			v.lifts = append(v.lifts, lift{l, r.disable, t.Reach != "" && len(r.except) > 0})
		}
		if final {
			continue
		}
		final = f == yes
		answered = answered || final || r.decision >= Ask
		v.applied = append(v.applied, r)
		v.merge(j.userResult(l, r, t))
		if r.decision == Allow && v.allowedBy == nil && l.Kind != Task {
			v.allowedBy = r
		}
	}
	return answered
}

// wouldLoosen reports that a layer which may only restrict has a rule whose id would wake another's allow.
func (j *judge) wouldLoosen(l Layer, r *rule) bool {
	return r.named && !l.mayLoosen() && slices.ContainsFunc(j.stack, func(other Layer) bool {
		return other.mayLoosen() && slices.ContainsFunc(other.Policy.rules, func(sleeper *rule) bool {
			return (sleeper.decision < Ask || len(sleeper.disable.written) > 0) && sleeper.after.match(r.id)
		})
	})
}

func (r *rule) result(t *target) Result {
	return Result{
		Decision: r.decision, Rule: r.id, Reason: r.reason, Safer: r.safer, Path: t.Path,
		Checkpoint: r.decision == Checkpoint, With: r.with,
	}
}

func (j *judge) userResult(l Layer, r *rule, t *target) Result {
	result := r.result(t)
	result.Layer, result.Policy = l.Kind, l.Policy.name
	if r.reason == "" {
		result.Reason = fmt.Sprintf("The rule for %q in %s says %s.", r.match[0], l.Policy.name, r.decision)
	}
	switch {
	case !l.trusted() && r.decision == Substitute:
		result.Decision, result.With = Deny, ""
		result.Reason += fmt.Sprintf(" It would be replaced with %q, but %s", r.with, untrusted(l))
	case !l.trusted() && r.decision == Terminate:
		result.Decision = Deny
		result.Reason += " It would stop the session, but " + untrusted(l)
	case r.decision == Substitute:
		_, result.Words = j.fitCommand(r, t)
	}
	return result
}

func untrusted(l Layer) string {
	return l.Policy.name + " is not trusted until the user runs `guard trust`."
}

func (j *judge) applyBuiltin(r *rule, t *target, v *verdict) {
	result := r.result(t)
	result.Layer, result.Liftable = BuiltIn, j.stack.liftable(r.id)
	note := ""
	for _, l := range v.lifts {
		switch {
		case !l.ids.match(r.id), l.layer.Kind == Task, l.partial && r.loses:
		case !result.Liftable:
			note = " This rule cannot be disabled."
		case !l.layer.trusted():
			note = cmp.Or(note, " The policy disables this rule, but "+untrusted(l.layer))
		default:
			return
		}
	}
	// The dearer questions come last.
	if r.loses && !j.facts.Loses(t.Effect) || r.exposed && j.staysSecret(t) {
		return
	}
	result.Reason += note
	if v.allowedBy != nil && result.Liftable && note == "" && r.decision > Checkpoint {
		result.Hint = fmt.Sprintf("Rule %s allows this, but an allow lifts no built-in rule: add disable = [%q] to it.", v.allowedBy.id, r.id)
	}
	v.matched, v.applied = append(v.matched, r), append(v.applied, r)
	v.merge(result)
}

// staysSecret reports that a copy or move puts a secret where reading it still meets a rule for secrets.
func (j *judge) staysSecret(t *target) bool {
	if t.To == "" || j.inDependencies(t.To) {
		return false
	}
	read := shellparse.Effect{Kind: shellparse.Read, Path: t.To, Resolved: t.To}
	there := j.decide(j.layersFor(read), builtinsFor(read), &target{Effect: read})
	return slices.ContainsFunc(there.applied, func(r *rule) bool { return r.exposed })
}
