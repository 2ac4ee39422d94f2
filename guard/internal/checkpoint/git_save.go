package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// A repoImpact is what an action may do to one repository.
type repoImpact struct {
	repo     *workspace.Repo
	discards []shellparse.Effect
	// paths are those whose index entries may change.
	paths []string
	// targets are the words of the action's git commands, any of which may name where HEAD goes.
	targets []text
	// recorded are the commits that a superproject may move this submodule to.
	recorded []string
}

// gitImpacts returns an action's impact on each repository. There is none if it runs no git, so undoing `rm`
// leaves the index alone. An error reports a Discard that cannot be saved; the returned impacts are still
// valid.
func gitImpacts(ws *workspace.Workspace, effects []shellparse.Effect) (impacts []*repoImpact, err error) {
	var targets []text
	for _, e := range effects {
		if e.Kind == shellparse.Run && e.Remote == "" && e.Command != nil && e.Command.Program == "git" {
			for _, word := range e.Command.Argv {
				targets = append(targets, text(word))
			}
		}
	}
	impactOn := func(dir string) *repoImpact {
		repo := ws.RepoOf(workspace.Resolve(dir))
		if repo == nil {
			return &repoImpact{}
		}
		if i := slices.IndexFunc(impacts, func(impact *repoImpact) bool { return impact.repo == repo }); i >= 0 {
			return impacts[i]
		}
		impacts = append(impacts, &repoImpact{repo: repo, targets: targets})
		return impacts[len(impacts)-1]
	}
	for _, e := range effects {
		if !isDiscard(e) {
			continue
		}
		impact := impactOn(e.Dir)
		if impact.repo == nil || impact.repo.Top != workspace.Resolve(e.Dir) {
			err = fmt.Errorf("%s is not in a git work tree", e.Ref)
			continue
		}
		impact.discards = append(impact.discards, e)
		if e.Ref == "index" {
			impact.paths = append(impact.paths, indexPath(impact.repo, e))
		}
	}
	if len(targets) == 0 && len(impacts) == 0 {
		return nil, err
	}
	byFolder := map[string]*repoImpact{}
	for _, e := range effects {
		if e.Kind != shellparse.Create && !changesPath(e) || !worthSaving(ws, e) {
			continue
		}
		dir := filepath.Dir(e.Resolved)
		if e.Reach == shellparse.Somewhere {
			dir = e.Resolved
		}
		if byFolder[dir] == nil {
			byFolder[dir] = impactOn(dir)
		}
		byFolder[dir].paths = append(byFolder[dir].paths, e.Resolved)
	}
	visited := map[*workspace.Repo]bool{}
	for _, impact := range slices.Clone(impacts) {
		if top := outermost(ws, impact.repo); !visited[top] && recurses(ws, top, targets) {
			visited[top] = true
			impactOn(top.Top).reachSubmodules(ws, impactOn)
		}
	}
	return impacts, err
}

// indexPath returns the path whose staged content a Discard drops, or the whole work tree if that is unknown.
func indexPath(repo *workspace.Repo, e shellparse.Effect) string {
	for _, path := range []string{e.Path, e.Resolved} {
		if system.Paths().Within(path, repo.Top) {
			return path
		}
	}
	return repo.Top
}

func (impact *repoImpact) names(ws *workspace.Workspace) []string {
	var names []string
	for _, e := range impact.discards {
		switch e.Ref {
		case "index":
			names = append(names, "staged "+label(ws, indexPath(impact.repo, e)))
		case "HEAD":
			names = append(names, "the detached HEAD")
		default:
			names = append(names, gitstate.RefLabel(text(e.Ref)))
		}
	}
	return slices.Compact(names)
}

// capture reads the parts of the repository's state that are at risk.
func (impact *repoImpact) capture(ws *workspace.Workspace) (*repoState, error) {
	top := impact.repo.Top
	state := &repoState{Top: text(top), Head: readHead(ws, top), Operation: operationFiles(impact.repo)}
	if err := state.captureIndex(ws, impact.repo, impact.paths); err != nil {
		return nil, err
	}
	if state.Head != nil && len(impact.targets) > 0 {
		state.Head.Moves, state.Head.Targets = countMoves(ws, top), impact.targets
		state.Head.Commits = append(commitsNamed(ws, top, impact.targets), impact.recorded...)
	}
	if mayUnstage(impact.targets) {
		state.captureOtherStaged(ws, impact.repo, mayUntrack(impact.targets))
	}
	if slices.ContainsFunc(impact.targets, checksOut) {
		state.Modes = customModes(ws, top)
	}
	var refs []text
	drops := 0
	for _, e := range impact.discards {
		var err error
		switch {
		case e.Ref == "index":
		case e.Ref == "HEAD" && state.Head != nil:
			state.Head.AtRisk = true
		case e.Ref == gitstate.StashRef || strings.HasPrefix(e.Ref, "stash@{"):
			err = state.captureStash(ws, e, drops)
			drops++
		case strings.HasPrefix(e.Ref, "refs/") && !strings.Contains(e.Ref, shellparse.Unknown):
			refs = append(refs, text(e.Ref))
		default:
			err = fmt.Errorf("cannot tell which commits %q names", e.Ref)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(refs) == 0 {
		return state, nil
	}
	names := slices.Clone(refs)
	for _, word := range revisions(impact.targets) {
		names = append(names, "refs/heads/"+word, "refs/tags/"+word)
	}
	present, err := readRefs(ws, top, names)
	for _, ref := range present {
		switch {
		case ref.Object == "":
		case slices.Contains(refs, ref.Name):
			state.Refs = append(state.Refs, ref)
		default:
			state.Named = append(state.Named, ref)
		}
	}
	return state, err
}

// captureStash records the stash list, and flags the entries that e may drop. earlier is the number of previous
// drops in the same action, each of which may have renumbered the entries.
func (state *repoState) captureStash(ws *workspace.Workspace, e shellparse.Effect, earlier int) (err error) {
	if state.Stashes == nil {
		state.Stashes, err = gitstate.ReadStashes(ws.GitIn(string(state.Top)))
	}
	n, unnumbered := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(e.Ref, "stash@{"), "}"))
	for i, stash := range state.Stashes {
		if unnumbered != nil || stash.Commit == e.Commit || n <= i && i <= n+earlier {
			state.Stashes[i].AtRisk = true
		}
	}
	return err
}

func (state *repoState) captureIndex(ws *workspace.Workspace, repo *workspace.Repo, paths []string) error {
	entries, changes, err := ws.Index(repo, paths)
	for _, path := range paths {
		state.IndexScope = append(state.IndexScope, text(repo.Rel(path)))
	}
	// git status shows that a file is only intended to be added, unless the file is missing.
	intended := sync.OnceValue(func() map[string]bool {
		flagged := map[string]bool{}
		all, _ := gitstate.ReadIndex(ws.GitIn(repo.Top))
		for _, entry := range all {
			if entry.IntentToAdd {
				flagged[string(entry.Path)] = true
			}
		}
		return flagged
	})
	for _, entry := range entries {
		change := changes[entry.Path]
		state.Index = append(state.Index, gitstate.IndexEntry{
			Path: text(entry.Path), Mode: entry.Mode, Object: entry.Object, Stage: entry.Stage,
			AssumeUnchanged: entry.Tag == strings.ToLower(entry.Tag),
			SkipWorktree:    strings.EqualFold(entry.Tag, "S"),
			IntentToAdd:     change == " A" || change == " D" && workspace.IsEmptyBlob(entry.Object) && intended()[entry.Path],
		})
	}
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		if changes[path][0] != ' ' {
			state.Staged = append(state.Staged, text(path))
		}
		full := filepath.Join(repo.Top, path)
		if _, err := os.Lstat(full); errors.Is(err, fs.ErrNotExist) {
			state.deleted = append(state.deleted, text(full))
		}
	}
	return err
}

// tips returns the objects that may be gone from the repository by the time of an undo.
func (state *repoState) tips() []string {
	var tips []string
	if state.Head != nil && (state.Head.AtRisk || state.Operation != nil) && state.Head.Ref == "HEAD" {
		tips = append(tips, state.Head.Commit)
	}
	for _, ref := range state.Refs {
		if ref.Object != "" {
			tips = append(tips, ref.Object)
		}
	}
	for _, stash := range state.Stashes {
		if stash.AtRisk {
			tips = append(tips, stash.Commit)
		}
	}
	for _, entry := range state.Index {
		if _, staged := slices.BinarySearch(state.Staged, entry.Path); staged && entry.Mode != gitstate.GitlinkMode {
			tips = append(tips, entry.Object)
		}
	}
	return tips
}

// bases returns the commits whose history a pack omits. It prefers the main branches, since any other may be
// deleted and garbage-collected before the checkpoint is restored.
func (state *repoState) bases(ws *workspace.Workspace) ([]string, error) {
	mainBranches := []string{
		"refs/remotes/*/HEAD", "refs/remotes/*/main", "refs/remotes/*/master", "refs/heads/main", "refs/heads/master",
	}
	for _, patterns := range [][]string{mainBranches, {"refs/heads", "refs/remotes"}} {
		// gitstate.ListRefs would leave out a remote's HEAD, which is symbolic.
		args := append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, patterns...)
		out, err := ws.Git(string(state.Top), args...)
		var bases []string
		for line := range strings.Lines(out) {
			object, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			if !slices.ContainsFunc(state.Refs, func(ref gitstate.Ref) bool { return ref.Name == text(name) }) {
				bases = append(bases, object)
			}
		}
		if err != nil || len(bases) > 0 {
			return bases, err
		}
	}
	return nil, nil
}

// addRepo adds a repository's state to a snapshot, with a pack of the objects that may be gone by the undo.
func (s Store) addRepo(ws *workspace.Workspace, snap *snapshot, state *repoState) error {
	snap.Repos = append(snap.Repos, state)
	tips := state.tips()
	if len(tips) == 0 {
		return nil
	}
	bases, err := state.bases(ws)
	if err != nil {
		return err
	}
	pack, err := s.unnamedFile()
	if err != nil {
		return err
	}
	snap.packs[len(snap.Repos)-1] = pack
	out := &boundedWriter{to: pack, room: snap.room}
	git := ws.GitIn(string(state.Top)).WithOutput(out).WithLines(slices.Concat(tips, []string{"--not"}, bases)...)
	_, err = git.Run("pack-objects", "--quiet", "--revs", "--stdout", "--window=0", "--compression=1")
	snap.room = out.room
	return cmp.Or(out.err, err) // out has the real cause: git sees only a closed pipe
}

var errNoRoom = errors.New("no room")

// A boundedWriter fails with errNoRoom after room bytes.
type boundedWriter struct {
	to   io.Writer
	room int64
	err  error
}

func (w *boundedWriter) Write(data []byte) (n int, err error) {
	if w.room -= int64(len(data)); w.room < 0 {
		w.err = errNoRoom
		return 0, w.err
	}
	n, w.err = w.to.Write(data)
	return n, w.err
}

// readHead returns the state of HEAD, or nil if its branch has no commit yet.
func readHead(ws *workspace.Workspace, top string) *headState {
	out, err := ws.Git(top, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	commit, ref, ok := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
	if err != nil || !ok {
		return nil
	}
	return &headState{Ref: text(ref), Commit: commit}
}

// countMoves returns the length of HEAD's reflog, or 0 if there is none.
func countMoves(ws *workspace.Workspace, top string) int {
	out, _ := ws.Git(top, "rev-list", "--walk-reflogs", "--count", "HEAD", "--")
	count, _ := strconv.Atoi(strings.TrimSpace(out))
	return count
}

// revisions picks the words of git commands that could name a commit.
func revisions(words []text) []text {
	const longest = 255
	return slices.DeleteFunc(slices.Clone(words), func(word text) bool {
		return word == "" || word[0] == '-' || len(word) > longest ||
			strings.ContainsAny(string(word), " \t\r\n\x00:*?[")
	})
}

func commitsNamed(ws *workspace.Workspace, top string, words []text) []string {
	var names []string
	for _, word := range revisions(words) {
		names = append(names, string(word)+"^{commit}")
	}
	// If git fails, movedByAction can still use the reflog.
	out, _ := ws.GitIn(top).WithLines(names...).Run("cat-file", "--batch-check=%(objectname)")
	return slices.DeleteFunc(strings.Split(out, "\n"), func(line string) bool {
		return line == "" || strings.Contains(line, " ")
	})
}

// isTarget reports whether HEAD is now at a branch or commit that the saved action named. Unlike movedByAction
// it does not need the reflog, which git prunes.
func (head *headState) isTarget(now *headState) bool {
	branch := text(strings.TrimPrefix(string(now.Ref), "refs/heads/"))
	named := slices.Contains(head.Commits, now.Commit)
	if now.Ref == head.Ref || now.Ref == "HEAD" {
		return named
	}
	return slices.Contains(head.Targets, branch) && (named || now.Commit == head.Commit)
}

// movedByAction reports whether every move of HEAD in the reflog since the save went to a target of the saved action.
func (head *headState) movedByAction(ws *workspace.Workspace, top string) bool {
	if len(head.Targets) == 0 {
		return false
	}
	moves := countMoves(ws, top) - head.Moves
	if moves <= 0 {
		return false
	}
	out, err := ws.Git(top, "log", "--walk-reflogs", "--max-count="+strconv.Itoa(moves), "--format=%gs", "HEAD", "--")
	if err != nil {
		return false
	}
	anywhere := moves == 1 && slices.ContainsFunc(head.Targets, func(word text) bool {
		return word == "-" || strings.Contains(string(word), shellparse.Unknown)
	})
	for subject := range strings.Lines(out) {
		verb, _, _ := strings.Cut(subject, ":")
		target := strings.TrimSpace(subject[strings.LastIndexByte(subject, ' ')+1:])
		named := anywhere || target == "HEAD" || slices.Contains(head.Targets, text(target))
		if strings.HasSuffix(verb, " (abort)") && slices.Contains(head.Targets, "--abort") {
			continue
		}
		if !named || verb != "checkout" && verb != "reset" && verb != "branch" {
			return false
		}
	}
	return true
}

// readRefs returns the present state of each named ref.
func readRefs(ws *workspace.Workspace, top string, names []text) ([]gitstate.Ref, error) {
	if len(names) == 0 {
		return nil, nil
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	var patterns []string
	for _, name := range names {
		patterns = append(patterns, string(name))
	}
	objects, err := gitstate.ListRefs(ws.GitIn(top), patterns...)
	if err != nil {
		return nil, err
	}
	config, err := ws.Git(top, "config", "--local", "-z", "--get-regexp", `^branch\.`)
	if err != nil && !workspace.GitSaidNo(err) {
		return nil, err
	}
	var refs []gitstate.Ref
	for _, name := range names {
		ref := gitstate.Ref{Name: name, Object: objects[name]}
		for _, setting := range workspace.Records(config) {
			if sectionOf(setting) == configSection(name) {
				ref.Config = append(ref.Config, text(setting))
			}
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// sectionOf returns the section of a setting, which is a key, a line feed and a value.
func sectionOf(setting string) string {
	key, _, _ := strings.Cut(setting, "\n")
	return key[:strings.LastIndexByte(key, '.')]
}

func configSection(ref text) string {
	return "branch." + strings.TrimPrefix(string(ref), "refs/heads/")
}
