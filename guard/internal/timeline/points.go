package timeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/restore"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
)

// A Log is a timeline's entries, the oldest first.
type Log []*Entry

// A Point is the entry before an action, with what the action went on to change.
type Point struct {
	*Entry
	// Files and Git are the action's own changes, in order. Files includes git's files.
	Files []snapshot.Change
	Git   []RepoChange
	// Prompt is the entry of the session's latest prompt before the action, if there is one.
	Prompt *Entry
	// Interrupted is set for a rewind that did not finish.
	Interrupted bool
	// Doubtful is set if its end was never reported, and something changed before the next prompt.
	Doubtful bool
}

// Points returns the points of all sessions, the oldest first.
func (log Log) Points() []*Point {
	var points []*Point
	byID, prompts := map[string]*Point{}, map[string]*Entry{}
	for _, entry := range log {
		for _, c := range entry.Changes {
			for _, id := range c.By {
				if point := byID[id]; point != nil {
					point.Files = append(point.Files, c.Change)
				}
			}
		}
		for _, c := range entry.Repos {
			for _, id := range c.By {
				if point := byID[id]; point != nil {
					point.Git = append(point.Git, c)
				}
			}
		}
		switch {
		case entry.IsPoint():
			byID[entry.ID] = &Point{Entry: entry, Prompt: prompts[entry.Session], Interrupted: entry.Kind == BeforeRewind}
			points = append(points, byID[entry.ID])
		case entry.Kind == Prompt:
			prompts[entry.Session] = entry
			for _, id := range entry.Unended {
				if point := byID[id]; point != nil {
					point.Doubtful = len(Net(entry.files())) > 0
				}
			}
		case entry.Kind == AfterAction && byID[entry.ID] != nil:
			byID[entry.ID].Interrupted = false
		}
	}
	return points
}

func (e *Entry) files() (files []snapshot.Change) {
	for _, c := range e.Changes {
		files = append(files, c.Change)
	}
	return files
}

// LatestSession returns preferred if the log has an entry of that session. Otherwise it returns the session of the
// latest action that changed something, or else of the latest point.
func (log Log) LatestSession(preferred string) (latest string) {
	if preferred != "" && slices.ContainsFunc(log, func(e *Entry) bool { return e.Session == preferred }) {
		return preferred
	}
	for _, point := range slices.Backward(log.Points()) {
		if len(point.Names()) > 0 || point.Doubtful {
			return point.Session
		}
		latest = cmp.Or(latest, point.Session)
	}
	return latest
}

// Net returns one change for each path, from its first state to its last, sorted. It leaves out git's files, build
// output, and paths that end as they began.
func Net(changes []snapshot.Change) (net []snapshot.Change) {
	at := map[state.Text]int{}
	for _, c := range changes {
		if i, seen := at[c.Path]; seen {
			net[i].To = c.To
		} else if c.Repo == "" && !c.Output {
			at[c.Path], net = len(net), append(net, c)
		}
	}
	net = slices.DeleteFunc(net, func(c snapshot.Change) bool { return c.From.Same(c.To) })
	slices.SortFunc(net, func(a, b snapshot.Change) int { return restore.ComparePaths(string(a.Path), string(b.Path)) })
	return net
}

// Names describes what an action changed: paths, without folders that have something listed, and then git's state.
func (p *Point) Names() (names []string) {
	net := Net(p.Files)
	for i, c := range net {
		if i+1 == len(net) || !snapshot.Within(string(net[i+1].Path), string(c.Path)) {
			names = append(names, string(c.Path))
		}
	}
	var git []string
	for _, repo := range p.Git {
		for _, ref := range repo.Refs {
			if !strings.HasPrefix(string(ref.Name), RemotePrefix) {
				git = append(git, InRepo(gitstate.RefLabel(ref.Name), repo.Repo))
			}
		}
		if repo.Staged && repo.Refs == nil {
			git = append(git, InRepo("the index", repo.Repo))
		}
		if repo.Stashes != nil {
			git = append(git, InRepo("the stash list", repo.Repo))
		}
	}
	for _, c := range p.Files {
		if c.Path == c.Repo || IsGitSetting(c) && !slices.Contains(git, string(c.Repo)) {
			git = append(git, string(c.Path))
		}
	}
	return append(names, slices.Compact(slices.Sorted(slices.Values(git)))...)
}

// IsGitSetting reports whether a change is to a repository's settings or hooks, as opposed to its state.
func IsGitSetting(c snapshot.Change) bool {
	first, rest, _ := strings.Cut(strings.TrimPrefix(string(c.Path), string(c.Repo)+"/"), "/")
	return c.Repo != "" && (strings.HasPrefix(first, "config") || first == "hooks" || first == "info" && rest != "refs")
}

// InRepo adds the git folder to the name of a part of git's state, unless it is the project's own.
func InRepo(what string, repo state.Text) string {
	if repo == ".git" {
		return what
	}
	return what + " in " + strings.TrimSuffix(string(repo), "/.git")
}

// Pushes returns the remote branches that an action pushed to, such as "origin/main".
func (p *Point) Pushes() (branches []string) {
	for _, repo := range p.Git {
		for _, ref := range repo.Refs {
			if ref.Pushed {
				branches = append(branches, InRepo(strings.TrimPrefix(string(ref.Name), RemotePrefix), repo.Repo))
			}
		}
	}
	return branches
}
