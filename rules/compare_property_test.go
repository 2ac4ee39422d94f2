package rules

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/rules/internal/prove"
)

var pairs = flag.Int("pairs", 1200, "how many pairs of policies the property test compares")

// dice draws from small sets of names and limits, so that rules often match actions.
type dice struct{ *rand.Rand }

func (d dice) of(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) condition(depth int) string {
	number := func() string { return d.of("0", "1", "1.5", "2", "3") }
	switch n := d.IntN(8 + 6*min(depth, 1)); n {
	case 0:
		return d.of("{}", "{ type = 'string' }", "{ type = 'integer' }", "{ type = ['number', 'null'] }",
			"{ type = 'boolean' }", "{ type = 'array' }")
	case 1, 2:
		return "{ enum = " + d.of("['a']", "['a', 'b']", "['a', 'b', 'ab']", "[1]", "[1, 2]", "['a', 1]", "[true]",
			"[['a']]") + " }"
	case 3, 4:
		return fmt.Sprintf("{ %s%s = %s }", d.of("", "", "type = 'integer', ", "type = ['number', 'null'], "),
			d.of("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), number())
	case 5, 6:
		return "{ pattern = '" + d.of("a", "a.*", "[ab]+", "a|b", "(?i)a", ".*b", `a\b.*`, "a?", "[^b]*") + "' }"
	case 7:
		return "{ " + d.of("minLength", "maxLength", "minItems", "maxItems") + " = " + d.of("0", "1", "2") + " }"
	case 8, 9:
		return "{ not = " + d.condition(depth-1) + " }"
	case 10:
		return "{ anyOf = [" + d.condition(depth-1) + ", " + d.condition(depth-1) + "] }"
	case 11, 12:
		return "{ " + d.of("items", "contains") + " = " + d.condition(depth-1) + " }"
	}
	return "{ properties." + d.of("k", "j") + " = " + d.condition(depth-1) + " }"
}

func (d dice) pathPattern() string {
	return d.of(".", "a", "a/", "a/b", "a/*", "a/b/f.pem", "a/**/*.pem", "*.pem", "*.p*", "f.*", "c/", "*/b", "~/",
		"~/d", "~/d/e", "/", ".env", "a/new", "$PROJECT/a", "$PROJECT/", "$PROJECT/a/out")
}

// part returns the nth part of a rule in shorthand, or nothing for a key that is left out.
func (d dice) part(kind string, n int) string {
	if n == ruleParts-1 {
		return d.of("", "approve = true")
	}
	if n >= 8 {
		return d.circumstance(kind, n)
	}
	if n > 0 && d.IntN(3) > 0 && (kind != "tool" || n != 5) {
		return ""
	}
	switch key := fmt.Sprint(kind, n); {
	case n == 0:
		return d.head(kind)
	case n == 1:
		return "priority = " + d.of("1", "2", "-1")
	case n == 2:
		return d.of("", "id = 'x'", "id = 'y'", "id = 'secrets.mine'")
	case n == 3:
		return d.of("", "", "after = 'x'", "after = ['x', 'y']", "after = 'secrets.*'")
	case n == 4:
		return d.of("", "", "", "disable = 'secrets.*'", "disable = 'files.*'", "observe = true", "observe = true", "observe = false")
	case key == "command5":
		return "args = " + d.of("'a'", "'a*'", "['a', 'b']", "'*'", "'[ab]'")
	case key == "command6":
		return "flags." + d.of("force", "ctx") + " = " + d.of("true", "false", "'a'", "'a*'")
	case key == "command7":
		return d.of("", "dir = '"+d.pathPattern()+"'")
	case key == "path5":
		return "access = " + d.of("'read'", "'reveal'", "'reveal'", "'create'", "'write'", "['write', 'delete']", "['read', 'create']")
	case key == "path6":
		return "except = '" + d.pathPattern() + "'"
	case key == "tool5":
		return d.of("", "when.v = "+d.condition(2), "when.v = "+d.condition(1), "when.v = "+d.condition(0))
	case key == "tool6":
		return d.of("", "when.w = {}", "when.V = {}", "when.w = "+d.condition(0))
	}
	return ""
}

// ruleParts is the number of parts of a rule, of which those from the eighth on are circumstances, but for the last.
const ruleParts = 13

func (d dice) circumstance(kind string, n int) string {
	names := d.of("'a'", "'b'", "'a*'", "'*b'", "['a', 'b']", "'*'", "'prod*'")
	switch {
	case d.IntN(4) > 0:
	case n == 8:
		return "branch = " + names
	case n == 9:
		return d.of("who = 'agent'", "who = 'person'", "")
	case n == 10 && (kind == "command" || kind == "tool"):
		return "target = " + names
	case kind == "command":
		return d.of("direct = true", "direct = false", "env.S = true", "env.S = false", "env.S = "+names, "env.S = "+names)
	}
	return ""
}

func (d dice) circumstances(action string) string {
	name := func() string { return d.of("a", "a", "b", "ab", "c", "live", "…", "a…", "…b") }
	text := " @ branch=" + d.of(name(), name(), name()+","+name(), "") + d.of("", " S="+name(), " S="+name()) +
		d.of("", " context="+name(), " context="+name()+" "+d.of("context", "namespace")+"="+name()) + d.of("", "", " script")
	if strings.HasPrefix(action, "run git push") {
		text += d.of("", " hook")
	}
	return text
}

func (d dice) head(kind string) string {
	start := kind + " " + d.of("allow", "allow", "allow", "checkpoint", "ask", "ask", "deny", "deny", "terminate") + " "
	switch kind {
	case "command":
		match := d.of("npm", "npm install", "npm i", "npm i*", "npm {install,test}", "n*", "*", "./npm", "ls", "git push", "git",
			"* install")
		return d.of(start+match, start+match, start+match,
			"command substitute "+match+" | with = '"+d.of("pnpm", "yarn")+"'")
	case "path":
		return start + d.pathPattern()
	case "network":
		return start + d.of("*", "a.example", "*.example", "*.a.example", "?.example", "{a,b}.example")
	}
	return start + d.of("pay", "pay", "pay", "bank/pay", "p*", "bank/*", "*", "*/pay")
}

func (d dice) rule(kind string) []string {
	parts := make([]string, ruleParts)
	for n := range parts {
		parts[n] = d.part(kind, n)
	}
	return parts
}

func (d dice) settings() string {
	return d.of("", "", "default = 'ask'", "default = 'deny'") + ";" + d.of("", "", "", "", "", "disable = 'secrets.*'", "observe = true")
}

// pair returns a policy and an edit of it.
func (d dice) pair(kind string) (old, next string) {
	write := func(settings string, rules [][]string) string {
		for _, parts := range rules {
			if !strings.Contains(parts[0], " allow ") {
				parts = parts[:ruleParts-1] // only an allow can approve
			}
			settings += ";" + strings.Join(slices.DeleteFunc(slices.Clone(parts),
				func(s string) bool { return s == "" }), " | ")
		}
		return settings
	}
	settings, rules := d.settings(), [][]string{}
	for range 1 + d.IntN(3) {
		rules = append(rules, d.rule(kind))
	}
	old = write(settings, rules)
	for range 1 + d.IntN(2) {
		switch i, n := d.IntN(len(rules)), d.IntN(12); {
		case n < 8:
			n = []int{n, n, 0, 5, 8 + n/2, 8 + n/2, ruleParts - 1}[d.IntN(7)]
			rules[i][n] = d.part(kind, n)
		case n == 8:
			settings = d.settings()
		case n == 9 && len(rules) > 1:
			rules = slices.Delete(rules, i, i+1)
		default:
			rules = append(rules, d.rule(kind))
		}
	}
	return old, write(settings, rules)
}

func (d dice) action(kind string) string {
	switch kind {
	case "command":
		return "run " + d.of("npm", "npm", "npm", "./npm", "a/npm", "ls", "nx", "git push", "git push") +
			d.of("", " install", " i", " test", " $x", " $@", " ?a install") +
			d.of("", "", " a", " b", " a c", " ab", " $x") +
			d.of("", "", " --force", " --ctx=a", " --ctx=ab", " --ctx=a --ctx=b", " --ctx=$x")
	case "path":
		file := d.of(".", "a", "a/b", "a/b/f.pem", "a/g.txt", "a/new", "a/out", "c", "c/in", "c/f.pub", "c/b",
			".env", "~", "~/d", "~/d/e", "~/real", "/…/b", "/…/f.pem")
		return d.of("read "+file, "read "+file+" guessed", "read "+file+" quiet", "create "+file, "write "+file, "delete "+file,
			"connect a.example sends; read "+file) +
			d.of("", "", " tree", " tree", " somewhere")
	case "network":
		return d.of("", "", "read .env; ") + "connect " +
			d.of("a.example", "b.example", "x.a.example", "other", "…") + d.of("", " sends")
	}
	value := func() string {
		return d.of(`"a"`, `"b"`, `"ab"`, `"A"`, `""`, `"a b"`, `"1"`, "0", "1", "1.5", "2", "3", "4", "-1", "true",
			"false", "null")
	}
	v := d.of(value(), value(), value(), "[]", "["+value()+"]", "["+value()+","+value()+"]", "{}",
		`{"k":`+value()+"}", `{"k":`+value()+`,"j":`+value()+"}", "[["+value()+"]]")
	return "call " + d.of("pay", "bank/pay", "bank/pay", "shop/pay", "bank/put") + " " +
		d.of(`{"v":`+v+"}", `{"v":`+v+"}", `{"v":`+v+"}", "{}", `{"v":`+v+`,"w":`+value()+"}",
			`{"v":`+v+`,"V":`+d.of("null", value())+"}", `{"v":1,"v":`+v+"}")
}

func TestNotWiderIsNeverMoreLenient(t *testing.T) {
	if testing.Short() {
		t.Skip("compares many random policies")
	}
	w := newWorld(t, "a/b/f.pem", "a/g.txt", "c/f.pub", "c/b", ".env", "~/real", "~/d/e -> ~/real", "a/out -> c/b",
		"c/in -> a/b/f.pem")
	kinds := []string{"command", "path", "tool", "path", "tool", "network", "command"}
	proved, stricter := 0, 0
	for seed := range *pairs {
		d, kind := dice{rand.New(rand.NewPCG(uint64(seed), 1))}, kinds[seed%len(kinds)]
		oldText, nextText := d.pair(kind)
		old, oldErr := Parse("old", w.project, []byte(shorthand(oldText)))
		next, nextErr := Parse("new", w.project, []byte(shorthand(nextText)))
		if oldErr != nil || nextErr != nil || oldText == nextText {
			continue // two rules drew one id
		}
		if prove.Compare(old.decoded, next.decoded).Widenings != nil {
			continue
		}
		proved++
		before, after, differs := *w, *w, false
		for i := range 100 {
			if i%5 == 0 {
				before.woken, after.woken = nil, nil
			}
			action := d.action(kind)
			action += d.circumstances(action)
			before.person = d.IntN(3) == 0
			after.person = before.person
			was, now := before.judge(Stack{{Policy: old, Kind: User}},
				action), after.judge(Stack{{Policy: next, Kind: User}}, action)
			if now.Decision < was.Decision || now.Decision < Deny && now.Results[0].With != was.Results[0].With {
				t.Fatalf("seed %d: %s was %s after %v and is now %s\nold: %s\nnew: %s", seed, action, was.Decision,
					before.woken, now.Decision, oldText, nextText)
			}
			if e := before.effect(action[strings.LastIndex(action, ";")+1:]); (Stack{{Policy: next, Kind: User}}).Approves(&after, e) &&
				!(Stack{{Policy: old, Kind: User}}).Approves(&before, e) {
				t.Fatalf("seed %d: %s is now approved\nold: %s\nnew: %s", seed, action, oldText, nextText)
			}
			if differs = differs || now.Decision > was.Decision; now.Decision < Deny {
				before.woken, after.woken = append(before.woken, was.Matched...), append(after.woken, now.Matched...)
			}
		}
		if differs {
			stricter++
		}
	}
	t.Logf("%d pairs: %d proved not wider, %d of them seen to be stricter", *pairs, proved, stricter)
	if stricter < *pairs/20 {
		t.Error("too few real tightenings were proved for this test to mean anything")
	}
}
