package rules

import (
	"strings"
	"testing"
)

// shorthand turns lines of "KIND DECISION MATCH | key = value | …" into rules. Other lines stay.
func shorthand(text string) string {
	var top, tables strings.Builder
	for line := range strings.SplitSeq(text, ";") {
		parts := strings.Split(strings.TrimSpace(line), " | ")
		head := strings.SplitN(parts[0], " ", 3)
		if len(head) < 3 || head[1] == "=" {
			top.WriteString(line + "\n")
			continue
		}
		tables.WriteString("[[" + head[0] + "]]\ndecision = '" + head[1] + "'\nmatch = '" + head[2] + "'\n" +
			strings.Join(parts[1:], "\n") + "\n")
	}
	return top.String() + tables.String()
}

func parseShorthand(t testing.TB, name, text string) *Policy {
	t.Helper()
	policy, err := Parse(name, "/project", []byte(shorthand(text)))
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestCompare(t *testing.T) {
	const (
		proved, unproved = "proved", "no example"
		closed           = "default = 'deny';"
		pay              = closed + "tool allow pay | when."
	)
	for _, test := range []struct{ old, next, want string }{
		{"command deny git push | branch = 'main'", "command deny git push | branch = ['main', 'v*']", proved},
		{"command deny git push | branch = ['main', 'v*']", "command deny git push | branch = 'main'", "run git push (on the branch vx)"},
		{"command deny git push | branch = 'main'", "command deny git push", "run git push (on the branch main) (as a git hook sees it)"},
		{"command deny npm | branch = 'main'", "command deny npm | branch = 'main'; command allow npm | branch = 'dev' | priority = 1", proved},
		{"path deny a", "path deny a | who = 'agent'", "read a (by a person)"},
		{"path deny a | who = 'agent'", "path deny a", proved},
		{"path deny a | access = 'reveal'", "path deny a | access = 'read'", proved},
		{"path deny a | access = 'read'", "path deny a | access = 'reveal'", "read a (loaded by a program)"},
		{"path deny $PROJECT/a", "", "read $PROJECT/a"},
		{"command deny aws | target = 'prod'", "command deny aws | target = '*prod*'", proved},
		{"command deny aws | target = '*prod*'", "command deny aws | target = 'prod'", "run aws (with the target xprodx)"},
		{"command deny make | env.S = 'live'", "command deny make | env.S = true", proved},
		{"command deny make | env.S = true", "command deny make | env.S = 'live'", "run make (with S=1)"},
		{"command deny npm", "command deny npm | direct = true", "run npm (in a script)"},
		{"tool allow run", "tool allow run | judge.a = 'shell'", proved},
		{"tool allow run | judge.a = 'shell'", "tool allow run | judge.a = 'sql'", unproved},
		{"", "command deny git push; path ask src; network deny *; tool terminate pay; default = 'ask'", proved},
		{"", "command allow ls", proved},
		{"command ask git push", "command deny git", proved},
		{"command deny git", "command deny git push", "run git"},
		{"command deny git push", "command ask git push", "run git push"},
		{"command deny git push", "command deny git push | flags.force = true", "run git push"},
		{"command deny git", "command deny git; command allow git status | priority = 1", "run git status"},
		{"command deny git", "command deny git; command allow git status", proved},
		{"command deny git", "command deny git; command allow ls | priority = 1", proved},
		{"command deny git", closed, proved},
		{closed + "command allow {ls,git}", closed + "command allow git status | args = []", proved},
		{closed + "command allow git | args = 'a*'", closed + "command allow git | args = ['a*', 'b']", "run git b"},
		{closed + "command allow git", closed + "command ask git", "run ./git"},
		{closed, "default = 'ask'", "run other"},
		{closed + "path allow .", closed + "path allow src/*.go | access = 'read'", proved},
		{closed + "path allow . | except = 'keys/'", closed + "path allow src/", proved},
		{closed + "path allow . | except = 'keys/'", closed + "path allow .", "read keys"},
		{"path deny *.log | access = 'write'", "path deny *.l*", proved},
		{"path deny a/ | except = 'a/b'", "path deny a/", proved},
		{"path deny a/", "path deny a/ | except = 'a/b'", "read a/b"},
		{"path deny a/b", "path deny a/", "read /…/b"},
		{"path deny a/", "path deny a/ | access = ['read', 'create', 'write']", "delete a"},
		{"network deny *.a.example", "network deny *.example", proved},
		{closed + "network allow *.a.example", closed + "network allow *a.example", "connect to xa.example"},
		{closed + "tool allow get_*", closed + "tool allow bank/get_balance", proved},
		{closed + "tool allow bank/pay", closed + "tool allow pay", "call pay {}"},
		{closed + "tool allow pay", closed + "tool ask pay", proved},
		{pay + "to.enum = ['a', 'b']", pay + "to.const = 'a'", proved},
		{pay + "to.enum = ['a']", pay + "to.enum = ['a', 'b']", `call pay {"to":"b"}`},
		{pay + "n.maximum = 100", pay + "n = { minimum = 0, exclusiveMaximum = 100 }", proved},
		{pay + "n.maximum = 100", pay + "n = { type = 'integer', exclusiveMaximum = 101 }", proved},
		{pay + "n.exclusiveMaximum = 100", pay + "n.maximum = 100", `call pay {"n":100}`},
		{pay + "n.maximum = 100", pay + "n.maximum = 100 | when.memo = {}", `call pay {"memo":"other","n":100}`},
		{pay + `to.pattern = '.*@a\.example'`, pay + `to.pattern = '[a-z]+@a\.example'`, proved},
		{pay + `to.pattern = '.*@a\.example'`, pay + "to.const = 'me@a.example'", proved},
		{pay + `to.pattern = 'a\.b'`, pay + "to.pattern = 'a.b'", `call pay {"to":"aab"}`},
		{pay + "to.pattern = 'k'", pay + "to.pattern = '(?i)k'", `call pay {"to":"K"}`},
		{pay + "to.maxLength = 5", pay + `to.pattern = '\d{3}'`, proved},
		{pay + "to.items.enum = ['a', 'b']", pay + "to = { items.const = 'a', maxItems = 2 }", proved},
		{pay + "to.items.enum = ['a']", pay + "to.items.enum = ['a', 'b']", `call pay {"to":["b"]}`},
		{pay + "to.not.enum = ['a']", pay + "to.not.enum = ['a', 'b']", proved},
		{"tool deny pay | when.n.minimum = 100", "tool deny pay | when.n.minimum = 50", proved},
		{"tool deny pay | when.n.minimum = 50", "tool deny pay | when.n.minimum = 100", `call pay {"n":50}`},
		{"tool deny pay | when.n.minimum = 50",
			"tool deny pay | when.n.minimum = 50; tool allow pay | when.n.maximum = 9 | priority = 1", proved},
		{"tool deny pay | after = 'x'", "tool deny pay", proved},
		{"tool deny pay", "tool deny pay | after = 'x'", "call pay {}"},
		{"tool allow a | id = 'x'; tool deny pay | after = 'x'",
			"tool allow {a,b} | id = 'x'; tool deny pay | after = 'x'", proved},
		{"tool allow a | id = 'x'; tool deny pay | after = 'x'", "tool deny pay | after = 'x'", unproved},
		{closed + "tool allow pay | after = 'x'", closed + "tool allow pay | after = 'x'; tool deny a | id = 'x'",
			unproved},
		{"path allow data | id = 'secrets.data'", "", unproved},
		{"disable = 'git.*'", "disable = 'git.no-verify'", proved},
		{"", "disable = 'git.no-verify'", unproved},
		{"", "path allow .env | disable = 'secrets.*'", "read .env"},
		{"forbid_disable = true", "forbid_disable = 'secrets.*'", unproved},
		{"", "forbid_disable = true", proved},
		{"sandbox.best_effort = true", "sandbox.network = false", proved},
		{"sandbox.network = false", "sandbox = true", unproved},
		{"", "sandbox.best_effort = true", unproved},
		{"sandbox.listen_ports = [1, 2]", "sandbox.connect_ports = 1", proved},
		{"sandbox.connect_ports = 1", "sandbox.listen_ports = 1", unproved},
		{"sandbox = true", "sandbox.connect_ports = 1", unproved},
		{"sandbox = true\ndefault = 'ask'\n" + hostRule("*.corp", "allow", ""),
			"sandbox = true\ndefault = 'ask'\n" + hostRule("db.corp", "allow", ""), unproved},
		{"approve_reads = true", "", proved},
		{"", "approve_reads = false", proved},
		{"approve_reads = false", "", unproved},
		{"", "approve_reads = true", unproved},
		{"tool deny my-bank/pay", "tool deny my_bank/*", proved},
		{"", "checkpoints.max_age = '1h'", unproved},
		{"", "mask = false", unproved},
		{"mask = true", "", unproved},
		{"mask.except = 'A'", "mask.except = ['A', 'B']", unproved},
		{"mask = false", "mask.except = 'A'", proved},
		{"", "mask = true", proved},
		{"", "checkpoints.timeline = false", unproved},
		{"checkpoints.timeline = true", "", unproved},
		{"checkpoints.timeline = false", "", proved},
		{"", "checkpoints.timeline = true", proved},
		{"", "command substitute npm | with = 'pnpm {args}'", unproved},
		{"command substitute npm | with = 'pnpm'", "command substitute npm | with = 'yarn'", unproved},
		{"command substitute npm | with = 'pnpm'", "command ask npm", unproved},
		{"command substitute npm | with = 'pnpm'",
			"command substitute npm | with = 'pnpm'; command ask git; command deny npm publish", proved},
	} {
		old, next := parseShorthand(t, "old", test.old), parseShorthand(t, "new", test.next)
		got := proved
		widenings := Compare(old, next)
		if widenings != nil {
			got = unproved
		}
		for _, w := range widenings {
			if w.Example != nil && got == unproved {
				got = w.Example.String()
			}
		}
		if got != test.want {
			t.Errorf("from %s\nto   %s\ngot %s, want %s\n%v", test.old, test.next, got, test.want, widenings)
		}
		if w := Compare(next, parseShorthand(t, "copy", test.next+";tool terminate unrelated")); w != nil {
			t.Errorf("%s is wider with one more restriction: %v", test.next, w)
		}
	}
}

func TestCompareDistrustsKeysThatItDoesNotKnow(t *testing.T) {
	old, setting, key := parseShorthand(t, "old", "tool allow a"), parseShorthand(t, "new",
		"tool allow a"), parseShorthand(t, "new", "tool allow a")
	setting.decoded.Written["later"], key.decoded.Rules[0].Written["later"] = true, true
	for _, next := range []*Policy{setting, key} {
		if Compare(old, next) == nil || Compare(next, old) == nil {
			t.Errorf("a change to %v was proved", next.decoded.Written)
		}
	}
}
