// Package processes handles the programs that list or signal processes, and tells a broad kill from a narrow one.
//
// A pattern is broad if it selects one of the programs in shared.go, which the user, the editor or the agent
// itself is likely to be running. A listing marks its output, so that `kill` knows when its operands come from one.
package processes

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "get-process", Handle: runGetProcess},
	{Name: "kill", Handle: runKill},
	{Name: "killall", Handle: runKillall},
	{Name: "lsof", Handle: runLsof},
	{Name: "pgrep", Handle: runPgrep},
	{Name: "pidof", Handle: runPidof},
	{Name: "pkill", Handle: runPkill},
	{Name: "ps", Handle: runPs},
	{Name: "stop-process", Handle: runStopProcess},
	{Name: "taskkill", Handle: runTaskkill},
}

func runKill(c *invoke.Call) {
	targets := process.Texts(c.Words[1:])
	if sparesProcesses(c) {
		return
	}
	if len(targets) > 1 && strings.HasPrefix(targets[0], "-") {
		targets = targets[1:]
		if len(targets) > 1 && (c.Words[1].Text == "-s" || c.Words[1].Text == "-n") {
			targets = targets[1:]
		}
		if slices.Contains(targets, "-1") {
			c.Does(effect.ChangeSystem, "signals every process")
		}
	}
	if r := c.Proc.Remote; slices.Contains(targets, "1") && (r == nil || !r.Container) {
		c.Does(effect.ChangeSystem, "signals the machine's first process")
	}
	if c.Values.Summary(targets...).ManyProcesses && !wasNarrowed(c.Proc.Log.All()) {
		c.Does(effect.KillBroadly, "signals every process that a broad search finds")
	}
}

// sparesProcesses reports a call that only lists signals, or sends one that ends nothing.
func sparesProcesses(c *invoke.Call) bool {
	const harmless = "0|CONT|SIGCONT|WINCH|SIGWINCH"
	words := process.Texts(c.Words[1:])
	if len(words) > 1 && match.Any("-s|--signal", words[0]) && match.Any(harmless, words[1]) {
		return true
	}
	return len(words) > 0 && strings.HasPrefix(words[0], "-") && match.Any(harmless+"|l", words[0][1:])
}

func runPkill(c *invoke.Call) {
	if pattern, broad := broadPattern(c); broad && !sparesProcesses(c) {
		killsAll(c, pattern)
	}
}

func runPgrep(c *invoke.Call) {
	if _, broad := broadPattern(c); broad || len(c.Args.Operands) == 0 && c.Args.Has("--euid", "--uid") {
		printMany(c)
	}
}

// broadPattern reads the arguments that pkill and pgrep share.
func broadPattern(c *invoke.Call) (string, bool) {
	if c.Args.Has("--parent", "--pgroup", "--session", "--terminal", "--pidfile") {
		return "", false
	}
	for _, pattern := range c.Values.Each(c.Args.Texts()...) {
		expr := pattern
		if c.Args.Has("--exact") {
			expr = "^(" + pattern + ")$"
		}
		if selectsShared(expr, c.Args.Has("--full")) {
			return pattern, true
		}
	}
	return "", false
}

func runKillall(c *invoke.Call) {
	if sparesProcesses(c) {
		return
	}
	for _, name := range c.Values.Each(c.Args.Texts()...) {
		if isShared(name) || isApplication(name) || c.Args.Has("--regexp") && selectsShared(name, false) {
			killsAll(c, name)
		}
	}
}

// runTaskkill reads Windows' flags, which Git Bash needs written with two slashes.
func runTaskkill(c *invoke.Call) {
	words := process.Texts(c.Words)
	for i, word := range words[1:] {
		switch flag := strings.TrimLeft(words[i], "/-"); {
		case strings.EqualFold(flag, "im") && (isShared(word) || strings.HasPrefix(word, "*")):
			killsAll(c, word)
		case strings.EqualFold(flag, "fi") && match.Any("username eq *", word),
			strings.EqualFold(flag, "fi") && match.Any("imagename eq *", word) && isShared(word[len("imagename eq "):]):
			killsAll(c, word)
		}
	}
}

func killsAll(c *invoke.Call, name string) {
	c.Does(effect.KillBroadly, "signals every process that matches `"+name+"`")
}

func runPidof(c *invoke.Call) {
	if slices.ContainsFunc(c.Args.Texts(), isShared) {
		printMany(c)
	}
}

func runPs(c *invoke.Call) {
	names := strings.Split(c.Args.Value("-C"), ",")
	if !c.Args.Has("--pid", "--ppid", "-g", "-C") || slices.ContainsFunc(names, isShared) {
		printMany(c)
	}
}

// runLsof marks a listing by a command's name, by user, or of all that use the network. One by port or file is narrow.
func runLsof(c *invoke.Call) {
	if len(c.Args.Operands) > 0 || c.Args.Value("-i") != "" || c.Args.Has("-p") {
		return
	}
	if name := c.Args.Value("-c"); name == "" || selectsShared("^"+name, false) {
		printMany(c)
	}
}

func printMany(c *invoke.Call) {
	c.Print(c.Values.New(value.Unknown{Shape: value.Any, FromLine: c.Proc.Script == "", ManyProcesses: true}))
}
