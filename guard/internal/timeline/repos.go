package timeline

import (
	"bufio"
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// RemotePrefix starts the name of a remote-tracking ref.
const RemotePrefix = "refs/remotes/"

// A Repo is what the timeline knows of one git folder.
type Repo struct {
	// State is the last RepoState that could be read.
	State content.ID `json:"state"`
	// Broken is set if git cannot read the folder now, as when it is gone.
	Broken bool `json:"broken,omitempty"`
	// Archive is the archive that has the objects of State. Whole says that it has the pushed ones too.
	Archive int64 `json:"archive,omitempty"`
	Whole   bool  `json:"whole,omitempty"`
}

// A RepoState is the state of a git folder, apart from its files. That of a linked work tree has no refs but HEAD.
type RepoState struct {
	// Refs includes Head.
	Refs    state.TextMap[state.Text] `json:"refs"`
	Stashes []gitstate.Stash          `json:"stashes,omitempty"`
	// Staged are the blobs that the index has and HEAD has not.
	Staged []string `json:"staged,omitempty"`
	// Shallow is a hash of the commits at which a shallow clone's history ends.
	Shallow string `json:"shallow,omitempty"`
	// StagedSum is a hash of all that is staged, with paths and modes.
	StagedSum string `json:"staged_sum,omitempty"`
}

// Tips returns the objects from which all that the state needs can be reached.
func (s RepoState) Tips() []string {
	tips := slices.Clone(s.Staged)
	for _, value := range s.Refs {
		if value != "" && !strings.HasPrefix(string(value), "refs/") {
			tips = append(tips, string(value))
		}
	}
	for _, stash := range s.Stashes {
		tips = append(tips, stash.Commit)
	}
	return slices.Compact(slices.Sorted(slices.Values(tips)))
}

// Repo returns what is known of a git folder, and its last state.
func (t *Timeline) Repo(name state.Text) (repo Repo, last RepoState, err error) {
	repo = t.head.Repos[name]
	if repo.State.IsZero() {
		return Repo{Broken: true}, last, nil
	}
	data, err := t.store.ReadAll(repo.State)
	if err == nil {
		err = json.Unmarshal(data, &last)
	}
	return repo, last, err
}

// RepoNames returns the git folders that are known, sorted.
func (t *Timeline) RepoNames() []state.Text { return slices.Sorted(maps.Keys(t.head.Repos)) }

// Git returns a runner for a git folder. It needs no work tree, and so must not be asked about one.
func (t *Timeline) Git(name state.Text) workspace.Runner {
	dir := t.Abs(name)
	return t.ws.GitIn(dir).WithEnv("GIT_DIR="+dir, "GIT_WORK_TREE="+dir)
}

// Common returns the git folder that holds the refs and objects of another: itself, unless it is a linked work tree's.
func Common(name state.Text) state.Text {
	if parent := snapshot.Parent(string(name)); path.Base(parent) == "worktrees" && path.Base(string(name)) != ".git" {
		return state.Text(snapshot.Parent(parent))
	}
	return name
}

// captureRepos reads the state of git folders, archives their new objects, and returns how they have changed.
// A failure of git is a gap. Only one of the store is an error.
func (t *Timeline) captureRepos(names []string, deadline time.Time) ([]RepoChange, []snapshot.Gap, error) {
	if t.head.Repos == nil {
		t.head.Repos = map[state.Text]Repo{}
	}
	var changes []RepoChange
	var gaps []snapshot.Gap
	for _, text := range names {
		name := state.Text(text)
		repo, last, err := t.Repo(name)
		isKnown := err == nil && last.Refs != nil
		// The state is read even when there is no time left to copy objects.
		now, err := readRepo(t.Git(name).WithDeadline(deadline.Add(stateTime)), Common(name) == name)
		if repo.Broken = err != nil; repo.Broken {
			if workspace.Exists(t.Abs(name + "/HEAD")) {
				gaps = append(gaps, snapshot.Gap{Path: name, Why: noHistory})
			}
			if isKnown {
				t.head.Repos[name] = repo
			}
			continue
		}
		if ends, err := os.ReadFile(t.Abs(name + "/shallow")); err == nil {
			now.Shallow = state.Key(string(ends))
		}
		if now.Shallow != last.Shallow { // the same tips now reach other commits
			repo.Archive = 0
		}
		if !t.archiveObjects(name, t.Git(name).WithDeadline(deadline), &repo, last, now) {
			gaps = append(gaps, snapshot.Gap{Path: name, Why: noHistory})
		}
		data, err := json.Marshal(now)
		if err == nil {
			repo.State, err = t.store.Put(data)
		}
		if err != nil {
			return nil, nil, err
		}
		t.head.Repos[name] = repo
		if change := t.compareRepo(name, last, now); isKnown && (change.Refs != nil || change.Stashes != nil || change.Staged) {
			change.Commits = t.newCommits(name, change, last)
			changes = append(changes, change)
		}
	}
	return changes, gaps, nil
}

func readRepo(git workspace.Runner, withRefs bool) (now RepoState, err error) {
	now.Refs = map[state.Text]state.Text{}
	head, err := git.Run("symbolic-ref", "--quiet", "HEAD")
	if workspace.GitSaidNo(err) {
		head, err = git.Run("rev-parse", "--verify", "HEAD")
	}
	if err != nil {
		return now, err
	}
	now.Refs[Head] = state.Text(strings.TrimSuffix(head, "\n"))
	now.Staged, now.StagedSum = stagedBlobs(git)
	if !withRefs {
		return now, nil
	}
	refs, err := gitstate.ListRefs(git)
	if err != nil {
		return now, err
	}
	for name, object := range refs {
		if name != gitstate.StashRef {
			now.Refs[name] = state.Text(object)
		} else if now.Stashes, err = gitstate.ReadStashes(git); err != nil {
			return now, err
		}
	}
	return now, nil
}

// stagedBlobs returns the blobs that the index has and HEAD has not, and a hash of the difference. A damaged
// index has none.
func stagedBlobs(git workspace.Runner) (blobs []string, sum string) {
	out, err := git.Run("diff-index", "--cached", "--no-renames", "--no-abbrev", "--ignore-submodules", "-z", "HEAD", "--")
	conflicts := false
	for record := range slices.Chunk(workspace.Records(out), 2) {
		// The fields are the old and new mode, the old and new object, and a letter.
		fields := strings.Fields(record[0])
		if len(fields) == 5 && fields[4] == "U" {
			conflicts = true
		} else if len(fields) == 5 && fields[4] != "D" {
			blobs = append(blobs, fields[3])
		}
	}
	if isUnborn := err != nil; isUnborn || conflicts {
		entries, _ := gitstate.ReadIndex(git)
		for _, entry := range entries {
			if (isUnborn || entry.Stage != "0") && entry.Mode != gitstate.GitlinkMode {
				blobs = append(blobs, entry.Object)
			}
		}
	}
	return blobs, state.Key(append([]string{out}, blobs...)...)
}

func (t *Timeline) compareRepo(name state.Text, last, now RepoState) RepoChange {
	change := RepoChange{Repo: name, Staged: last.StagedSum != now.StagedSum}
	names := slices.AppendSeq(slices.Collect(maps.Keys(last.Refs)), maps.Keys(now.Refs))
	for _, ref := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if from, to := last.Refs[ref], now.Refs[ref]; from != to {
			pushed := last.Refs != nil && to != "" && strings.HasPrefix(string(ref), RemotePrefix) && t.wasPushed(name, ref)
			change.Refs = append(change.Refs, RefChange{Name: ref, From: from, To: to, Pushed: pushed})
		}
	}
	if !slices.Equal(last.Stashes, now.Stashes) {
		change.Stashes = &StashChange{last.Stashes, now.Stashes}
	}
	return change
}

// wasPushed reports whether the last entry in the reflog of a remote-tracking ref is that of a push.
func (t *Timeline) wasPushed(repo, ref state.Text) bool {
	reflog, _ := os.ReadFile(t.Abs(repo + "/logs/" + ref))
	return strings.HasSuffix(string(reflog), "\tupdate by push\n")
}

// newCommits returns the commits that a change added to branches, other than those that it fetched.
func (t *Timeline) newCommits(name state.Text, change RepoChange, last RepoState) (commits []Commit) {
	var made []string
	last.Staged = nil
	known := last.Tips()
	for _, ref := range change.Refs {
		isRemote := strings.HasPrefix(string(ref.Name), RemotePrefix)
		switch {
		case ref.To == "" || strings.HasPrefix(string(ref.To), "refs/") || ref.Pushed:
		case isRemote:
			known = append(known, string(ref.To))
		case ref.Name == Head || strings.HasPrefix(string(ref.Name), "refs/heads/"):
			made = append(made, string(ref.To))
		}
	}
	if made == nil {
		return nil
	}
	git := t.withArchives(t.Git(name), name).WithLines(excluding(made, known)...)
	out, _ := git.Run("rev-list", "--max-count=20", "--ignore-missing", "--format=%H %s", "--stdin") // only for display
	for line := range strings.Lines(out) {
		if id, subject, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " "); id != "commit" {
			commits = append(commits, Commit{id, display.Clip(audit.Redact(subject), 200)})
		}
	}
	return commits
}

// excluding returns the revisions that mean all that tips reach and bases do not.
func excluding(tips, bases []string) []string {
	revisions := slices.Clone(tips)
	for _, base := range bases {
		revisions = append(revisions, "^"+base)
	}
	return revisions
}

// committed returns the blobs of HEAD in each git folder. The archive or a remote keeps those.
func (t *Timeline) committed(repos []string) map[content.ID]bool {
	blobs := map[content.ID]bool{}
	for _, name := range repos {
		// If git fails, the files are copied.
		listing, err := t.runToFile(t.Git(state.Text(name)).WithTimeout(stateTime), "ls-tree", "-r", "HEAD")
		if err != nil {
			continue
		}
		for lines := bufio.NewScanner(listing); lines.Scan(); {
			var id content.ID
			_, rest, _ := bytes.Cut(lines.Bytes(), []byte(" blob "))
			if hex, _, _ := bytes.Cut(rest, []byte("\t")); id.UnmarshalText(hex) == nil {
				blobs[id] = true
			}
		}
	}
	return blobs
}
