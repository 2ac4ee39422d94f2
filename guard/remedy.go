package guard

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/lift"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A Remedy is what a person could add to their own policy, so that an action is no longer stopped.
// Both fields are safe to show on a terminal, and at most one is set.
type Remedy struct {
	// Rules are the narrowest rules that do so, as TOML. The action has been judged again with them.
	Rules string
	// WhyNot is a clause that says why there are none.
	WhyNot string
}

// Remedy judges an action as [Engine.Check] does, and returns its remedy. One that is not stopped has none.
func (e *Engine) Remedy(action Action) Remedy { return e.evaluate(action, true).remedy() }

func (ev *evaluation) remedy() Remedy {
	if ev.Decision < Ask {
		return Remedy{}
	}
	if ev.found == nil {
		var text string
		var err error
		if bug := catchPanic(func() { text, err = ev.findRemedy() }); bug != nil {
			err = bug
		} else if ev.hide(text) != text {
			err = errors.New("the rule would hold a secret")
		}
		if ev.found = (&Remedy{Rules: text}); err != nil {
			ev.found = &Remedy{WhyNot: printable(err.Error())}
		}
	}
	return *ev.found
}

// A remedy is kept short enough to be read at a prompt.
const maxRemedyRules, maxRemedyRounds = 5, 8

// findRemedy adds to the rules until nothing stops the action: lifting one rule may uncover the next.
func (ev *evaluation) findRemedy() (string, error) {
	if ev.scope == nil || strictest(ev.Effects) != ev.Decision || ev.Rule == RuleNotJudged {
		return "", fmt.Errorf("no policy can lift rule %s", ev.Rule)
	}
	file := scope.UserPolicy(ev.scope.Workspace)
	if file == "" {
		return "", errors.New("there is no home folder for a policy of your own")
	}
	var added []lift.Rule
	var lifted []string
	findings, deadline := ev.Effects, time.Now().Add(ev.engine.options.Timeout)
	for round := 0; round < maxRemedyRounds && time.Now().Before(deadline); round++ {
		var err error
		if added, err = ev.liftEach(added, findings); err != nil {
			return "", err
		}
		for _, f := range findings {
			lifted = append(lifted, f.Rule)
		}
		texts := make([]string, len(added))
		for i, rule := range added {
			texts[i] = rule.String()
		}
		text := strings.Join(texts, "\n")
		_, policy, err := lift.Appended(file, text)
		if err != nil {
			return "", fmt.Errorf("a rule cannot be added at the end of your policy: %w", err)
		}
		if findings, err = ev.judgeAgain(policy); err != nil {
			return "", err
		}
		if strictest(findings) < Ask {
			return text, ev.checkOutranked(added, lifted, policy)
		}
	}
	return "", errors.New("no narrow rule was found that lifts it")
}

// liftEach adds a rule for each finding that stops the action, or adds to the one that it has.
func (ev *evaluation) liftEach(added []lift.Rule, findings []Finding) ([]lift.Rule, error) {
	raised := map[int]bool{}
	for _, f := range findings {
		if f.Decision < Ask {
			continue
		}
		if err := ev.checkLiftable(f); err != nil {
			return nil, err
		}
		effect := f.narrowedEffect()
		rule, err := lift.For(ev.scope.Workspace, effect, lift.Person)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(added, func(other lift.Rule) bool { return other.Head == rule.Head })
		if at < 0 {
			at, added = len(added), append(added, rule)
		}
		switch own := &added[at]; {
		case len(added) > maxRemedyRules:
			return nil, fmt.Errorf("it would take more than %d rules", maxRemedyRules)
		case f.Policy == "" && !slices.Contains(own.Disable, f.Rule):
			own.Disable = append(own.Disable, f.Rule)
		case f.Policy != "" && !strings.HasSuffix(f.Rule, ":default") && !raised[at]:
			own.Priority, raised[at] = max(1, own.Priority*10), true
		}
	}
	return added, nil
}

// checkLiftable says why the person's own policy cannot lift a finding, if it cannot.
func (ev *evaluation) checkLiftable(f Finding) error {
	switch {
	case f.Policy == scope.TaskName:
		return errors.New("it comes from the session's task, which `guard task` shows")
	case f.Policy != "" && f.result.Layer != rules.User:
		return fmt.Errorf("the rule is in %s, and your own policy cannot overrule another", phrase.Path(ev.scope.Workspace, f.Policy))
	case f.Policy != "", f.Liftable:
		return nil
	case strings.HasPrefix(f.Rule, "guard."):
		return fmt.Errorf("rule %s protects guard itself", f.Rule)
	}
	return fmt.Errorf("this machine's policy forbids disabling rule %s", f.Rule)
}

// judgeAgain returns the findings that the action's effects would get with another policy as the user's.
func (ev *evaluation) judgeAgain(policy *rules.Policy) ([]Finding, error) {
	trial := *ev
	trial.scope, trial.matched = ev.scope.WithUserPolicy(policy), nil
	effects := make([]shellparse.Effect, len(ev.Effects))
	for i, f := range ev.Effects {
		effects[i] = f.Effect
	}
	results, err := trial.applyRules(effects)
	if err != nil {
		return nil, err
	}
	return trial.newFindings(effects, results, 0), nil
}

// checkOutranked keeps an exception to one rule from also outranking another, as for the same command with --force.
func (ev *evaluation) checkOutranked(added []lift.Rule, lifted []string, policy *rules.Policy) error {
	at := slices.IndexFunc(ev.scope.Stack, func(l rules.Layer) bool { return l.Kind == rules.User })
	if at < 0 || !slices.ContainsFunc(added, func(r lift.Rule) bool { return r.Priority != 0 }) {
		return nil
	}
	if id := rules.Outranked(ev.scope.Stack[at].Policy, policy, lifted); id != "" {
		return fmt.Errorf("it could also override your rule %s", id)
	}
	return nil
}
