package windows

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/wildcard"
)

// cutPattern returns the folder and the pattern that a name stands for. A folder stands for all in it.
func cutPattern(c *invoke.Call, name string) (dir, pattern string) {
	if c.Proc.IsDir(name) || strings.HasSuffix(name, "/") {
		return strings.TrimSuffix(name, "/") + "/", "*"
	}
	return path.Split(name)
}

// entries returns what a pattern matches in a folder, or in its tree.
func entries(c *invoke.Call, dir, pattern string, recursive bool) []string {
	if recursive {
		return wildcard.Under(c.Proc, cmp.Or(dir, "."), pattern)
	}
	return wildcard.Expand(c.Proc, dir+pattern)
}

// files is [entries] for an operand, without the folders.
func files(c *invoke.Call, operand string, recursive bool) (names []string) {
	for _, operand := range c.Values.Alternatives(name(c, operand)) {
		dir, pattern := cutPattern(c, operand)
		if recursive && value.StartsUnknown(operand) {
			names = append(names, operand) // it may be any folder
		}
		names = append(names, entries(c, dir, pattern, recursive)...)
	}
	return slices.DeleteFunc(names, c.Proc.IsDir)
}

func runDel(c *invoke.Call) {
	for _, operand := range c.Args.Texts() {
		c.Apply(programs.Delete, files(c, operand, c.Args.Has("/s"))...)
	}
	c.Print("")
}

func runMd(c *invoke.Call) {
	for _, operand := range c.Args.Texts() {
		c.Proc.MakeDir(name(c, operand))
	}
	c.Print("")
}

// runMklink makes a link, whose name comes before its target.
func runMklink(c *invoke.Call) {
	if len(c.Args.Operands) != 2 {
		return
	}
	link, target := name(c, c.Args.Operand(0)), name(c, c.Args.Operand(1))
	if c.Args.Has("/h") { // the file itself, under a name that no rule knows
		to, _ := c.Proc.Local(link, false)
		c.Proc.Touch(process.Access{Kind: effect.Read, To: to}, target)
		c.Proc.Touch(process.Edit, target)
	}
	if c.Args.Has("/h", "/j") {
		target = c.Proc.Abs(target)
	}
	fileops.Link(c.Proc, target, link, false)
}

// runCopy copies files. Those that a plus sign or a wildcard gives for one destination are joined.
func runCopy(c *invoke.Call) {
	operands, to := c.Args.Texts(), "."
	if last := len(operands) - 1; last > 0 && !strings.HasPrefix(operands[last], "+") && !strings.HasSuffix(operands[last-1], "+") {
		operands, to = operands[:last], name(c, operands[last])
	}
	var sources []string
	var joins bool
	for _, operand := range operands {
		parts := strings.Split(operand, "+")
		if c.Proc.Mode(name(c, operand), true) != overlay.Missing {
			parts = []string{operand}
		}
		joins = joins || len(parts) > 1
		for _, part := range slices.DeleteFunc(parts, func(part string) bool { return part == "" }) {
			sources = append(sources, files(c, part, false)...)
		}
	}
	if joins && len(sources) > 0 && c.Proc.IsDir(to) {
		to += "/" + path.Base(sources[0])
		c.Proc.Touch(process.Edit, to)
	}
	for _, from := range sources {
		transfer(c, fileops.Transfer{From: from, To: to})
	}
}

func runMove(c *invoke.Call) {
	operands, to := c.Args.Texts(), "."
	if last := len(operands) - 1; last > 0 {
		operands, to = operands[:last], name(c, operands[last])
	}
	for _, operand := range operands {
		for _, from := range wildcard.Expand(c.Proc, name(c, operand)) {
			transfer(c, fileops.Transfer{From: from, To: to, Move: true})
		}
	}
}

// runRen gives files new names in their own folders. It replaces none.
func runRen(c *invoke.Call) {
	if len(c.Args.Operands) < 2 {
		return
	}
	for _, from := range wildcard.Expand(c.Proc, name(c, c.Args.Operand(0))) {
		dir, old := path.Split(strings.TrimSuffix(from, "/"))
		to := dir + applyMask(name(c, c.Args.Operand(1)), old)
		if target, ok := c.Proc.Local(to, false); !ok || c.Files.Mode(target) == overlay.Missing || c.Files.MayBeGone(target) || c.Files.Made(target) != nil {
			fileops.Transfer{From: from, To: to, Move: true}.Run(c.Proc)
		}
	}
}

// transfer copies or moves one file to a folder, to a name, or to a name with wildcards.
func transfer(c *invoke.Call, t fileops.Transfer) {
	dir, mask := path.Split(t.To)
	if t.IntoDir = mask == "" || c.Proc.IsDir(t.To); !t.IntoDir {
		t.To = dir + applyMask(mask, path.Base(t.From))
	} else if folder, ok := c.Proc.Local(t.To, true); ok && mask != "" && !c.Files.WasThere(folder) && !c.Files.IsSurelyDir(folder) {
		c.Proc.Touch(process.Write, t.To) // only some branches have made the folder
	}
	t.Run(c.Proc)
}

// applyMask makes a new name from an old one, as "*.bak" does.
func applyMask(mask, old string) string {
	if !wildcard.In(mask) {
		return mask
	}
	var made []rune
	rest, marks := []rune(old), []rune(mask)
	for i, mark := range marks {
		taken := 0
		switch {
		case mark == '*':
			for taken = len(rest) - 1; taken >= 0 && (i == len(marks)-1 || rest[taken] != marks[i+1]); taken-- {
			}
			if taken < 0 {
				taken = len(rest)
			}
		case mark == '.':
			if taken = slices.Index(rest, '.') + 1; taken == 0 {
				taken = len(rest)
			}
		case len(rest) > 0 && rest[0] != '.':
			taken = 1
		}
		if mark == '*' || mark == '?' {
			made = append(made, rest[:taken]...)
		} else {
			made = append(made, mark)
		}
		rest = rest[taken:]
	}
	return strings.TrimRight(string(made), ". ")
}

// runDir works out the bare listing that a loop reads.
func runDir(c *invoke.Call) {
	if !c.Args.Has("/b") {
		return
	}
	attributes, recursive := strings.ToLower(c.Args.Value("/a")), c.Args.Has("/s")
	c.Print(c.Proc.Lazy("", func() string {
		var lines []string
		for _, operand := range c.Values.Each(value.OrElse(c.Args.Texts(), ".")...) {
			dir, pattern := cutPattern(c, name(c, operand))
			if !c.Proc.IsDir(dir+".") || !value.Known(pattern) {
				return c.Proc.Unknown(value.Any, operand)
			}
			for _, entry := range entries(c, dir, pattern, recursive) {
				isDir := c.Proc.IsDir(entry)
				switch {
				case value.Known(entry) && c.Proc.Mode(entry, false) == overlay.Missing:
				case value.Known(entry) && strings.Contains(attributes, "d") && isDir == strings.Contains(attributes, "-d"):
				case recursive:
					lines = append(lines, fspath.ToWindows(c.Paths.Clean(c.Proc.Abs(entry))))
				default:
					lines = append(lines, path.Base(entry))
				}
			}
		}
		return c.Values.SomeLines(lines)
	}))
}
