package process

import (
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
)

// An Origin is the process that emitted an effect. It is kept so that a rule can ask about its variables
// and its branch after the analysis, and no action pays for answers that no rule needs.
type Origin struct {
	Process
	// At is the effect's position in the log.
	At int
	// Branches, if a handler has set any, return the branches that the command works on.
	Branches []func() []string
}

// OnBranches states which branches the run of a program works on, and with that all its effects so far if all is set.
func (a *Analysis) OnBranches(run *effect.Effect, all bool, branches func(Origin) []string) {
	at := slices.Index(a.Log.All(), run)
	if at < 0 {
		return
	}
	origin, end := a.Origins[at], at+1
	if all {
		end = len(a.Origins)
	}
	for i := at; i < end; i++ {
		a.Origins[i].Branches = append(a.Origins[i].Branches, func() []string { return branches(origin) })
	}
}
