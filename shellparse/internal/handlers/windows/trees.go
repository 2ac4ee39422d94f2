package windows

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runXcopy(c *invoke.Call) {
	if len(c.Args.Operands) == 0 {
		return
	}
	from, to := name(c, c.Args.Operand(0)), name(c, cmp.Or(c.Args.Operand(1), "."))
	t := fileops.Transfer{To: to, Recursive: c.Args.Has("/s", "/e")}
	if !t.Recursive && c.Proc.Mode(from, true).IsRegular() {
		t.From = from
		transfer(c, t)
		return
	}
	dir, pattern := cutPattern(c, from)
	if t.From = cmp.Or(dir, "."); !strings.ContainsAny(pattern, "*?") && c.Proc.Mode(from, true) == overlay.Missing {
		t.From, pattern = from, "*" // it may be a folder that cannot be seen
	}
	copyContents(c, t, pattern)
}

// runRobocopy reads SOURCE DESTINATION [PATTERN…]. The names after /xd and /xf are left out.
func runRobocopy(c *invoke.Call) {
	var operands, excluded []string
	for _, operand := range c.Args.Operands {
		var last programs.Flag
		for _, flag := range c.Args.Flags {
			if flag.Index < operand.Index {
				last = flag
			}
		}
		switch {
		case !last.Is("/xd", "/xf"):
			operands = append(operands, operand.Text)
		case strings.Trim(operand.Text, "*.") != "": // one for all files spares no folder, and the reverse
			excluded = append(excluded, name(c, operand.Text))
		}
	}
	if c.Args.Has("/job") {
		c.Proc.UnknownCode("takes its arguments from a job file", "")
	}
	if len(operands) < 2 {
		if !value.AllKnown(operands) {
			c.Proc.Touch(process.WriteInto, c.Proc.Unknown(value.Any, operands...))
		}
		return
	}
	t := fileops.Transfer{
		From: name(c, operands[0]), To: name(c, operands[1]), Excludes: match.NewExcludes(excluded),
		Mirrors: c.Args.Has("/mir", "/purge"), Move: c.Args.Has("/mov", "/move"), Recursive: c.Args.Has("/s", "/e", "/mir", "/purge"),
	}
	for _, pattern := range value.OrElse(operands[2:], "*") {
		copyContents(c, t, pattern)
	}
}

// copyContents transfers the files that match a pattern from one folder to another.
func copyContents(c *invoke.Call, t fileops.Transfer, pattern string) {
	from, to := strings.TrimSuffix(t.From, "/")+"/", strings.TrimSuffix(t.To, "/")+"/"
	if t.Mirrors && !c.Proc.IsDir(from) {
		c.Proc.Touch(process.DeleteInside, to) // the source may be empty
	}
	if t.Mirrors || t.Recursive && (pattern == "*" || pattern == "*.*") {
		t.Run(c.Proc)
		return
	}
	for _, file := range slices.DeleteFunc(entries(c, from, pattern, t.Recursive), c.Proc.IsDir) {
		if rel := strings.TrimPrefix(file, from); !isExcluded(t.Excludes, rel) {
			fileops.Transfer{From: file, To: to + rel, Move: t.Move}.Run(c.Proc)
		}
	}
}

func isExcluded(excludes match.Excludes, rel string) bool {
	return rel != "." && rel != "/" && (excludes.Match(rel) || isExcluded(excludes, path.Dir(rel)))
}
