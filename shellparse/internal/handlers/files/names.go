package files

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runLs(c *invoke.Call) {
	if slices.ContainsFunc(process.Texts(c.Words[1:]), func(arg string) bool {
		return strings.HasPrefix(arg, "-") && strings.Trim(arg, "-aAd1trS") != ""
	}) {
		return // more than names
	}
	names := value.OrElse(c.Args.Texts(), ".")
	c.Print(c.Proc.Lazy("", func() string {
		var lines []string
		for _, name := range names {
			path, ok := c.Proc.Local(name, true)
			switch {
			case !ok:
				return c.Proc.Unknown(value.Any, name)
			case c.Files.Mode(path).IsDir() && !c.Args.Has("--directory"):
				lines = append(lines, visibleNames(c.Proc, path, c.Args.Has("--all", "--almost-all"))...)
			case c.Files.Mode(path) != overlay.Missing:
				lines = append(lines, name)
			}
		}
		if len(names) > 1 && !c.Args.Has("--directory") || c.Args.Has("-t", "-r", "-S") {
			return c.Values.SomeLines(lines)
		}
		return value.JoinLines(lines)
	}))
}

func visibleNames(p process.Process, dir string, hidden bool) []string {
	entries, _ := p.Files.Entries(dir)
	var names []string
	for _, entry := range entries {
		if hidden || entry.Name()[0] != '.' {
			names = append(names, entry.Name())
		}
	}
	return names
}

// printEach prints a line for each operand, made from each text that it may be.
func printEach(c *invoke.Call, operands []string, convert func(string) string) {
	for _, operand := range operands {
		c.Print(c.Values.Map(c.Values.Alternatives(operand), convert) + "\n")
	}
}

func runDirname(c *invoke.Call) {
	printEach(c, c.Args.Texts(), func(operand string) string {
		if c.Paths.OnWindows() {
			operand = strings.ReplaceAll(operand, `\`, "/")
		}
		dir, name := path.Split(strings.TrimRight(operand, "/"))
		if shape := c.Values.Shape(name); shape > value.Name {
			return dir + c.Proc.Unknown(shape, name)
		}
		if dir == "" && !strings.HasPrefix(operand, "/") {
			return "."
		}
		return cmp.Or(strings.TrimRight(dir, "/"), "/")
	})
}

func runBasename(c *invoke.Call) {
	names, suffix := c.Args.Texts(), c.Args.Value("--suffix")
	if len(names) == 2 && !c.Args.Has("--multiple", "--suffix") {
		names, suffix = names[:1], names[1]
	}
	printEach(c, names, func(path string) string {
		if path == "" {
			return ""
		}
		if !value.Known(suffix) {
			return c.Proc.Unknown(value.Name, path)
		}
		return cmp.Or(strings.TrimSuffix(fileops.BaseName(c.Proc, path), suffix), suffix)
	})
}

func runRealpath(c *invoke.Call) {
	if c.Args.Has("--relative-to", "--relative-base") {
		return
	}
	printEach(c, c.Args.Texts(), func(name string) string {
		path, ok := c.Proc.Local(name, false)
		switch {
		case !ok || c.Proc.Remote != nil:
			return c.Proc.Abs(name)
		case c.Args.Has("--strip"):
			return c.Paths.Clean(c.Proc.Abs(name))
		case strings.Contains(c.Words[0].Text, "realpath") || c.Args.Has("-f", "-e", "-m"):
			return c.Files.Resolve(path, true)
		case c.Files.Mode(path) == fs.ModeSymlink:
			return c.Files.LinkTarget(path)
		}
		return ""
	})
}

func runWhich(c *invoke.Call) {
	for _, name := range c.Args.Texts() {
		c.Print(lookup.Which(c.Proc, name))
	}
}
