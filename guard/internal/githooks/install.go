// Package githooks installs guard in git's pre-commit, pre-push and pre-rebase hooks, and computes the effects
// of the operation that calls them.
//
// [Install] adds a delimited block of shell to each hook, keeping what the hook already does. A hook that
// cannot be edited is moved to a backup folder and called from a new script (script.go). [Effects]
// reads the staged changes or the commits involved through package history, so the result does not depend on
// how the git command was typed.
package githooks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
)

// The hooks that guard answers.
const (
	PreCommit = "pre-commit"
	PrePush   = "pre-push"
	PreRebase = "pre-rebase"
)

var hookNames = []string{PreCommit, PrePush, PreRebase}

// ErrNoRepository is returned outside a git repository.
var ErrNoRepository = errors.New("this folder is not in a git repository")

// A Hook is the state of one of git's hooks.
type Hook struct {
	Name string
	// File is the script that calls guard, or would.
	File string
	// Program is the guard binary that File calls, or "" if it calls none.
	Program string
	// Changed reports whether Install or Uninstall modified the hook.
	Changed bool
	// Problem says why guard would not run. Only Inspect sets it.
	Problem string
}

// Install makes each hook call program, an absolute path, before its existing commands. The notes are for the user.
func Install(ws *workspace.Workspace, program string) (hooks []Hook, notes []string, err error) {
	f, err := findFolder(ws)
	if err != nil {
		return nil, nil, err
	}
	switch {
	case fspath.Host().Within(f.dir, ws.Repo.CommonDir):
	case fspath.Host().Within(f.dir, ws.Repo.Top):
		program = "guard"
		notes = append(notes, "The hooks are in the work tree, so they call the guard on PATH. "+
			"Other work trees get them once they are committed.")
	default:
		notes = append(notes,
			fmt.Sprintf("core.hooksPath is %s, so the hooks run in every repository that uses this folder.", f.dir))
	}
	hooks, err = f.each(func(hook *Hook) (err error) {
		hook.Program = filepath.ToSlash(program) // Git for Windows runs hooks in its own sh
		hook.Changed, err = f.install(*hook)
		return err
	})
	if slices.ContainsFunc(hooks, func(hook Hook) bool { return strings.Contains(readText(hook.File), "lefthook") }) {
		notes = append(notes, "lefthook writes its hooks anew: "+
			"call `guard git-hook` from lefthook.yml instead (docs/git-and-ci.md).")
	}
	return hooks, notes, err
}

// Uninstall restores the hooks to their state before Install.
func Uninstall(ws *workspace.Workspace) ([]Hook, error) {
	f, err := findFolder(ws)
	if err != nil {
		return nil, err
	}
	hooks, err := f.each(func(hook *Hook) error {
		// A hook manager may have come or gone since Install, and moved the script.
		entry := filepath.Join(f.dir, hook.Name)
		for _, file := range []string{hook.File, entry, entry + ".legacy"} {
			changed, err := uninstall(file)
			if err != nil {
				return err
			}
			if changed {
				hook.File, hook.Changed = file, true
			}
		}
		return nil
	})
	f.removeEmptyBackup()
	return hooks, err
}

// Inspect reports for each hook whether it would run guard.
func Inspect(ws *workspace.Workspace) ([]Hook, error) {
	f, err := findFolder(ws)
	if err != nil {
		return nil, err
	}
	return f.each(func(hook *Hook) error {
		entry := filepath.Join(f.dir, hook.Name)
		if hook.Program = programIn(readText(hook.File), hook.Name); hook.Program == "" {
			hook.Problem = "it does not call guard"
		} else if !executable(entry) {
			hook.Problem = entry + " is not executable, so git skips it"
		} else if _, err := exec.LookPath(hook.Program); err != nil {
			hook.Problem = "it calls " + hook.Program + ", which cannot be run"
		}
		return nil
	})
}

// A folder is where git looks for hooks.
type folder struct {
	dir string
	// husky is set if husky manages the folder. Its hooks only call the scripts in the folder above.
	husky bool
}

func findFolder(ws *workspace.Workspace) (folder, error) {
	if ws.Repo == nil {
		return folder{}, ErrNoRepository
	}
	out, err := ws.Git(ws.Repo.Top, "rev-parse", "--git-path", "hooks")
	if err != nil {
		return folder{}, err
	}
	dir := strings.TrimSuffix(out, "\n")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(ws.Repo.Top, dir)
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return folder{}, fmt.Errorf("git runs no hooks here, since %s is not a folder: check core.hooksPath", dir)
	}
	dir = workspace.Resolve(dir)
	husky := filepath.Base(dir) == "_" && strings.Contains(readText(filepath.Join(dir, "h")), "husky")
	return folder{dir: dir, husky: husky}, nil
}

func (f folder) each(visit func(*Hook) error) ([]Hook, error) {
	var hooks []Hook
	for _, name := range hookNames {
		hook := Hook{Name: name, File: f.scriptFor(name)}
		if err := visit(&hook); err != nil {
			return hooks, fmt.Errorf("git's %s hook: %w", name, err)
		}
		hooks = append(hooks, hook)
	}
	return hooks, nil
}

// scriptFor returns the script to edit for a hook. A hook manager regenerates its own script, so then it is the
// script that the manager calls.
func (f folder) scriptFor(name string) string {
	file := filepath.Join(f.dir, name)
	switch {
	case f.husky:
		return filepath.Join(filepath.Dir(f.dir), name)
	case strings.Contains(readText(file), "# File generated by pre-commit") && executable(file):
		return file + ".legacy"
	}
	return file
}

func (f folder) install(hook Hook) (changed bool, err error) {
	lines := block(hook.Program, hook.Name)
	info, err := os.Lstat(hook.File)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(hook.File), 0o755); err != nil {
			return false, err
		}
		return true, state.WriteFile(hook.File, []byte(ownHeader+lines), 0o755)
	}
	if err != nil {
		return false, err
	}
	old, mode := readText(hook.File), info.Mode().Perm()
	ours := blockPattern.Get().MatchString(old)
	runs := f.husky || executable(hook.File)
	switch {
	case runs && programIn(old, hook.Name) != "" && (!ours || !info.Mode().IsRegular()):
		return false, nil // the user calls guard in their own way
	case info.Mode().IsRegular() && (ours || runs && old != "" && isShell(old)):
		script := withBlock(old, lines)
		if !runs {
			mode |= 0o100
		} else if script == old {
			return false, nil
		}
		return true, state.WriteFile(hook.File, []byte(script), mode)
	}
	return true, wrap(hook.File, ownHeader+lines)
}

func uninstall(file string) (changed bool, err error) {
	old := readText(file)
	script := blockPattern.Get().ReplaceAllLiteralString(old, "")
	info, err := os.Lstat(file)
	if script == old || err != nil || !info.Mode().IsRegular() {
		return false, nil
	}
	if script == ownHeader {
		return true, os.Remove(file)
	}
	if kept := wrappedHook(file, script); kept != "" {
		return true, unwrap(file, kept)
	}
	return true, state.WriteFile(file, []byte(script), info.Mode().Perm())
}

// readText returns a file's content, or "" if it cannot be read.
func readText(file string) string {
	data, _ := state.ReadFile(file)
	return string(data)
}

func executable(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && (info.Mode()&0o111 != 0 || !system.ModesGuardAccess)
}
