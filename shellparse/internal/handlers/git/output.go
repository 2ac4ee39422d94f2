package git

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/handlers/search"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// listingFlags are those with which it is safe to run the command's own query.
const listingFlags = "-z|-c|-d|-m|-o|-i|-r|-l|-s|--cached|--staged|--deleted|--modified|--others|--ignored|" +
	"--exclude|--exclude-standard|--directory|--no-empty-directory|--full-name|--name-only|" +
	"--diff-filter|--relative|--porcelain|--untracked-files|--no-renames"

// runList prints, if that is ever needed, the paths or names that git would.
func runList(g *command) {
	query := process.Texts(g.call.Words[g.subcommandIndex():])
	if slices.ContainsFunc(g.args.Flags, func(f programs.Flag) bool {
		return !f.Described || !match.Any(listingFlags, f.Spellings[0])
	}) {
		return
	}
	changed := slices.ContainsFunc(g.proc.Log.All(), func(e *effect.Effect) bool {
		return (e.Kind == effect.Write || e.Kind == effect.Create) && g.paths.Within(e.Resolved, g.repo().top)
	})
	printLazily(g, func(then *command) string {
		for i := range query {
			query[i] = then.values.Force(query[i])
		}
		out, ok := then.queryTree(query...)
		if r := then.repo(); !ok || changed || r.indexChanged || r.refsChanged {
			out += then.proc.Unknown(value.Subpath) + recordEnd(g, "-z")
		}
		return out
	})
}

func runCurrentBranch(g *command) { printBranch(g, "") }

// printBranch prints the current branch, or what is given for a detached HEAD.
func printBranch(g *command, detached string) {
	printLazily(g, func(then *command) string {
		return then.values.Map(then.branches(), func(name string) string { return cmp.Or(name, detached) }) + "\n"
	})
}

// listRefs prints names that stay unknown, so that a command which deletes them counts as deleting any.
func listRefs(g *command) { g.call.Print(g.proc.Unknown(value.Subpath) + "\n") }

func runRevParse(g *command) {
	r := g.repo()
	cwd, _ := g.proc.Local(".", true)
	var flags []string
	for _, flag := range g.args.Flags {
		if name := flag.Spellings[0]; name != "-q" && name != "--path-format" && name != "--verify" {
			flags = append(flags, name)
		}
	}
	inRepo := !r.unseen && g.files.Exists(r.top+"/.git")
	switch query := strings.Join(append(flags, g.args.Texts()...), " "); {
	case query == "--abbrev-ref HEAD":
		printBranch(g, "HEAD")
	case query == "--show-toplevel" && inRepo:
		g.call.Print(r.top + "\n")
	case query == "--show-cdup" && inRepo:
		g.call.Print(strings.Repeat("../", strings.Count(strings.TrimPrefix(cwd, r.top), "/")) + "\n")
	case match.Any("--git-dir|--absolute-git-dir|--git-common-dir|--git-path *|--show-prefix", query):
		words := process.Texts(g.call.Words[g.subcommandIndex():])
		printLazily(g, func(then *command) string {
			if out, ok := then.queryTree(words...); ok {
				return out
			}
			return then.proc.Unknown(value.Any)
		})
	case len(g.args.Operands) == 1 && (len(flags) == 0 || slices.Equal(flags, []string{"--short"})):
		g.call.Print(g.proc.Unknown(value.Name) + "\n")
	}
}

func runDiff(g *command) {
	if g.args.Has("--quiet") {
		g.call.Print("")
	} else if g.args.Has("--name-only") {
		runList(g)
	}
	runShow(g)
}

// runShow records the files whose text a command prints, from the work tree or from history.
func runShow(g *command) {
	summary := g.args.Has("--stat", "--numstat", "--shortstat", "--name-only", "--name-status", "--no-patch",
		"--quiet", "--check", "-e", "-t")
	if summary && !g.args.Has("--patch") {
		return
	}
	read := process.Access{Kind: effect.Read, Plain: diffIsPlain(g)}
	for _, span := range g.args.Values("-L") {
		if at := strings.LastIndexByte(span, ':'); at >= 0 && value.Known(span) {
			g.proc.Touch(read, span[at+1:])
		}
	}
	for i, name := range g.args.Texts() {
		_, inRevision, paired := strings.Cut(name, ":")
		switch isPath := g.args.Dashes >= 0 && i >= g.args.Dashes; {
		case g.args.Has("--no-index"):
			g.call.Apply(programs.ReadTree, name)
		case paired && !isPath && value.Known(inRevision) && inRevision != "":
			if stage, rest, ok := strings.Cut(inRevision, ":"); ok && len(stage) == 1 {
				inRevision = rest
			}
			if !strings.HasPrefix(inRevision, "./") && !strings.HasPrefix(inRevision, "../") {
				inRevision = g.inTree(inRevision)
			}
			g.proc.Touch(read, inRevision)
		case !value.Known(name):
		case isPath && !strings.ContainsAny(name, ":*?[") && !g.proc.IsDir(name):
			g.proc.Touch(read, name)
		default:
			guess := read
			guess.Guessed = true
			g.proc.Touch(guess, name)
		}
	}
}

// runGrep reaches ignored files, where secrets are kept, only if it is told to.
func runGrep(g *command) {
	patterns, operands := g.args.Values("-e"), g.args.Texts()
	if len(patterns) == 0 && len(operands) > 0 && !g.args.Has("-f") {
		patterns, operands = operands[:1], operands[1:]
	}
	if g.args.Has("--files-with-matches", "--files-without-match") {
		g.call.Print(g.proc.Unknown(value.Subpath) + recordEnd(g, "-z"))
		return
	}
	if g.args.Has("--count", "--quiet") {
		return
	}
	if !g.args.Has("--no-exclude-standard") && (!g.args.Has("--no-index") || g.args.Has("--exclude-standard")) {
		for _, name := range operands {
			if value.Known(name) {
				g.call.Apply(programs.Guess, name)
			}
		}
		return
	}
	if len(operands) == 0 || strings.ContainsAny(strings.Join(operands, ""), ":*?[") {
		operands = []string{"."}
	}
	s := &search.Search{Patterns: patterns, Syntax: search.Extended, IgnoreCase: true, Recursive: true}
	if g.args.Has("--invert-match", "-f") || strings.ContainsAny(strings.Join(patterns, ""), `\()[+?{`) {
		s.Patterns = []string{""}
	}
	for _, name := range operands {
		search.Path(g.call, name, s)
	}
}
