package target

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
)

// AreElsewhere reports whether a call's targets may not be on this machine. hosted says that they are
// elsewhere unless one of them shows otherwise, as for a cloud's client.
func AreElsewhere(targets []effect.Target, hosted bool) bool {
	for _, t := range targets {
		switch t.Kind {
		case kubeContext, server, host, endpoint, engine:
			if !mayBeThrowaway(t) {
				return true
			}
			hosted = false
		}
	}
	return hosted || slices.ContainsFunc(targets, isProduction)
}

// isHosted reports whether the program has no default on this machine, as a database's or Docker's client has.
func (u *Use) isHosted() bool {
	return len(u.spec.Targets) > 0 && u.spec.EnvFiles == "" && !slices.ContainsFunc(u.spec.Targets, func(entry string) bool {
		kind, _, _ := strings.Cut(entry, " ")
		return kind == host || kind == database || kind == engine
	})
}

// noteChange states that the call changes targets which are not on this machine.
func (u *Use) noteChange(e *effect.Effect, own []effect.Target, harms, delegates bool) {
	if (u.open && u.isHosted() || !u.isThrowaway(own, e) && AreElsewhere(e.Command.Targets, u.isHosted())) && (harms || u.changes(e, delegates)) {
		e.Routine.Add(effect.ChangeTarget)
	}
}
