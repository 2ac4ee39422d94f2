// Package scan judges a range of commits, such as a pull request, by the policies of its base.
//
// Each changed path becomes an effect for the path rules, and each edited policy is compared with its earlier
// version to see whether it became looser. Everything is read from git's objects and nothing from the work
// tree, which the change controls. A [Report] can be written as text, JSON, GitHub annotations or SARIF.
package scan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A Report is the result of a scan.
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

// A Finding is a change to a path that is denied or needs a person's review.
type Finding struct {
	Path string `json:"path"`
	// Kind is read, create, write or delete, or policy for what an edit does to a policy.
	Kind     string         `json:"kind"`
	Decision rules.Decision `json:"decision"`
	Rule     string         `json:"rule"`
	Reason   string         `json:"reason"`
	// Commit is set for a file that is absent from the final diff, but present in this intermediate commit.
	Commit string `json:"commit,omitempty"`
	// Line is that of a token, or else the first that the change touches. It is 0 if the head has no such line.
	Line int `json:"line,omitempty"`

	// about and advice describe the rule, whatever the path.
	about, advice string
	hasToken      bool
}

const (
	kindPolicy = "policy"

	ruleLoosened = "guard.policy-loosened"
	ruleBroken   = "guard.broken-policy"
)

// Run scans a range. It takes repository policies from the base commit, and all others from the loader.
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
	report := Report{
		Version: 1, Base: s.base, Head: s.head, Changed: len(changes),
		Findings: append(append([]Finding{}, paths...), edits...),
	}
	if err := locate(repo, s, report.Findings); err != nil {
		return Report{}, err
	}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Decision, a.Decision), cmp.Compare(a.Path, b.Path))
	})
	if len(report.Findings) > 0 {
		report.Decision = report.Findings[0].Decision
	}
	return report, nil
}

func judgePaths(repo *history.Repo, loader *scope.Loader, s commitRange, changes []history.Change) ([]Finding, error) {
	if err := repo.FindTokens(changes); err != nil {
		return nil, err
	}
	transient, err := transientChanges(repo, s, changes)
	if err != nil {
		return nil, err
	}
	var effects []shellparse.Effect
	var causes []history.Change
	for _, change := range changes {
		effects, causes = append(effects, change.Effect(repo.Top, "")), append(causes, change)
	}
	for _, change := range slices.Concat(changes, transient) {
		if read, ok := change.Disclosure(repo.Top, ""); ok {
			effects, causes = append(effects, read), append(causes, change)
		}
	}

	outer, err := loader.Open(scope.Request{})
	if err != nil {
		return nil, err
	}
	base := facts{top: repo.Top, folders: outer.Facts.Folders(), branch: s.branch, byPerson: loader.Person}
	if base.byPerson == nil {
		base.byPerson = func() bool { return !signedByAgent(repo, s) }
	}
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
		// An edit to a policy is not a finding in itself. judgePolicyEdits checks what the edit does.
		isPolicyEdit := result.Layer == rules.BuiltIn && !result.Liftable && path.Base(cause.Path) == rules.FileName
		if result.Decision < rules.Ask || isPolicyEdit || reported[key] {
			continue
		}
		reported[key] = true
		sentences := []string{result.Reason, result.Safer, result.Hint}
		if effects[i].Does != nil {
			sentences = append(sentences, "It holds "+cause.Token+".")
		}
		findings = append(findings, Finding{
			Path: cause.Path, Kind: string(effects[i].Kind), Decision: result.Decision, Rule: result.Rule,
			Reason: strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " "),
			Commit: cause.Commit, about: result.Reason, advice: result.Safer, hasToken: effects[i].Does != nil,
		})
	}
	return findings, nil
}

// transientChanges returns the changes to files that the final diff does not contain, and those that add a token. A secret that one commit
// adds and a later one removes is still published.
func transientChanges(repo *history.Repo, s commitRange, changes []history.Change) ([]history.Change, error) {
	commits, err := repo.Commits(s.head, "^"+s.base)
	if err != nil {
		return nil, err
	}
	made, err := repo.Made(commits)
	if err == nil {
		err = repo.FindTokens(made)
	}
	inFinalDiff := map[string]bool{}
	for _, change := range changes {
		inFinalDiff[change.Path] = change.Content != ""
	}
	return slices.DeleteFunc(made, func(change history.Change) bool { return inFinalDiff[change.Path] && change.Token == "" }), err
}

// A commitRange is a proposed change: the tip of its target branch, the merge base, and its own tip.
type commitRange struct {
	base, fork, head string
	// branch is the name of the target branch.
	branch string
}

const fetchHint = "in CI, fetch the whole history (fetch-depth: 0)"

// missingHint says how to get a revision that the clone lacks.
func missingHint(repo *history.Repo, revision string) string {
	if !isShallow(repo) && len(revision) >= 40 && strings.Trim(revision, "0123456789abcdef") == "" {
		return "a commit that is on no branch, as after a force push, must be fetched by its id: git fetch origin " + revision
	}
	return fetchHint
}

func isShallow(repo *history.Repo) bool {
	out, _ := repo.Run("rev-parse", "--is-shallow-repository")
	return strings.TrimSpace(out) != "false"
}

// resolve parses BASE, BASE..HEAD or BASE...HEAD. All three select the commits that a pull request would show.
func resolve(repo *history.Repo, text string, getenv func(string) string) (s commitRange, err error) {
	base, head, found := strings.Cut(text, "...")
	if !found {
		base, head, _ = strings.Cut(text, "..")
	}
	if base == "" {
		if text != "" {
			return s, fmt.Errorf("the range %q has no base", text)
		}
		if base, err = defaultBase(repo, getenv); err != nil {
			return s, err
		}
	}
	if s.base, err = repo.Commit(base); err != nil {
		return s, fmt.Errorf("%w; %s", err, missingHint(repo, base))
	}
	if s.head, err = repo.Commit(cmp.Or(head, "HEAD")); err != nil {
		return s, err
	}
	out, err := repo.Run("merge-base", s.base, s.head)
	if workspace.GitSaidNo(err) {
		if err = fmt.Errorf("%s and %s have no commit in common", base, cmp.Or(head, "HEAD")); isShallow(repo) {
			err = fmt.Errorf("%w; %s", err, fetchHint)
		}
		return s, err
	}
	s.fork, s.branch = strings.TrimSpace(out), baseBranch(repo, base, getenv)
	if head == "" && getenv("GITHUB_EVENT_NAME") == "pull_request_target" && (s.head == s.fork || text == "" && s.head == getenv("GITHUB_SHA")) {
		return s, errors.New("under pull_request_target, HEAD is not the pull request: fetch its head, and name it as in BASE..HEAD")
	}
	return s, err
}

func defaultBase(repo *history.Repo, getenv func(string) string) (string, error) {
	if target := getenv("GITHUB_BASE_REF"); target != "" {
		return "refs/remotes/origin/" + target, nil
	}
	for _, ref := range []string{
		"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master",
		"refs/heads/main", "refs/heads/master",
	} {
		if _, err := repo.Commit(ref); err == nil {
			return ref, nil
		}
	}
	return "", errors.New("cannot tell which branch this change is for: name it, as in `guard scan origin/develop`")
}
