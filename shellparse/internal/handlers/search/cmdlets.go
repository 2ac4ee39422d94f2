package search

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// runSelectString is for PowerShell's Select-String.
func runSelectString(c *invoke.Call) {
	s := &Search{
		Patterns: c.Args.Values("-Pattern"), Syntax: Extended, IgnoreCase: !c.Args.Has("-CaseSensitive"),
		Quiet: c.Args.Has("-Quiet"), LinesOnly: !c.Args.Has("-Context"), invert: c.Args.Has("-NotMatch"),
	}
	if c.Args.Has("-SimpleMatch") {
		s.Syntax = Fixed
	}
	names := slices.Concat(c.Args.Values("-Path"), c.Args.Values("-LiteralPath"))
	c.Proc.Listed = c.Proc.Listed || len(names) > 1
	for _, name := range names {
		// A listing that was too long ends in a stand-in for all that lies under its folder.
		dir, rest := name[:strings.LastIndexByte(name, '/')+1], c.Paths.Base(name)
		if s.Recursive = s.Recursive || dir != "" && c.Values.Shape(rest) == value.Subpath; c.Values.Shape(rest) == value.Subpath && dir != "" {
			Path(c, dir, s)
		} else if !c.Proc.IsDir(name) {
			Path(c, name, s)
		}
	}
}
