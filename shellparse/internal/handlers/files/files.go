// Package files handles the programs that copy, link, pack, patch and name files.
package files

import "github.com/progent-guard/guard/shellparse/internal/invoke"

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "basename", Handle: runBasename},
	{Name: "copy", Handle: runCopy},
	{Name: "dd", Handle: runDd},
	{Name: "dirname", Handle: runDirname},
	{Name: "forced-compressor", Handle: runForcedCompressor},
	{Name: "link", Handle: runLink},
	{Name: "ls", Handle: runLs},
	{Name: "mkdir", Handle: runMkdir},
	{Name: "mktemp", Handle: runMktemp},
	{Name: "move", Handle: runMove},
	{Name: "patch", Handle: runPatch},
	{Name: "realpath", Handle: runRealpath},
	{Name: "rimraf", Handle: runRimraf},
	{Name: "split", Handle: runSplit},
	{Name: "tar", Handle: runTar},
	{Name: "tee", Handle: runTee},
	{Name: "vim", Handle: runVim},
	{Name: "which", Handle: runWhich},
	{Name: "zip", Handle: runZip},
}
