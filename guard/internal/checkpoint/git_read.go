package checkpoint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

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

func listRefs(ws *workspace.Workspace, top string, patterns []string) (map[text]string, error) {
	out, err := ws.Git(top, append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, patterns...)...)
	refs := map[text]string{}
	for line := range strings.Lines(out) {
		object, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs[text(name)] = object
	}
	return refs, err
}

// readRefs returns the present state of each named ref.
func readRefs(ws *workspace.Workspace, top string, names []text) ([]refState, error) {
	if len(names) == 0 {
		return nil, nil
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	var patterns []string
	for _, name := range names {
		patterns = append(patterns, string(name))
	}
	objects, err := listRefs(ws, top, patterns)
	if err != nil {
		return nil, err
	}
	config, err := ws.Git(top, "config", "--local", "-z", "--get-regexp", `^branch\.`)
	if err != nil && !workspace.GitSaidNo(err) {
		return nil, err
	}
	var refs []refState
	for _, name := range names {
		ref := refState{Name: name, Object: objects[name]}
		for _, setting := range workspace.Records(config) {
			key, _, _ := strings.Cut(setting, "\n")
			if key[:strings.LastIndexByte(key, '.')] == configSection(name) {
				ref.Config = append(ref.Config, text(setting))
			}
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

func configSection(ref text) string {
	return "branch." + strings.TrimPrefix(string(ref), "refs/heads/")
}

// readStashes returns the stash list, the newest first.
func readStashes(ws *workspace.Workspace, top string) ([]stashEntry, error) {
	out, err := ws.Git(top, "log", "--walk-reflogs", "--ignore-missing", "--date=raw",
		"--format=%H%x00%gd%x00%gn%x00%ge%x00%gs", stashRef, "--")
	var stashes []stashEntry
	for line := range strings.Lines(out) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\x00"); len(fields) == 5 {
			_, date, _ := strings.Cut(strings.TrimSuffix(fields[1], "}"), "{")
			stashes = append(stashes, stashEntry{
				Commit: fields[0], Date: date, Name: text(fields[2]), Email: text(fields[3]), Message: text(fields[4]),
			})
		}
	}
	return stashes, err
}
