package files

import (
	"io/fs"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Destination returns the sources of a cp-like command, and where they go.
func Destination(c *invoke.Call) (sources []string, to string, intoDir bool) {
	sources = c.Args.Texts()
	if c.Args.Has("--target-directory") {
		return sources, c.Args.Value("--target-directory"), true
	}
	if len(sources) < 2 {
		if len(sources) == 1 && !value.Known(sources[0]) {
			return sources, sources[0], false // it may be several words
		}
		return nil, "", false
	}
	sources, to = sources[:len(sources)-1], sources[len(sources)-1]
	intoDir = len(sources) > 1 || strings.HasSuffix(to, "/") || c.Proc.IsDir(to)
	return sources, to, intoDir && !c.Args.Has("--no-target-directory")
}

func runCopy(c *invoke.Call) { transferAll(c, false) }

func runMove(c *invoke.Call) { transferAll(c, true) }

func transferAll(c *invoke.Call, move bool) {
	sources, to, intoDir := Destination(c)
	for _, from := range sources {
		t := fileops.Transfer{
			From: from, To: to, IntoDir: intoDir, Move: move, Recursive: c.Args.Has("--recursive", "--archive"),
			KeepsExisting: c.Args.Has("--no-clobber") || c.Args.Value("--update") == "none",
		}
		if intoDir {
			replaceBackup(c, to+"/"+c.Paths.Base(from))
		} else {
			replaceBackup(c, to)
		}
		switch symbolic := c.Args.Has("--symbolic-link"); {
		case symbolic && intoDir:
			fileops.Link(c.Proc, from, to+"/"+c.Paths.Base(from), c.Args.Has("--force"))
		case symbolic:
			fileops.Link(c.Proc, from, to, c.Args.Has("--force"))
		case c.Args.Has("--parents"):
			t.To, t.IntoDir = to+"/"+from, false
			fallthrough
		default:
			t.Run(c.Proc)
		}
	}
	c.Print("")
}

func runLink(c *invoke.Call) {
	sources, to, intoDir := Destination(c)
	if len(c.Args.Operands) == 1 && !c.Args.Has("--target-directory") {
		sources, to, intoDir = c.Args.Texts(), ".", true
	}
	if c.Args.Has("--no-dereference") && c.Proc.Mode(to, false) == fs.ModeSymlink {
		intoDir = false
	}
	for _, from := range sources {
		name := to
		if intoDir {
			name = to + "/" + fileops.BaseName(c.Proc, from)
		}
		if !c.Args.Has("--symbolic") {
			// A hard link is the file itself under a name that no rule knows.
			target, _ := c.Proc.Local(name, false)
			c.Proc.Touch(process.Access{Kind: effect.Read, To: target}, from)
			c.Proc.Touch(process.Edit, from)
		}
		if !c.Args.Has("--symbolic") || c.Args.Has("--relative") {
			from = c.Proc.Abs(from)
		}
		fileops.Link(c.Proc, from, name, c.Args.Has("--force"))
	}
}
