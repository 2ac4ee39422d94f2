package scope

import (
	"cmp"
	"strings"

	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// ByPerson reports whether a person acts, and not an agent.
func (f facts) ByPerson() bool { return f.Person != nil && f.Person() }

// Branch returns the branch that is checked out in the repository that holds a path, or else in the project.
func (f facts) Branch(path string) string {
	repo := f.Workspace.Repo
	if path != "" {
		repo = cmp.Or(f.Workspace.RepoOf(path), repo)
	}
	if repo == nil {
		return ""
	}
	ref, err := f.Workspace.Git(repo.Top, "symbolic-ref", "--quiet", "HEAD")
	if err != nil && !workspace.GitSaidNo(err) {
		return shellparse.Unknown
	}
	return strings.TrimPrefix(strings.TrimSpace(ref), "refs/heads/")
}
