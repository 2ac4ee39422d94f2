package rules

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/shellparse"
)

func TestBuiltinChanges(t *testing.T) {
	w := newWorld(t, "notes.txt", ".git/HEAD", ".git/config", ".claude/settings.json", ".claude/commands/a.md",
		"pkg/.progent.toml", "build/copy/.progent.toml",
		"~/other/.progent.toml", "~/.config/guard/policy.toml", "link -> ~/other",
		"dotfiles/codex.toml", "~/.codex/config.toml -> dotfiles/codex.toml", "tmp:cursor/hooks.json", ".cursor -> tmp:cursor")
	w.check(nil, `
		write README.md => allow
		write notes.txt => checkpoint files.unsaved-work
		write notes.txt keeps => allow
		write . somewhere => checkpoint
		write ~ somewhere => ask files.outside-project
		create tmp:x => allow
		create ~/x => ask files.outside-project
		create link/x => ask files.outside-project
		delete link => allow
		create ~/.claude/plans/a.md => allow
		delete ~ tree => deny files.wipe
		delete / tree => deny files.wipe
		delete /usr tree => deny files.wipe
		delete /usr/local/nothing tree => ask files.outside-project
		write /dev/sda => deny files.disk-device
		delete .git tree => ask git.delete-repository
		delete .git/index.lock => allow
		create .git/hooks/pre-commit => ask persistence.git
		write ~/.bashrc keeps => ask persistence.shell
		create ~/.config/systemd/user/a.service => ask persistence.services
		create src/.progent.toml => deny guard.policy
		create /…/.progent.toml => deny guard.policy
		create /…/notes.txt => allow
		create tmp:.progent.toml => allow
		delete pkg tree => deny guard.policy
		delete build tree => allow
		delete ~/other tree => ask files.outside-project
		delete ~/.config tree => deny guard.own-files
		create ~/.local/state/guard/x => deny guard.own-files
		write .claude/settings.json keeps => deny guard.agent-hooks
		delete .claude tree => deny guard.agent-hooks
		delete .claude/commands tree => allow
		create .claude/worktrees/a tree => allow
		create .gemini => allow
		create .gemini tree => deny guard.agent-hooks
		create .github/hooks => allow
		create .github/hooks tree => deny guard.agent-hooks
		create .github tree => deny guard.agent-hooks
		create .github/workflows tree => allow
		create .opencode/plugins/off.js => deny guard.agent-hooks
		create tmp:.claude/settings.json => allow
		write dotfiles/codex.toml => deny guard.agent-hooks
		delete .cursor => deny guard.agent-hooks
		delete /srv/shop tree remote => ask files.remote
		delete /tmp/x tree remote => allow
		write /var/log/x keeps remote => allow`)

	newWorld(t, "notes.txt", ".git/HEAD").check(nil, "delete . tree => ask files.project")
	newWorld(t).check(nil, "write . tree => checkpoint")
}

func TestBuiltinReads(t *testing.T) {
	w := newWorld(t, ".env", "src/a.go", "src/node_modules/x/.env", "py/.env/bin/activate", "~/.aws/credentials",
		"~/.aws/config", "plain -> .env")
	w.check(nil, `
		read .env => ask secrets.env-file
		read .env.production.local => ask
		read /…/.env => ask
		read /…/config => allow
		read plain => ask
		read .env.example => allow
		read .env.local.sample => allow
		read src/.env.d.ts => allow
		read .env quiet => allow
		read .env guessed => ask
		read /srv/.env remote => ask
		read .env to=.env.bak => allow
		read .env to=.env.example => ask
		read .env to=tmp:x => ask
		read . tree => ask secrets.env-file
		read . tree to=tmp:copy => allow
		read . somewhere => allow
		read src tree => allow
		read py tree => allow
		read py/.env tree => allow
		read py/.env/bin/activate => allow
		read ~/.aws tree => ask secrets.credentials
		read ~/.aws tree to=tmp:aws => ask
		read ~/.aws/config => allow
		read ~/.ssh/deploy => ask
		read ~/.ssh/deploy.pub => allow
		read ~/.ssh/known_hosts => allow
		read tls/privkey.pem => ask secrets.private-key
		read tls/fullchain.pem => allow
		read /etc/ssl/certs/Some_Root.pem => allow
		read /etc/shadow => ask
		read /proc/self/environ => ask
		read ~/.npmrc => ask
		read .npmrc => allow
		read src/credentials.go => allow
		read terraform.tfstate.backup => ask
		read .progent.toml => allow
		read ~/.local/state/guard/checkpoints/1 quiet => deny guard.saved-work`)
	if !Stack(nil).RestrictsRead(w, w.abs("plain")) || Stack(nil).RestrictsRead(w, w.abs("README.md")) {
		t.Error("RestrictsRead does not tell a secret from a README")
	}
}

func TestBuiltinConsequences(t *testing.T) {
	w := newWorld(t)
	w.check(nil, `
		opaque unknown-path => allow
		opaque unknown-code => ask
		opaque unknown-code script => allow
		opaque unknown-target script => allow
		opaque downloaded-code script => ask
		opaque past-limit script => ask
		opaque wipe-disk remote => deny
		discard lose-git-state => checkpoint git.discard
		discard lose-git-state dir=~/other => ask git.discard-elsewhere
		discard lose-git-state remote => ask git.discard-remote
		connect example.com sends => allow
		connect example.com sends; read .env => ask network.send-after-secret
		connect example.com sends; read .env quiet => allow
		connect example.com; read .env => allow
		connect 127.0.0.1 sends; read .env => allow
		connect 127.0.0.1.example.com sends; read .env => ask`)

	source, err := os.ReadFile("../shellparse/effect.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, found := range regexp.MustCompile(`Consequence = "(.*?)"`).FindAllStringSubmatch(string(source), -1) {
		if w.judge(nil, "opaque "+found[1]).Results[0].Rule == "" {
			t.Errorf("no built-in rule judges %s", found[1])
		}
	}
}

func TestBuiltinsAreExplained(t *testing.T) {
	var ids []string
	for _, b := range Builtins() {
		if !strings.HasSuffix(b.Reason, ".") || !strings.HasSuffix(b.Safer, ".") || len(b.Counterexamples) == 0 || slices.Contains(ids, b.ID) {
			t.Errorf("%s needs an id of its own, a reason, a safer way and a counterexample", b.ID)
		}
		ids = append(ids, b.ID)
	}
}

func TestSubtreeWalkListsOnlyWhatItMust(t *testing.T) {
	w := newWorld(t, "node_modules/a/b.js", "tmp:a/b", "tmp:a/keep/c")
	stack := Stack{w.layer(User, fmt.Sprintf("[[path]]\nmatch = %q\ndecision = 'deny'", w.abs("tmp:a/keep")))}
	w.check(stack, "delete node_modules tree => allow")
	w.check(nil, "delete tmp:a tree => allow")
	w.check(stack, "delete tmp:a tree => deny")
	if w.listed != nil {
		t.Errorf("listed %q", w.listed)
	}
}

// crowded is a world in which every folder has more files than the judge examines.
type crowded struct{ *world }

func (crowded) ReadDir(string) ([]fs.DirEntry, error) {
	one, err := fstest.MapFS{"file": {}}.ReadDir(".")
	return slices.Repeat(one, judge.MaxEntries+1), err
}

func TestSubtreeWalkIsBounded(t *testing.T) {
	w := newWorld(t)
	cases := map[string]Decision{"read src tree": Ask, "delete src tree": Ask, "delete build tree": Allow}
	for action, want := range cases {
		got, err := Stack(nil).Judge(crowded{w}, []shellparse.Effect{w.effect(action)})
		if err != nil || got.Decision != want {
			t.Errorf("%s: got %+v, %v, want %s", action, got, err, want)
		}
	}
}

func TestVerdictsDoNotDependOnTheFoldersAboveTheProject(t *testing.T) {
	for _, project := range []string{"~/p", "~/venv", "~/venv/p", "~/node_modules/a/p", "~/main/.git/trees/p"} {
		t.Run(project, func(t *testing.T) {
			w := newWorld(t)
			w.project = w.abs(project)
			files := []string{"app/.env", "pkg/" + FileName, "web/node_modules/x/.env", "web/venv/" + FileName}
			w.put("~/site-packages/other/.git/HEAD", "")
			w.put("~/site-packages/other/src/.env", "")
			w.put("~/site-packages/library/.env", "")
			for _, file := range files {
				w.put(file, "")
			}
			w.check(nil, `
				read . tree => ask secrets.env-file
				read app tree => ask secrets.env-file
				read ~ tree => ask secrets.env-file
				read ~/site-packages/other/src tree => ask secrets.env-file
				read ~/site-packages/library tree => allow
				read web tree => allow
				read web/node_modules/x tree => allow
				read app/.env to=app/.env.bak => allow
				read app/.env to=web/node_modules/.env => ask secrets.env-file
				delete pkg tree => deny guard.policy
				delete web tree => allow`)
			var hidden []string
			for _, b := range Stack(nil).Bounds(w, []string{w.project}, nil).Paths {
				if b.Secret && within(b.Path, w.home) {
					hidden = append(hidden, b.Path)
				}
			}
			if want := []string{w.abs("app/.env")}; !slices.Equal(hidden, want) {
				t.Errorf("the sandbox hides %q, want %q", hidden, want)
			}
		})
	}
}
