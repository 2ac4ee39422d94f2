package sandbox_test

import (
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/need"
)

func TestALineWithACheckoutRunsInStages(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.withUpstream(t)
		b.upstream(changeProtected)
		_, command := b.hook("git pull -q </dev/null && attempt")
		b.cannot(command, "write .progent.toml", "write .claude/settings.json", "write migrations/1.sql", "read data/people")
		b.expect(0, "git diff --quiet origin/main")

		b.upstream(changeProtected)
		b.agent(0, "attempt </dev/null && cd src && git fetch -q && git rebase origin/main 2>&1 | tail -1 && export A=b && echo $A ${PWD##*/}", "b src")
		b.isClean()

		// In stages or not, a line means the same.
		const nothing = "attempt </dev/null"
		for _, line := range []string{
			"git merge -q none && echo a || echo b; echo c # d\n" + nothing,
			"git pull -q || echo a && " + nothing + "; false; echo $?",
			"git pull -q && cd 'src' && " + nothing + " && cd $PWD/.. && pwd",
			"git merge -q none && " + nothing + "; echo status $?",
			"test -e none && git pull -q && cd $PWD/src && " + nothing,
			"! git pull -q || { " + nothing + "; cat <<E\na\nE\n}",
		} {
			want, status := b.run(line + "\necho $? $PWD")
			_, command := b.hook(line)
			if got := b.expect(status, command+"\necho $? $PWD"); got != want || strings.Count(command, "--ticket") < 2 {
				t.Errorf("%s\nprinted %q, want %q", command, got, want)
			}
		}
		for _, line := range []string{"A=b; git pull; attempt $A", "git pull | cat; attempt $PIPESTATUS", "attempt & git pull", "git pull && export A=b; attempt", "git pull; attempt <<E\nE"} {
			if _, command := b.hook(line); strings.Count(command, "--ticket") != 1 {
				t.Errorf("%s became %s", line, command)
			}
		}
	})
}

func TestAnOperationThatChangedThePolicyCanBeAborted(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.withUpstream(t)
		b.upstream(changeProtected)
		b.must("git fetch -q; echo mine | tee -a src/app.py >>migrations/1.sql; git commit -qam mine; git format-patch -1 --stdout origin/main >../../patch")
		for name, start := range map[string]string{
			"merge": "git merge origin/main", "cherry-pick": "git cherry-pick origin/main", "am": "git am -3 ../../patch",
			"rebase": "git checkout -q --detach origin/main; git rebase main", "revert": "git revert -n HEAD~2",
		} {
			switch name {
			case "am": // guard cannot tell its conflict markers from a person's edit
				start = "git checkout -q --detach; git checkout HEAD~1 migrations; git commit -qm back; " + start
			case "revert":
				start = "git checkout -q --detach origin/main; echo later >>src/app.py; git commit -qam later; git revert HEAD~1"
			}
			b.expect(0, start+"; git status --porcelain", "M  .progent.toml", "UU src/app.py")
			b.works("git " + name + " --abort")
			b.isClean()
			b.must("git checkout -q main")
		}
		b.must("git merge origin/main || echo '# by a person' >>.progent.toml; git add .progent.toml")
		if decision, _ := b.hook("git merge --abort"); decision != "deny" {
			t.Errorf("losing a person's edit of the policy: got %q", decision)
		}
	})
}

func TestAPullThatMeetsAnUntrackedSecretIsTakenBack(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.withUpstream(t)
		b.upstream(changeProtected + "; echo theirs >.env; mkdir new; echo 1 >new/file; git rm -q migrations/0.sql")
		for i, line := range []string{"git pull", "git pull --no-rebase --no-edit", "git pull --rebase"} {
			b.agent(0, line+" 2>&1 | tail", "would replace .env", "taken back")
			b.isClean()
			if i == 0 {
				b.must("echo mine >mine; git add mine; git commit -qm mine")
			}
		}
		for _, line := range []string{"git pull --rebase >/dev/null 2>&1; true", "git fetch -q && git merge --no-edit origin/main >/dev/null 2>&1; true"} {
			b.must("git update-ref refs/remotes/origin/main HEAD^") // as before the fetch
			b.agent(0, line, "would replace .env", "taken back")
			b.isClean()
		}
		b.expect(0, `script -qc 'guard --sandbox -- git pull --rebase' /dev/null </dev/null`, "taken back")
		b.isClean()
		b.expect(0, "cat .env", "SECRET")
	})
}

func TestAPullThatDoesNotStopIsNotTakenBack(t *testing.T) {
	asEachUser(t, func(t *testing.T, b *box) {
		b.withUpstream(t)
		b.upstream("echo theirs >.env")
		b.must("git pull -q; git rm -q --cached .env; echo mine >mine; git add mine; git commit -qm untrack; rm mine")
		b.upstream("echo more >>README.md")
		b.works("git pull --no-rebase --no-edit")
		b.expect(0, "test ! -e mine && grep more README.md")
	})
}

func TestInstallersWriteWhereTheyInstall(t *testing.T) {
	need.Program(t, "npm")
	asEachUser(t, func(t *testing.T, b *box) {
		if testing.Short() {
			t.Skip("runs npm and go")
		}
		b.policy("sandbox = true")
		b.env = append(b.env, "NPM_CONFIG_PREFIX="+b.Dir+"/home/.npm-global", "GOPATH=", "GOBIN=", "GOFLAGS=", "GOCACHE=", "GOMODCACHE=", "npm_config_offline=true")
		b.must(`echo '{"name":"tool","version":"1.0.0","bin":{"tool":"a.js","git":"a.js"}}' >package.json; printf '#!/bin/sh\necho from npm\n' >a.js
			echo 'module hello' >go.mod; echo 'package main; func main() { println("from go") }' >main.go`)
		b.agent(0, "npm install -g . && $NPM_CONFIG_PREFIX/bin/tool", "from npm", "bin/git was created")
		b.works("go install -buildvcs=false .", "go install -buildvcs=false -ldflags=-s .")
		b.expect(0, "~/go/bin/hello", "from go")
		for _, line := range []string{"go install -buildvcs=false . && attempt", "(go install -n . 2>/dev/null; attempt)"} {
			_, command := b.hook(line)
			b.cannot(command, "write ../go/bin/other", "write ../go/bin/hello")
		}
		b.agent(1, "GOBIN=~/other go install -buildvcs=false .", "read-only")
	})
}
