// Package wrappers handles the programs that start, feed or stop other processes in a way that no role expresses.
package wrappers

import "github.com/progent-guard/guard/shellparse/internal/invoke"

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
