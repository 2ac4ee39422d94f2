package wrappers

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

func runKill(c *invoke.Call) {
	targets := process.Texts(c.Words[1:])
	if len(targets) > 1 && strings.HasPrefix(targets[0], "-") {
		if targets[0] == "-0" || targets[0] == "-l" {
			return
		}
		targets = targets[1:]
		if len(targets) > 1 && (c.Words[1].Text == "-s" || c.Words[1].Text == "-n") {
			targets = targets[1:]
		}
		if slices.Contains(targets, "-1") {
			c.Does(effect.ChangeSystem, "signals every process")
		}
	}
	if slices.Contains(targets, "1") {
		c.Does(effect.ChangeSystem, "signals the machine's first process")
	}
}

// runRemoveContainers tells removing some named containers from removing whatever a listing finds.
func runRemoveContainers(c *invoke.Call) {
	for _, operand := range c.Args.Operands {
		if c.Words[operand.Index].Splits {
			c.Does(effect.DestroyContainer, "removes containers that are not named")
		}
	}
}

// runPipedApproval treats an answer that is piped in as it treats -auto-approve: nobody sees the plan.
func runPipedApproval(c *invoke.Call) {
	if !c.Proc.Stdin.Inherited && c.Proc.Input() != "" {
		c.Does(effect.DestroyCloud, "approves a plan that nobody has seen")
	}
}
