// Package fileops records the effects of copying, moving and linking, for any program that does so.
package fileops

import (
	"io/fs"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Transfer is one copy or move.
type Transfer struct {
	From, To string
	// IntoDir is set if To is a folder that gets an entry with From's name.
	IntoDir         bool
	Move, Recursive bool
	KeepsExisting   bool
	// Mirrors is set if what the source lacks is removed from the destination.
	Mirrors  bool
	Excludes match.Excludes
}

// Run records the transfer's effects.
func (t Transfer) Run(p process.Process) {
	for _, t.From = range p.Values.Alternatives(t.From) {
		for _, to := range p.Values.Alternatives(t.To) {
			one := t
			if one.To = to; t.IntoDir {
				one.To = to + "/" + BaseName(p, t.From)
			}
			if t.From != "" && to != "" {
				one.runOne(p)
				one.coverUnseenMatches(p, to)
			}
		}
	}
}

func (t Transfer) runOne(p process.Process) {
	source, sourceKnown := p.Local(t.From, !t.Move)
	target, targetKnown := p.Local(t.To, !t.Move)
	occupied := targetKnown && p.Files.Mode(target) != overlay.Missing
	isDir := sourceKnown && p.Files.Mode(source).IsDir()
	if t.Move && occupied && source == target && p.Paths.Base(t.From) != p.Paths.Base(t.To) {
		p.Touch(process.Access{Kind: effect.Write, Keeps: true, NoFollow: true}, t.From) // only the spelling changes
	}
	if occupied && t.KeepsExisting && !isDir || isDir && !t.Move && !t.Recursive || sourceKnown && source == target {
		return
	}
	var reach effect.Reach
	if isDir || !sourceKnown && (t.Move || t.Recursive) {
		reach = effect.Tree
	}
	read := process.Access{Kind: effect.Read, Reach: reach, To: target, NoFollow: t.Move && reach == ""}
	if t.Excludes != nil && isDir {
		read.Filter = Unless(p, t.Excludes, source)
	}
	if overlay.IsStream(target) {
		read.To = ""
	}
	p.Touch(read, t.From)
	unseen := t.Recursive && (!sourceKnown || p.Files.Mode(source) == overlay.Missing)
	switch {
	case occupied && p.Files.Mode(target).IsDir() && isDir:
		t.merge(p, source, target)
	case occupied && p.Files.Mode(target).IsDir() && unseen:
		p.Touch(process.WriteInto, t.To)
	case isDir:
		write := process.Access{Kind: effect.Write, Reach: effect.Tree, NoFollow: t.Move, Filter: t.brings(p, source, target)}
		for _, path := range p.Touch(write, t.To) {
			p.Files.Put(path, overlay.Node{Mode: fs.ModeDir, CopyOf: p.Files.Original(source)})
		}
	case sourceKnown && p.Files.Mode(source) == fs.ModeSymlink:
		Link(p, p.Files.LinkTarget(source), t.To, true)
	default:
		content := p.InScript(t.From).Content(t.From)
		for _, path := range p.Touch(process.Access{Kind: effect.Write, NoFollow: t.Move}, t.To) {
			isFirst := !p.Files.Written(path) && !p.Files.Written(source)
			if p.Store(path, content, false); isFirst {
				p.Files.Made(path).Source = source
			}
		}
	}
	if t.Move {
		p.Touch(process.Access{Kind: effect.Delete, Reach: reach, To: target}, strings.TrimRight(t.From, "/"))
	}
}

// coverUnseenMatches is for a glob that matches nothing yet, as in a folder that the line fills.
// What it will match may replace any entry of such a name in dir.
func (t Transfer) coverUnseenMatches(p process.Process, dir string) {
	glob := p.Paths.Base(t.From)
	target, local := p.Local(dir, true)
	if !t.IntoDir || t.KeepsExisting || !local || !p.Files.WasThere(target) ||
		!strings.ContainsAny(glob, "*?[") || p.Mode(t.From, false) != overlay.Missing {
		return
	}
	entries, _ := p.Files.Entries(target)
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case name[0] == '.' && glob[0] != '.' || match.Glob(glob, name, 0) == value.No:
		case !entry.IsDir():
			p.Touch(process.Write, dir+"/"+name)
		case t.Recursive && name != ".git":
			p.Touch(process.WriteInto, dir+"/"+name)
		}
	}
}

// brings accepts the paths that a copy of one folder puts in another.
func (t Transfer) brings(p process.Process, source, target string) effect.Filter {
	included := Unless(p, t.Excludes, target)
	return func(path string, isDir bool) bool {
		return p.Files.Exists(source+strings.TrimPrefix(path, target)) && included(path, isDir)
	}
}

// merge copies a folder into one that exists, file by file.
func (t Transfer) merge(p process.Process, source, target string) {
	type change struct {
		access process.Access
		name   string
	}
	var changes []change
	complete := p.Files.Walk(source, func(name string, mode fs.FileMode) bool {
		there, write := p.Files.Mode(p.Paths.Join(target, name)), process.Write
		switch {
		case t.Excludes.Match(name), there != overlay.Missing && !there.IsDir() && t.KeepsExisting:
			return false
		case mode.IsDir() && there != overlay.Missing:
			return true
		case mode.IsDir():
			write.Reach, write.Filter = effect.Tree, t.brings(p, source, target)
		}
		changes = append(changes, change{write, name})
		return false
	})
	complete = complete && (!t.Mirrors || p.Files.Walk(target, func(name string, _ fs.FileMode) bool {
		extra := p.Files.Mode(p.Paths.Join(source, name)) == overlay.Missing
		if extra && !t.Excludes.Match(name) {
			changes = append(changes, change{process.DeleteTree, name})
		}
		return !extra && !t.Excludes.Match(name)
	}))
	p.Remote = nil // both paths are resolved already
	if !complete || len(changes) > limit.Alternatives {
		p.Touch(process.WriteInto, target)
		return
	}
	if p.Files.MayHoldMore(source) && !t.KeepsExisting && p.Files.WasThere(target) {
		p.Touch(process.WriteInto, target)
	}
	for _, c := range changes {
		p.Touch(c.access, p.Paths.Join(target, c.name))
	}
}

// Link records a symlink at name. All that can be reached under that name changes with it.
func Link(p process.Process, target, name string, replaces bool) {
	ac := process.Access{Kind: effect.Create, NoFollow: true, Reach: effect.Tree}
	if replaces {
		ac.Kind = effect.Write
	}
	if p.Mode(name, false).IsRegular() {
		ac.Reach = ""
	}
	for _, path := range p.Touch(ac, name) {
		p.Files.Put(path, overlay.Node{Mode: fs.ModeSymlink, Target: target})
	}
}

// BaseName returns the last element of a path, which is a plain name even where the path is unknown.
func BaseName(p process.Process, path string) string {
	name := p.Paths.Base(path)
	if p.Values.Shape(name) > value.Name {
		return p.Unknown(value.Name, name)
	}
	return name
}

// Relative returns a path as a pattern sees it: from root if it lies under that, and with slashes.
func Relative(p process.Process, path, root string) string {
	if rel, ok := p.Paths.Rel(path, root); ok && rel != "" {
		path = rel
	}
	return p.Paths.ToSlash(path)
}

// Unless accepts the paths under root that are not excluded.
func Unless(p process.Process, excludes match.Excludes, root string) effect.Filter {
	return func(path string, _ bool) bool { return !excludes.Match(Relative(p, path, root)) }
}
