package sandbox

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
)

// An opening is a set of protected paths that a checkout may change. git's hooks run meanwhile, so
// afterwards the paths must hold only what git has put there.
type opening struct {
	repo  *workspace.Repo
	paths []string
	// closed are the regions as they would be without the opening, and kept the paths that stay so.
	closed regions
	kept   []string
	// changes are the files that differed from git's index at the start, and edits their content.
	changes map[string]string
	edits   map[string][]byte
}

// openForGit makes protected paths writable. What git does not track stays as it is, and so does a hidden
// file unless git would show the same content anyway.
func (p *planner) openForGit(repo *workspace.Repo, paths []string, tracked map[string]string, closed regions) (o opening, err error) {
	o = opening{repo: repo, paths: paths, closed: closed, edits: map[string][]byte{}}
	if o.changes, err = status(p.ws, repo, paths); err != nil {
		return o, err
	}
	for path, code := range o.changes {
		if isUntracked(code) {
			o.kept = append(o.kept, path)
		} else if text, err := state.ReadFile(path); err == nil {
			o.edits[path] = text
		}
	}
	for path, object := range tracked {
		if p.at(path).Access == Hidden && exists(path) && !workspace.HasContent(path, object) {
			o.kept = append(o.kept, path)
		}
	}
	for _, path := range o.kept {
		if region := p.at(path); region.Access != Writable && workspace.Resolve(path) == path {
			p.set(path, region.Access, region.Rule)
		}
	}
	for path := range p.regions {
		if o.covers(path) && p.ws.RepoOf(filepath.Dir(path)) == repo && !strings.Contains(path+"/", "/.git/") {
			p.set(path, Writable, "")
		}
	}
	maps.DeleteFunc(p.pinned, func(path string, _ bool) bool { return o.covers(path) })
	return o, nil
}

func (o opening) covers(path string) bool {
	holds := func(dir string) bool { return fspath.Host().Within(path, dir) }
	return slices.ContainsFunc(o.paths, holds) && !slices.ContainsFunc(o.kept, holds)
}

// status returns git's two letters for each file, at or under the paths, that is not as in the index.
// Files with a conflict are among them.
func status(ws *workspace.Workspace, repo *workspace.Repo, paths []string) (map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	args := []string{"status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--"}
	out, err := ws.Git(repo.Top, append(args, pathspecs(repo, paths)...)...)
	codes := map[string]string{}
	for _, record := range workspace.Records(out) {
		if len(record) > 3 {
			codes[filepath.Join(repo.Top, record[3:])] = record[:2]
		}
	}
	return codes, err
}

func isUntracked(code string) bool { return code == "??" || code == "!!" }

// closeOpening takes back the changes to an opening's paths that are not git's.
func (s *Sandbox) closeOpening(o opening, notify notifier) {
	ws := workspace.Open(o.repo.Top, s.ws.Environ()) // the earlier one has cached git's answers
	changes, err := status(ws, o.repo, o.paths)
	if err != nil {
		notify("%s could be changed by this command, and cannot be checked: %v", s.list(o.paths), err)
	}
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		code, region := changes[path], o.closed.at(path)
		if region.Access == Writable && code[1] != 'D' || !o.covers(path) || o.isAccountedFor(ws, path, code) {
			continue
		}
		if exists(firstLink(path)) {
			s.moveAside(Region{path, region.Access, region.Rule}, "changed", notify)
		}
		if isUntracked(code) || exists(path) { // what could not be set aside may be a person's edit
			continue
		}
		if err := o.restore(ws, path); err != nil {
			notify("cannot put back %s: %v", phrase.Path(s.ws, path), err)
		} else {
			notify("%s is protected, and has been put back", phrase.Path(s.ws, path))
		}
	}
}

// isAccountedFor reports whether a file is as it was, or as git has written it.
func (o opening) isAccountedFor(ws *workspace.Workspace, path, code string) bool {
	if code[1] == ' ' || strings.Contains(code, "U") || code == "AA" || code == "DD" {
		return true
	}
	text, err := state.ReadFile(path)
	if err != nil || workspace.Resolve(path) != path {
		return code[1] == 'D' && o.changes[path] == code
	}
	if edit, edited := o.edits[path]; edited && bytes.Equal(text, edit) {
		return true
	}
	// What a stash brings is not in the index, but git has it as an object.
	git := ws.GitIn(o.repo.Top)
	object, _ := git.WithInput(bytes.NewReader(text)).Run("hash-object", "--stdin")
	if _, err := git.Run("cat-file", "-e", strings.TrimSpace(object)); err == nil && len(text) > 0 {
		return true
	}
	// guard runs no filter, so it cannot check a file that passes through one, as with Git LFS.
	filter, _ := git.Run("check-attr", "filter", "--", o.repo.Rel(path))
	return !isUntracked(code) && !strings.HasPrefix(o.closed.at(path).Rule, "guard.") &&
		filter != "" && !strings.HasSuffix(filter, ": unspecified\n")
}

// restore writes a file as git has it, or with the uncommitted edit that it had at the start.
func (o opening) restore(ws *workspace.Workspace, path string) error {
	name := o.repo.Rel(path)
	_, err := ws.GitIn(o.repo.Top).WithEnv(o.repo.Env()...).Run("checkout-index", "--force", "--index", "--", name)
	edit, edited := o.edits[path]
	if err != nil || !edited {
		return err
	}
	root, err := os.OpenRoot(o.repo.Top)
	if err != nil {
		return err
	}
	return errors.Join(root.WriteFile(name, edit, 0o644), root.Close())
}

// isCheckedOut reports whether a new file is one that a checkout of a known line has brought.
func (s *Sandbox) isCheckedOut(path string) bool {
	repo := s.ws.RepoOf(filepath.Dir(path))
	if line := s.request.Line; !line.Known || len(line.Checkouts) == 0 || repo == nil || strings.Contains(path, "/.git/") {
		return false
	}
	ws := workspace.Open(repo.Top, s.ws.Environ())
	changes, err := status(ws, repo, []string{firstLink(path)})
	for _, code := range changes {
		if isUntracked(code) || !(opening{repo: repo}).isAccountedFor(ws, path, code) {
			return false
		}
	}
	return err == nil
}
