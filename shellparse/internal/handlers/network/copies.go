package network

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/address"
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
		if _, _, remote := address.SplitRemote(c.Paths, from); c.Args.Has("--remove-source-files") && !remote {
			c.Apply(programs.DeleteTree, from)
		}
	}
}

func syncOne(c *invoke.Call, t fileops.Transfer) {
	fromHost, fromPath, downloads := address.SplitRemote(c.Paths, t.From)
	toHost, toPath, uploads := address.SplitRemote(c.Paths, t.To)
	switch {
	case uploads:
		if c.Upload(toHost); !downloads {
			source, _ := c.Proc.Local(t.From, true)
			included := fileops.Unless(c.Proc, t.Excludes, source)
			c.Proc.Touch(process.ReadTree.Only(included), t.From)
			c.Proc.Disclose(c.Proc.Content(t.From))
		}
		there := c.Proc.On(&process.Remote{Name: toHost}, "")
		if t.Mirrors {
			there.Touch(process.DeleteInside, c.Proc.ExpandHome(toPath)+"/.")
		} else if !t.KeepsExisting {
			writeUpload(c, there, t.From, toPath)
		}
	case downloads:
		c.Apply(programs.URL, fromHost)
		c.Proc.On(&process.Remote{Name: fromHost}, "").Touch(process.Read, c.Proc.ExpandHome(fromPath))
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

// writeUpload records the file that an upload replaces. Only its spelling can show that the destination is a folder.
func writeUpload(c *invoke.Call, there process.Process, from, to string) {
	name := fileops.BaseName(c.Proc, from)
	if strings.HasSuffix(from, "/") || name == "." {
		name = c.Proc.Unknown(value.Name) // a folder's content
	}
	access := process.Write
	if to == "" || match.Any("*/|.|~|/tmp|/var/tmp", to) {
		if isHandedOver(name, there, to) && !c.Proc.IsDir(from) {
			access = process.Create
		}
		to = cmp.Or(to, ".") + "/" + name
	}
	there.Touch(access, c.Proc.ExpandHome(to))
}

// isHandedOver reports an upload that is taken for a new file, since nobody edits such a file in such a folder:
// a package in any folder, a document in the home folder, or a file in a folder for uploads.
func isHandedOver(name string, there process.Process, folder string) bool {
	const (
		packages  = "*.tar|*.tar.*|*.tgz|*.zip|*.deb|*.rpm|*.whl|*.apk|*.patch|*.diff"
		documents = "*.txt|*.md|*.pdf|*.png|*.jpg|*.csv|*.log"
	)
	below, inHome := fspath.POSIX.Rel(fspath.POSIX.Clean(there.Abs(there.ExpandHome(folder))), there.Home())
	return !strings.HasPrefix(name, ".") && (match.Any(packages, name) ||
		inHome && match.Any(documents, name) && (below == "" || below == ".") ||
		inHome && match.Any("upload|uploads|incoming|inbox|Downloads|tmp", below))
}

// runDownload records the local end of a copy out of a bucket or a container, which is the last operand.
func runDownload(c *invoke.Call) {
	operands := c.Args.Texts()
	if len(operands) < 2 {
		return
	}
	sources, to := operands[:len(operands)-1], operands[len(operands)-1]
	if _, _, remote := address.SplitRemote(c.Paths, to); remote || to == "-" {
		return
	}
	syncs := slices.Contains([]string{"sync", "rsync"}, operands[0])
	switch {
	case syncs && c.Args.Has("--delete"):
		c.Proc.Touch(process.DeleteInside, to)
	case syncs || c.Args.Has("--recursive", "-r", "--recurse"):
		c.Apply(programs.Into, to)
	default:
		for _, from := range sources {
			if _, path, remote := address.SplitRemote(c.Paths, from); remote {
				downloadOne(c, path, to)
			}
		}
	}
}

func downloadOne(c *invoke.Call, path, to string) {
	intoDir := c.Proc.IsDir(to) || strings.HasSuffix(to, "/")
	several := intoDir && strings.ContainsAny(path, "*?")
	if intoDir && !several {
		to += "/" + fileops.BaseName(c.Proc, path)
	}
	if several || c.Proc.IsDir(to) {
		c.Apply(programs.Into, to)
	} else {
		c.Apply(programs.Write, to)
	}
}

// runMoveAway removes the local files that a move has uploaded.
func runMoveAway(c *invoke.Call) {
	for _, operand := range c.Args.Operands {
		if operand.Role == programs.SendTree {
			c.Apply(programs.DeleteTree, operand.Text)
		}
	}
}

// runS3Upload sends what the filters leave of a folder. The last one that matches a file decides.
func runS3Upload(c *invoke.Call) {
	from := c.Args.Texts()[1]
	source, ok := c.Proc.Local(from, true)
	if !ok || !c.Proc.IsDir(from) {
		c.Apply(programs.SendTree, from)
		return
	}
	type filter struct {
		pattern *regexp.Regexp
		sends   bool
	}
	var filters []filter
	for _, flag := range c.Args.Flags {
		if name := flag.Spellings[0]; name == "--exclude" || name == "--include" {
			filters = append(filters, filter{match.GlobRegexp(flag.Text, 0), name == "--include"})
		}
	}
	c.Send("")
	c.Proc.Touch(process.ReadTree.Only(func(path string, isDir bool) bool {
		for _, f := range slices.Backward(filters) {
			if f.pattern == nil && f.sends || f.pattern != nil && f.pattern.MatchString(fileops.Relative(c.Proc, path, source)) {
				return f.sends || isDir
			}
		}
		return true
	}), from)
}
