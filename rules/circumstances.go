package rules

import (
	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// ToolArguments returns what the rules' `judge` keys say about a tool, for [shellparse.ToolCallWith].
func (s Stack) ToolArguments(tool string) []shellparse.Argument {
	return judge.Arguments(s.internal(), tool)
}

// TellsAgentsApart reports whether a rule has the key `who`.
func (s Stack) TellsAgentsApart() bool {
	return s.internal().AnyRule(func(r *policy.Rule) bool { return r.Only.Who != "" })
}

func (f internalFacts) Who() policy.Who {
	if facts, ok := f.Facts.(interface{ ByPerson() bool }); ok && facts.ByPerson() {
		return policy.Person
	}
	return policy.Agent
}

func (f internalFacts) Branch(path string) string {
	if facts, ok := f.Facts.(interface{ Branch(string) string }); ok {
		return facts.Branch(path)
	}
	return shellparse.Unknown
}

func (w windowsFacts) Who() policy.Who           { return w.native.Who() }
func (w windowsFacts) Branch(path string) string { return w.native.Branch(w.Paths.Native(path)) }
