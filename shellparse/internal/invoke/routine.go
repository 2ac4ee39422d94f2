package invoke

import "github.com/progent-guard/guard/shellparse/internal/effect"

// DoesRoutine records a routine consequence of running the program.
func (c *Call) DoesRoutine(what effect.Consequence) {
	if e := c.run.effect; e != nil {
		e.Routine.Add(what)
	}
}

// applyRoutine records the routine consequences that are described for the call.
func applyRoutine(c *Call, program string) {
	if c.Args.Has("--help", "--dry-run") {
		return
	}
	for _, what := range c.launcher.Targets.RoutineOf(program, c.Args) {
		c.DoesRoutine(effect.Consequence(what))
	}
}
