package network

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/address"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runRsync(c *invoke.Call) { syncAll(c, true) }

func runSCP(c *invoke.Call) { syncAll(c, false) }

// syncAll copies each source. For rsync, a trailing slash means a folder's content, without the folder.
func syncAll(c *invoke.Call, isRsync bool) {
	operands := c.Args.Texts()
	if len(operands) < 2 {
		return
	}
	sources, to := operands[:len(operands)-1], operands[len(operands)-1]
	t := fileops.Transfer{
		Recursive: c.Args.Has("-r", "--archive"), Mirrors: c.Args.Has("--delete", "--delete-excluded"),
		KeepsExisting: c.Args.Has("--ignore-existing"), Excludes: match.NewExcludes(c.Args.Values("--exclude")),
	}
	if c.Args.Has("--delete-excluded", "--include", "--filter") {
		t.Excludes = nil
	}
	for _, from := range sources {
		contents := isRsync && strings.HasSuffix(from, "/")
		t.From, t.To = from, to
		t.IntoDir = !contents &&
			(c.Proc.IsDir(to) || strings.HasSuffix(to, "/") || len(sources) > 1 || isRsync && c.Proc.IsDir(from))
		syncOne(c, t)
		if _, _, remote := address.SplitRemote(from); c.Args.Has("--remove-source-files") && !remote {
			c.Apply(programs.DeleteTree, from)
		}
	}
}

func syncOne(c *invoke.Call, t fileops.Transfer) {
	fromHost, fromPath, downloads := address.SplitRemote(t.From)
	toHost, toPath, uploads := address.SplitRemote(t.To)
	switch {
	case uploads:
		if c.Upload(toHost); !downloads {
			source, _ := c.Proc.Local(t.From, true)
			included := fileops.Unless(c.Proc, t.Excludes, source)
			c.Proc.Touch(process.Access{Kind: effect.Read, Reach: effect.Tree, Filter: included}, t.From)
			c.Proc.Disclose(c.Proc.Content(t.From))
		}
		if t.Mirrors {
			there := c.Proc.On(&process.Remote{Name: toHost}, "")
			there.Touch(process.Access{Kind: effect.Delete, Reach: effect.Somewhere}, c.Proc.ExpandHome(toPath)+"/.")
		}
	case downloads:
		c.Apply(programs.URL, fromHost)
		c.Proc.On(&process.Remote{Name: fromHost}, "").Touch(process.Access{Kind: effect.Read}, c.Proc.ExpandHome(fromPath))
		if t.IntoDir {
			t.To += "/" + fileops.BaseName(c.Proc, fromPath)
		}
		if name := c.Paths.Base(t.To); c.Proc.IsDir(t.To) {
			c.Apply(programs.Into, t.To)
		} else if strings.ContainsAny(name, "*?") {
			anyName := c.Proc.Unknown(value.Name)
			c.Apply(programs.Write, c.Paths.Dir(t.To)+"/"+strings.NewReplacer("*", anyName, "?", anyName).Replace(name))
		} else {
			c.Apply(programs.Write, t.To)
		}
	default:
		t.Run(c.Proc)
	}
}
