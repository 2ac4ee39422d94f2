package git

import (
	"cmp"
	slashpath "path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/handlers/files"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runRestore(g *command) {
	pathspecs, source := g.pathspecs(g.args.Texts()), g.args.Value("--source")
	if len(pathspecs) == 0 && !g.args.Has("--patch") {
		return
	}
	if g.args.Has("--staged") {
		source = cmp.Or(source, "HEAD")
		unstage(g, pathspecs)
	}
	if g.args.Has("--worktree") || !g.args.Has("--staged") {
		restoreFiles(g, source, pathspecs)
	}
	g.repo().indexChanged = g.repo().indexChanged || g.args.Has("--staged")
}

func runReadTree(g *command) {
	switch {
	case g.args.Has("-u") && g.args.Has("--reset"):
		resetFiles(g, cmp.Or(lastOf(g.args.Texts()), "HEAD"))
	case !g.args.Has("--prefix", "--index-output"):
		unstage(g, nil)
	}
	g.repo().indexChanged = true
}

func runCheckoutIndex(g *command) {
	switch prefix := g.args.Value("--prefix"); {
	case prefix != "":
		g.proc.InDir(g.repo().top).Touch(process.WriteInto.Keeping(!g.args.Has("--force")), g.paths.Dir(prefix+"x"))
	case !g.args.Has("--force"):
	case g.args.Has("--all", "--stdin"):
		restoreFiles(g, "", nil)
	case len(g.args.Operands) > 0:
		restoreFiles(g, "", g.pathspecs(g.args.Texts()))
	}
}

func runClean(g *command) {
	unknownFlag := mayHaveUnknownFlag(g)
	if !g.args.Has("--force", "--interactive") && !unknownFlag &&
		(g.config("clean.requireforce") == "" || g.enabled("clean.requireforce")) {
		return
	}
	query, pathspecs := []string{"clean", "--dry-run"}, g.pathspecs(g.args.Texts())
	for _, flag := range g.args.Flags {
		if slices.Contains([]string{"-d", "-f", "-x", "-X", "-e"}, flag.Spellings[0]) {
			if query = append(query, flag.Spellings[0]); flag.Valued {
				query = append(query, flag.Text)
			}
		}
	}
	out, ok := g.queryTree(slices.Concat(query, []string{"--"}, pathspecs)...)
	for _, line := range value.Split(out, "\n") {
		if name, removes := strings.CutPrefix(line, "Would remove "); removes {
			g.call.Apply(programs.DeleteTree, "./"+strings.TrimSuffix(unquotePath(name), "/"))
		}
	}
	if otherRules := ignoreRulesChanged(g); !ok || unknownFlag || otherRules || g.repo().indexChanged {
		loseSomewhere(g, value.OrElse(pathspecs, "."), unknownFlag || otherRules || g.args.Has("-x", "-X"))
	}
	losePendingWork(g)
}

// ignoreRulesChanged reports that files which are ignored now may not be by the time of the command.
func ignoreRulesChanged(g *command) bool {
	return len(g.repo().heads) > 0 ||
		len(valuesOf(slices.Concat(g.memory.settings, g.settings), "core.excludesfile")) > 0 ||
		slices.ContainsFunc(g.proc.Log.All(), func(e *effect.Effect) bool {
			changes := e.Kind == effect.Write || e.Kind == effect.Delete || e.Kind == effect.Create
			return changes && e.Source != g.proc.Source &&
				(g.paths.Base(e.Path) == ".gitignore" || strings.HasSuffix(e.Path, "/info/exclude"))
		})
}

// runSparseCheckout is `git sparse-checkout set`, which deletes the ignored files of the folders that it leaves out.
func runSparseCheckout(g *command) {
	kept := notIgnored(g)
	g.touch(process.WriteInto.Only(func(path string, isDir bool) bool {
		for ; !isDir && g.paths.Dir(path) != g.repo().top && !g.paths.IsRoot(path); path = g.paths.Dir(path) {
			if !kept(path, false) {
				return true
			}
		}
		return isDir
	}), g.repo().top)
}

// runRm is `git rm`, which without --force refuses to lose anything but a file in conflict.
func runRm(g *command) {
	g.removes = true
	pathspecs, r := g.pathspecs(g.args.Texts()), g.repo()
	if len(pathspecs) == 0 {
		return
	}
	if g.args.Has("--force") {
		unstage(g, pathspecs)
	}
	if !g.args.Has("--cached") {
		removeFiles(g, pathspecs)
	}
	r.indexChanged = true
}

func removeFiles(g *command, pathspecs []string) {
	forced := g.args.Has("--force")
	if slices.Equal(pathspecs, []string{wholeTree}) && g.args.Operand(0) != wholeTree {
		g.touch(process.WriteInto.Keeping(!forced).Only(notIgnored(g)), g.repo().top)
		return
	}
	refused := map[string]bool{}
	if !forced && !g.repo().indexChanged {
		changes, _ := g.changes(pathspecs)
		for _, change := range changes {
			refused[change.path] = !change.conflicted()
		}
	}
	paths, ok := g.queryPaths(pathspecs, "ls-files", "--full-name")
	for _, path := range paths {
		if !refused[path] {
			g.touch(process.Access{Kind: effect.Delete, Reach: reachOf(g, path)}, path)
			editGitmodules(g, path)
		}
	}
	if forced {
		if !ok || g.repo().indexChanged {
			loseSomewhere(g, pathspecs, false)
		}
		losePendingWork(g)
	}
}

// reachOf returns the reach of a change to all that is at a path.
func reachOf(g *command, path string) effect.Reach {
	if g.files.OnDisk(path).IsDir() {
		return effect.Tree
	}
	return ""
}

func runMv(g *command) {
	sources, to, intoDir := files.Destination(g.call)
	for _, from := range sources {
		fileops.Transfer{From: from, To: to, IntoDir: intoDir, Move: true, KeepsExisting: !g.args.Has("--force")}.Run(g.proc)
		if path, local := g.proc.Local(from, false); local {
			editGitmodules(g, path)
		}
	}
	g.repo().indexChanged = true
}

func runAdd(g *command) {
	if r := g.repo(); len(g.args.Operands) > 0 || g.args.Has("--all", "--update", "--pathspec-from-file") {
		r.stagings = append(r.stagings, newStaging(g, !g.args.Has("--update")))
	}
	stage(g, true)
}

func runUpdateIndex(g *command) {
	stage(g, g.args.Has("--add"))
	g.repo().tracksIgnored = true
}

// stage puts files where a push would send them. Only those that are named, or forced past
// the ignore rules, count as read: to list the rest would take a git process at every `git add`.
func stage(g *command, addsNew bool) {
	names := g.args.Texts()
	if len(names) == 0 && g.args.Has("--force") && g.args.Has("--all") {
		names = []string{g.repo().top}
	}
	for _, name := range names {
		switch {
		case g.args.Has("--force") && strings.ContainsAny(name, ":*?["):
			glob := g.paths.Base(name[strings.LastIndexAny(name, ":)")+1:])
			g.proc.Touch(process.ReadTree.Only(func(path string, isDir bool) bool {
				matches, _ := slashpath.Match(glob, g.paths.Base(path))
				return isDir || matches || glob == "/" || glob == "."
			}), g.repo().top)
		case g.args.Has("--force"):
			g.call.Apply(programs.ReadTree, name)
		case value.Known(name) && addsNew:
			g.call.Apply(programs.Guess, name)
		}
	}
	r := g.repo()
	r.indexChanged, r.tracksIgnored = true, r.tracksIgnored || g.args.Has("--force")
}

func runAm(g *command) {
	addCommits(g)
	runApply(g)
}

// runApply applies patches. A patch builds on what is there, but in reverse it takes work away.
func runApply(g *command) {
	role := programs.Edit
	if g.args.Has("--reverse") {
		role = programs.Write
	}
	top := g.repo().top
	for _, patch := range value.OrElse(g.args.Texts(), "-") {
		if patch != "-" {
			g.call.Apply(programs.Load, patch)
		}
		for _, text := range g.values.Alternatives(g.proc.Content(patch)) {
			names := files.PatchedFiles(text)
			for _, name := range names {
				name = files.StripFolders(name, cmp.Or(g.args.Value("-p"), "1"))
				g.call.Apply(role, g.paths.Join(top, g.args.Value("--directory"), name))
			}
			if len(names) == 0 && role == programs.Write {
				loseSomewhere(g, nil, false)
			} else if len(names) == 0 {
				g.call.Apply(programs.Update, top)
			}
		}
	}
	g.repo().indexChanged = g.repo().indexChanged || g.args.Has("--index", "--3way")
}
