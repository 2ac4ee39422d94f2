package guard

import (
	"cmp"
	"slices"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/layers"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// run takes the action through effects and rules to a verdict.
func (t *trial) run() {
	var err error
	if t.Effects, err = t.examine(t.action.Command, t.action.Argv); err == nil {
		err = t.substitute()
	}
	if err != nil {
		t.Effects = []Finding{}
		t.fail(RuleBrokenPolicy, err)
		return
	}
	if t.Decision = strictest(t.Effects); t.Decision >= Deny {
		t.Substitute = ""
	}
	if i := slices.IndexFunc(t.Effects, func(f Finding) bool { return f.Decision == t.Decision && f.Rule != "" }); i >= 0 {
		t.Rule, t.Reason = t.Effects[i].Rule, t.Effects[i].Reason
	}
	if t.Decision != Allow {
		t.Message = t.message()
	}
	if t.preview && t.Decision < Ask && t.owesCheckpoint() {
		if err := t.store().Check(t.view.ws, t.request()); err != nil {
			t.unsaved(err)
		}
	}
}

func (t *trial) loadPolicies() (err error) {
	if t.stack, err = t.view.finder.Stack(t.dir); err != nil {
		return err
	}
	for _, file := range t.taskPolicies {
		task, err := t.view.finder.Task(file)
		if err != nil {
			return err
		}
		t.stack = layers.Join(t.stack, task)
	}
	return nil
}

// examine judges the action with the given command in it. The command's findings come first.
func (t *trial) examine(line string, argv []string) ([]Finding, error) {
	ws, facts := world{t.view.ws, t.view.finder}, t.view.finder.Facts(t.session.Matched)
	ws.IsConfidential = func(path string) bool { return t.stack.RestrictsRead(facts, path) }

	var effects []shellparse.Effect
	var parseErr error
	if len(argv) > 0 {
		effects, parseErr = shellparse.Argv(ws, t.dir, argv)
	} else if line != "" {
		effects, parseErr = shellparse.Line(ws, t.dir, line)
	}
	if parseErr != nil {
		// The policy still judges the unknown, and may be stricter about it than a question.
		effects = append(effects, shellparse.Effect{
			Kind: shellparse.Opaque, Source: cmp.Or(line, shellparse.Quote(argv)), Dir: t.dir,
			Does: []shellparse.Consequence{shellparse.UnknownCode}, Detail: "it does not parse",
		})
	}
	own := len(effects)
	effects = append(effects, t.action.otherEffects(ws, t.dir)...)
	ws.Expect(effects)
	results, err := t.judge(facts, effects)
	if err != nil {
		return nil, err
	}
	findings := make([]Finding, len(effects))
	for i, result := range results {
		if t.action.Git != "" {
			result, t.matched = history.Adapt(effects[i], result), nil
		}
		findings[i] = newFinding(effects[i], result)
		findings[i].inLine = i < own
	}
	if parseErr != nil {
		unparsed := &findings[own-1]
		if unparsed.Decision <= Ask {
			*unparsed = Finding{Effect: unparsed.Effect, Decision: Ask, Rule: RuleNotJudged}
		}
		unparsed.Reason = joinSentences("In Bash, "+parseErr.Error()+".", unparsed.Reason)
	}
	return findings, nil
}

// judge also gives each effect the policies of its own working directory, as if guard had been started there.
func (t *trial) judge(facts rules.Facts, effects []shellparse.Effect) ([]rules.Result, error) {
	judgement, err := t.stack.Judge(facts, effects)
	if err != nil {
		return nil, err
	}
	t.matched = append(t.matched, judgement.Matched...)
	t.Confine = t.Confine || t.stack.Sandbox().Enabled
	seen := map[string]bool{"": true, t.dir: true}
	for _, effect := range effects {
		if effect.Remote != "" || seen[effect.Dir] {
			continue
		}
		seen[effect.Dir] = true
		local, err := t.view.finder.From(facts.Resolve(effect.Dir))
		if err != nil {
			return nil, err
		}
		stack := layers.Join(t.stack, local)
		if len(stack) == len(t.stack) {
			continue
		}
		there, err := stack.Judge(facts, effects)
		if err != nil {
			return nil, err
		}
		t.matched = append(t.matched, there.Matched...)
		t.Confine = t.Confine || stack.Sandbox().Enabled
		for i := range effects {
			if effects[i].Dir == effect.Dir {
				judgement.Results[i] = there.Results[i]
			}
		}
	}
	return judgement.Results, nil
}

func strictest(findings []Finding) Decision {
	decision := Allow
	for _, f := range findings {
		decision = max(decision, f.Decision)
	}
	return decision
}
