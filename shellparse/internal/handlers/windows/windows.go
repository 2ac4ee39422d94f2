// Package windows handles cmd's file commands, and Windows' own programs that copy, search or start others.
//
// Their descriptions have the style "windows", in which a role reads a name as Windows does and expands its wildcards.
package windows

import (
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "cmd-copy", Handle: runCopy},
	{Name: "cmd-del", Handle: runDel},
	{Name: "cmd-dir", Handle: runDir},
	{Name: "cmd-md", Handle: runMd},
	{Name: "cmd-mklink", Handle: runMklink},
	{Name: "cmd-move", Handle: runMove},
	{Name: "cmd-ren", Handle: runRen},
	{Name: "convert-path", Handle: runConvertPath},
	{Name: "diskpart", Handle: runDiskpart},
	{Name: "findstr", Handle: runFindstr},
	{Name: "forfiles", Handle: runForfiles},
	{Name: "robocopy", Handle: runRobocopy},
	{Name: "runas", Handle: runRunas},
	{Name: "script-host", Handle: runScriptHost},
	{Name: "start", Handle: runStart},
	{Name: "windows-find", Handle: runFind},
	{Name: "wmic", Handle: runWmic},
	{Name: "wsl", Handle: runWSL},
	{Name: "xcopy", Handle: runXcopy},
}

// name returns a file's name as the rest of the analysis spells it.
func name(c *invoke.Call, text string) string { return process.WindowsName(c.Proc, text) }

// runInCmd runs a command line in a new cmd, and returns its output.
func runInCmd(p process.Process, line string) string {
	return p.ShellFor(process.Cmd).Run(p, process.Code{Text: line})
}
