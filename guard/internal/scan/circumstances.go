package scan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/shellparse"
)

// baseBranch returns the branch that a change is for. A base that is a bare commit does not tell, unless CI does.
func baseBranch(repo *history.Repo, base string, getenv func(string) string) string {
	ref, _ := repo.Run("rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", base)
	ref = strings.TrimSpace(ref)
	if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return name
	}
	if tracked, ok := strings.CutPrefix(ref, "refs/remotes/"); ok {
		_, name, _ := strings.Cut(tracked, "/")
		return name
	}
	return cmp.Or(getenv("GITHUB_BASE_REF"), getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"), shellparse.Unknown)
}

// agentSignatures are parts of the names and addresses with which agents sign commits.
const agentSignatures = "noreply@anthropic.com noreply@openai.com cursoragent@ +copilot@ noreply@opencode.ai (aider) @aider.chat [bot]"

// signedByAgent reports whether a commit of the range names an agent as an author or a committer.
func signedByAgent(repo *history.Repo, s commitRange) bool {
	names, err := repo.Run("rev-list", "--format=%an %ae %cn %ce %(trailers:key=Co-authored-by)", s.head, "^"+s.base, "--")
	names = strings.ToLower(names)
	return err != nil || slices.ContainsFunc(strings.Fields(agentSignatures), func(part string) bool { return strings.Contains(names, part) })
}

// ByPerson reports whether the change counts as a person's.
func (f facts) ByPerson() bool { return f.byPerson() }

// Branch returns the branch that the change is for.
func (f facts) Branch(string) string { return f.branch }
