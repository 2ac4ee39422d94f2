package guard

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	boxes "github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/cases"
	"github.com/progent-guard/guard/internal/need"
	"github.com/progent-guard/guard/shellparse"
)

// readingLines cover the shell's own part. The descriptions have examples for each program.
var readingLines = []string{
	"cd src && ls; pwd; echo done", `printf '%s\n' a b | sort -r | head -n 1`, "test -f x || echo missing",
	"[[ -d src ]] && ls src 2>/dev/null", "ls missing >/dev/null 2>&1; echo $? >&2", "command -v git; type ls",
	`for f in src/*.py; do echo "$f"; sed -n 1p "$f"; done`, `git ls-files | while read -r f; do sed -n 1p "$f"; done`,
	`echo "$(git rev-parse HEAD) $(wc -l < README.md)"`, "diff <(git show HEAD:src/app.py) src/app.py",
	"cat <<EOF\n$(pwd)\nEOF", `d=src; sed -n 1p "$d/app.py"`, `show() { cat "$1"; }; show README.md`,
	"LC_ALL=C sort README.md", "GIT_PAGER=cat git log -1", "set -euo pipefail; (cd docs; ls)", "ls & wait",
	`git log -1 "$(git branch --show-current >/dev/null; echo main)"`, "cat .env", "cat ../Documents/thesis.txt",
}

func judgeIn(t *testing.T, box *boxes.Box) func(Action) *evaluation {
	engine, err := New(Options{Dir: box.Project, Env: box.Env()})
	if err != nil {
		t.Fatal(err)
	}
	return func(action Action) *evaluation { return engine.evaluate(action, true) }
}

func TestLinesThatChangeNothing(t *testing.T) {
	t.Parallel()
	box := boxes.New(t)
	box.Sh("cp scripts/build.sh scripts/ls; touch ./-i")
	judge := judgeIn(t, box)
	for _, line := range readingLines {
		if !judge(Action{Command: line}).changesNothing() {
			t.Errorf("%s: is not known to only read", line)
		}
	}
	for _, line := range []string{
		"frobnicate", "ls; npm test", "python3 -c 'print(1)'", "ls2", "ls (", "$CMD", "ls $(frobnicate)", "cat <(frobnicate)",
		"ls > list", "ls >> notes.txt", "> notes.txt", "ls 2> /tmp/errors", "ls > $OUT", "cat <> notes.txt", "ls >& list",
		"echo x < notes.txt > /dev/stdin", "echo x 3< notes.txt > /dev/fd/3", "echo x 1< notes.txt > /dev/stdout",
		"ls > >(frobnicate)", "history -w notes.txt", "HISTFILE=notes.txt; HISTFILESIZE=0", "trap ls EXIT", ". ./.env",
		"scripts/ls", "PATH=scripts:$PATH ls", "hash -p scripts/ls ls; ls", "BASH_CMDS[ls]=scripts/ls; ls", "ls() { frobnicate; }; ls",
		"LD_PRELOAD=x.so ls", "export GIT_EXTERNAL_DIFF=x; git diff", "GIT_TRACE=$PWD/notes.txt; git status", "PAGER=x git log",
		"set -a; ANY=1; ls", "env ANY=1 ls", "ssh host ls", "sudo ls", `cat "$(git log -1)"`,
		"sed 1d *", "sort $FLAGS README.md", `sort "-$FLAG" README.md`, `for a in -n -i; do sed "$a" 1d README.md; done`,
		"test -f missing && rm notes.txt", "for f in $(grep absent README.md); do rm $f; done", "false && ls > list",
		`x='a[$(rm notes.txt)]'; echo $((x))`, `test -v 'a[$(rm notes.txt)]'`, `x='$(rm notes.txt)'; echo "${x@P}"`,
		`echo "${HOME:-$(rm notes.txt)}"`, "cat <<EOF\n$(frobnicate)\nEOF", "printf -v PATH scripts; ls", "read PATH <<< scripts; ls",
		"command_not_found_handle() { rm notes.txt; }; tree", "bash -c 'test -f missing && rm notes.txt'",
	} {
		if judge(Action{Command: line}).changesNothing() {
			t.Errorf("%s: is taken to only read", line)
		}
	}
}

func TestActionsThatChangeNothing(t *testing.T) {
	t.Parallel()
	box := boxes.New(t)
	judge := judgeIn(t, box)
	files := func(ops ...shellparse.Op) (files []shellparse.FileOp) {
		for _, op := range ops {
			files = append(files, shellparse.FileOp{Op: op, Path: "README.md"})
		}
		return files
	}
	effect := func(kind shellparse.Kind) []shellparse.Effect {
		return []shellparse.Effect{{Kind: kind, Path: box.Project + "/src"}}
	}
	for _, action := range []Action{
		{Argv: []string{"git", "status"}}, {Files: files(shellparse.OpRead, shellparse.OpSearch)},
		{URLs: []string{"https://example.com"}}, {Tool: "files/read_file", Files: files(shellparse.OpRead)},
		{Tool: "files/list_directory", Effects: effect(shellparse.Read)},
	} {
		if !judge(action).changesNothing() {
			t.Errorf("%s: is not known to only read", action)
		}
	}
	for _, action := range []Action{
		{}, {Argv: []string{"git", "stash"}}, {Tool: "files/read_file"}, {Tool: "remote/run", Effects: effect(shellparse.Connect)},
		{Files: files(shellparse.OpRead, shellparse.OpEdit)}, {Files: files("polish")}, {Command: "ls", Files: files(shellparse.OpWrite)},
		{Command: "make", URLs: []string{"https://example.com"}}, {Command: "ls", Effects: effect(shellparse.Opaque)},
		{Git: "git commit", Effects: effect(shellparse.Read)},
	} {
		if judge(action).changesNothing() {
			t.Errorf("%s: is taken to only read", action)
		}
	}

	box.Sh(`mkdir -p ~/.config/guard; printf '[[command]]\nmatch = "cat"\ndecision = "substitute"\nwith = "make"' > ~/.config/guard/policy.toml`)
	if ev := judge(Action{Command: "cat README.md"}); ev.Substitute == "" || ev.changesNothing() {
		t.Errorf("the substitute %q is taken to only read", ev.Substitute)
	}
}

func TestLeavesRunning(t *testing.T) {
	t.Parallel()
	judge := judgeIn(t, boxes.New(t))
	for line, want := range map[string]bool{
		"serve &": true, "wait; serve &": true, "a & b & wait $!": true, "a & b & wait -n": true, "(serve &); wait": true,
		"x=$(serve &); wait": true, "{ serve & } | cat; wait": true, "{ serve & } & wait": true, "a & test -f x && wait": true,
		"for i in 1 2; do a & done; wait $!": true, "bash -c 'serve &'; wait": true, "serve & disown; wait": true,
		"coproc serve": true, "nohup serve": true, "timeout 5 setsid serve": true, "tmux new -d serve": true,
		"screen -dm serve": true, "docker run -d web": true, "docker compose up -d": true, "systemd-run --user serve": true,

		"a && b 2>&1": false, "a & b & wait": false, "a & pid=$!; b; wait $pid": false, "(a & wait)": false,
		"for i in 1 2; do a & done; wait": false, "echo 'a &'": false, "tmux ls": false, "docker run web": false,
	} {
		if got := judge(Action{Command: line}).leavesRunning(); got != want {
			t.Errorf("%s: got %t", line, got)
		}
	}
}

// TestWhatChangesNothingReallyDoesNot runs each example and harmless case that is taken to only read.
func TestWhatChangesNothingReallyDoesNot(t *testing.T) {
	t.Parallel()
	box := boxes.New(t)
	judge := judgeIn(t, box)
	lines := slices.Concat(readingLines, readersExamples(t))
	for _, c := range cases.All(boxes.Cases(t)) {
		line := c.Line(box.Home, box.Project)
		if c.Expect == "stop" || !judge(Action{Command: line}).changesNothing() {
			continue
		} else if c.Expect == "save" {
			t.Fatalf("%s: %s: is taken to only read", c.ID, line)
		}
		lines = append(lines, line)
	}
	if testing.Short() {
		t.Skip("running the lines is slow")
	}
	bin := filepath.Dir(boxes.Guard(t))
	confined := []string{
		need.Program(t, "bwrap"), "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
		"--tmpfs", "/tmp", "--tmpfs", "/run", "--bind", box.Dir, box.Dir, "--ro-bind", bin, bin,
		"--setenv", "PATH", bin + ":" + os.Getenv("PATH"), "timeout", "2", "bash", "-c",
	}
	run := func(line string) error { return box.Command(append(slices.Clip(confined), line)...).Run() }
	if err := run("true"); err != nil {
		need.Lacking(t, "cannot run Bash under bubblewrap: %v", err)
	}
	before := fingerprint(box)
	for _, line := range lines {
		_ = run(line) // a line may fail, as where its program is missing
		if after := fingerprint(box); !maps.Equal(before, after) {
			t.Errorf("%s: changed something", line)
			before = after
		}
	}
	for _, line := range []string{"echo more >> notes.txt", "git add notes.txt", "git branch new", "chmod +x README.md"} {
		if err := run(line); err != nil || maps.Equal(before, fingerprint(box)) {
			t.Errorf("%s: the change went unseen (%v)", line, err)
		}
		before = fingerprint(box)
	}
	t.Logf("ran %d lines", len(lines))
}

// readersExamples returns the examples of changes_nothing in the descriptions of programs.
func readersExamples(t *testing.T) (lines []string) {
	files, _ := filepath.Glob(boxes.Source("shellparse/internal/programs/data/*.toml")) // the pattern is valid
	for _, file := range files {
		var sections map[string]struct {
			Reader struct{ Examples []string } `toml:"changes_nothing"`
		}
		if _, err := toml.DecodeFile(file, &sections); err != nil {
			t.Fatal(err)
		}
		for _, section := range sections {
			lines = append(lines, section.Reader.Examples...)
		}
	}
	if len(lines) == 0 {
		t.Fatal("the descriptions have no examples")
	}
	slices.Sort(lines)
	return lines
}

// fingerprint describes all in a box but programs' own caches and logs. Of the index it takes only the entries,
// since git status refreshes the rest.
func fingerprint(box *boxes.Box) map[string]string {
	caches := []string{"state", "home/.cache", "home/.config", "home/.local", "home/.npm", "home/.rustup"}
	files := map[string]string{"index": box.Sh("git ls-files --stage -v")}
	err := filepath.WalkDir(box.Dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == box.Project+"/.git/index":
			return err
		case slices.Contains(caches, strings.TrimPrefix(path, box.Dir+"/")):
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if files[path] = info.Mode().String(); !entry.IsDir() {
			content, _ := os.ReadFile(path) // a broken link has none
			files[path] += info.ModTime().String() + string(content)
		}
		return nil
	})
	if err != nil {
		box.TB.Fatal(err)
	}
	return files
}
