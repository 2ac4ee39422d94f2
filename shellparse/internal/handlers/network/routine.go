package network

import (
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
)

// routine returns the request's routine consequence, or "".
func (r forgeRequest) routine() effect.Consequence {
	mutates := func(fields string) bool {
		return r.at("graphql") && match.Any("*mutation*", r.body) && match.Any(fields, r.body)
	}
	switch {
	case match.Any("get|head|options", r.method):
	case r.at("pulls/*/merge|merge_requests/*/merge|git/refs/heads/main|git/refs/heads/master"), r.at("merges") && r.has("base=main|base=master"),
		r.at("contents/*|repository/files/*|repository/commits") && (!r.has("branch=*") || r.has("branch=main|branch=master")),
		mutates("*mergePullRequest*|*enablePullRequestAutoMerge*"):
		return effect.ChangeDefaultBranch
	case match.Any("delete", r.method):
	case r.at("git/refs/tags/*|repository/tags"), r.at("git/refs") && r.has("ref=refs/tags/*"):
		return effect.PushTag
	case r.at("issues|*/comments|*/replies|*/reviews|*/notes|*/discussions"),
		mutates("*addComment*|*createIssue*|*addPullRequestReview*|*addDiscussionComment*|*createDiscussion*"):
		return effect.MessagePeople
	}
	return ""
}
