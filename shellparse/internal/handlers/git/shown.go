package git

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// This file finds the files whose text git prints or packs although the command does not name them. It repeats
// the command as a query for names. Where a flag is not listed here, or the query fails, every tracked file counts.

const (
	// patchAsked are the flags with which a command prints lines of files, and summaryAsked those that print none in their place.
	patchAsked   = "-p*|-u*|-c|-U*|--patch*|--unified*|--cc|--dd|--remerge-diff|--diff-merges*|--binary|--word-diff*|--color-words*"
	summaryAsked = "-s|--no-patch|--stat*|--numstat|--shortstat|--dirstat*|--compact-summary|--summary|--raw|--name-only|--name-status|" +
		"--quiet|--check"
	// selecting flags choose the commits and files, and layout flags only how those are printed.
	selecting = "-n*|-r|-m|-c|-g|-S*|-G*|-i|--cc|--root|--cached|--staged|--merge-base|--all|--branches*|--tags*|--remotes*|--not|" +
		"--max-count*|--skip*|--since*|--after*|--until*|--before*|--author*|--committer*|--grep*|--first-parent|--merges|--no-merges|" +
		"--follow|--full-diff|--full-history|--reverse|--diff-filter*|--walk-reflogs|--topo-order|--date-order"
	layout = patchAsked + "|" + summaryAsked + "|-w|-b|-z|-M*|-B*|--oneline|--graph|--format=*|--pretty*|--date=*|--decorate*|--abbrev*|" +
		"--color*|--no-color|--no-ext-diff|--no-textconv|--no-prefix|--no-renames|--find-renames*|--ignore-*space*|--ignore-blank-lines|" +
		"--function-context|--minimal|--patience|--histogram|--exit-code|--no-commit-id|--stdout|--no-decorate"
	// grepFlags are those of git grep that are safe to repeat.
	grepFlags = "-e -A -B -C -m --max-depth -v -i -I -a -o -p -W -n -w -z -h -H -E -F -G -P --cached --untracked --and --or --not " +
		"--all-match --heading --break --no-color --full-name --column"

	// maxShownCommits bounds a query of the history.
	maxShownCommits = 1000
	commitMark      = "\x01"
)

// showWithheld records a read of each file that the command would show, and that the user's rules withhold.
func showWithheld(g *command) {
	list := shownFiles(g)
	if list == nil || g.proc.Stdout == process.Dropped && !writesElsewhere(g) {
		return
	}
	withheld := g.proc.Withheld()
	if withheld == nil || g.repo().dir == "" {
		return
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(list(g)))) {
		if path := g.inTree(name); withheld(path) {
			g.proc.Emit(effect.Effect{Kind: effect.Read, Path: path, Resolved: path, Guessed: true})
		}
	}
}

func writesElsewhere(g *command) bool {
	return g.args.Has("--output") || match.Any("format-patch|bundle", subcommandName(g))
}

func subcommandName(g *command) string {
	if at := g.subcommandIndex(); at < len(g.call.Words) {
		return g.call.Words[at].Text
	}
	return ""
}

// ownWords returns the words after the subcommand, up to "--", and the pathspecs after that.
func ownWords(g *command) (words, pathspecs []string) {
	words = process.Texts(g.call.Words[min(g.subcommandIndex()+1, len(g.call.Words)):])
	if at := slices.Index(words, "--"); at >= 0 {
		return words[:at], words[at+1:]
	}
	return words, nil
}

// isListed is [match.Any] for git's flags, whose case counts.
func isListed(list, word string) bool {
	for pattern := range strings.SplitSeq(list, "|") {
		if strings.HasPrefix(word, pattern[:2]) && match.Any(pattern, word) {
			return true
		}
	}
	return false
}

// shownFiles returns what lists the files that a command shows, from the top of the work tree. It is nil if there are none.
func shownFiles(g *command) func(*command) []string {
	has := func(list string) bool {
		words, _ := ownWords(g)
		return slices.ContainsFunc(words, func(word string) bool { return isListed(list, word) })
	}
	switch name := subcommandName(g); name {
	case "diff", "show":
		if !g.args.Has("--no-index") && (has(patchAsked) || !has(summaryAsked)) {
			return inPatch
		}
	case "log", "whatchanged", "diff-tree", "diff-index", "diff-files":
		if has(patchAsked) && !g.args.Has("-L") {
			return inPatch
		}
	case "format-patch":
		return inPatch
	case "stash":
		if has("show|list") && has(patchAsked) {
			return inStashes
		}
	case "status":
		if g.args.Has("--verbose") {
			return uncommitted
		}
	case "grep":
		if !g.args.Has("--files-with-matches", "--files-without-match", "--count", "--quiet", "--no-index") {
			return inSearch
		}
	case "cat-file":
		if !g.args.Has("-t", "-e", "-s", "--batch-check") {
			return inObjects
		}
	case "archive":
		if !g.args.Has("--list", "--remote") {
			return inArchive
		}
	case "reflog", "bundle", "range-diff", "fast-export":
		if name == "reflog" && has(patchAsked) || name == "bundle" && has("create") || strings.Contains(name, "-") && !has("-s|--no-patch") {
			return func(g *command) []string { return everyFile(g, nil) }
		}
	}
	return nil
}

// names runs a query for the names of files. It also reports whether that has listed them all.
func names(g *command, subcommand string, words, pathspecs []string) (list []string, complete bool) {
	query := []string{subcommand, "-z", "--name-only", "--no-renames", "--no-relative"}
	if subcommand == "log" || subcommand == "show" {
		query = append(query, "--format=%x01", "--no-show-signature")
	}
	if subcommand == "log" {
		query = append(query, "--max-count="+strconv.Itoa(maxShownCommits))
	}
	if query = append(query, words...); pathspecs != nil {
		query = append(append(query, "--"), pathspecs...)
	}
	out, ok := g.queryTree(query...)
	list = strings.FieldsFunc(out, func(r rune) bool { return r == 0 || r == '\n' || string(r) == commitMark })
	return list, ok && strings.Count(out, commitMark) < maxShownCommits
}

// everyFile lists the files that are tracked, or were in recent history.
func everyFile(g *command, pathspecs []string) []string {
	if len(pathspecs) == 0 || !value.AllKnown(pathspecs) {
		pathspecs = []string{wholeTree}
	}
	if !g.repo().hasTree {
		out, _ := g.query("ls-tree", "-r", "-z", "--name-only", "--full-tree", "HEAD")
		return value.Split(out, "\x00")
	}
	tracked, _ := g.queryFiles(pathspecs, "ls-files", "--full-name")
	earlier, _ := names(g, "log", []string{"--all"}, pathspecs)
	return append(tracked, earlier...)
}

func inPatch(g *command) []string {
	subcommand := subcommandName(g)
	words, pathspecs := ownWords(g)
	var kept, objects []string
	namesObject := false
	for _, word := range words {
		switch isFlag := strings.HasPrefix(word, "-"); {
		case !isFlag && subcommand == "show" && (strings.Contains(word, ":") && !match.Any(":/*|:!*|:^*|:(*", word) || isBlob(g, word)):
			objects, namesObject = append(objects, filesOfBlob(g, word)...), true
		case !isFlag, isListed(selecting, word), strings.Trim(word[1:], "0123456789") == "":
			kept = append(kept, word)
		case !isListed(layout, word):
			return everyFile(g, pathspecs)
		}
	}
	switch {
	case namesObject && !slices.ContainsFunc(kept, func(word string) bool { return !strings.HasPrefix(word, "-") }):
		return objects
	case subcommand == "format-patch" && len(kept) == 1 && !match.Any("-*|*..*", kept[0]):
		subcommand, kept = "log", []string{kept[0] + ".."}
	case subcommand == "format-patch", subcommand == "whatchanged":
		subcommand = "log"
	case subcommand == "diff-tree":
		kept = append([]string{"-r"}, kept...)
	}
	list, complete := names(g, subcommand, kept, pathspecs)
	if !complete || movedRefs(g) {
		list = append(list, everyFile(g, pathspecs)...)
	}
	return slices.Concat(list, objects, changedByLine(g, pathspecs))
}

// movedRefs reports that an earlier command of the line may have changed what a revision names, other than by committing.
func movedRefs(g *command) bool {
	r := g.repo()
	return (r.refsChanged || len(r.heads) > 0) && slices.ContainsFunc(g.proc.Log.All(), func(e *effect.Effect) bool {
		c := e.Command
		return c != nil && e != g.call.Effect() && c.Program == "git" && !c.ReadOnly && len(c.Words) > 0 && !match.Any("add|commit", c.Words[0].Text)
	})
}

// changedByLine lists the files that earlier commands of the line may have written, staged or committed.
func changedByLine(g *command, pathspecs []string) (list []string) {
	r, scope := g.repo(), staging{by: g, pathspecs: pathspecs}
	if r.indexChanged || r.refsChanged {
		list, _ = names(g, "diff", []string{"HEAD"}, pathspecs)
	}
	for _, e := range g.proc.Log.All() {
		changes := e.Kind == effect.Write || e.Kind == effect.Delete
		if name, within := g.paths.Rel(e.Resolved, r.top); changes && within && e.Reach == "" && scope.names(e.Resolved) {
			if tracked, _ := g.query("ls-files", "--", e.Resolved); tracked != "" {
				list = append(list, name)
			}
		}
	}
	return list
}

func uncommitted(g *command) []string {
	list, _ := names(g, "diff", []string{"HEAD"}, nil)
	return append(list, changedByLine(g, nil)...)
}

func inStashes(g *command) []string {
	list, _ := names(g, "log", []string{"--walk-reflogs", "-m", "--first-parent", "refs/stash"}, nil)
	if g.repo().stashesChanged {
		list = append(list, uncommitted(g)...)
	}
	return list
}

func inArchive(g *command) []string {
	operands := g.args.Texts()
	return everyFile(g, value.OrElse(operands[min(1, len(operands)):], "."))
}

func inSearch(g *command) []string {
	_, pathspecs := ownWords(g)
	isOther := func(f programs.Flag) bool { return !wellknown.ListHas(grepFlags, f.Spellings[0]) }
	if slices.ContainsFunc(g.args.Flags, isOther) || movedRefs(g) {
		return everyFile(g, pathspecs)
	}
	cwd, _ := g.proc.Local(".", true)
	query := slices.Concat([]string{"grep", "-l", "-z", "--full-name", "--no-color"}, process.Texts(g.call.Words[g.subcommandIndex()+1:]))
	if !g.repo().hasTree || !value.AllKnown(query) {
		return everyFile(g, pathspecs)
	}
	out, err := g.proc.World.Git(cwd, query...)
	if exit := (interface{ ExitCode() int })(nil); err != nil && (!errors.As(err, &exit) || exit.ExitCode() != 1) {
		return everyFile(g, pathspecs)
	}
	list := value.Split(out, "\x00")
	for _, name := range list {
		if _, inRevision, ok := strings.Cut(name, ":"); ok {
			list = append(list, inRevision)
		}
	}
	return append(list, changedByLine(g, pathspecs)...)
}

func inObjects(g *command) (list []string) {
	if g.args.Has("--batch") || !value.AllKnown(g.args.Texts()) {
		return everyFile(g, nil)
	}
	for _, name := range g.args.Texts() {
		if isBlob(g, name) {
			list = append(list, filesOfBlob(g, name)...)
		}
	}
	return list
}

// isBlob reports the id of a file's content.
func isBlob(g *command, name string) bool {
	if len(name) < 4 || strings.Trim(name, "0123456789abcdef") != "" {
		return false
	}
	kind, _ := g.query("cat-file", "-t", name)
	return kind == "blob"
}

// filesOfBlob lists the files that have had a content. REVISION:PATH names its file, and is recorded as such.
func filesOfBlob(g *command, id string) []string {
	if strings.Contains(id, ":") {
		return nil
	}
	list, _ := names(g, "log", []string{"--all", "--find-object=" + id}, nil)
	return list
}
