package githooks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
)

// A remote is a remote repository as of the last fetch.
type remote struct {
	name string
	urls []string
	// head is the default branch, if known.
	head string
	// branches holds each branch's commit.
	branches map[string]string
}

type remotes []remote

func readRemotes(repo *history.Repo) (remotes, error) {
	listed, err := repo.Run("remote", "--verbose")
	if err != nil {
		return nil, err
	}
	var all remotes
	for line := range strings.Lines(listed) {
		name, rest, _ := strings.Cut(line, "\t")
		if len(all) == 0 || all[len(all)-1].name != name {
			all = append(all, remote{name: name, branches: map[string]string{}})
		}
		if url, ok := strings.CutSuffix(rest, " (push)\n"); ok {
			all[len(all)-1].urls = append(all[len(all)-1].urls, url)
		}
	}
	refs, err := repo.Run("for-each-ref", "--format=%(objectname) %(refname) %(symref)", "refs/remotes")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(refs) {
		fields := strings.Fields(line)
		for i, r := range all {
			prefix := "refs/remotes/" + r.name + "/"
			if branch, ok := strings.CutPrefix(fields[1], prefix); ok && branch == "HEAD" && len(fields) == 3 {
				all[i].head = strings.TrimPrefix(fields[2], prefix)
			} else if ok {
				r.branches[branch] = fields[0]
			}
		}
	}
	return all, nil
}

// find returns the remote with that name or URL, or else the zero remote.
func (all remotes) find(name, url string) remote {
	i := slices.IndexFunc(all, func(r remote) bool { return r.name == name })
	if i < 0 {
		i = slices.IndexFunc(all, func(r remote) bool { return slices.Contains(r.urls, url) })
	}
	if i < 0 {
		return remote{}
	}
	return all[i]
}

// exclusions returns the rev-list arguments that exclude every commit that the remotes have.
func (all remotes) exclusions() (revisions []string) {
	for _, r := range all {
		for _, commit := range r.branches {
			revisions = append(revisions, "^"+commit)
		}
	}
	return revisions
}

// defaultBranches returns the branches to protect. It includes the usual names, since the recorded head can be stale.
func (r remote) defaultBranches() []string {
	names := []string{"main", "master", cmp.Or(r.head, "trunk")}
	slices.Sort(names)
	return slices.Compact(names)
}

// remoteDefaultBranch asks the remote for its default branch. It returns "" if there is no answer.
func remoteDefaultBranch(repo *history.Repo, url string) string {
	online := repo.WithEnv("GIT_ALLOW_PROTOCOL=file:git:http:https:ssh")
	out, _ := online.Run("ls-remote", "--symref", "--", url, "HEAD")
	if first, _, _ := strings.Cut(out, "\t"); strings.HasPrefix(first, "ref: refs/heads/") {
		return strings.TrimPrefix(first, "ref: refs/heads/")
	}
	return ""
}
