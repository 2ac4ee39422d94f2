package git

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// inSubmodules visits the submodules that are checked out, and reports whether there were any.
func inSubmodules(g *command, pathspecs []string, visit func(*command)) (found bool) {
	entries, _ := g.queryFiles(value.OrElse(pathspecs, wholeTree), "ls-files", "--full-name", "--stage")
	for _, entry := range entries {
		_, name, _ := strings.Cut(entry, "\t")
		top := g.inTree(name)
		if strings.HasPrefix(entry, "160000 ") && g.files.WasThere(top+"/.git") {
			visit(g.in(top))
			found = true
		}
	}
	return found
}

// editGitmodules records that git edits .gitmodules, if the path that it removes or moves is a submodule.
func editGitmodules(g *command, path string) {
	if file := g.repo().top + "/.gitmodules"; g.files.WasThere(path+"/.git") && g.files.Exists(file) {
		g.call.Apply(programs.Edit, file)
	}
}

// resetSubmodules is a forced checkout of a revision in the submodules. It removes those that the revision lacks.
func resetSubmodules(g *command, revision string) {
	inSubmodules(g, nil, func(sub *command) {
		top := sub.repo().top
		if added, _ := filesDifferingFrom(g, revision, []string{top}, "--cached", "--diff-filter=A"); len(added) > 0 {
			g.touch(process.Access{Kind: effect.Delete, Reach: effect.Tree}, top)
		}
		resetFiles(sub, "HEAD")
	})
}

func runSubmoduleAdd(g *command) {
	connectTo(g, g.args.Operand(0), false)
	g.proc.MakeDir(g.args.Operand(1))
}

func runSubmoduleForeach(g *command) {
	if !inSubmodules(g, nil, runInSubmodule) { // the line may yet check some out
		runInSubmodule(g.in(g.repo().top + "/" + g.proc.Unknown(value.Subpath)))
	}
}

func runSubmoduleDeinit(g *command) {
	inSubmodules(g, g.pathspecs(g.args.Texts()), func(sub *command) { g.call.Apply(programs.DeleteTree, sub.repo().top) })
}

func runSubmoduleUpdate(g *command) {
	updateSubmodules(g, g.pathspecs(g.args.Texts()))
	for _, s := range g.storedSettings() {
		if strings.HasPrefix(s.key, "submodule.") && strings.HasSuffix(s.key, ".url") {
			connectTo(g, s.value, false)
		}
	}
}

func updateSubmodules(g *command, pathspecs []string) {
	inSubmodules(g, pathspecs, func(sub *command) {
		if g.args.Has("--force") {
			resetFiles(sub, "HEAD")
		}
		recorded, ok := g.query("rev-parse", "--quiet", "--verify", ":"+fileops.Relative(g.proc, sub.repo().top, g.repo().top))
		if ok && !g.args.Has("--merge", "--rebase") {
			leaveDetached(sub, recorded)
		}
		if g.args.Has("--recursive") {
			updateSubmodules(sub, nil)
		}
	})
}

func runInSubmodule(g *command) {
	if len(g.args.Operands) == 0 {
		return
	}
	p := passSettings(g, g.proc)
	for _, name := range []string{"name", "path", "sm_path", "displaypath"} {
		p.Env = p.Env.Export(name, g.proc.Unknown(value.Subpath))
	}
	p.RunShell(g.args.Operand(0)+` "$@"`, process.Detached(g.call.OperandWords()[1:])...)
	if g.args.Has("--recursive") {
		inSubmodules(g, nil, runInSubmodule)
	}
}
