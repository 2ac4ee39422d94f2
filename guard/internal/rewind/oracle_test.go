//go:build linux

package rewind_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A picture describes the home folder: each path by its name, and each part of a repository's state as
// "TOP/.git/PART". It is taken with none of guard's code.
type picture map[string]string

// damaged is the part that a repository has, instead of all others, if git cannot read it or finds fault with it.
const damaged = "/.git/(damaged)"

func (w *world) picture() picture {
	p := picture{}
	w.describe(p, w.Home, true)
	return p
}

// describe adds a path and all under it. If asksGit is not set, git's files are described like any others.
func (w *world) describe(p picture, path string, asksGit bool) {
	info, err := os.Lstat(path)
	check(w.t, err)
	name, mode := strings.TrimPrefix(path, w.Home+"/"), info.Mode()
	if mode.IsRegular() && mode&0o400 == 0 || mode.IsDir() && mode&0o500 != 0o500 {
		check(w.t, os.Chmod(path, mode|0o500))
		defer os.Chmod(path, mode) //nolint:errcheck // it has just worked
	}
	p[name] = mode.String()
	if !asksGit && !strings.HasPrefix(info.Name(), "sharedindex.") { // git touches that whenever it reads a split index
		p[name] += " " + info.ModTime().String()
	}
	if asksGit && info.Name() == ".git" {
		w.describeRepo(p, filepath.Dir(path))
	}
	switch {
	case mode&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		check(w.t, err)
		p[name] += " " + target
	case mode.IsRegular():
		data, err := os.ReadFile(path)
		check(w.t, err)
		p[name] += fmt.Sprintf(" %d bytes %x", len(data), sha256.Sum256(data))
	case !asksGit || info.Name() != ".git":
		entries, err := os.ReadDir(path)
		check(w.t, err)
		for _, entry := range entries {
			w.describe(p, filepath.Join(path, entry.Name()), asksGit)
		}
	}
}

// statData is what git ls-files --debug prints before an entry's flags, which tell the intent to add.
var statData = regexp.MustCompile(`(?s)\n  ctime:.*?flags: (?:([246])[0-9a-f]{7}|[0-9a-f]+)`)

func (w *world) describeRepo(p picture, top string) {
	name, parts, failure := strings.TrimPrefix(top, w.Home+"/"), picture{}, ""
	git := func(args ...string) string {
		if failure != "" {
			return ""
		}
		cmd, complaint := w.Command(append([]string{"git", "--git-dir=" + top + "/.git", "--work-tree=" + top}, args...)...), &strings.Builder{}
		cmd.Dir, cmd.Stderr = top, complaint
		out, err := cmd.Output()
		if err != nil {
			failure = fmt.Sprintf("git %s: %v: %s%s", args[0], err, out, complaint)
		}
		return string(out)
	}
	dir := strings.TrimSuffix(git("rev-parse", "--absolute-git-dir"), "\n")
	git("fsck", "--no-dangling", "--no-progress", "--connectivity-only")
	parts["refs"] = git("for-each-ref", "--format=%(refname) %(objectname) %(upstream)", "refs/heads", "refs/tags")
	parts["stashes"] = git("log", "-g", "--ignore-missing", "--date=raw", "--format=%H %gd %gn %gs", "refs/stash", "--")
	parts["index"] = statData.ReplaceAllString(git("ls-files", "--stage", "-v", "--debug"), " $1")
	if failure != "" {
		p[name+damaged] = failure
		return
	}
	for _, file := range []string{"HEAD", "config", "MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge/orig-head"} {
		if data, err := os.ReadFile(filepath.Join(dir, file)); err == nil {
			parts[file] = string(data)
		}
	}
	for part, value := range parts {
		p[name+"/.git/"+part] = value
	}
}

// entryPath returns the name of the path in a line of an index.
func entryPath(index, line string) string {
	_, path, _ := strings.Cut(line[:max(strings.LastIndex(line, " "), 0)], "\t")
	if unquoted, err := strconv.Unquote(path); err == nil {
		path = unquoted
	}
	return strings.TrimSuffix(index, ".git/index") + path
}

// differences lists how got differs from p. A repository that was damaged need not be damaged again.
func (p picture) differences(got picture) (lines []string) {
	all := maps.Clone(p)
	maps.Copy(all, got)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		top, _, isPart := strings.Cut(name, "/.git/")
		if p[name] == got[name] || isPart && (p[top+damaged] != "" || got[top+damaged] != "" && name != top+damaged) {
			continue
		}
		want, have := strings.Split(p[name], "\n"), strings.Split(got[name], "\n")
		lines = append(lines, fmt.Sprintf("%q:\n  want %q\n  got  %q", name, without(want, have), without(have, want)))
	}
	return lines
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// with returns p with all at and under a name as it is in other.
func (p picture) with(other picture, dir string) picture {
	mixed := maps.Clone(p)
	maps.DeleteFunc(mixed, func(name, _ string) bool { return within(name, dir) })
	for name, value := range other {
		if within(name, dir) {
			mixed[name] = value
		}
	}
	return mixed
}

// where returns the part of p whose names pass a test.
func (p picture) where(keep func(name string) bool) picture {
	part := maps.Clone(p)
	maps.DeleteFunc(part, func(name, _ string) bool { return !keep(name) })
	return part
}

func within(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

func isFile(name string) bool { return !strings.Contains(name, "/.git/") }

// same ends the test unless two pictures agree.
func (w *world) same(when string, want, got picture) {
	w.t.Helper()
	if lines := want.differences(got); lines != nil {
		w.t.Fatalf("%s:\n%s", when, strings.Join(lines[:min(len(lines), 8)], "\n"))
	}
}
