package doctor

import (
	"fmt"

	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/timeline"
)

// checkTimeline reports what the timeline does not cover, and saved work that was dropped early.
func (c *checker) checkTimeline() error {
	c.section("Timeline")
	for _, dropped := range retention.Dropped(c.StateDir) {
		c.note("%s", dropped)
	}
	if stack, _ := c.Policies(); !stack.Timeline() { // a broken policy has been reported
		c.note("off: only the losses that guard foresees are saved")
		return nil
	}
	t, err := timeline.Read(c.Workspace, c.StateDir)
	if err != nil {
		return fmt.Errorf("no point can be recorded: %w", err)
	}
	defer t.Close()
	gaps := t.Gaps()
	for _, gap := range gaps {
		c.note("%s", gap)
	}
	if len(gaps) == 0 {
		c.ok("records %s before each action that may change it", c.path(c.Workspace.Root))
	}
	return nil
}
