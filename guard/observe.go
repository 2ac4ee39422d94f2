package guard

import (
	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// An Observation is the stricter answer that there would be if the rules that are only observed were enforced.
type Observation struct {
	Decision Decision `json:"decision"`
	Rule     string   `json:"rule"`
	Reason   string   `json:"reason"`
}

// observationOf returns what an observed rule says about an effect, or nil if that is no stricter than its result.
func (ev *evaluation) observationOf(effect shellparse.Effect, result rules.Result) *Observation {
	if result.Observed == nil {
		return nil
	}
	trial := *result.Observed
	if ev.action.Git != "" {
		if trial = history.Adapt(effect, trial); trial.Decision == Allow {
			return nil
		}
	}
	return &Observation{trial.Decision, trial.Rule, trial.Reason}
}

// strictestObservation returns nil if enforcing the observed rules would leave the verdict as it is.
func (ev *evaluation) strictestObservation() (strictest *Observation) {
	decision := ev.Decision
	for _, f := range ev.Effects {
		if f.Observed != nil && f.Observed.Decision > decision {
			strictest, decision = f.Observed, f.Observed.Decision
		}
	}
	return strictest
}
