//go:build linux

package rewind_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// program is the name under which the test binary makes random changes: tidy SEED COUNT FOLDER KIND...
const program = "tidy"

func runChanges(args []string) {
	seed, _ := strconv.ParseUint(args[0], 10, 64)
	count, _ := strconv.Atoi(args[1])
	c := &changer{Rand: rand.New(rand.NewPCG(seed, 0)), top: args[2]}
	kinds := map[string]func(){
		"create": c.create, "files": c.changeFile, "git": c.changeGit, "stage": c.stage, "wreck": c.wreck, "lock": c.lock,
		"collect": c.collect,
	}
	for range count {
		c.list()
		kinds[pick(c.Rand, args[3:]...)]()
	}
}

// A changer makes random changes under a folder, and prints them. Many fail, as a merge may, and that is no error.
// It never follows a symlink.
type changer struct {
	*rand.Rand
	top                        string
	all, files, folders, repos []string
}

func pick[T any](r *rand.Rand, among ...T) (one T) {
	if len(among) > 0 {
		one = among[r.IntN(len(among))]
	}
	return one
}

// Of these, .gitignore names the last three.
var names = []string{
	"a.txt", "b.py", "c.md", "src", "lib", "docs", "with space", "new\nline", "-dash", "bad\xff\xfe", "ünï", `q"uo'te\`,
	"*", "dos.crlf", "notes.local", "scratch", "data.sqlite",
}

const ignored = "*.local\nscratch\n*.sqlite\n"

func (c *changer) list() {
	c.all, c.files, c.folders, c.repos = nil, nil, nil, nil
	_ = filepath.WalkDir(c.top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil //nolint:nilerr // a folder may be locked
		case entry.Name() == ".git":
			if c.repos = append(c.repos, filepath.Dir(path)); entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir():
			c.folders = append(c.folders, path)
		case entry.Type().IsRegular():
			c.files = append(c.files, path)
		}
		if path != c.top {
			c.all = append(c.all, path)
		}
		return nil
	})
}

func (c *changer) did(what, path string, err error) {
	if err == nil {
		fmt.Printf("%s %q\n", what, path)
	}
}

func (c *changer) newPath() string {
	path := filepath.Join(pick(c.Rand, c.folders...), pick(c.Rand, names...))
	if _, err := os.Lstat(path); err == nil {
		path += strconv.Itoa(c.IntN(1000))
	}
	return path
}

func (c *changer) bytes(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(c.Uint32())
	}
	return data
}

func (c *changer) content() (data []byte) {
	switch c.IntN(30) {
	case 0:
		return c.bytes(1<<20 + c.IntN(1<<18))
	case 1, 2, 3:
		return c.bytes(c.IntN(20_000))
	case 4, 5:
		return []byte("the same as others\n")
	}
	end := pick(c.Rand, "\n", "\n", "\r\n")
	for range c.IntN(12) {
		data = fmt.Appendf(data, "line %d%s", c.IntN(1000), end)
	}
	return data
}

func (c *changer) create() { c.createAt(c.newPath()) }

func (c *changer) createAt(path string) {
	switch c.IntN(8) {
	case 0:
		c.did("mkdir", path, os.Mkdir(path, pick[fs.FileMode](c.Rand, 0o755, 0o700)))
	case 1, 2:
		if os.Mkdir(path, 0o755) == nil {
			c.did("mkdir with a file", path, os.WriteFile(filepath.Join(path, pick(c.Rand, names...)), c.content(), 0o644))
		}
	case 3:
		target := pick(c.Rand, pick(c.Rand, names...), ".", os.Getenv("HOME")+"/beside", os.Getenv("HOME")+"/beside/a.txt")
		c.did("symlink to "+strconv.Quote(target), path, os.Symlink(target, path))
	default:
		if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, pick[fs.FileMode](c.Rand, 0o644, 0o644, 0o755, 0o600)); err == nil {
			_, err = file.Write(c.content())
			c.did("create", path, err)
			_ = file.Close()
		}
	}
}

func (c *changer) changeFile() {
	file, path := pick(c.Rand, c.files...), pick(c.Rand, c.all...)
	info, err := os.Lstat(file)
	if err != nil {
		c.create()
		return
	}
	switch c.IntN(12) {
	case 0, 1:
		c.did("write", file, os.WriteFile(file, c.content(), 0))
	case 2:
		c.did("truncate", file, os.Truncate(file, pick(c.Rand, 0, info.Size()/2)))
	case 3:
		if os.WriteFile(file, c.bytes(int(info.Size())), 0) == nil {
			c.did("rewrite with the same size and mtime", file, os.Chtimes(file, info.ModTime(), info.ModTime()))
		}
	case 4:
		c.did("delete", path, os.RemoveAll(path))
	case 5:
		to := pick(c.Rand, c.newPath(), c.newPath(), file)
		c.did("rename "+strconv.Quote(path)+" to", to, os.Rename(path, to))
	case 6:
		c.chmod(file, 0o644, 0o755, 0o600, 0o666, 0o755|fs.ModeSetuid)
	case 7:
		c.chmod(pick(c.Rand, c.folders...), 0o755, 0o700, 0o775|fs.ModeSetgid, 0o777|fs.ModeSticky)
	case 8:
		c.did("delete", path, os.RemoveAll(path))
		c.createAt(path)
	case 9:
		to := c.newPath()
		if c.top == "." { // else it could tie one session's file to another's
			c.did("hard link "+strconv.Quote(file)+" as", to, os.Link(file, to))
		}
	default:
		c.create()
	}
}

func (c *changer) chmod(path string, modes ...fs.FileMode) {
	mode := pick(c.Rand, modes...)
	c.did("chmod "+mode.String(), path, os.Chmod(path, mode))
}

// lock takes permissions that the owner needs, or gives them back.
func (c *changer) lock() {
	if folder := pick(c.Rand, c.folders...); folder != c.top && c.IntN(2) == 0 {
		c.chmod(folder, 0o555, 0o500, 0o000, 0o300, 0o600, 0o755)
	} else {
		c.chmod(pick(c.Rand, c.files...), 0o444, 0o400, 0o000, 0o200, 0o644)
	}
}

func (c *changer) git(dir string, args ...string) {
	cmd := exec.Command("git", args...)
	date := fmt.Sprintf("@%d +0000", 1_700_000_000+c.IntN(10_000_000))
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date, "GIT_LITERAL_PATHSPECS=1")
	fmt.Printf("in %q: git %q: %v\n", dir, args, cmd.Run())
}

func (c *changer) stage() {
	path := pick(c.Rand, c.files...)
	c.git(filepath.Dir(path), append(pick(c.Rand,
		[]string{"add"}, []string{"add", "-f"}, []string{"add", "-N"}, []string{"add", "-N"}, []string{"rm", "-qf"},
		[]string{"rm", "-qf", "--cached"}, []string{"update-index", "--assume-unchanged"},
		[]string{"update-index", "--skip-worktree"},
	), "--", filepath.Base(path))...)
}

func (c *changer) changeGit() {
	dir := pick(c.Rand, c.repos...)
	if dir == "" || c.IntN(30) == 0 {
		c.git(pick(c.Rand, c.top, pick(c.Rand, c.folders...)), "init", "-q")
		return
	}
	script := pick(c.Rand,
		"add -A", "add -A; commit -m all", "add -A; commit -m all", "commit -m staged", "commit -a --amend -m amended",
		"reset --hard", "reset --hard HEAD~", "reset --soft HEAD~", "reset", "checkout BRANCH", "checkout -f BRANCH",
		"checkout -B BRANCH", "checkout --detach", "checkout --orphan BRANCH", "branch BRANCH", "branch -D BRANCH",
		"branch -M BRANCH", "tag -f TAG", "tag -f -a -m note TAG", "tag -d TAG", "stash", "stash -u", "stash drop", "stash pop",
		"stash drop stash@{1}", "stash clear", "merge --no-edit BRANCH", "merge --abort", "rebase BRANCH", "rebase --abort",
		"cherry-pick BRANCH", "clean -ffdx", "pack-refs --all", "push origin HEAD", "update-index --split-index",
	)
	script = strings.NewReplacer("BRANCH", pick(c.Rand, "main", "side", "side", "x", "x/y", "o\"dd\xff"), "TAG", pick(c.Rand, "v1", "v2")).Replace(script)
	for command := range strings.SplitSeq(script, ";") {
		c.git(dir, strings.Fields(command)...)
	}
}

func (c *changer) collect() {
	for _, dir := range c.repos {
		c.git(dir, "reflog", "expire", "--expire=now", "--all")
		c.git(dir, "gc", "-q", "--prune=now")
	}
}

// wreck deletes or damages a git folder.
func (c *changer) wreck() {
	if len(c.repos) == 0 {
		return
	}
	dir := filepath.Join(pick(c.Rand, c.repos...), ".git")
	switch c.IntN(3) {
	case 0:
		c.did("delete", dir, os.RemoveAll(dir))
	case 1:
		part := filepath.Join(dir, pick(c.Rand, "HEAD", "index", "refs", "objects", "objects/pack", "packed-refs", "logs", "modules"))
		c.did("delete", part, os.RemoveAll(part))
	default:
		part := filepath.Join(dir, pick(c.Rand, "HEAD", "index", "config", "packed-refs", "refs/heads/main"))
		c.did("garble", part, os.WriteFile(part, slices.Concat([]byte("garbage "), c.bytes(60)), 0o644))
	}
}
