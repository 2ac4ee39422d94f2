package processes

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// SharedNames lists the processes that are not one project's own.
func SharedNames() []string { return strings.Split(sharedNames, "|") }

// broadName returns a value of a cmdlet's -Name, which may have wildcards, that picks a shared program.
func broadName(c *invoke.Call) (string, bool) {
	for _, name := range c.Values.Each(c.Args.Values("-Name")...) {
		if isShared(name) || slices.ContainsFunc(SharedNames(), func(shared string) bool { return match.Any(name, shared) }) {
			return name, true
		}
	}
	return "", false
}

// runGetProcess is also for a query of Win32_Process, whose filter is narrow if it goes by more than the name.
func runGetProcess(c *invoke.Call) {
	filter := c.Args.Value("-Filter") + c.Args.Value("-Query")
	_, broad := broadName(c)
	if broad || !c.Args.Has("-Name", "-Id") && !match.Any("*ProcessId*|*CommandLine*|*ExecutablePath*", filter) {
		printMany(c)
	}
}

func runStopProcess(c *invoke.Call) {
	if name, broad := broadName(c); broad {
		killsAll(c, name)
	}
	if c.Values.Summary(append(process.Texts(c.Words), c.Proc.Stdin.Text)...).ManyProcesses {
		c.Does(effect.KillBroadly, "stops every process that a broad search finds")
	}
}
