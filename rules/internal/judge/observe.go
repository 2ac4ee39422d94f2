package judge

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// observedMark goes before the id of a rule that has matched only in a trial.
const observedMark = "observed:"

// Action decides all the effects of an action. It fails, with the decision Deny, only if Facts.LayersAbove does.
//
// If a layer has rules that are only observed, the action is judged a second time, in a trial that enforces them.
// A result then has the trial's as well, where that is stricter.
func Action(stack policy.Stack, facts Facts, effects []shellparse.Effect) (Judgement, error) {
	j := New(stack, facts)
	j.inForce(stack)
	judgement, err := j.action(effects)
	if err != nil || !j.observes {
		return judgement, err
	}
	inTrial := New(nil, facts)
	inTrial.Paths, inTrial.trial = j.Paths, true
	inTrial.stack = inTrial.inForce(stack)
	trial, trialErr := inTrial.action(effects)
	if trialErr != nil {
		return judgement, nil //nolint:nilerr // only an observed rule has led to the broken policy
	}
	for _, id := range trial.Matched {
		if !slices.Contains(j.matched, id) {
			j.matched = append(j.matched, observedMark+id)
		}
	}
	if slices.ContainsFunc(j.inactive, j.Active) {
		if judgement, err = j.action(effects); err != nil {
			return judgement, err
		}
	}
	judgement.Matched = j.matched
	for i := range judgement.Results {
		if trial.Results[i].Decision > judgement.Results[i].Decision {
			judgement.Results[i].Observed = &trial.Results[i]
		}
	}
	return judgement, nil
}

// inForce returns the layers as this judge is to see them, and notes whether one has observed rules.
func (j *Judge) inForce(layers policy.Stack) policy.Stack {
	if !slices.ContainsFunc(layers, func(l policy.Layer) bool { return l.Policy.Trial != nil }) {
		return layers
	}
	if j.observes = true; j.trial {
		layers = slices.Clone(layers)
		for i := range layers {
			layers[i].Policy = layers[i].Policy.Whole()
		}
	}
	return layers
}

// wakes reports whether the match of a rule with this id activates r. An observed rule still activates the
// restrictions that wait for it, and nothing else, so that observing it makes no other rule milder.
func (j *Judge) wakes(r *policy.Rule, id string) bool {
	id, observed := strings.CutPrefix(id, observedMark)
	return r.After.Match(id) && (!observed || j.trial || j.onlyRestricts(r))
}

// onlyRestricts reports whether no action can get a milder answer once r is active.
func (j *Judge) onlyRestricts(r *policy.Rule) bool {
	if r.Builtin != nil {
		return true
	}
	outranks := func(other *policy.Rule) bool {
		return other.Kind == r.Kind && other.Priority < r.Priority && (other.Decision > r.Decision || other.With != "")
	}
	return r.Decision >= max(policy.Ask, r.Policy.Default) && r.Disable.Empty() && !slices.ContainsFunc(r.Policy.Rules, outranks) &&
		(!r.Named || !Awaits(j.stack, r.ID))
}

// isOn reports whether a built-in rule is on by default, or a layer enables it.
func isOn(r *policy.Rule, layers policy.Stack) bool {
	return !r.Builtin.OptIn || slices.ContainsFunc(layers, func(l policy.Layer) bool { return l.Policy.Enable.Match(r.ID) })
}
