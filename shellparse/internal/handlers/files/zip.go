package files

import (
	"path/filepath"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// runZip reads ARCHIVE FILE… -x PATTERN…, where a list of patterns lasts until the next flag.
func runZip(c *invoke.Call) {
	var names, excluded []string
	for _, operand := range c.Args.Operands {
		var before programs.Flag
		for _, flag := range c.Args.Flags {
			if flag.Index < operand.Index {
				before = flag
			}
		}
		switch {
		case before.Described && before.Spellings[0] == "-x":
			excluded = append(excluded, operand.Text)
		case !before.Described || before.Spellings[0] != "-i":
			names = append(names, operand.Text)
		}
	}
	if len(names) == 0 {
		return
	}
	if names[0] != "-" && filepath.Ext(names[0]) == "" {
		names[0] += ".zip"
	}
	c.Apply(programs.Edit, names[0])
	root, _ := c.Proc.Local(".", true)
	patterns := strings.ReplaceAll("|"+strings.Join(append(excluded, c.Args.Values("-x")...), "|"), "|./", "|")
	ac := process.Access{Kind: effect.Read, Filter: func(path string, _ bool) bool {
		return !match.Any(patterns, fileops.Relative(c.Proc, path, root))
	}}
	if c.Args.Has("--recurse-paths") {
		ac.Reach = effect.Tree
	}
	for _, name := range names[1:] {
		c.Proc.Touch(ac, name)
		if c.Args.Has("--move") {
			c.Proc.Touch(process.Access{Kind: effect.Delete, Reach: ac.Reach}, name)
		}
	}
}
