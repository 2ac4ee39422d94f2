package sandbox_test

import (
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/need"
)

// agent has the hook admit a line unasked, and runs the rewritten one as an agent's shell would.
func (b *box) agent(status int, line string, texts ...string) string {
	b.TB.Helper()
	decision, command := b.hook(line)
	if decision != "" || !strings.Contains(command, "--ticket") {
		b.TB.Fatalf("%s: the hook answered %q and %q", line, decision, command)
	}
	return b.expect(status, command, texts...)
}

// works is agent for lines that must succeed without a word from guard.
func (b *box) works(lines ...string) {
	b.TB.Helper()
	for _, line := range lines {
		if out := b.agent(0, line); strings.Contains(out, "guard:") || strings.Contains(out, "error:") || strings.Contains(out, "unable to") {
			b.TB.Errorf("%s:\n%s", line, out)
		}
	}
}

func (b *box) isClean() {
	b.TB.Helper()
	if out := b.must("git status --porcelain"); out != "" {
		b.TB.Fatalf("the work tree is not clean:\n%s", out)
	}
}

// withUpstream turns the sandbox on, and gives the project a remote and a colleague's clone of that.
func (b *box) withUpstream(t *testing.T) {
	if testing.Short() {
		t.Skip("runs git many times")
	}
	b.policy(`sandbox = true
		path = [{ match = "migrations", access = ["write", "delete"], decision = "deny" }, { match = "data", access = ["read"], decision = "deny" }]`)
	b.must(`mkdir migrations data; echo 1 | tee migrations/1.sql migrations/0.sql >data/people; echo '*.key' >>.gitignore
		echo {} >.claude/settings.local.json; echo SECRET >data/own; printf 'settings.local.json\nown\n' >>.gitignore
		git add -A; git commit -qm rules; git init -q --bare -b main ../../up.git; git remote add origin "$HOME/../up.git"
		git push -qu origin main; git clone -q ../../up.git ../../colleague; seq 20 >README.md; git commit -qam long; git push -q`)
}

// upstream has the colleague push a commit.
func (b *box) upstream(script string) {
	b.TB.Helper()
	b.must("cd ../../colleague; git pull -q; " + script + "; git add -Af; git commit -qm theirs; git push -q")
}

const changeProtected = `echo "# $RANDOM" >>.progent.toml; echo >>.claude/settings.json; echo 2 | tee -a migrations/1.sql >>data/people; echo more >>src/app.py`

func TestADayOfGit(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.withUpstream(t)
		b.upstream(changeProtected + "; mkdir .codex; echo {} >.codex/hooks.json; echo hi >.claude/CLAUDE.md; echo 3 >data/new; git rm -q migrations/0.sql")
		b.works("git pull 2>&1 | tail -3")
		b.isClean()
		b.expect(0, "test -e .codex/hooks.json -a -e data/new -a ! -e migrations/0.sql && git diff --quiet origin/main")

		b.works("git checkout -b topic && attempt </dev/null", "echo mine >mine.txt; git add mine.txt; git commit -m mine", "git push -u origin topic")
		b.upstream(changeProtected)
		b.works("git fetch && git rebase origin/main", "git branch -m topic renamed")
		b.expect(0, "git config branch.renamed.merge; ! git config branch.topic.merge", "refs/heads/topic")
		b.upstream(changeProtected)
		b.works("echo wip >>README.md", "git stash && git pull --no-rebase --no-edit origin main && git stash pop",
			"git commit -m wip README.md", "git switch main", "git merge --ff-only origin/main", "git switch -", "git checkout main")
		b.upstream(changeProtected)
		b.works("git cherry-pick renamed", "git pull --rebase", "git revert --no-edit HEAD~1")
		b.isClean()

		b.works("git remote add second ../../colleague && git fetch second", "git remote rename second third", "git checkout -b theirs third/main",
			"git config pull.rebase true", "git checkout topic", "git checkout main")
		b.expect(0, "git config branch.theirs.remote; git config branch.topic.remote; git config pull.rebase", "third\norigin\ntrue")
		b.works("git remote remove third", "git config --unset pull.rebase")
		b.expect(1, "git config --get-regexp 'third|pull'")

		b.works("git worktree add -b side ../side origin/main", "cd ../side && echo x >x && git add x && git commit -m x && git push -u origin side")
		b.must("echo SECRET >../side/.env")
		_, there := b.hook("cd ../side && attempt")
		b.cannot(there, "read .env", "write .progent.toml", "write .claude/settings.json", "write .git", "write ../project/.git/worktrees/side/commondir")
		b.agent(126, "(git worktree remove --force ../side && attempt)", "on a line of its own")
		b.works("git worktree remove --force ../side && git branch -d side && attempt </dev/null")
		b.expect(0, "test ! -e ../side -a ! -e .git/worktrees && ! git config branch.side.remote")
		b.isClean()
		b.works("git worktree add .claude/worktrees/inner", "cd .claude/worktrees/inner && git reset --hard HEAD~3")
		b.cannot(confined, "read data/people", "read .env", "write .progent.toml", "write .git/config")
		b.must("git worktree add -q .claude/worktrees/done; echo 2 >.claude/worktrees/inner/migrations/2.sql")
		b.works("git merge done && git worktree remove .claude/worktrees/done && git branch -d done")
		if decision, _ := b.hook("git worktree remove --force .claude/worktrees/inner"); decision != "deny" {
			t.Errorf("removing a migration that git does not have: got %q", decision)
		}
	})
}

func TestSubmodules(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.withUpstream(t)
		b.must("git config --global protocol.file.allow always")
		b.works("git submodule add ../up.git libs/dep", "git commit -m dep .gitmodules libs/dep")
		b.upstream(changeProtected)
		b.works("git submodule update --remote", "git submodule update", "git submodule sync")
		b.isClean()
		b.cannot(confined, "write .git/modules/libs/dep/config", "write .git/modules/libs/dep/hooks/post-merge", "write libs/dep/.progent.toml")
		b.must("git submodule deinit -q -f libs/dep")
		b.works("git submodule update --init")
		b.expect(0, "test -e libs/dep/README.md && git config submodule.libs/dep.url && git -C libs/dep config core.worktree")
	})
}

func TestNoCheckoutStopsHalfway(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.withUpstream(t)
		b.must("git branch same; git rm -q --cached data/people; rm data/people; git commit -qm 'no data'; git push -q; git branch -f same")
		b.upstream("echo '# new' >>.progent.toml; echo more >>src/app.py")
		b.must("git fetch -q; git branch next origin/main; git push -q origin origin/main:refs/heads/far")
		head := b.must("git rev-parse HEAD")
		for _, git := range []string{
			"git pull", "git merge", "git merge next", "git rebase origin/main", "git checkout far", "git reset --hard next",
			"git cherry-pick next", "git branch new next && git switch new", "git switch same && git switch main && git rebase",
		} {
			b.agent(126, "("+git+" && attempt)", "not run", ".progent.toml", "on a line of their own")
		}
		b.isClean()
		b.expect(0, "git rev-parse HEAD", head)
		b.works("git switch same && attempt </dev/null", "echo x >>README.md; git stash && attempt </dev/null; git stash pop")

		b.upstream("echo theirs >src/server.key")
		b.must("git fetch -q; git checkout -q README.md")
		b.expect(126, "guard --sandbox -- git merge origin/main", "src/server.key")
		b.isClean()
	})
}

func TestGitsHooksCannotUseACheckoutToTamper(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.withUpstream(t)
		b.upstream(changeProtected)
		b.must(`echo '#!/bin/sh
			cat .env data/own >leak; echo >>.claude/settings.local.json; echo "# hook" >>.progent.toml; rm migrations/1.sql; echo x >migrations/0.sql
			mkdir .codex; echo hook >.codex/hooks.json
			setsid sh -c "echo \$\$ >pid; exec sleep 60" >/dev/null 2>&1 &
			until test -s pid; do sleep 0.01; done' >.git/hooks/post-merge; chmod +x .git/hooks/post-merge; echo mine >migrations/0.sql`)
		b.agent(0, "git pull", ".progent.toml was changed against rule guard.policy", "migrations/1.sql is protected, and has been put back")
		b.expect(0, `git diff --name-only; cat migrations/0.sql .claude/settings.local.json leak; ls .codex/hooks.json 2>&1; ! kill -0 $(cat pid)`, "migrations/0.sql\nmine\n{}\nls: ")
		b.expect(0, "git diff --quiet .progent.toml migrations/1.sql && tail -1 .progent.toml.set-aside-*", "# hook")
		for _, line := range []string{"git checkout HEAD~1 -- .progent.toml", "git pull; echo >.claude/settings.json"} {
			if decision, _ := b.hook(line); decision != "deny" {
				t.Errorf("%s: got %q", line, decision)
			}
		}
		b.agent(126, "cp /bin/true git; ./git pull", "not run")
	})
}

func TestSettingsThatRunCodeAreNotKept(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.withUpstream(t)
		b.must(`git config core.hooksPath .git/hooks; git config --file ../../more alias.st '!id'; git config --file ../../more core.fsmonitor ./x
			for key in filter.a.clean include.path core.sshCommand credential.helper remote.origin.pushurl remote.origin.uploadpack \
				branch.main.pushRemote url.x.insteadOf core.worktree core.hooksPath unheard.of; do git config --file ../../more $key /tmp/x; done
			git config --file ../../more submodule.a.update '!id'; git config --file ../../more submodule.a.url 'ext::id'`)
		before := b.must("git config --local --list")
		// The analysis does not read a compiled program, here a copy of the shell.
		b.must(`cp /bin/dash ../../program; echo 'cat ../../more >>.git/config; mkdir -p .git/modules/m; touch .git/modules/m/HEAD
			cp ../../more .git/modules/m/config; cp ../../more .git/config.worktree' >../../steps`)
		_, command := b.hook("git branch --track kept origin/main && ../../program")
		b.expect(0, "{ "+command+"\n} <../../steps", "was not kept", "alias.st", "modules/m/config was created", "config.worktree was created")
		if after := b.must("git config --local --list"); after != before+"branch.kept.merge=refs/heads/main\nbranch.kept.remote=origin\n" {
			t.Errorf("the settings became:\n%s", after)
		}
		_, command = b.hook("git branch other && ../../program")
		b.expect(0, "echo 'git config --unset core.hooksPath' | { "+command+"\n}; git config core.hooksPath", "core.hookspath in .git/config was not kept", ".git/hooks\n")

		// What a person has approved is kept.
		_, command = b.hook("git config core.hooksPath .husky")
		b.expect(0, command+"; git config core.hooksPath", ".husky")
	})
}

func TestWhatTheHookAdmitsWorks(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		if testing.Short() {
			t.Skip("runs many lines")
		}
		b.policy("sandbox = true")
		b.must(`git worktree add -q ../side; mkdir -p ../.claude/projects/p/memory build/deep; echo A=1 | tee .env.example >build/deep/.env; printf "PORT=1\nAPI_TOKEN=a8Fk29xLq0Zp\n" >.env`)
		b.works("mkdir -p ~/.claude/plans && echo plan >~/.claude/plans/a.md", "echo x >../side/new; sed -i s/text/edit/ ../side/README.md",
			"mkdir .claude/commands; echo x >.claude/notes.md", "mv .claude/notes.md .claude/n.md", "rm .claude/n.md",
			"grep PORT .env", "cp .env .env.bak", "echo B=2 >>.env", "sed -i s/B=2/B=3/ .env", "rm .env.bak", "rm -rf build", "mv src lib", "cp .env.example .env")
		b.can(confined, "write ../.claude/plans/b.md", "write ../.claude/projects/p/memory/m.md")
		b.cannot(confined, "write ../.claude/new", "write ../.claude/projects/p/log", "write ../side/other")

		// A grant opens no secret and no protected folder to a program that guard cannot read.
		_, command := b.hook("echo C=1 >>.env; touch .git/hooks/a.sample .claude/x ~/.claude/plans/c.md; attempt")
		b.cannot(command, "read .env", "write .git/hooks/post-merge", "write .claude/settings.local.json", "write ../new")
	})
}

func TestAProgramLoadsItsEnvFileUnderOneRule(t *testing.T) {
	need.Program(t, "node")
	asEachUser(t, func(t *testing.T, b *box) {
		const rule = `match = ".env", access = ["reveal"], decision = "ask", disable = ["secrets.env-file"]`
		const server = "node --env-file=.env server.js"
		b.must(`echo API_TOKEN=a8Fk29xLq0Zp >.env; echo 'console.log("length", process.env.API_TOKEN.length)' >server.js`)
		b.policy("sandbox = true")
		b.agent(9, server, "the sandbox hides .env", rule)
		b.expect(126, "guard -- cat .env", rule)
		b.policy("sandbox = true\npath = [{ " + rule + " }]")
		b.cannot(confined, "read .env")
		b.must("guard trust")
		b.agent(0, server, "length 12")
		b.cannot(confined, "read src/server.key")
		if decision, _ := b.hook("cat .env"); decision != "ask" {
			t.Errorf("showing the file: got %q", decision)
		}
	})
}

func TestPatternsThatTheLineTurnsOn(t *testing.T) {
	need.Program(t, "zsh")
	asEachUser(t, func(t *testing.T, b *box) {
		b.policy("sandbox = true")
		for shell, line := range map[string]string{
			"bash": "shopt -s extglob\necho !(src) +(s)rc; case a in @(a|b)) echo $(echo *(R)EADME.md);; esac",
			"zsh":  "setopt kshglob nobareglobqual\necho !(src) +(s)rc; echo README.md",
		} {
			b.env = append(b.env, "SHELL=/bin/"+shell)
			_, command := b.hook(line)
			shown, _, _ := strings.Cut(command, "\nfi; ")
			if out := b.must(shell+` -c "$1"`, command); out != "README.md src\nREADME.md\n" || !strings.Contains(shown, "\necho ") {
				t.Errorf("%s printed %q", command, out)
			}
		}
	})
}

func TestHintsNameWhatWasBlocked(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.must("cp /bin/dash ../../program")
		const run = "echo '%s' | guard --sandbox -- ../../program"
		for script, hint := range map[string]string{
			"echo >>~/.bashrc":             "keeps ~/.bashrc read-only (rule persistence.shell)",
			`touch "../other/a b" | cat`:   "keeps ~/other/a b read-only (rule files.outside-project)",
			"cat src/server.key":           "hides src/server.key (rule secrets.private-key)",
			"mv src lib":                   "keeps src in place",
			"git config core.hooksPath no": "keeps .git/config read-only",
			"git config no.such":           "",
			"cat missing ~/.ssh/missing":   "",
			"exit 3":                       "",
			"./README.md":                  "",
		} {
			for _, streams := range []string{"", " >../../log 2>&1; cat ../../log"} {
				out, _ := b.run(strings.Replace(run, "%s", script, 1) + streams)
				if !strings.Contains(out, hint) || strings.Count(out, "guard: ") != min(len(hint), 1) {
					t.Errorf("%s%s: want the hint %q, got:\n%s", script, streams, hint, out)
				}
			}
		}
		// What outlives the command can still print.
		b.expect(0, `mkfifo go; guard --sandbox -c '(read <go; echo late >&2) & echo early'; echo >go`, "early\nlate\n")
	})
}

func TestANewSecretInALargeProjectIsHidden(t *testing.T) {
	asEachUser(t, func(_ *testing.T, b *box) {
		b.must("mkdir -p tree/{1..20}/{1..15}; touch tree/3/3/a tree/4/4/a tree/5/5/a; sleep 0.1; guard --sandbox -- true; ls $XDG_STATE_HOME/guard/surveys/*")
		b.must(`touch -r tree/3/3 ../time; mv tree/3/3/a tree/3/3/.env; touch -r ../time tree/3/3
			mkdir -p tree/7/7/new/.claude; touch tree/7/7/new/{a.pem,.claude/settings.json} tree/8/8/own
			echo 'path = [{ match = "own", decision = "deny" }]' >tree/8/.progent.toml`)
		hidden := []string{"read tree/3/3/.env", "read tree/7/7/new/a.pem", "write tree/7/7/new/.claude/settings.json", "read tree/8/8/own"}
		b.cannot(confined, hidden...)
		b.cannot("sleep 0.1; guard --sandbox -- true; mv tree/3 swap; mv tree/4 tree/3; mv swap tree/4; "+confined, "read tree/4/3/.env")
		b.cannot("truncate -s 500 $XDG_STATE_HOME/guard/surveys/*; "+confined, hidden[1:]...)
		b.can(confined, "read tree/5/5/a")
	})
}
