package wrappers

import (
	"regexp"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// runShell is for sh and its like, which know their own arguments.
func runShell(c *invoke.Call) { c.Print(c.Proc.Shell.Main(c.Proc, c.Words)) }

// runAfterDashes runs what follows "--", however many operands come before it.
func runAfterDashes(c *invoke.Call) {
	if c.Args.Dashes >= 0 && c.Args.Dashes < len(c.Args.Operands) {
		c.RunCommand(c.WordsFrom(c.Args.Operands[c.Args.Dashes]))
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
	c.RunCommand(append(words, c.WordsFrom(c.Args.Operands[0])[1:]...))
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
