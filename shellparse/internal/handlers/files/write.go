package files

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runMkdir(c *invoke.Call) {
	for _, name := range c.Args.Texts() {
		c.Proc.MakeDir(name)
	}
	c.Print("")
}

func runDd(c *invoke.Call) {
	role, toFile := programs.Write, false
	if slices.ContainsFunc(c.Args.Texts(), func(arg string) bool { return match.Any("oflag=*append*", arg) }) {
		role = programs.Edit
	}
	for _, arg := range c.Args.Texts() {
		switch key, text, _ := strings.Cut(arg, "="); {
		case key == "if":
			c.Apply(programs.Read, text)
		case key == "of" || key == "wipe": // the second is dc3dd's
			toFile = !overlay.IsStream(text)
			c.Apply(role, text)
		case !value.Known(key):
			c.Apply(role, arg)
		}
	}
	if toFile {
		c.Print("")
	}
}

func runTee(c *invoke.Call) {
	input, appends := c.Proc.Input(), c.Args.Has("--append")
	for _, name := range c.Args.Texts() {
		if name == "/dev/stderr" || name == "/dev/tty" {
			c.Proc.Disclose(input)
		}
		for _, path := range c.Proc.Touch(process.Write.Keeping(appends), name) {
			c.Proc.Store(path, input, appends)
		}
	}
	c.Print(input)
}

func runMktemp(c *invoke.Call) {
	template := value.OrElse(c.Args.Texts(), "tmp.XXXXXXXXXX")[0]
	dir := cmp.Or(c.Args.Value("-p"), c.Args.Value("--tmpdir"))
	if dir == "" && (len(c.Args.Operands) == 0 || c.Args.Has("-t", "--tmpdir")) {
		dir = cmp.Or(c.Proc.Getenv("TMPDIR"), wellknown.DefaultTempFolder)
	}
	// Scripts fall back on worse ways to make a temporary file, whose effects would otherwise all count.
	c.AssumeSuccess()
	// The name stands for the random one, and differs from those made before it.
	number := strconv.Itoa(min(c.Files.CountTemp(), 9))
	name := path.Join(dir, strings.TrimSuffix(template, "X")+number+c.Args.Value("--suffix"))
	if c.Args.Has("--directory") {
		c.Proc.MakeDir(name)
	} else {
		c.Proc.Touch(process.Write, name)
	}
	c.Print(name + "\n")
}

// runRimraf removes trees, expanding the patterns that the shell left quoted.
func runRimraf(c *invoke.Call) {
	for _, operand := range c.Args.Texts() {
		names := []string{operand}
		if strings.ContainsAny(operand, "*?") {
			names = process.Glob(c.Proc, operand)
		}
		c.Apply(programs.DeleteTree, names...)
	}
}
