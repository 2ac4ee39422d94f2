package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// decide works out the action's effects, applies the rules to them and sets the verdict.
// It fails if a policy that an effect brings into play cannot be loaded.
func (ev *evaluation) decide() (err error) {
	if ev.Effects, err = ev.findings(ev.action.Command, ev.action.Argv); err != nil {
		return err
	}
	if err := ev.substitute(); err != nil {
		return err
	}
	if ev.Decision = strictest(ev.Effects); ev.Decision >= Deny {
		ev.Substitute = ""
	}
	for _, f := range ev.Effects {
		if f.Decision == ev.Decision && f.Rule != "" {
			ev.Rule, ev.Reason = f.Rule, f.Reason
			break
		}
	}
	if ev.Observed = ev.strictestObservation(); ev.Decision != Allow {
		ev.Message = ev.message()
	}
	if ev.dryRun && ev.Decision < Ask && ev.needsCheckpoint() {
		if err := ev.checkpoints().Check(ev.scope.Workspace, ev.checkpointRequest()); err != nil {
			ev.askToSkipCheckpoint(err)
		}
	}
	ev.decidePrompt()
	return nil
}

// findings judges the action with the given line or argv as its command. The command's findings come first.
func (ev *evaluation) findings(line string, argv []string) ([]Finding, error) {
	effects, failure := ev.analyse(line, argv)
	inCommand := len(effects)
	effects = append(effects, ev.action.otherEffects(ev.scope, ev.dir)...)
	ev.scope.Expect(effects)
	ev.markApproved(effects)
	ev.markDisguised(effects)
	ev.markPlaceholders(effects)
	results, err := ev.applyRules(effects)
	if err != nil {
		return nil, err
	}
	findings := ev.newFindings(effects, results, inCommand)
	if failure != "" {
		findings[0].markNotJudged(failure)
	}
	return findings, nil
}

// newFindings pairs effects with their results. The first inCommand effects are those of the command.
func (ev *evaluation) newFindings(effects []shellparse.Effect, results []rules.Result, inCommand int) []Finding {
	findings := make([]Finding, len(effects))
	for i, result := range results {
		if ev.action.Git != "" {
			result, ev.matched = ev.unlessAnswered(effects[i], history.Adapt(effects[i], result)), nil
		}
		// The advice of these rules is to let a program load the file, which the sandbox would prevent.
		if ev.Confine && i < inCommand && result.Layer == rules.BuiltIn && result.Hint == "" && result.Liftable &&
			strings.HasPrefix(result.Rule, "secrets.") && result.Path != "" && effects[i].Remote == "" {
			result.Hint = phrase.HowToLoad(ev.scope.Workspace, result.Path, result.Rule)
		}
		findings[i] = newFinding(effects[i], ev.saveIfApproved(effects[i], ev.unlessRevived(effects[i], result)))
		findings[i].inCommand, findings[i].Observed = i < inCommand, ev.observationOf(effects[i], results[i])
	}
	return findings
}

// markNotJudged makes the finding an Ask, unless a policy is stricter than that about unknown code.
func (f *Finding) markNotJudged(why string) {
	if f.Decision <= Ask {
		*f = Finding{Effect: f.Effect, Decision: Ask, Rule: RuleNotJudged}
	}
	f.Reason = joinSentences(why, f.Reason)
}

// analyse returns the effects of a command. If the analysis fails, it returns one effect that stands
// for the whole command, and a sentence that says why.
func (ev *evaluation) analyse(line string, argv []string) (effects []shellparse.Effect, failure string) {
	var err error
	ev.command = shellparse.Result{}
	if len(argv) > 0 {
		ev.command, err = shellparse.AnalyseArgv(ev.scope.World, ev.dir, argv)
	} else if line != "" {
		ev.command, err = shellparse.AnalyseLineAs(ev.scope.World, ev.dir, line, ev.action.dialects()...)
	}
	if effects = ev.command.Effects; err == nil {
		return effects, ""
	}
	unknown := shellparse.Effect{
		Kind: shellparse.Opaque, Source: cmp.Or(line, shellparse.Quote(argv)), Dir: ev.dir,
		Does: []shellparse.Consequence{shellparse.UnknownCode}, Detail: "it does not parse",
	}
	// An error comes with a PastLimit effect if the analysis panicked, and without if the parser refused the line.
	if !slices.ContainsFunc(effects, isPastLimit) {
		return []shellparse.Effect{unknown}, "As far as guard can read it, " + err.Error() + "."
	}
	unknown.Does, unknown.Detail = append(unknown.Does, shellparse.PastLimit), "the analysis failed"
	return []shellparse.Effect{unknown}, bugReason + err.Error() + "."
}

func isPastLimit(effect shellparse.Effect) bool {
	return slices.Contains(effect.Does, shellparse.PastLimit)
}

// applyRules returns a result for each effect. An effect in another working directory also gets
// the policies of that directory, as if guard had been started there.
func (ev *evaluation) applyRules(effects []shellparse.Effect) ([]rules.Result, error) {
	results, err := ev.applyStack(ev.scope.Stack, effects)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{"": true, ev.dir: true}
	for _, effect := range effects {
		if effect.Remote != "" || seen[effect.Dir] {
			continue
		}
		seen[effect.Dir] = true
		stack, err := ev.scope.StackIn(effect.Dir)
		if err != nil {
			return nil, err
		}
		if len(stack) == len(ev.scope.Stack) {
			continue
		}
		local, err := ev.applyStack(stack, effects)
		if err != nil {
			return nil, err
		}
		for i := range effects {
			if effects[i].Dir == effect.Dir {
				results[i] = local[i]
			}
		}
	}
	return results, nil
}

// applyStack also notes which rules matched, and whether the stack asks for the sandbox.
func (ev *evaluation) applyStack(stack rules.Stack, effects []shellparse.Effect) ([]rules.Result, error) {
	judgement, err := stack.Judge(ev.scope.Facts, effects)
	if err != nil {
		return nil, err
	}
	ev.matched = append(ev.matched, judgement.Matched...)
	if stack.Unattended() {
		ev.unattended.Store(true)
	}
	ev.Confine = ev.Confine || stack.Sandbox().Enabled
	return judgement.Results, nil
}

func strictest(findings []Finding) Decision {
	decision := Allow
	for _, f := range findings {
		decision = max(decision, f.Decision)
	}
	return decision
}

// A rewrite replaces the bytes of the line from start to end with text.
type rewrite struct {
	start, end     int
	text, replaced string
	finding        Finding
}

// substitute makes the replacements that the findings call for, and judges the new line.
// The replaced commands stay among the findings, since a rule may also ask about one of them.
func (ev *evaluation) substitute() error {
	rewrites := ev.planRewrites()
	if len(rewrites) == 0 || strictest(ev.Effects) >= Deny {
		return nil
	}
	line, done := ev.action.line(), 0
	var rewritten strings.Builder
	var replaced []Finding
	for _, s := range rewrites {
		replaced = append(replaced, s.finding)
		if s.start < done {
			continue // a later iteration of a loop, or a command inside one that is replaced
		}
		rewritten.WriteString(line[done:s.start] + s.text)
		s.replaced, done = line[s.start:s.end], s.end
		ev.rewrites = append(ev.rewrites, s)
	}
	ev.Substitute = rewritten.String() + line[done:]
	findings, err := ev.findings(ev.Substitute, nil)
	for i := range findings {
		if text, ok := findings[i].replacement(); ok {
			findings[i].denyInFavourOf(text)
		}
	}
	ev.Effects = append(replaced, findings...)
	return err
}

// planRewrites returns the replacements in the order of the line. It denies those that cannot be made.
func (ev *evaluation) planRewrites() []rewrite {
	var rewrites []rewrite
	for i := range ev.Effects {
		f := &ev.Effects[i]
		text, ok := f.replacement()
		if !ok {
			continue
		}
		start, end, ok := f.Command.Span()
		if !ok || !f.inCommand || ev.action.NoRewrite || ev.runsAsAnother(start, end, text) {
			f.denyInFavourOf(text)
			continue
		}
		rewrites = append(rewrites, rewrite{start: start, end: end, text: text, finding: *f})
	}
	slices.SortStableFunc(rewrites, func(a, b rewrite) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return rewrites
}

// runsAsAnother reports whether the same span of the line also runs as a command that needs a
// different replacement, or none. That happens in loops and functions.
func (ev *evaluation) runsAsAnother(start, end int, text string) bool {
	return slices.ContainsFunc(ev.Effects, func(other Finding) bool {
		if other.Command == nil {
			return false
		}
		if from, to, _ := other.Command.Span(); from != start || to != end {
			return false
		}
		otherText, _ := other.replacement()
		return otherText != text
	})
}

// replacement returns the command to run in place of this one. If a rule calls for a
// substitute that cannot be built, it changes the finding's decision to Ask.
func (f *Finding) replacement() (text string, ok bool) {
	if f.result.With == "" || f.Decision >= Deny {
		return "", false
	}
	if f.Command != nil {
		text, ok = f.Command.Substitute(f.result.With, f.result.Words)
	}
	if !ok {
		f.Decision = Ask
	}
	return text, ok
}

func (f *Finding) denyInFavourOf(text string) {
	f.Decision, f.Reason = Deny, joinSentences(f.result.Reason, "Run this instead: "+text)
}
