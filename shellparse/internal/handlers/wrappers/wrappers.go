// Package wrappers handles the programs that start, feed or stop other processes in a way that no role expresses.
package wrappers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "after-dashes", Handle: runAfterDashes},
	{Name: "entrypoint", Handle: runEntrypoint},
	{Name: "env", Handle: runEnv},
	{Name: "kill", Handle: runKill},
	{Name: "osascript", Handle: runOsascript},
	{Name: "piped-approval", Handle: runPipedApproval},
	{Name: "printenv", Handle: runPrintenv},
	{Name: "remove-containers", Handle: runRemoveContainers},
	{Name: "send-keys", Handle: runSendKeys},
	{Name: "shell", Handle: runShell},
}

// runShell is for sh and its like, which know their own arguments.
func runShell(c *invoke.Call) { c.Print(c.Proc.Shell.Main(c.Proc, c.Words)) }

// runAfterDashes runs what follows "--", however many operands come before it.
func runAfterDashes(c *invoke.Call) {
	if c.Args.Dashes >= 0 && c.Args.Dashes < len(c.Args.Operands) {
		c.RunCommand(c.OperandWords()[c.Args.Dashes:])
	}
}

// runSendKeys treats the lines that tmux types as shell code. One that does not parse is meant for another program.
func runSendKeys(c *invoke.Call) {
	var line string
	for _, key := range c.Args.Texts() {
		switch {
		case match.Any("Enter|KPEnter|C-m|C-j", key):
			if c.Proc.Shell.Parses(line) {
				c.Apply(programs.Shell, line)
			}
			line = ""
		case match.Any("C-c|C-u|Escape", key):
			line = ""
		case key == "Space":
			line += " "
		default:
			line += key
		}
	}
}

// runEntrypoint runs the program that replaces an image's own, with the words after the image.
func runEntrypoint(c *invoke.Call) {
	if len(c.Args.Operands) == 0 {
		return
	}
	// An empty entrypoint leaves the words after the image as the whole command.
	words := process.Words(strings.Fields(c.Args.Value("--entrypoint"))...)
	c.RunCommand(append(words, c.OperandWords()[1:]...))
}

// runOsascript finds the shell lines that stand literally in an AppleScript.
func runOsascript(c *invoke.Call) {
	script := strings.Join(c.Args.Values("-e"), "\n")
	if script == "" && len(c.Args.Operands) == 0 {
		script = c.Values.Force(c.Proc.Input())
	}
	doScript := regexp.MustCompile(`(?i)do (?:shell )?script\s+"((?:[^"\\]|\\.)*)"`)
	for _, found := range doScript.FindAllStringSubmatch(script, -1) {
		c.Print(c.Proc.RunShell(strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(found[1])))
	}
	if match.Any("*with administrator privileges*", script) {
		c.Does(effect.Privilege, "")
	}
}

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
	if process.MaySplit(c.OperandWords()) {
		c.Does(effect.DestroyContainer, "removes containers that are not named")
	}
}

// runPipedApproval treats an answer that is piped in as it treats -auto-approve: nobody sees the plan.
func runPipedApproval(c *invoke.Call) {
	if !c.Proc.Stdin.Inherited && c.Proc.Input() != "" {
		c.Does(effect.DestroyCloud, "approves a plan that nobody has seen")
	}
}
