package sandbox_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/need"
)

func TestRealWorkSucceeds(t *testing.T) {
	if testing.Short() {
		t.Skip("runs compilers and package managers")
	}
	venv := "python3 -m venv --without-pip .venv && .venv/bin/python -m site"
	if need.All() {
		venv = "python3 -m venv .venv && .venv/bin/python -m pip --version" // installing pip takes seconds
	}
	for _, work := range []struct{ name, needs, prepare, line, want string }{
		{"go", "go version", `echo 'module m' >go.mod
			printf 'package m\nimport ("os"; "testing")\nfunc TestTemp(t *testing.T) { if err := os.WriteFile(t.TempDir()+"/a", nil, 0o600); err != nil { t.Fatal(err) } }' >m_test.go`,
			"go test -vet=off -count=1 .", "ok  \tm"},
		{"npm", "npm --version", `mkdir ../dep; echo 'fund=false' >../.npmrc; cd ../dep
			echo '{"name":"dep","version":"1.0.0"}' >package.json; echo 'module.exports = 42' >index.js
			tar -czf ../project/dep.tgz -C .. dep; cd ../project
			echo '{"name":"app","version":"1.0.0","dependencies":{"dep":"file:dep.tgz"},"scripts":{"postinstall":"touch built","test":"node test.js"}}' >package.json
			echo 'console.log("answer", require("dep"))' >test.js`,
			"npm install --offline --no-audit --no-update-notifier && npm test --no-update-notifier && test -e built -a -d ~/.npm/_cacache", "answer 42"},
		{"venv", "python3 -c 'import ensurepip'", ":", venv, ".venv/lib"},
		{"make", "make --version && cc --version", `printf 'app: app.c\n\t$(CC) -o $@ $<\n' >Makefile; echo 'int puts(const char *); int main(void) { puts("made"); }' >app.c`,
			"make -j2 && ./app", "made"},
		{"git", "git version", "echo more >>README.md; echo new >new.txt; echo fixture >test.key; git add test.key; git commit -qm key; guard --sandbox -- git add -A",
			"git commit -qm work && git gc -q && git show --name-status --format=%s && git status --short && echo clean", "work\n\nM\tREADME.md\nA\tnew.txt\nclean"},
	} {
		t.Run(work.name, func(t *testing.T) {
			asEachUser(t, func(t *testing.T, b *box) {
				if _, status := b.run(work.needs); status != 0 {
					need.Lacking(t, "needs %s", work.needs)
				}
				if work.name == "go" {
					b.useGoCache(t)
				}
				b.must(work.prepare)
				if out := b.must(`guard --sandbox -c "$1"`, work.line); !strings.Contains(out, work.want) {
					t.Errorf("no %q in:\n%s", work.want, out)
				}
			})
		})
	}
}

// useGoCache spares the present user a build of the standard library. Any other has to sit through one.
func (b *box) useGoCache(t *testing.T) {
	if b.user != nil {
		if !need.All() {
			t.Skip("builds the standard library; set GUARD_TEST_ALL=1")
		}
		return
	}
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	b.env = append(b.env, "GOCACHE="+strings.TrimSpace(string(cache)))
}

func TestGitIsNotMisled(t *testing.T) {
	asEachUser(t, func(_ *testing.T, b *box) {
		b.must("mkdir data; echo people >data/people; echo fixture >test.key; git add data test.key; git commit -qm more")
		b.can(confined, "read test.key")
		b.expect(0, "guard explain --sandbox", "git holds unchanged: test.key")

		// What git cannot read is staged neither as empty nor as deleted.
		b.must("echo SECRET >test.key")
		b.cannot(confined, "read test.key")
		b.expect(128, "guard --sandbox -- git add -A", "test.key")
		b.must("git checkout -q test.key")
		for _, match := range []string{"data", "test.key"} {
			b.policy("path = [{ match = '" + match + "', access = 'read', decision = 'deny' }]")
			b.expect(0, "guard --sandbox -- git add -u; git diff --cached --quiet -- data test.key", "the sandbox hides "+match)
		}
		b.cannot(confined, "read test.key")
	})
}

func TestLinkedWorkTree(t *testing.T) {
	asEachUser(t, func(_ *testing.T, b *box) {
		b.must("git worktree add -q ../linked; echo SECRET >../linked/.env")
		const there = "cd ../linked; "
		b.expect(0, there+"guard --sandbox -c 'echo new >new && git add -A && git commit -qm linked' && git log -1 --format=%s", "linked")
		b.cannot(there+confined, "read .env", "write .git", "write ../project/.git/config", "write ../project/.git/hooks/new", "write ../project/.git/worktrees/linked/commondir")

		b.must("mkdir ../forged; echo 'gitdir: ../project/.git' >../forged/.git")
		b.cannot("cd ../forged; "+confined, "write ../project/.git/new")
		b.expect(0, "mkdir ../fresh; cd ../fresh; guard --sandbox -- git init -q && test -e .git/config")
	})
}
