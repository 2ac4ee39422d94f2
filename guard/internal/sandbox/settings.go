package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/sandbox/gitconfig"
	"github.com/progent-guard/guard/rules"
)

const worktreeConfig = "config.worktree"

// gitDirs returns a repository's folder, and those of its work trees and submodules at any depth.
func gitDirs(dir string) []string {
	found := []string{dir}
	var search func(parent string)
	search = func(parent string) {
		entries, _ := os.ReadDir(parent) // most repositories have none
		for _, entry := range entries {
			switch path := filepath.Join(parent, entry.Name()); {
			case !entry.IsDir():
			case exists(path + "/HEAD"):
				found = append(found, gitDirs(path)...)
			default:
				search(path) // a submodule's name can have slashes
			}
		}
	}
	search(dir + "/worktrees")
	search(dir + "/modules")
	return found
}

// settingsFiles returns the existing files of settings of the project's repository.
func (s *Sandbox) settingsFiles() (files []string) {
	if s.ws.Repo == nil || s.ws.Repo.Top != s.ws.Root {
		return nil
	}
	for _, dir := range gitDirs(s.ws.Repo.CommonDir) {
		files = append(files, matches(dir+"/config")...)
		files = append(files, matches(dir+"/"+worktreeConfig)...)
	}
	return files
}

// copySettings gives a line that may change git's settings a copy of each file. Where that fails, git will
// report that the file is read-only.
func (s *Sandbox) copySettings(plan *Plan) {
	files := slices.DeleteFunc(slices.Clone(plan.settings), func(file string) bool {
		region := plan.regions.at(s.facts.Resolve(file))
		return region.Access != ReadOnly || region.Rule != gitRule || plan.regions.at(filepath.Dir(file)).Access != Writable
	})
	temps := slices.DeleteFunc(s.ws.Folders(rules.Temp), func(dir string) bool {
		return !isFolder(dir) || plan.regions.at(dir).Access != Writable || s.ws.Place(dir) != rules.Temp
	})
	if s.request.Line.Settings == nil || len(files) == 0 || len(temps) == 0 {
		return
	}
	dir, err := os.MkdirTemp(temps[0], "guard-git-")
	if err != nil {
		return
	}
	plan.copiesDir = dir
	for i, file := range files {
		if copied, err := gitconfig.NewCopy(s.ws.Resolve(file), filepath.Join(dir, "config"+strconv.Itoa(i))); err == nil {
			plan.Copies = append(plan.Copies, copied)
		}
	}
}

// keepSettings carries over the harmless changes to git's settings, and sets aside a new file that has others.
func (s *Sandbox) keepSettings(plan *Plan, notify notifier) {
	filter := gitconfig.Filter{Workspace: s.ws, Scratch: s.stateDir}
	if admitted := s.request.Line.Settings; admitted != nil {
		filter.Admitted = *admitted
	}
	for _, copied := range plan.Copies {
		name := phrase.Path(s.ws, copied.File)
		dropped, err := copied.Keep(filter)
		if err != nil {
			notify("the changes to %s were not kept: %v", name, err)
		} else if len(dropped) > 0 {
			notify("the change to %s in %s was not kept, since such a setting can run code later (rule %s). "+
				"To have it judged, make it with `git config KEY VALUE`", display.List(dropped, maxNames), name, gitRule)
		}
	}
	if !slices.ContainsFunc(plan.Copies, gitconfig.Copy.InUse) {
		plan.removeCopies()
	}
	if len(plan.settings) == 0 || plan.regions.at(s.facts.Resolve(plan.settings[0])).Access == Writable {
		return // the settings are not protected
	}
	for _, file := range s.settingsFiles() {
		if slices.Contains(plan.settings, file) {
			continue
		}
		if keys, err := filter.Objections(file); err != nil || len(keys) > 0 {
			s.moveAside(Region{file, ReadOnly, gitRule}, "created", notify)
		}
	}
}

func (p *Plan) removeCopies() {
	if p.copiesDir != "" {
		_ = os.RemoveAll(p.copiesDir) // it is in a temp folder
	}
}
