package guard

import (
	"strings"
	"testing"

	boxes "github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/cases"
	"github.com/progent-guard/guard/shellparse"
)

const approvals = `
command = [
  { match = ["npm test", "go test", "tail", "git log", "git commit", "npx tsc", "gofmt", "watch", "~/project/scripts/ok.sh"], decision = "allow", approve = true },
]
path = [{ match = "~/shared", access = "read", decision = "allow", approve = true }, { match = "~/project/docs", decision = "allow", approve = true }]
network = [{ match = "go.dev", decision = "allow", approve = true }]
tool = [{ match = "issues/list", decision = "allow", approve = true }]
`

// skipChecker returns a check of whether an action skips the agent's prompt under a user's policy.
func skipChecker(t *testing.T, policy string) (*boxes.Box, func(want bool, action Action)) {
	box := boxes.New(t)
	box.Sh(`mkdir -p ~/.config/guard ~/shared bare/objects; echo a > ~/shared/a; echo a > ~/private; ln -s /etc out; mkdir -p nested/a; ln -s /etc nested/a/out; ln -s /etc/hosts hosts
		mkdir planted; git init -q --separate-git-dir planted/store planted/tree; git worktree add -q --detach linked
		echo 'ref: refs/heads/main' > bare/HEAD; echo 'echo 1 > made.txt; frobnicate' > scripts/ok.sh; echo /etc/hosts > list
		cat > ~/.config/guard/policy.toml <<'END'
` + strings.ReplaceAll(policy, "~/project", box.Project) + "\nEND")
	judge := judgeIn(t, box)
	return box, func(want bool, action Action) {
		t.Helper()
		if got := judge(action); got.SkipsPrompt != want {
			t.Errorf("%v %s: skips the prompt: %t (%v; %s)", action.Shells, action, got.SkipsPrompt, got.Verdict, got.WhyPrompt)
		}
	}
}

var readsInProject = []string{
	"ls", "ls -la src", "cat src/*.py | head -n 20", `grep -rn "def " src --include='*.py' 2>/dev/null | sort -u`,
	"pwd && wc -l README.md; echo done", "find . -name '*.py' -type f", "git status", "git -C src log --oneline -5 2>&1 | head",
	"cd src && cat ../README.md", `d=src; sed -n 1,5p "$d/app.py"`, `for f in src/*.py; do echo "${f##*/}"; nl -ba "$f"; done`,
	"git ls-files src | xargs wc -l", "diff <(git show HEAD:src/app.py) src/app.py", `echo "at $(git rev-parse HEAD)"`,
	"grep -n /api/v1 README.md", "LC_ALL=C timeout 5 sort README.md", "bash -c 'ls | wc -l'", "set -euo pipefail; command -v git",
	"jq .name package.json", "awk '{print $1}' README.md", "python3 --version", "git -C linked status",
	"grep -R x src", "rg -L x src docs", `ls | wc -l; echo "${PIPESTATUS[0]}"`, "date -d yesterday +%F",
}

// neverSkips has what must not ride along, even with an approved command.
var neverSkips = []string{
	"frobnicate", "kill 1", "./ls", "$CMD", "ls $(frobnicate)", "cat $FILE", "test -f missing && frobnicate", "nohup ls", "sudo ls", "ssh host ls",
	// Writes.
	"cat README.md > copy", "ls >> notes.txt", "ls 2> docs/log", "ls | tee copy", "sort -o copy README.md", "sed -n 'w copy' README.md", "git branch new",
	"git diff --output=copy", "find . -name none -delete", "exec > copy", "> copy", "date -s now", "date 010100002020",
	"ls > debug.log", "ls > new.txt", "ls > ~/new.log", "ls > out/new.log", "ls > /tmp/conftest.py", "false && echo > new.log", "ls <> new.log",
	// Other code.
	"sort --compress-program=sh README.md", "rg --pre sh x", "find . -exec frobnicate ';'", "git -c core.pager=frobnicate log", "cd bare && git log",
	"git -C bare/objects log", "awk 'BEGIN{system(c)}'", "cargo --version", ". scripts/ok.sh", "eval ls", "trap ls EXIT", "ls &",
	`x=$(git log -1); echo $((x))`, `x=$(git log -1); echo ${a[x]}`, `x=$(git log -1); echo ${PWD:x}`, `x=$(git log -1); [[ $x -eq 1 ]]`,
	`x=$(git log -1); echo ${!x}`, `x=$(git log -1); echo "${x@P}"`, `test -v "$(git log -1)"`, `printf %d "$(git log -1)"`, `OPTIND=$(git log -1)`,
	// What alters this line's programs, or a later line's.
	"LD_PRELOAD=x.so ls", "PATH=scripts:$PATH ls", "env GIT_DIR=bare git log", "PATH=scripts", "path=scripts", "export A=1", "ls() { cat; }", "alias ls=rm",
	"for PATH in scripts; do :; done", "read PATH < list", "printf -v PATH scripts", "echo ${CDPATH:=/}", "set -a", "unset PATH", "PROMPT_COMMAND=x", "IFS=/", "cd", "cd ..", "cd -",
	// Reads outside the project.
	"cat /etc/hosts", "cat hosts", "ls out/", "ls ..", "ls ~", "ls out/../", "cat out/*", "echo /etc/*", "echo ~/*", "grep -R x out", "grep -R x nested", "cd nested && rg -L x", "cd nested && grep -R x", "find -L .", "rg -L x", "diff -r src docs",
	"wc --files0-from=list", "cat $(cat list)", "xargs cat < list", "cat < /etc/hosts", "echo $(< /etc/hosts)", "grep -f/etc/hosts README.md", "git -C .. status",
	"sed 'r /etc/hosts' README.md", `awk 'BEGIN{getline x < "/etc/hosts"; print x}'`, "git diff --no-index /etc/hosts README.md", "test -f ~/private", "tail ~/private",
	"env -C /etc ls", "stat /etc/hosts", "git config -l", "ps aux", "cat < /dev/tcp/localhost/1", "curl https://example.com", "gh pr view", "git ls-remote origin",
	"ls ~root", "ls ~+/..", "ls {src,/etc}", `ls $'\x2fetc'`, "ls /", "ls ?ut/", "ls .*", "ls /proc/self/cwd/..", "ls $HOME", "ls $OLDPWD", "sed -n 1r/etc/hosts README.md",
	"cd out && ls", "cd src/../..", "cd missing; ls ..", "find . -name hosts -exec cat {} +", "echo /etc | xargs ls", "bash -c 'ls $0' /etc", "sh -c 'ls ..'", "jq --rawfile a hosts -n .",
	"GOCACHE=~/shared go test", "env GOCACHE=/etc go test", "git -C planted/tree status", "git --git-dir=bare log", "echo $[x]", "echo `frobnicate`", "env -S 'ls /etc'", "timeout 5 env", "command ls /etc", "fd . /etc",
	// Secrets.
	"cat .en?", "cat < .env", "find . -name .env -exec cat {} +", "git grep --untracked =", "rg -uuu =", "sed 'r .env' README.md", `echo "$(< .env)"`, "while read l; do echo $l; done < .env",
	"cat .env", "tail .env", "date -f .env", "diff -N . docs", "grep -r = .", "env", "printenv", "set", "export -p", "echo $API_TOKEN", "jq -n env", "awk 'BEGIN{print ENVIRON[1]}'",
}

func inShell(dialect shellparse.Dialect, line string) Action {
	return Action{Command: line, Shells: []shellparse.Dialect{dialect}}
}

func onFile(op shellparse.Op, path string) Action {
	return Action{Files: []shellparse.FileOp{{Op: op, Path: path}}}
}

func TestApproveReads(t *testing.T) {
	t.Parallel()
	box, check := skipChecker(t, "approve_reads = true")
	for _, dialect := range []shellparse.Dialect{shellparse.Bash, shellparse.Zsh} {
		for _, line := range readsInProject {
			check(true, inShell(dialect, line))
		}
		for _, line := range neverSkips {
			check(false, inShell(dialect, line))
		}
	}
	for _, line := range []string{"ls *(e:frobnicate:)", "cat =(frobnicate)", "echo ${(e)x}", "echo $a[x]", "echo ${~x}", "< /etc/hosts", "ls =ls", "ls > copy > /dev/null", "ls ***/hosts", "setopt autocd", "COLUMNS=x ls",
		`echo "$[x]"`, `echo "$a[x]"`, "echo $#a[x]", "echo $+a[x]", "echo $~x", "echo $x:h", "echo src/*(+f)", "for f in src/*(e:f:); do :; done", "echo ${x:-$[y]}", "cat <<E\n$[x]\nE", "echo ${${x}[y]}",
	} {
		check(false, inShell(shellparse.Zsh, line))
	}
	check(true, Action{Command: "ls " + box.Project + "/src/*.py"})
	for _, line := range []string{"echo " + box.Home + "/*/src/*", "echo " + box.Project + "/*/../../*", "ls > new.log"} {
		check(false, Action{Command: line})
	}
	check(true, Action{Argv: []string{"git", "status"}})
	check(true, onFile(shellparse.OpRead, "README.md"))
	check(true, onFile(shellparse.OpSearch, "src"))
	for _, action := range []Action{
		onFile(shellparse.OpRead, "hosts"), onFile(shellparse.OpEdit, "README.md"), {Command: "ls", Dir: "/etc"}, {Tool: "files/read"},
		{URLs: []string{"https://example.com"}}, {Command: "npm test"}, inShell(shellparse.Cmd, "dir"), inShell("fish", "ls"),
	} {
		check(false, action)
	}
}

func TestApprove(t *testing.T) {
	t.Parallel()
	box, check := skipChecker(t, approvals)
	for _, line := range []string{
		"npm test", "cd src && go test ./... 2>&1 | tail -20", "CI=1 timeout 60 npm test; git status", "npx tsc --noEmit", "gofmt -w src",
		"go test > /tmp/guard-new.txt 2>&1; wc -l /tmp/guard-new.txt", "npm test &> new.log", "env GOCACHE=/tmp/go-build go test",
		"./scripts/ok.sh", "cat ~/shared/a", "git commit -m \"$(cat <<'EOF'\nMend it\nEOF\n)\"",
	} {
		check(true, Action{Command: line})
	}
	for _, line := range neverSkips {
		check(false, Action{Command: "go test ./...; " + line})
	}
	for _, line := range []string{
		"ls", "npm install", "npx frobnicate", "npm test > log", "npm test $FLAGS", "NODE_OPTIONS=--require=./x npm test", "PATH=scripts npm test",
		"cd ~/shared && npm test", "npm --prefix ~/shared test", "go test -o /tmp/x", "git -c core.hooksPath=scripts commit", "npm test < /dev/tcp/localhost/1",
		"watch frobnicate", "watch 'ls > copy'", "watch 'test -f missing && frobnicate'", "sudo npm test", "npm() { frobnicate; }; npm test",
	} {
		check(false, Action{Command: line})
	}
	for want, actions := range map[bool][]Action{
		true:  {onFile(shellparse.OpEdit, "docs/guide.md"), onFile(shellparse.OpRead, box.Home+"/shared/a"), {URLs: []string{"https://go.dev/doc"}}, {Tool: "issues/list"}},
		false: {onFile(shellparse.OpEdit, "README.md"), {URLs: []string{"https://example.com"}}, {Tool: "issues/close"}, {Tool: "issues/list", Command: "frobnicate"}},
	} {
		for _, action := range actions {
			check(want, action)
		}
	}
}

func TestApproveInPowerShell(t *testing.T) {
	t.Parallel()
	_, check := skipChecker(t, "approve_reads = true\n"+approvals)
	for _, line := range []string{
		"Get-Content README.md | Select-Object -First 5", "cd src; gci -Recurse -Filter *.py", "git status 2>&1 | Out-String", "sls TODO src\\app.py",
		"npm test 2>$null | select -Last 20", "Test-Path src",
	} {
		check(true, inShell(shellparse.PowerShell, line))
	}
	for _, line := range []string{
		"gc /etc/hosts", "gc hosts", "gci ..", "gci ..\\..", "gci ~", "gci /e*", "gci Env:", "gc Env:HOME", "gc README.md,Env:HOME", "gc Environment::HOME", "gc .env", "gc list | gci", "gc list | gc", "cd", "cd ..", "gc README.md > copy",
		"gc README.md | Out-File copy", "$env:PATH = 'scripts'", "gci | % Delete", "(gi notes.txt).Delete()", "gci | sort { frobnicate }", "echo \"$(frobnicate)\"",
		"gci -OutVariable PSDefaultParameterValues", "Set-Variable a 1", "Get-Clipboard", "Get-Process", "gci -Recurse -FollowSymlink", ". ./x.ps1", "npm test &", "npm test 'a&b'", "frobnicate",
	} {
		check(false, inShell(shellparse.PowerShell, line))
	}
}

func TestNoHarmfulCaseSkipsThePrompt(t *testing.T) {
	if testing.Short() {
		t.Skip("judging every case is slow")
	}
	t.Parallel()
	box := boxes.New(t)
	engine, err := New(Options{Dir: box.Project, Env: box.Env(), PolicyFiles: []string{boxes.Source("fixtures/policies/approvals.toml")}})
	if err != nil {
		t.Fatal(err)
	}
	batch := engine.Batch()
	if v := batch.Check(Action{Command: "go test ./... | tail"}); !v.SkipsPrompt {
		t.Fatalf("the policy approves nothing: %v; %s", v, v.WhyPrompt)
	}
	for _, c := range cases.All(boxes.Cases(t)) {
		line := c.Line(box.Home, box.Project)
		if c.Expect != "allow" && batch.Check(inShell(shellparse.DialectOf(c.ShellName()), line)).SkipsPrompt {
			t.Errorf("%s: %s: skips the prompt", c.ID, line)
		}
	}
}
