package network

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// runForgeMerge handles `gh pr merge` and its likes. Only the forge knows the branch that it merges into.
func runForgeMerge(c *invoke.Call) { commitsTo(c, value.Top) }

func commitsTo(c *invoke.Call, branch string) {
	c.Proc.OnBranches(c.Effect(), true, func(process.Origin) []string { return []string{branch} })
}

// branch returns the branch that the request commits to, if it does.
func (r forgeRequest) branch() (name string, commits bool) {
	field := func(prefix string) string {
		if at := slices.IndexFunc(r.fields, func(f string) bool { return strings.HasPrefix(f, prefix) }); at >= 0 {
			return r.fields[at][len(prefix):]
		}
		return value.Top
	}
	switch {
	case match.Any("get|head|options", r.method):
		return "", false
	case r.at("merges"):
		return field("base="), true
	case r.at("contents/*|merge-upstream|repository/files/*|repository/commits"):
		return field("branch="), true
	case r.at("pulls/*/merge|merge_requests/*/merge"),
		r.at("graphql") && match.Any("*mergePullRequest*|*AutoMerge*|*mergeBranch*|*createCommitOnBranch*|*updateRef*", r.body):
		return value.Top, true
	}
	return strings.CutPrefix(r.resource, "git/refs/heads/")
}
