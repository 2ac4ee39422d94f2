package programs

import (
	"slices"

	"github.com/progent-guard/guard/internal/wellknown"
)

// A RoutineSpec lists the calls that have a routine consequence.
type RoutineSpec struct {
	Does  string
	Calls []RoutineCall
}

// A RoutineCall is the calls of some programs for which a condition holds.
type RoutineCall struct{ Names, If string }

// RoutineOf returns the routine consequences of a program's call.
func (t *Targets) RoutineOf(program string, args *Call) (does []string) {
	for _, spec := range t.Routine {
		if slices.ContainsFunc(spec.Calls, func(call RoutineCall) bool {
			return wellknown.ListHas(call.Names, program) && args.Flat().Holds(call.If)
		}) {
			does = append(does, spec.Does)
		}
	}
	return does
}
