// Package scan judges a range of commits, such as a pull request, by the policy of its base.
package scan

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A Report is the answer for a range.
type Report struct {
	Version int    `json:"version"`
	Base    string `json:"base"`
	Head    string `json:"head"`
	// Changed counts the paths that differ.
	Changed int `json:"changed"`
	// Decision is the strictest of the findings.
	Decision rules.Decision `json:"decision"`
	Findings []Finding      `json:"findings"`
}

// A Finding is something about a path that needs a person, or is denied.
type Finding struct {
	Path string `json:"path"`
	// Kind is read, create, write or delete, or policy for what an edit does to a policy.
	Kind     string         `json:"kind"`
	Decision rules.Decision `json:"decision"`
	Rule     string         `json:"rule"`
	Reason   string         `json:"reason"`
	// Commit is set for a file that is no longer in the change, but still in this commit of it.
	Commit string `json:"commit,omitempty"`
}

const (
	kindPolicy = "policy"

	ruleLoosened = "guard.policy-loosened"
	ruleBroken   = "guard.broken-policy"
)

// Run scans a range. Of the loader's policies it uses those that are no repository's.
func Run(repo *history.Repo, loader *scope.Loader, text string) (Report, error) {
	s, err := resolve(repo, text, loader.Workspace.Getenv)
	if err != nil {
		return Report{}, err
	}
	changes, err := repo.Between(s.fork, s.head)
	if err != nil {
		return Report{}, err
	}
	paths, err := judgePaths(repo, loader, s, changes)
	if err != nil {
		return Report{}, err
	}
	edits, err := judgePolicyEdits(repo, s)
	if err != nil {
		return Report{}, err
	}
	report := Report{Version: 1, Base: s.base, Head: s.head, Changed: len(changes), Findings: append(append([]Finding{}, paths...), edits...)}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Decision, a.Decision), cmp.Compare(a.Path, b.Path))
	})
	if len(report.Findings) > 0 {
		report.Decision = report.Findings[0].Decision
	}
	return report, nil
}

func judgePaths(repo *history.Repo, loader *scope.Loader, s span, changes []history.Change) ([]Finding, error) {
	passing, err := passingFiles(repo, s, changes)
	if err != nil {
		return nil, err
	}
	var effects []shellparse.Effect
	var causes []history.Change
	for _, change := range changes {
		effects, causes = append(effects, change.Effect(repo.Top, "")), append(causes, change)
	}
	for _, change := range slices.Concat(changes, passing) {
		if read, ok := change.Disclosure(repo.Top, ""); ok {
			effects, causes = append(effects, read), append(causes, change)
		}
	}

	outer, err := loader.Open(scope.Request{})
	if err != nil {
		return nil, err
	}
	base := facts{top: repo.Top, folders: outer.Facts.Folders()}
	if base.policies, err = readPolicies(repo, s.base); err != nil {
		return nil, err
	}
	judgement, err := outer.Stack.Judge(base, effects)
	if err != nil {
		return nil, err
	}

	var findings []Finding
	reported := map[[2]string]bool{}
	for i, result := range judgement.Results {
		result, cause := history.Adapt(effects[i], result), causes[i]
		key := [2]string{cause.Path, result.Rule}
		// That a policy changes is no finding: how it changes may be one.
		isPolicyEdit := result.Layer == rules.BuiltIn && !result.Liftable && path.Base(cause.Path) == rules.FileName
		if result.Decision < rules.Ask || isPolicyEdit || reported[key] {
			continue
		}
		reported[key] = true
		findings = append(findings, Finding{
			Path: cause.Path, Kind: string(effects[i].Kind), Decision: result.Decision, Rule: result.Rule,
			Reason: strings.Join(slices.DeleteFunc([]string{result.Reason, result.Safer, result.Hint}, func(s string) bool { return s == "" }), " "),
			Commit: cause.Commit,
		})
	}
	return findings, nil
}

// passingFiles returns what the commits write and then take back. A secret among it is out all the same.
func passingFiles(repo *history.Repo, s span, changes []history.Change) ([]history.Change, error) {
	commits, err := repo.Commits(s.head, "^"+s.base)
	if err != nil {
		return nil, err
	}
	made, err := repo.Made(commits)
	lasting := map[string]bool{}
	for _, change := range changes {
		lasting[change.Path] = change.Content != ""
	}
	return slices.DeleteFunc(made, func(change history.Change) bool { return lasting[change.Path] }), err
}

// judgePolicyEdits looks at every policy, since one can be a link to the file that changes.
func judgePolicyEdits(repo *history.Repo, s span) ([]Finding, error) {
	before, err := readPolicies(repo, s.fork)
	if err != nil {
		return nil, err
	}
	after, err := readPolicies(repo, s.head)
	if err != nil {
		return nil, err
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	var findings []Finding
	for _, name := range slices.Compact(names) {
		old, edited := before[name], after[name]
		finding := Finding{Path: name, Kind: kindPolicy, Decision: rules.Ask, Rule: ruleLoosened}
		switch {
		case old.text == edited.text && (old.err == nil) == (edited.err == nil):
		case edited.err != nil:
			finding.Decision, finding.Rule, finding.Reason = rules.Deny, ruleBroken, edited.err.Error()
			findings = append(findings, finding)
		case old.err != nil:
			finding.Reason = "The earlier version is not valid, so the two cannot be compared."
			findings = append(findings, finding)
		default:
			for _, widening := range rules.Compare(old.policy, edited.policy) {
				if finding.Reason = widening.Reason; widening.Example != nil {
					finding.Reason += fmt.Sprintf(" Was %s, now %s: %s", widening.Was, widening.Now, widening.Example)
				}
				findings = append(findings, finding)
			}
		}
	}
	return findings, nil
}
