package rules

import (
	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/shellparse"
)

// A Judgement is the answer for a whole action.
type Judgement struct {
	// Decision is the strictest of the results.
	Decision Decision
	// Results has an entry for each effect, in their order.
	Results []Result
	// Matched lists the built-in rules and the rules with an id that matched, even if
	// another decided. Unless the action is refused, [Facts.Woken] returns them from now on.
	Matched []string
}

// A Result is the answer for one effect.
type Result struct {
	Decision Decision
	// Rule is the id of the rule that decided, "file:kind[N]" for a rule without one, "file:default"
	// for a file's default, or empty if no rule applies.
	Rule string
	// Layer and Policy are the kind and name of the layer that decided. A built-in has no Policy.
	Layer  LayerKind
	Policy string
	// Reason is a sentence that says what the risk is, and Safer one that says what to do instead.
	Reason, Safer string
	// Path is the path that the rule matched. It may lie under the effect's own.
	Path string
	// Liftable reports that Rule is a built-in which disable can turn off.
	Liftable bool
	// Hint says which disable to add, if a built-in overrules a user's allow.
	Hint string

	// Checkpoint reports that a checkpoint is required, even if Decision is stricter.
	Checkpoint bool
	// With and Words are the arguments for [shellparse.Command.Substitute], if a
	// substitution is required, even if Decision is stricter.
	With  string
	Words int
}

// Judge decides all the effects of one action. It fails, with the decision Deny, only if [Facts.LayersAbove] does.
func (s Stack) Judge(facts Facts, effects []shellparse.Effect) (Judgement, error) {
	j, err := judge.Action(s.internal(), internalFacts{facts}, effects)
	results := convert(j.Results, func(r judge.Result) Result {
		return Result{
			Decision(r.Decision), r.Rule, LayerKind(r.Layer), r.Policy, r.Reason, r.Safer, r.Path,
			r.Liftable, r.Hint, r.Checkpoint, r.With, r.Words,
		}
	})
	return Judgement{Decision(j.Decision), results, j.Matched}, err
}

// RestrictsRead reports whether a rule, and not just a default, restricts reading a file.
func (s Stack) RestrictsRead(facts Facts, path string) bool {
	read := shellparse.Effect{Kind: shellparse.Read, Path: path, Resolved: facts.Resolve(path), Guessed: true}
	judgement, err := s.Judge(facts, []shellparse.Effect{read})
	return err != nil || judgement.Decision >= Ask
}
