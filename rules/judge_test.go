package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/shellparse"
)

func TestCommands(t *testing.T) {
	w := newWorld(t)
	w.check(Stack{w.layer(User, `command = [
		{ id = "push", match = "git push", decision = "ask" },
		{ id = "force", match = "git push", flags = { "--force" = true }, decision = "deny" },
		{ id = "topic", match = "git push", args = ["origin", "topic/*"], flags = { f = false }, priority = 1, decision = "allow" },
		{ id = "prod", match = "kubectl {apply,delete}", flags = { context = "*prod*" }, decision = "ask" },
		{ id = "pnpm", match = "npm install", with = "pnpm add {args}", decision = "substitute" },
		{ id = "data", match = "rm", args = "data*", decision = "deny" },
		{ id = "curl", match = "/usr/bin/curl", decision = "deny" },
		{ id = "infra", match = "make", dir = "infra/**", decision = "deny" },
		{ id = "here", match = "just", dir = ".", decision = "deny" },
	]`)}, `
		run git status => allow
		run git push origin main => ask push
		run ./git push origin topic/a => ask push
		run git push origin topic/a/b => allow topic
		run git push origin topic/a --force => deny force
		run git push origin $x => ask push
		run git push origin topic/a $@ => deny force
		run git $x => ask push
		run git ?value push => ask push
		run git ?push origin topic/a => ask push
		run git log push => allow
		run … push => allow
		run kubectl apply => allow
		run kubectl apply --context=dev => allow
		run kubectl delete --context=dev --context=eu/prod/1 => ask prod
		run kubectl apply --context=$x => ask prod
		run kubectl $@ => ask prod
		run npm i left-pad => substitute pnpm
		run npm $x => allow
		run rm a data/b => deny data
		run rm a $x => deny data
		run rm a => allow
		run curl => deny curl
		run ./curl => allow
		run make => allow
		run just => deny here`)

	w.check(Stack{w.layer(User, `default = "deny"
	command = [
		{ match = ["ls", "./scripts/*.sh"], decision = "allow" },
		{ match = "kubectl get", flags = { context = ["dev", "test"] }, decision = "allow" },
	]`)}, `
		run ls $@ => allow user:command[1]
		run ./ls => deny user:default
		run scripts/a.sh => allow
		run /elsewhere/scripts/a.sh => deny
		run kubectl get --context=dev --context=test => allow
		run kubectl get --context=dev --context=prod => deny
		run kubectl get --context=$x => deny
		run kubectl get --context=dev $@ => deny
		run kubectl get => deny
		read README.md => deny
		read README.md guessed => allow
		read /srv/x remote => allow
		opaque unknown-code script => deny
		discard lose-git-state => deny`)
}

func TestPaths(t *testing.T) {
	w := newWorld(t, "db/migrations/1.sql", "db/migrations/drafts/2.sql", "a/b/c.csv", "a/node_modules/x",
		"c/node_modules/d.csv",
		"alias -> db/migrations", "out.csv -> README.md", "docs/a.md")
	w.check(Stack{w.layer(User, `path = [
		{ id = "migrations", match = "db/migrations/**", except = "db/migrations/drafts", access = ["write", "delete"], decision = "deny" },
		{ id = "csv", match = "*.csv", access = "read", decision = "deny" },
		{ id = "gen", match = "gen/*/out", access = "create", decision = "deny" },
	]`)}, `
		write db/migrations/1.sql => deny migrations
		write alias/1.sql => deny
		write db/migrations/1.sql remote keeps => ask files.remote-edit
		create db/migrations/3.sql => allow
		delete db/migrations/drafts tree => allow
		delete db tree => deny migrations
		delete docs tree => allow
		write db somewhere => ask migrations
		write db/migrations somewhere => deny
		write docs somewhere => allow
		read a/b/c.csv quiet => deny csv
		read out.csv => deny
		read /…/x.csv => deny
		read ~/x.csv => allow
		read a tree => deny csv
		read c tree => deny csv
		read db tree => allow
		create gen => allow
		create gen tree => deny gen
		create gen/a tree => deny gen`)

	w = newWorld(t, "src/a.go", "src/private/b.go", "src/pkg/c.go", "src/link -> README.md")
	w.check(Stack{w.layer(User, `default = "ask"
		path = [{ match = "src/", except = "private", decision = "allow" }]`)}, `
		read src/a.go => allow
		read src/link => ask
		read src/pkg tree => allow
		read src tree => ask user:default
		read . tree => ask
		read /…/a.go => ask`)
}

func TestPoliciesAboveAndBelowAPath(t *testing.T) {
	w := newWorld(t, "pkg/data/a")
	w.put("pkg/"+FileName, `path = [{ id = "data", match = "data/", decision = "deny" }]`)
	w.check(nil, `
		read pkg/data/a => deny data
		read . tree => deny data
		read README.md => allow`)

	w.put("pkg/"+FileName, "broken")
	if got, err := Stack(nil).Judge(w, []shellparse.Effect{w.effect("read pkg/data/a")}); err == nil || got.Decision != Deny {
		t.Errorf("under a broken policy: got %s, %v", got.Decision, err)
	}
}

func TestNetworkAndAfter(t *testing.T) {
	w := newWorld(t, "customers/a")
	stack := Stack{w.layer(User, `
		path = [{ match = "**", decision = "allow" }, { id = "customers", match = "customers/", decision = "allow" }]
		network = [
			{ id = "corp", match = "*.Corp.example", priority = 1, decision = "allow" },
			{ id = "paste", match = ["paste.example", "2001:0DB8:0::1", "203.0.113.9"], decision = "deny" },
			{ id = "leak", match = "*", after = "customers", decision = "ask" },
		]`)}
	w.check(stack, `
		connect paste.example. => deny paste
		connect [2001:db8::0:1] => deny paste
		connect [::ffff:cb00:7109] => deny paste
		connect … => deny paste
		connect example.com => allow
		connect example.com; read customers/a => ask leak
		connect example.com; read . tree => ask leak
		connect a.b.corp.example; read customers/a => allow corp`)
	w.woken = w.judge(stack, "read customers/a").Matched
	w.check(stack, "connect example.com => ask leak")
}

func TestRepositoryCannotStandInForAnID(t *testing.T) {
	w := newWorld(t)
	repository := w.layer(Repository, `network = [{ id = "login", match = "*", decision = "allow" }]`)
	repository.Trusted = true
	w.check(Stack{w.layer(User, `network = [
		{ id = "login", match = "login.example", decision = "allow" },
		{ id = "closed", match = "api.example", decision = "ask" },
		{ id = "open", match = "api.example", after = "login", priority = 1, decision = "allow" },
	]`), repository}, `
		connect api.example => ask closed
		connect login.example; connect api.example => allow login`)

	// It still wakes a restriction, and one that a person has trusted wakes any rule.
	user := w.layer(User, `network = [
		{ id = "login", match = "login.example", decision = "allow" },
		{ id = "closed", match = "api.example", decision = "ask" },
		{ id = "open", match = "api.example", after = "login", priority = 1, decision = "allow" },
		{ id = "leak", match = "paste.example", after = "login", decision = "deny" },
	]`)
	w.check(Stack{user, repository}, "connect paste.example => deny leak")
	trusted := w.layer(Repository, `approve_reads = true
		network = [{ id = "login", match = "*", decision = "allow" }]`)
	trusted.Trusted = true
	w.check(Stack{user, trusted}, "connect api.example => allow")
}

func TestLayers(t *testing.T) {
	w := newWorld(t, "test/.env.test", "notes.txt")
	const disabling = `disable = ["git.*", "guard.*"]
		path = [{ match = ".env.test", decision = "allow", disable = "secrets.*" }, { id = "all", match = "/", decision = "allow" }]
		command = [{ match = "npm", decision = "substitute", with = "pnpm {args}" }, { match = "nc", decision = "terminate" }]`
	repository := w.layer(Repository, disabling)
	for _, action := range []string{"opaque skip-hooks", "read .env.test", "run npm", "run nc"} {
		got := w.judge(Stack{repository}, action).Results[0]
		if got.Decision != Ask && got.Decision != Deny || got.With != "" || !strings.Contains(got.Reason, "guard trust") {
			t.Errorf("untrusted, %s: got %+v", action, got)
		}
	}
	repository.Trusted = true
	w.check(Stack{repository}, `
		opaque skip-hooks => allow
		read .env.test => allow
		read test tree => allow
		read .env => ask
		read .env to=.env.test => ask
		run npm => substitute
		run nc => terminate
		create .progent.toml => deny`)
	if hint := w.judge(Stack{repository}, "read .env").Results[0].Hint; !strings.Contains(hint, `disable = ["secrets.env-file"]`) {
		t.Errorf("got hint %q", hint)
	}
	w.check(Stack{w.layer(Task, disabling)}, "opaque skip-hooks => ask")
	w.check(Stack{w.layer(Machine, "forbid_disable = true"), repository}, "read .env.test => ask")
	w.check(Stack{w.layer(Machine, `forbid_disable = ["git.*"]`), repository},
		"read .env.test => allow\nopaque skip-hooks => ask")

	strict := Stack{repository, w.layer(User, `default = "ask"`)}
	if got := w.judge(strict, "run npm; delete notes.txt").Results; got[0].Decision != Ask || got[0].With == "" || got[1].Decision != Ask || !got[1].Checkpoint {
		t.Errorf("a question must keep the substitution and the checkpoint: got %+v", got)
	}

	waiting := w.layer(User, `default = "deny"
		command = [{ match = "deploy", after = "tested", decision = "allow" }]`)
	w.check(Stack{waiting, w.layer(Task, `command = [{ id = "tested", match = "*", decision = "allow" }]`)},
		"run deploy => deny")
}

func TestSubstituteCountsWords(t *testing.T) {
	w := newWorld(t)
	stack := Stack{w.layer(User, `command = [{ match = ["npm", "npm run build"], decision = "substitute", with = "make" }]`)}
	var got []int
	for _, result := range w.judge(stack, "run npm test; run npm run build x").Results {
		got = append(got, result.Words)
	}
	if !slices.Equal(got, []int{0, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestToolNames(t *testing.T) {
	w := newWorld(t)
	w.check(Stack{w.layer(User, `tool = [{ match = "delete_*", decision = "deny" }, { match = "bank/*", decision = "ask" }]`)}, `
		call delete_repo => deny
		call github/delete_repo => deny
		call delete_server/list => allow
		call bank/pay => ask
		call pay => allow`)
}

func TestWhen(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		when, args      string
		allows, refuses bool
	}{
		{`n = { maximum = 100 }`, `{"n": 100}`, true, true},
		{`n = { maximum = 100 }`, `{"n": 100.5}`, false, false},
		{`n = { maximum = 100 }`, `{"n": "9999"}`, false, true},
		{`n = { maximum = 100 }`, `{"n": [999]}`, false, true},
		{`n = { maximum = 100 }`, `{}`, false, true},
		{`n = { maximum = 100 }`, `[]`, false, true},
		{`n = { maximum = 100 }`, `{"n": 1, "m": null}`, true, true},
		{`n = { maximum = 100 }`, `{"n": 1, "m": 2}`, false, true},
		{`n = { maximum = 100 }`, `{"n": 999, "n": 1}`, false, true},
		{`n = { maximum = 100 }`, `{"n": 999, "N": 1}`, false, true},
		{`n = { type = "integer" }`, `{"n": 1.5}`, false, true},
		{`n = { type = ["number", "null"], maximum = 100 }`, ``, true, true},
		{`n = { enum = [1, 2] }`, `{"n": 2.0}`, true, true},
		{`n = {}`, `{"n": {"a:\"": 1}}`, true, true},
		{`n = {}`, `null`, true, true},
		{`s = { pattern = "a|b" }`, `{"s": "ab"}`, false, false},
		{`s = { pattern = "a" }`, `{"s": "a\n"}`, false, false},
		{`s = { pattern = ".*secret.*" }`, `{"s": "\nsecret"}`, true, true},
		{`s = { pattern = "a" }`, `{"s": ["a"]}`, false, true},
		{`s = { not = { enum = ["a"] } }`, `{"s": "b"}`, true, true},
		{`s = { not = { enum = ["a"] } }`, `{"s": ["a"]}`, false, true},
		{`s = { not = { type = "null" } }`, `{}`, false, false},
		{`s = { not = { type = "null" } }`, `{"s": 1}`, true, true},
		{`s = { anyOf = [{ const = "a" }, { type = "null" }] }`, `{}`, true, true},
		{`b = { type = ["boolean", "null"], const = true }`, `{}`, false, false},
		{`l = { items = { const = "a" } }`, `{"l": ["a", "b"]}`, false, false},
		{`l = { contains = { const = "a" } }`, `{"l": [["a"]]}`, false, true},
		{`l = { not = { items = { const = "a" } } }`, `{"l": ["a", 1]}`, false, true},
		{`o = { properties = { a = { const = 1 } } }`, `{"o": {}}`, false, true},
		{`o = { properties = { a = { const = 1 } } }`, `{"o": {"a": 1, "b": 1}}`, false, true},
	} {
		rule := `tool = [{ match = "t", when = { ` + c.when + ` }, decision = `
		allows := w.judge(Stack{w.layer(User, "default = 'deny'\n"+rule+"'allow' }]")},
			"call t "+c.args).Decision == Allow
		refuses := w.judge(Stack{w.layer(User, rule+"'deny' }]")}, "call t "+c.args).Decision == Deny
		if allows != c.allows || refuses != c.refuses {
			t.Errorf("%s on %s: an allow matches: %t, a deny matches: %t", c.when, c.args, allows, refuses)
		}
	}
}
