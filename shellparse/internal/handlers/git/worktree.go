package git

import (
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// wholeTree is the pathspec that matches all of the work tree, from any folder.
const wholeTree = ":/"

// A fileChange is a line of `git status --porcelain`.
type fileChange struct {
	index, tree byte
	path        string // absolute
}

func (c fileChange) staged() bool   { return c.index != ' ' && c.index != '?' && c.index != '!' }
func (c fileChange) unstaged() bool { return c.tree != ' ' }

func (c fileChange) conflicted() bool {
	return c.index == 'U' || c.tree == 'U' || c.index == 'A' && c.tree == 'A'
}

// onlyInIndex reports staged content that neither HEAD nor the file has. A conflict's stages are in commits.
func (c fileChange) onlyInIndex() bool {
	return strings.IndexByte("MATRC", c.index) >= 0 && strings.IndexByte("MTD", c.tree) >= 0
}

func anyChange(fileChange) bool { return true }

// changes lists the changed files that pathspecs match; with none, those of the whole work tree.
func (g *command) changes(pathspecs []string, flags ...string) (changes []fileChange, ok bool) {
	status := append([]string{"status", "--porcelain", "--no-renames", "--untracked-files=no"}, flags...)
	records, ok := g.queryFiles(pathspecs, status...)
	for _, record := range records {
		if len(record) > len("XY ") {
			changes = append(changes, fileChange{record[0], record[1], g.inTree(record[3:])})
		}
	}
	return changes, ok
}

// pathspecs returns words as git can be asked about them. Where any is unknown, that is the whole work tree.
func (g *command) pathspecs(words []string) []string {
	if file := g.args.Value("--pathspec-from-file"); file != "" {
		listed, _ := g.values.Items(g.proc.Content(file), recordEnd(g, "--pathspec-file-nul"))
		for _, line := range listed {
			words = append(words, unquotePath(strings.TrimSuffix(line, "\r")))
		}
		if g.proc.Stdin.Inherited && file == "-" {
			return []string{wholeTree}
		}
	}
	specs := g.values.Each(words...)
	changesMeaning := g.globals.Has("--literal-pathspecs", "--icase-pathspecs", "--glob-pathspecs") ||
		g.proc.Getenv("GIT_LITERAL_PATHSPECS")+g.proc.Getenv("GIT_ICASE_PATHSPECS")+g.proc.Getenv("GIT_GLOB_PATHSPECS") != ""
	if !value.AllKnown(specs) || len(specs) > limit.Unrolled || changesMeaning && len(specs) > 0 {
		return []string{wholeTree}
	}
	return specs
}

func unquotePath(name string) string {
	if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return unquoted
	}
	return name
}

// overwrite records that git replaces or removes what is at a path. A symlink is not followed.
func overwrite(g *command, path string) {
	for dir := g.paths.Dir(path); len(dir) > len(g.repo().top); dir = g.paths.Dir(dir) {
		if mode := g.files.OnDisk(dir); mode != overlay.Missing && !mode.IsDir() {
			path = dir // it stands where a folder must be
		}
	}
	reach := reachOf(g, path)
	if reach == "" || !g.files.WasThere(path+"/.git") { // a submodule keeps its files
		g.touch(process.Access{Kind: effect.Write, NoFollow: true, Reach: reach}, path)
	}
}

// loseSomewhere records losses that git cannot list now: any unsaved file that pathspecs may match.
func loseSomewhere(g *command, pathspecs []string, ignoredToo bool) {
	r, ac := g.repo(), process.WriteInto
	if !ignoredToo && !r.tracksIgnored {
		ac.Filter = notIgnored(g)
	}
	elsewhere := !r.hasTree && r.dir != "" // then pathspecs need not be relative to the working directory
	if len(pathspecs) == 0 || strings.ContainsAny(strings.Join(pathspecs, ""), `:*?[\`) || elsewhere {
		pathspecs = []string{r.top}
	}
	for _, spec := range pathspecs {
		if path, local := g.proc.Local(spec, false); !local || g.files.Mode(path).IsDir() {
			g.touch(ac, spec)
		} else if g.files.Mode(path) != overlay.Missing {
			g.touch(process.Replace, spec)
		}
	}
}

func notIgnored(g *command) func(string, bool) bool {
	paths, _ := g.queryPaths([]string{wholeTree},
		"ls-files", "--full-name", "--others", "--ignored", "--exclude-standard", "--directory")
	ignored := map[string]bool{}
	for _, path := range paths {
		ignored[path] = true
	}
	return func(path string, _ bool) bool { return !ignored[path] }
}

// losePendingWork records the loss of what earlier commands of the line have left only in the work tree.
func losePendingWork(g *command) {
	r := g.repo()
	if value.Known(r.top) && g.proc.Remote == nil {
		g.proc.LoseMovedInto(r.top)
	}
	for _, drop := range r.inTreeOnly {
		drop(g)
	}
}

// revert records that the changed files which picks accepts go back to a version that git has.
func revert(g *command, pathspecs []string, picks func(fileChange) bool) {
	changes, ok := g.changes(pathspecs)
	// A commit that is skipped leaves the branch, and its files with it.
	isGitsOwn := func(fileChange) bool { return false }
	if len(pathspecs) == 0 && !g.args.Has("--skip") && slices.ContainsFunc(changes, fileChange.staged) && isMidOperation(g) {
		isGitsOwn = leftByOperation(g)
	}
	for _, change := range changes {
		if picks(change) && !isGitsOwn(change) {
			overwrite(g, change.path)
		}
	}
	overwriteAssumed(g, pathspecs)
	if !ok || g.repo().indexChanged {
		loseSomewhere(g, pathspecs, false)
	}
	losePendingWork(g)
}

// leftByOperation returns a test for the files that are still as an unfinished merge, or the like, has left them.
// Taking those back loses nothing, and is no more a write than the merge was.
func leftByOperation(g *command) func(fileChange) bool {
	// AUTO_MERGE is the tree that git has written out, conflict markers included.
	records, recorded := g.queryFiles(nil, "diff-index", "--numstat", "--no-renames", "AUTO_MERGE")
	if !recorded {
		return leftByPatch(g)
	}
	edited := map[string]bool{}
	for _, record := range records {
		if fields := strings.SplitN(record, "\t", 3); len(fields) == 3 && fields[0]+fields[1] != "00" {
			edited[g.inTree(fields[2])] = true
		}
	}
	return func(c fileChange) bool { return c.staged() && !c.onlyInIndex() && !edited[c.path] }
}

// leftByPatch is leftByOperation for `git am`, which records no tree. Its patch names the blobs that it brings.
func leftByPatch(g *command) func(fileChange) bool {
	dir, _ := g.query("rev-parse", "--absolute-git-dir")
	patch, _ := g.proc.World.ReadFile(dir+"/rebase-apply/patch", limit.ScriptBytes)
	return func(c fileChange) bool {
		if len(patch) == 0 || !c.staged() || c.unstaged() {
			return false
		}
		blob, ok := g.query("rev-parse", "--quiet", "--verify", ":0:"+fileops.Relative(g.proc, c.path, g.repo().top))
		for line := range strings.Lines(string(patch)) {
			if _, result, found := strings.Cut(line, ".."); ok && found && strings.HasPrefix(line, "index ") {
				if result, _, _ = strings.Cut(strings.TrimSpace(result), " "); result != "" && strings.HasPrefix(blob, result) {
					return true
				}
			}
		}
		return false
	}
}

// overwriteAssumed records the loss of the files that are assumed to be unchanged, which git status passes over.
func overwriteAssumed(g *command, pathspecs []string) {
	entries, _ := g.queryFiles(value.OrElse(pathspecs, wholeTree), "ls-files", "--full-name", "-v")
	for _, entry := range entries {
		if name, assumed := strings.CutPrefix(entry, "h "); assumed {
			overwrite(g, g.inTree(name))
		}
	}
}

// unstage records that the index goes back to a commit.
func unstage(g *command, pathspecs []string) {
	changes, _ := g.changes(pathspecs)
	for _, change := range changes {
		if change.onlyInIndex() {
			g.proc.Emit(effect.Effect{
				Kind: effect.Discard, Dir: g.repo().top, Ref: "index", Path: change.path, Resolved: change.path,
				Does:   effect.SetOf(effect.LoseGitState),
				Detail: "the staged version of " + fileops.Relative(g.proc, change.path, g.repo().top),
			})
		}
	}
}

// filesDifferingFrom lists the files that differ from a revision.
func filesDifferingFrom(g *command, revision string, pathspecs []string, flags ...string) (paths []string, ok bool) {
	tree, ok := g.object(revision, "tree")
	if !ok {
		return nil, false
	}
	return g.queryPaths(pathspecs, slices.Concat([]string{"diff-index", "--name-only"}, flags, []string{tree})...)
}

// pathsInTheWay lists the untracked paths that stand where a revision has files.
func pathsInTheWay(g *command, revision string) (paths []string, ok bool) {
	paths, ok = filesDifferingFrom(g, revision, nil, "--cached", "--diff-filter=D")
	for i, path := range paths {
		for !g.files.WasThere(path) && len(path) > len(g.repo().top) {
			path = g.paths.Dir(path)
		}
		if path != paths[i] && g.files.OnDisk(path).IsDir() {
			path = ""
		}
		paths[i] = path
	}
	return nonEmpty(paths), ok
}

// resetFiles makes the index and the work tree those of a revision, whatever they hold.
func resetFiles(g *command, revision string) {
	revert(g, nil, anyChange)
	unstage(g, nil)
	paths, ok := pathsInTheWay(g, revision)
	for _, path := range paths {
		overwrite(g, path)
	}
	if revision != "HEAD" && g.repo().hasTree && (!ok || g.repo().refsChanged) {
		loseSomewhere(g, nil, false)
	}
	if g.args.Has("--recurse-submodules") || !g.args.Has("--no-recurse-submodules") &&
		g.files.Exists(g.repo().top+"/.gitmodules") && g.enabled("submodule.recurse") {
		resetSubmodules(g, revision)
	}
}

// overwriteIgnored records the one loss of a switch or merge that is not forced: git overwrites ignored files.
func overwriteIgnored(g *command, revision string) {
	if g.args.Has("--no-overwrite-ignore") {
		return
	}
	paths, _ := pathsInTheWay(g, revision)
	for _, path := range paths {
		if _, ignored := g.query("check-ignore", "--quiet", "--", path); ignored {
			overwrite(g, path)
		}
	}
}

// restoreFiles overwrites files from a revision, or with "" from the index.
func restoreFiles(g *command, source string, pathspecs []string) {
	if g.args.Has("--recurse-submodules") {
		inSubmodules(g, pathspecs, func(sub *command) { resetFiles(sub, "HEAD") })
	}
	if source == "" {
		revert(g, pathspecs, fileChange.unstaged)
		return
	}
	revert(g, pathspecs, anyChange)
	paths, ok := filesDifferingFrom(g, source, pathspecs)
	for _, path := range paths {
		overwrite(g, path)
	}
	if g.repo().hasTree && (!ok || g.repo().refsChanged) {
		loseSomewhere(g, pathspecs, false)
	}
}
