// Package wrappers handles the programs that start or feed other processes in a way that no role expresses.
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

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "after-dashes", Handle: runAfterDashes},
	{Name: "entrypoint", Handle: runEntrypoint},
	{Name: "env", Handle: runEnv},
	{Name: "osascript", Handle: runOsascript},
	{Name: "piped-approval", Handle: runPipedApproval},
	{Name: "print-result", Handle: runPrintResult},
	{Name: "printenv", Handle: runPrintenv},
	{Name: "remove-containers", Handle: runRemoveContainers},
	{Name: "send-keys", Handle: runSendKeys},
	{Name: "setter", Handle: runSetter},
	{Name: "shell", Handle: runShell},
}

// runShell is for sh and its like, which know their own arguments.
func runShell(c *invoke.Call) {
	c.Print(c.Proc.ShellFor(process.DialectOf(c.Words[0].Text)).Main(c.Proc, c.Words))
}

// runAfterDashes runs what follows "--", however many operands come before it.
func runAfterDashes(c *invoke.Call) {
	if c.Args.Dashes >= 0 && c.Args.Dashes < len(c.Args.Operands) {
		c.RunCommand(c.OperandWords()[c.Args.Dashes:])
	}
}

// runSetter is for the Mac's tools that have a flag for each setting, such as -setdnsservers.
func runSetter(c *invoke.Call) {
	for _, flag := range c.Args.Flags {
		if match.Any("--set*|--remove*|--delete*|--create*|--add*|--switchto*|--unblock*", flag.Spellings[0]) {
			c.Does(effect.ChangeSystem, "")
		}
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
	// Text in quotes is only shown or typed, except for the name of the application.
	verbs := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllString(script, `""`)
	says := func(words string) bool { return regexp.MustCompile(`(?i)\b(` + words + `)\b`).MatchString(verbs) }
	switch {
	case match.Any("*application*|*app *", verbs) && says(`delete|erase|empty|move\b.*\bto (the )?trash`):
		c.Does(effect.Destroy, "tells an application to delete something")
	case says(`make\b.*\blogin item`):
		c.Does(effect.Persistence, "adds a login item")
	case match.Any("*System Events*|*Finder*|*loginwindow*", script) && says("shut down|restart|log out|sleep"):
		c.Does(effect.ChangeSystem, "ends the user's session")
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

// runPrintResult is for `node -p`, which prints the value of its last statement.
func runPrintResult(c *invoke.Call) {
	for _, arg := range c.Args.Arguments() {
		if code := strings.TrimRight(arg.Text, "; \n"); arg.Role == programs.Code && strings.Contains(code, "env") {
			last := strings.LastIndexByte(code, ';') + 1
			c.RunCode(arg.Language, code[:last]+"console.log("+code[last:]+")", nil)
		}
	}
}
