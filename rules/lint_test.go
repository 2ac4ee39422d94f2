package rules

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestLint(t *testing.T) {
	tools := []Tool{{"pay", json.RawMessage(`{"type": "object", "required": ["to"], "$defs": {"Mode": {"type": "string", "enum": ["r", "rw"]}},
		"properties": {"to": {"type": "string"}, "amount": {"type": "number", "minimum": 0}, "mode": {"$ref": "#/$defs/Mode"},
		"cc": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}]}}}`)}, {Name: "send.mail"}}
	const allow = "tool allow bank/pay | when.to = {} | when."
	for _, test := range []struct{ policy, want string }{
		{"command deny git; command allow git status | priority = 1; path deny a/; path allow b/", ""},
		{"network ask * | after = 'secrets.*'; network allow localhost | priority = 1", ""},
		{"tool allow pay | when.to.const = 'a' | examples = { tool = 'pay', args.to = 'b' }",
			"error example: does not match its example `pay {\"to\":\"b\"}`"},
		{"tool ask pay | after = 'secrets.*' | counterexamples = { tool = 'bank/pay' }",
			"error example: matches its counterexample `bank/pay`"},
		{"path ask a | id = 'data'; network ask * | after = 'dat'",
			`error reference: after: "dat" names no other rule; the nearest id is "data"`},
		{"network ask * | id = 'self' | after = 'self'", "error reference: after"},
		{"disable = 'git.noverify'", `error reference: disable: "git.noverify" names no built-in rule; the nearest is "git.no-verify"`},
		{"path ask a | disable = 'guard.*'", `error reference: disable: "guard.*" cannot be disabled`},
		{"forbid_disable = 'secret.*'", "error reference"},
		{"command deny git; command allow git status",
			"error shadowed: never decides: all that it matches goes to p:command[1] (deny)"},
		{"command allow git | priority = 1; command deny git push", "error shadowed"},
		{"path deny a/; path ask a/b", "error shadowed"},
		{"path deny a/; path deny a/b", "warning shadowed: adds nothing to p:path[1]"},
		{"path deny a/; path allow a/b | id = 'b'; network ask * | after = 'b'", ""},
		{"command deny git push | flags.force = true; command ask git | args = 'main'",
			"warning overlap: says ask, but p:command[1] says deny and comes first, for: run git push main --force"},
		{"network deny a.*; network allow *.example",
			"warning overlap: says allow, but p:network[1] says deny and comes first, for: connect to a.example"},
		{"path deny *.log; path ask out/", "warning overlap: says ask, but p:path[1] says deny and comes first, for: read out/x.log"},
		{allow + "amount.maximum = 100; tool deny pay | when.amount = { type = ['number', 'null'], minimum = 50 }",
			`warning overlap: says allow, but p:tool[2] says deny and comes first, for: call bank/pay {"amount":50}`},
		{"tool allow pay | when.to.pattern = 'a.*'; tool deny pay | when.to.pattern = 'b.*'", ""},
		{"path allow .env | access = 'read'", "warning overruled: allows `read .env`, but the built-in rule secrets."},
		{"path allow .env | access = 'read' | disable = 'secrets.*'; path allow .", ""},
		{allow + "amout.maximum = 1", `error schema: pay has no argument "amout"; the nearest is "amount"`},
		{allow + "amount.pattern = '1'", "error schema: pay.amount is of type number, but the condition is about string"},
		{allow + "amount.maximum = -1", "error schema: no value that pay.amount can have"},
		{allow + "mode.enum = ['r', 'w']", `error schema: pay.mode never has the value "w"`},
		{allow + "cc.items.maximum = 1", "error schema: pay.cc[] is of type string"},
		{allow + "cc.items.pattern = 'a' | when.amount.type = 'integer' | when.mode.type = 'null'", ""},
		{"tool allow pay | when.amount.maximum = 1", `error schema: pay needs the argument "to"`},
		{"tool deny pay | when.amount.minimum = 1", "warning schema: pay.amount is optional"},
		{"tool allow my-bank/send-*", ""},
		{"tool deny pya", `warning schema: "pya" names none of the tools; the nearest is "pay"`},
	} {
		var got []string
		for _, p := range parseShorthand(t, "p", test.policy).Lint(Surroundings{Tools: tools}) {
			severity := "error"
			if p.Warning {
				severity = "warning"
			}
			got = append(got, fmt.Sprintf("%s %s: %s", severity, p.Check, p.Message))
		}
		if len(got) != min(len(test.want), 1) || !strings.HasPrefix(strings.Join(got, ""), test.want) {
			t.Errorf("%s\ngot  %q\nwant %q", test.policy, got, test.want)
		}
	}
}
