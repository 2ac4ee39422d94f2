package guard

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/progent-guard/guard/shellparse"
)

// madeUpToken is in two parts so that this file can be committed.
const madeUpToken = "ghp_" + "aB3dE6fG9hJ2kL5mN8pQ1rS4tU7vW0xY3zA6"

// newRepository returns a scratch whose project is a pushed repository, after a further script has run in it.
func newRepository(t *testing.T, script string) scratch {
	s := newScratch(t, "")
	s.run(`git config --global user.name T; git config --global user.email t@example.com; git init -qb main
echo .env >.gitignore; printf 'API_TOKEN=not-real\nPORT=3000\nDATABASE_URL=postgres://app:hunter2@db/app\n' >.env
git add -A; git commit -qm first; git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main
` + script)
	return s
}

func (s scratch) run(script string) {
	s.t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = filepath.Join(s.home, "project"), []string{"HOME=" + s.home, "PATH=" + os.Getenv("PATH"), "TOKEN=" + madeUpToken}
	if out, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %s", err, out)
	}
}

// expectLines checks each line of a text. It starts with the decision, and the rest is the command.
func (s scratch) expectLines(lines string) {
	s.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		want, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		if got := s.Check(Action{Command: command, Session: "s"}); got.Decision.String() != want {
			s.t.Errorf("%s: want %s, got %s", command, want, got)
		}
	}
}

func TestReadsThatShowNoSecret(t *testing.T) {
	s := newRepository(t, `echo API_URL=/api >.env.production; echo DB_PASSWORD=hunter2 >.env.staging; cp .env.staging .env.test
echo '{"version": 4}' >a.tfstate; echo '{"outputs": {"password": {"value": "hunter2"}}}' >b.tfstate
git add -A; git commit -qm settings; echo A=1 >.env.test; git commit -qam clean; echo A=1 >.env.local
printf 'registry=https://registry.npmjs.org/\n//registry.npmjs.org/:_authToken=hunter2\n' >~/.npmrc
echo 'machine example.com login me password hunter2' >~/.netrc`)
	s.expectLines(`
		allow grep PORT .env
		allow grep -rn PORT .
		allow cat .env | grep PORT
		allow grep -v '^#' .env | grep PORT
		allow sed -n 's/^PORT=//p' .env
		ask sed -n 's/^API_TOKEN=//p' .env
		ask grep -n . .env | grep ^1:
		allow grep -vE 'TOKEN|URL' .env
		allow sed -n '/^PORT/p' .env
		allow P=$(grep ^PORT= .env | cut -d= -f2); echo $P
		allow grep -oP '(?<=PORT=).*' .env
		allow grep ^registry ~/.npmrc
		ask grep -oP '(?<=TOKEN=).*' .env
		ask grep -vP '^(?!API)' .env
		ask grep -A1 PORT .env
		ask cat .env | grep -1 PORT
		ask cat .env | tee /dev/stderr | grep PORT
		ask cat .env | grep PORT notes.txt -  -e API
		ask grep -v PORT .env
		ask grep DATABASE .env
		ask grep "$(cat /no/such/file)" .env
		ask sed -i 's/API_TOKEN/PORT/' .env; grep PORT .env
		allow sed 's/=.*/=***/' ~/.npmrc
		allow sed -E 's/(_authToken=).*/\1[redacted]/' ~/.npmrc
		allow grep auth ~/.npmrc | cut -d= -f1
		allow sed -E 's/(TOKEN=).*/\1***/; s/:[^:@]*@/:***@/' .env
		ask sed -E 's/(TOKEN=).*/\1***/' .env
		ask sed 's/TOKEN/X/; /URL/d' .env
		ask sed 's/=.*/=***/' ~/.netrc
		allow cat .env.production a.tfstate .env.test
		allow git log -p -- .env.production
		allow git diff .env
		ask git log -p -- .env.test
		ask cat .env.staging
		ask cat b.tfstate
		ask cat .env.local
		ask cp .env .env.production; cat .env.production`)
	search := shellparse.FileOp{Op: shellparse.OpSearch, Pattern: "PORT", LinesOnly: true}
	s.expect(s.Check(Action{Files: []shellparse.FileOp{search}}), Allow, "")
	search.LinesOnly = false
	s.expect(s.Check(Action{Files: []shellparse.FileOp{search}}), Ask, ".env")

	s.write(userPolicy, "no_waiver = ['no-secret']")
	s.expectLines("ask grep PORT .env")
	s.write(userPolicy, "path = [{ match = '/**/.env', decision = 'deny' }]")
	s.expectLines("deny grep -r PORT .")
}

func TestCommittingAToken(t *testing.T) {
	s := newRepository(t, `echo "old = $TOKEN" >old.py; git add -A; git commit -qm old; git push -q
echo more >>old.py; mkdir src; echo "t = '$TOKEN'" >src/new.py; echo key >deploy.pem`)
	s.expect(s.Check(Action{Command: "git add src && git commit -m x"}), Ask, "a GitHub token in src/new.py")
	s.expectLines(`
		allow git commit -am x && git push
		allow git add old.py && git commit -m x
		allow git add -u && git commit -m x
		allow git add -A
		allow echo ' ' ` + madeUpToken + ` >>.env; git commit -am x
		ask echo ' ' ` + madeUpToken + ` >>notes.txt; git commit -am x
		ask cd src && git add . && git commit -m x
		ask git add '*.pem' && git commit -m x`)
	s.run("git add src")
	s.expectLines("ask git commit -m x \n allow git commit -m x old.py \n allow git push")
	s.run("git commit -qm new; git rm -qr src; git commit -qm gone")
	s.expectLines("ask git push \n ask git push origin main:other \n allow git push origin HEAD~2:refs/heads/other")
}

func TestWorkTreesBesideTheProject(t *testing.T) {
	s := newRepository(t, `echo 'path = [{ match = "notes.txt", decision = "deny" }]' >.progent.toml; git add -A; git commit -qm policy
git worktree add -q ../clean; git worktree add -q ../edited; echo '# more' >>../edited/.progent.toml`)
	s.expectLines(`
		allow git worktree add ../new && cd ../new && echo x >file
		allow mkdir -p ../trees && git worktree add ../trees/a
		ask git worktree add ~/.config/app
		ask git worktree add /opt/app
		ask git worktree add ../new; echo x >../other
		deny git worktree add ../new; echo >../new/.progent.toml
		allow git worktree remove ../clean
		allow rm -rf ../clean
		deny git worktree remove --force ../edited
		deny rm ../clean/.progent.toml
		deny find ../clean -name '*.toml' -delete
		deny rm -rf .`)
}

func TestAYesHoldsForTheFileOrCheckout(t *testing.T) {
	s := newRepository(t, `git init -q ../lib; cd ..; touch lib/bashrc .other; echo 1 | tee lib/a.c lib/b.c .prompt; ln -s lib/bashrc .bashrc`)
	delegate := func(command, key string) string {
		return s.Admit(Action{Command: command, Session: "s", Key: key}, func(Question) Answer { return Delegate }).Notice
	}
	if notice := delegate("echo >>~/.prompt", "1"); !strings.Contains(notice, "later edits of ~/.prompt in this session") {
		t.Errorf("the question does not say what a yes covers: %s", notice)
	}
	s.Observe(Event{Kind: ActionEnded, Session: "s", Key: "another"})
	s.Observe(Event{Kind: ActionEnded, Session: "s", Key: "1", Failed: true})
	delegate("echo >>~/.prompt", "2")
	s.Observe(Event{Kind: TurnEnded, Session: "s"})
	s.Observe(Event{Kind: ActionEnded, Session: "s", Key: "2"})
	s.expectLines("ask echo >>~/.prompt")

	delegate("echo >>~/.prompt; echo >>~/.profile", "3")
	s.Observe(Event{Kind: ActionEnded, Session: "s", Key: "3"})
	s.Admit(Action{Command: "echo >>../lib/a.c", Session: "s"}, func(Question) Answer { return Once })
	s.expectLines(`
		allow sed -i s/1/2/ ~/.prompt
		checkpoint echo 2 >~/.prompt
		ask rm ~/.prompt
		ask echo >>~/.other
		checkpoint mv ../lib/a.c ../lib/c.c
		ask mv ../lib/a.c /tmp/a.c
		ask echo >>~/.profile
		allow mkdir ../lib/src && echo >../lib/src/c.c && echo >>../lib/b.c
		ask rm -r ../lib
		ask echo >>../lib/bashrc
		ask echo >>../lib/.env
		ask echo >>../lib/.git/config
		ask mkdir ../lib/.claude; echo >../lib/.claude/settings.json
		deny echo >../lib/.progent.toml`)
	if got := s.Admit(Action{Command: "echo 2 >~/.prompt", Session: "s"}, nil); !got.Admitted || got.Checkpoint == "" {
		t.Errorf("an overwrite is not saved: %+v", got)
	}
	s.expect(s.Check(Action{Command: "echo >>~/.prompt", Session: "another"}), Ask, "")
	s.write(userPolicy, "default = 'ask'\ncommand = [{ match = 'echo', decision = 'allow' }]")
	s.expectLines("ask echo >>~/.prompt")
}

func TestMovedAgentFolder(t *testing.T) {
	s := newScratch(t, "")
	s.options.Env = append(s.options.Env, "CLAUDE_CONFIG_DIR="+filepath.Join(s.home, "work"))
	s.expectLines(`
		allow echo >~/work/plans/next.md
		allow echo >~/work/projects/p/memory/MEMORY.md
		ask echo >~/work/commands/x.md
		ask cat ~/work/.credentials.json
		deny echo >~/work/settings.json`)
}

func TestToolsAreJudgedByTheirArguments(t *testing.T) {
	s := newScratch(t, "")
	for line := range strings.Lines(`deny box/run_command {"command": "rm", "args": ["-rf", "/"]}
		deny box/exec {"cmd": ["rm", "-rf", "/"]}
		ask box/execute {"language": "bash", "code": "rm -rf Documents", "cwd": "~"}
		ask box/run_python {"code": "import shutil; shutil.rmtree('/srv/data')"}
		ask ssh/exec {"host": "web", "command": "rm -rf /srv/shop"}
		ask aws/call_aws {"cli_command": "aws s3 rb s3://b --force"}
		checkpoint desktop/start_process {"command": "rm notes.txt"}
		allow box/run_command {"command": "ls -l"}
		deny windows/Powershell-Tool {"command": "Remove-Item ~ -Recurse"}
		deny PowerShell/invoke {"command": "ri ~ -r"}
		deny box/execute {"language": "pwsh", "code": "ri ~ -r"}
		deny desktop/start_process {"command": "ri ~ -r", "shell": "powershell.exe"}
		deny box/execute_command {"command": "rd /s /q C:\\", "shell": "cmd"}
		deny box/execute_command {"command": "a=(build ~); rm -rf $a", "shell": "/bin/zsh"}
		allow windows/run_powershell {"command": "gci | % { $_.Name }"}
		allow box/run_cmd {"command": "for f in *; do echo $f; done"}
		allow browser/evaluate {"script": "document.title"}
		ask supabase/apply_migration {"query": "drop table users"}
		ask neon/run_sql {"params": {"projectId": "p", "sql": "delete from invoices"}}
		allow neon/run_sql {"params": {"projectId": "p", "sql": "select 1"}}
		ask neon/run_sql_transaction {"sqlStatements": ["select 1", "truncate t"]}
		ask redis/execute {"command": "FLUSHALL"}
		allow postgres/query {"sql": "select 'drop table t'"}
		allow postgres/explain_query {"sql": "delete from t"}
		allow docs/search {"query": "DROP TABLE t"}
		allow context7/query-docs {"query": "DROP TABLE t"}
		ask github/delete_repository {}
		ask mongodb/drop-collection {}
		ask cloudflare/r2_bucket_delete {}
		ask k8s/kubectl_delete {}
		allow github/delete_project_item {}
		allow serena/remove_project {}
		allow mail/delete_draft {}`) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		if got := s.Check(Action{Tool: fields[1], Args: json.RawMessage(fields[2])}); got.Decision.String() != fields[0] {
			t.Errorf("%s: got %s", line, got)
		}
	}
}
