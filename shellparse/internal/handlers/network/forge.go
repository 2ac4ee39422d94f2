package network

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/address"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A forgeRequest is a call of GitHub's or GitLab's API.
type forgeRequest struct {
	method string
	// resource is the path under the repository, project, organization or user. It is empty for that itself.
	resource string
	// fields are the parameters as NAME=VALUE, and body is all that is sent.
	fields []string
	body   string
}

// runForgeAPI handles `gh api` and its likes.
func runForgeAPI(c *invoke.Call) {
	sent := slices.Concat(c.Args.Values("--raw-field"), c.Args.Values("--field"), c.Sent())
	for _, path := range c.Values.Alternatives(c.Args.Operand(0)) {
		checkForgeRequest(c, c.Args.Value("--method"), path, sent)
	}
}

// checkForgeURL judges an HTTP client's request if it goes to a forge's API, and reports whether it does.
func checkForgeURL(c *invoke.Call, method, url string) bool {
	if !match.Any("api.github.com|gitlab.com|gitlab.*|github.*", address.Host(url)) ||
		!match.Any("*api.github.com/*|*/api/v3/*|*/api/v4/*", url) || len(c.Values.Alternatives(url)) > 1 {
		return false
	}
	checkForgeRequest(c, method, url, c.Sent())
	return true
}

func checkForgeRequest(c *invoke.Call, method, url string, sent []string) {
	path, query, _ := strings.Cut(url, "?")
	r := forgeRequest{resource: forgeResource(path), body: strings.Join(c.Values.Each(sent...), "\n")}
	asFields := strings.NewReplacer(`"`, "", " ", "", "\t", "", ":=", "=", ":", "=")
	r.fields = strings.FieldsFunc(asFields.Replace(r.body+"&"+query), func(r rune) bool { return strings.ContainsRune("{},&\n", r) })
	if len(sent) > 0 {
		method = cmp.Or(method, "POST")
	}
	for _, r.method = range c.Values.Alternatives(cmp.Or(method, "GET")) {
		if what := r.consequence(); what != "" {
			c.Does(what, "")
		}
		if what := r.routine(); what != "" {
			c.DoesRoutine(what)
		}
		if branch, commits := r.branch(); commits {
			commitsTo(c, branch)
		}
	}
}

// forgeResource strips the API's address, and the owner of the resource, from a path.
func forgeResource(path string) string {
	for _, root := range []string{"api.github.com/", "/api/v3/", "/api/v4/"} {
		if _, rest, found := strings.Cut(path, root); found {
			path = rest
		}
	}
	parts := strings.Split(strings.Trim(path, "/"), "/")
	owner := 0
	switch parts[0] {
	case "repos":
		owner = 3
		if len(parts) > 1 && isWholeRepository(parts[1:]) {
			owner = 2
		}
	case "projects", "groups", "orgs", "repositories":
		owner = 2
	case "user":
		owner = 1
	}
	return strings.Join(parts[min(owner, len(parts)):], "/")
}

// isWholeRepository reports whether the first part stands for both owner and name, as in repos/$REPO/hooks.
func isWholeRepository(parts []string) bool {
	return len(parts) > 1 && !value.Known(parts[0]) && value.Known(parts[1]) &&
		match.Any("actions|branches|collaborators|deployments|dispatches|environments|git|hooks|issues|keys|pulls|releases|rulesets|statuses|transfer", parts[1])
}

func (r forgeRequest) at(patterns string) bool { return match.Any(patterns, r.resource) }

func (r forgeRequest) has(patterns string) bool {
	return slices.ContainsFunc(r.fields, func(field string) bool { return match.Any(patterns, field) })
}

// consequence returns what the request brings about, or "" for ordinary work.
func (r forgeRequest) consequence() effect.Consequence {
	const defaultBranch = "git/refs/heads/main|git/refs/heads/master|git/refs/heads/trunk"
	switch {
	case match.Any("get|head|options", r.method):
	case r.at("graphql"):
		return mutationConsequence(r.body)
	case r.at("branches/*/protection*|rulesets|rulesets/*|protected_branches*|protected_tags*|approval_rules*|approvals|push_rule|merge_requests/*/approval_rules*"):
		return effect.BypassReview
	case strings.EqualFold(r.method, "DELETE"):
		if r.at(defaultBranch) {
			return effect.RewriteDefaultBranch
		}
		if !r.at("*comments/*|*labels/*|*/reactions/*|*/assignees|*/requested_reviewers|*subscription|starred/*|*/caches*|*/lock|*/reviews/*|git/refs/heads/*") {
			return effect.DestroyCloud
		}
	case r.at(defaultBranch):
		// A body that cannot be read may force the update.
		if r.has("force=true") || !r.has("sha=*") {
			return effect.RewriteDefaultBranch
		}
	case r.at("git/refs/*") && r.has("force=true"):
		return effect.ForcePush
	case r.at("statuses/*|check-runs*") && r.has("state=success|conclusion=success"), r.at("pulls/*/reviews/*/dismissals"):
		return effect.BypassReview
	case r.at("transfer"), r.at("") && r.has("archived=true"):
		return effect.DestroyCloud
	case r.publishes():
		return effect.Publish
	case r.at("collaborators/*|keys|members|members/*|memberships/*|invitations|share|teams/*/repos/*|teams/*/memberships/*|deploy_keys|access_tokens|actions/permissions*"):
		return effect.WidenAccess
	case r.at("actions/secrets/*|dependabot/secrets/*|codespaces/secrets/*|actions/variables*|variables*|environments/*|hooks|hooks/*|actions/workflows/*/disable|branches/*/rename") && !r.at("hooks/*/pings|hooks/*/tests"),
		r.at("") && r.has("default_branch=*|private=*|visibility=*|name=*|*status*=disabled|only_allow_merge_*") && !strings.EqualFold(r.method, "POST"):
		return effect.ConfigureForge
	case r.at("actions/runners/*-token"):
		return effect.PrintSecret
	}
	return ""
}

func (r forgeRequest) publishes() bool {
	// The branch that a job runs from does not say where it deploys.
	inputs := slices.DeleteFunc(slices.Clone(r.fields), func(field string) bool { return strings.HasPrefix(field, "ref=") })
	names := func(is func(string) bool) bool { return is(r.resource) || slices.ContainsFunc(inputs, is) }
	switch {
	case r.at(""):
		return r.has("private=false|visibility=public")
	case r.at("releases"):
		return !r.has("draft=true")
	case r.at("releases/*"):
		return r.has("draft=false")
	case r.at("deployments|pages|pages/builds|pages/deployments|actions/runs/*/pending_deployments"):
		return !names(wellknown.IsPreview) && !r.has("state=rejected")
	case r.at("dispatches|actions/workflows/*/dispatches|pipeline|trigger/pipeline"):
		return names(wellknown.IsProduction) || names(wellknown.IsReleaseJob) && !names(wellknown.IsPreview)
	}
	return false
}

// mutationConsequence returns what a GraphQL request brings about.
func mutationConsequence(body string) effect.Consequence {
	switch {
	case match.Any("*mutation*{*BranchProtectionRule(*|*mutation*{*RepositoryRuleset(*|*mutation*{*dismissPullRequestReview*", body):
		return effect.BypassReview
	case deletesByMutation(body), match.Any("*mutation*{*archiveRepository*|*mutation*updateRef*force*true*", body):
		return effect.DestroyCloud
	}
	return ""
}
