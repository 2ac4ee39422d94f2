package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/sandbox/gitconfig"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A Line is what the verdict on a command has found out. The zero value stands for a command that may do anything.
type Line struct {
	// Known is set if it runs only git and programs whose effects are all known. Plain adds that git runs no hooks.
	Known bool `json:"known,omitempty"`
	Plain bool `json:"plain,omitempty"`
	// Admitted are its accesses to files, and Named the paths that are merely given to a program.
	Admitted []rules.Approval `json:"admitted,omitempty"`
	Named    []string         `json:"named,omitempty"`
	// Checkouts are its git commands that bring files from other commits into a work tree.
	Checkouts []Checkout `json:"checkouts,omitempty"`
	// RemovesWorkTree is set if it has git remove a linked work tree.
	RemovesWorkTree bool `json:"-"`
	// Installs has the folders of each command that installs programs for the user; the first holds the programs.
	// They are opened only with OnlyInstalls, which says that the line would be known without those commands.
	Installs     [][]string `json:"installs,omitempty"`
	OnlyInstalls bool       `json:"only_installs,omitempty"`
	// Settings is set if it has a git command that may change the repository's settings.
	Settings *gitconfig.Admitted `json:"settings,omitempty"`
}

// touches reports whether the command works in a work tree other than the project, or names a path there.
func (r Request) touches(top, project string) bool {
	within := func(path string) bool {
		return fspath.Host().Within(path, top) && (!fspath.Host().Within(project, top) || !fspath.Host().Within(path, project))
	}
	return slices.ContainsFunc(r.Dirs, within) || slices.ContainsFunc(r.Line.Named, within) ||
		slices.ContainsFunc(r.Line.Admitted, func(a rules.Approval) bool { return within(a.Path) })
}

// deletes reports whether the line was admitted to delete a folder with all that is in it.
func (l Line) deletes(dir string) bool {
	return slices.ContainsFunc(l.Admitted, func(a rules.Approval) bool {
		return a.Kind == shellparse.Delete && a.Reach == shellparse.Tree && fspath.Host().Within(dir, a.Path)
	})
}

const outsideRule = "files.outside-project"

// grantAdmitted makes the accesses possible that the verdict has admitted. A plain line gets them all, since it
// does nothing else. Any other line gets none that would expose a secret or a protected file to unknown code.
func (p *planner) grantAdmitted() {
	line := p.request.Line
	mayOpen := func(r Region) bool {
		return line.Plain || r.Access == ReadOnly && (r.Rule == outsideRule || strings.HasSuffix(r.Rule, ":default"))
	}
	for _, a := range line.Admitted {
		info, err := os.Lstat(a.Path)
		isFile := err == nil && info.Mode().IsRegular()
		switch {
		case a.Reach == shellparse.Somewhere:
		case a.Kind == shellparse.Read:
			if region := p.at(a.Path); line.Plain && isFile && region.Access == Hidden {
				p.set(a.Path, ReadOnly, region.Rule)
			}
		case err != nil:
			if a.Kind != shellparse.Delete {
				p.admitInto(a.Path, mayOpen)
			}
		case a.Kind == shellparse.Delete || isFile:
			// An editor replaces a file, which takes its folder.
			if a.Kind == shellparse.Delete || line.Known {
				p.admitInto(a.Path, mayOpen)
			}
			p.release(a, mayOpen)
		}
	}
	for _, tree := range p.trees {
		if top := tree.Workspace.Root; !line.Plain && top != p.ws.Root && line.deletes(top) {
			p.refuse("the work tree %s has files that are protected while other programs run, so only a part of it "+
				"would be removed. Remove it on a line of its own", phrase.Path(p.ws, top))
		}
	}
}

// admitInto lets the command make and remove entries in the folder of a path.
func (p *planner) admitInto(path string, mayOpen func(Region) bool) {
	parent := existingParent(path)
	p.admits[parent] = p.request.Line.Known
	if region := p.at(parent); region.Access == ReadOnly && mayOpen(region) {
		p.setFolderOnly(parent, Writable, "")
	}
}

// release makes an existing path writable, and for the deletion of a tree all that is under it.
func (p *planner) release(a rules.Approval, mayOpen func(Region) bool) {
	paths := []string{a.Path}
	if a.Kind == shellparse.Delete && a.Reach == shellparse.Tree {
		for path := range p.regions {
			if fspath.Host().Within(path, a.Path) {
				paths = append(paths, path)
			}
		}
		for path := range p.pinned {
			if p.request.Line.Plain && fspath.Host().Within(path, a.Path) {
				delete(p.pinned, path)
			}
		}
	}
	for _, path := range paths {
		if region := p.at(path); region.Access != Writable && mayOpen(region) {
			p.set(path, Writable, "")
		}
	}
	if p.request.Line.Plain {
		delete(p.pinned, a.Path)
	}
}

func existingParent(path string) string {
	parent := filepath.Dir(path)
	for !exists(parent) {
		parent = filepath.Dir(parent)
	}
	return parent
}
