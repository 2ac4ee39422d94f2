package git

import (
	"iter"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/credential"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

const (
	// These bound the search for tokens: the work tree's files and bytes in a commit, and the commits of a push.
	maxCommittedFiles, maxCommittedBytes = 2000, 16 << 20
	maxPushedCommits                     = "50"
)

// A staging is a command of the line that takes files from the work tree into a commit.
type staging struct {
	by        *command
	pathspecs []string
	addsNew   bool
}

func newStaging(g *command, addsNew bool) staging {
	return staging{g, g.pathspecs(g.args.Texts()), addsNew}
}

// shareCommitted records the secrets that a commit would take in: by a file's name, or by a token in it.
func shareCommitted(g *command) {
	r := g.repo()
	stagings := r.stagings
	if r.stagings = nil; g.args.Has("--all") || len(g.args.Operands) > 0 {
		stagings = append(stagings, newStaging(g, false))
	}
	var paths []string
	for _, s := range stagings {
		paths = append(paths, s.files()...)
	}
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	budget := maxCommittedBytes
	for _, path := range paths[:min(len(paths), maxCommittedFiles)] {
		if mode := g.files.Mode(path); budget > 0 && mode.IsRegular() {
			content := contentToCommit(g, path)
			budget -= len(content)
			share(g, path, newToken(g, path, content))
		}
	}
	if len(g.args.Operands) > 0 && !g.args.Has("--include") {
		return // it leaves the index out
	}
	patch, _ := g.queryTree(slices.Concat([]string{"diff", "--cached"}, patchFlags())...)
	for path, lines := range changedLines(g, patch) {
		if !slices.ContainsFunc(paths, func(staged string) bool { return replaces(g, staged, path) }) {
			share(g, path, credential.Find(lines.added, lines.removed))
		}
	}
}

// replaces reports whether staging a path takes the place of a file's entry in the index.
func replaces(g *command, staged, file string) bool {
	return staged == file || g.paths.Within(file, staged) && g.files.Mode(staged) == overlay.Missing
}

// files lists what is staged, including the files that the line itself writes.
func (s staging) files() []string {
	g, query := s.by, []string{"ls-files", "--full-name", "--modified"}
	if s.addsNew {
		query = append(query, "--others", "--exclude-standard")
	}
	paths, plain := s.plainFiles()
	if !plain {
		paths, _ = g.queryPaths(value.OrElse(s.pathspecs, wholeTree), query...)
	}
	var written []string
	for _, e := range g.proc.Log.All() {
		if (e.Kind == effect.Write || e.Kind == effect.Create) && e.Remote == "" && g.files.Made(e.Resolved) != nil &&
			g.paths.Within(e.Resolved, g.repo().top) && !slices.Contains(written, e.Resolved) && s.names(e.Resolved) {
			written = append(written, e.Resolved)
		}
	}
	// Asking git about each would be slow, so only those that matter are checked.
	return append(paths, slices.DeleteFunc(written, func(path string) bool {
		if credential.Find(contentToCommit(g, path), "") == "" && !g.proc.World.Confidential(path) {
			return true
		}
		_, ignored := g.query("check-ignore", "--quiet", "--", path)
		tracked, ok := g.query("ls-files", "--", path)
		return !ok || tracked == "" && (ignored || !s.addsNew)
	})...)
}

// maxPlainBytes is about as much as can be searched for tokens in the time that it takes to ask git.
const maxPlainBytes = 256 << 10

// plainFiles returns the paths that the pathspecs name, if each is missing or a small file with no secret.
// It then makes no difference whether git would stage them, which saves asking it.
func (s staging) plainFiles() (paths []string, ok bool) {
	g, budget := s.by, maxPlainBytes
	cwd, _ := g.proc.Local(".", true)
	for _, spec := range s.pathspecs {
		path, _ := g.proc.Local(spec, false)
		if strings.ContainsAny(spec, `:*?[\`) || path != g.paths.Join(cwd, spec) || g.files.Made(path) != nil {
			return nil, false
		}
		if mode := g.files.Mode(path); mode != overlay.Missing {
			content, err := g.proc.World.ReadFile(path, int64(budget))
			if err != nil || !mode.IsRegular() || credential.Find(string(content), "") != "" || g.proc.World.Confidential(path) {
				return nil, false
			}
			budget -= len(content)
		}
		paths = append(paths, path)
	}
	return paths, paths != nil
}

// names reports whether the pathspecs may match a path.
func (s staging) names(path string) bool {
	return len(s.pathspecs) == 0 || slices.ContainsFunc(s.pathspecs, func(spec string) bool {
		named, _ := s.by.proc.Local(spec, true)
		return strings.ContainsAny(spec, ":*?[") || s.by.paths.Within(path, named)
	})
}

func contentToCommit(g *command, path string) string {
	if g.files.Written(path) {
		return value.Show(g.values.Force(g.files.Made(path).Content))
	}
	content, err := g.proc.World.ReadFile(g.files.Original(path), credential.MaxFileBytes)
	if err != nil {
		return ""
	}
	return string(content)
}

// newToken returns the kind of a token in a file's content that the file did not have in HEAD, or "".
func newToken(g *command, path, content string) string {
	if credential.Find(content, "") == "" {
		return ""
	}
	name, _ := g.paths.Rel(path, g.repo().top)
	old, _ := g.query("cat-file", "blob", "HEAD:"+name)
	return credential.Find(content, old)
}

// share records a file that goes into a commit, if it has a token of that kind or must not be read.
func share(g *command, path, token string) {
	e := effect.Effect{Kind: effect.Read, Path: path, Resolved: path, Sends: true, Guessed: true}
	if token != "" {
		e.Does, e.Detail = effect.SetOf(effect.CommitSecret), token
	}
	if token != "" || g.proc.World.Confidential(path) {
		g.proc.Emit(e)
	}
}

// sharePushed records the tokens in the commits that a push sends, and that no remote has yet.
func sharePushed(g *command) {
	var revisions []string
	for _, refspec := range g.args.Texts()[min(1, len(g.args.Operands)):] {
		if source, _, _ := strings.Cut(strings.TrimPrefix(refspec, "+"), ":"); source != "" && source[0] != '-' {
			revisions = append(revisions, source)
		}
	}
	switch {
	case g.args.Has("--delete"):
		return
	case g.args.Has("--all", "--mirror"):
		revisions = []string{"--branches"}
	case len(g.args.Operands) < 2:
		revisions = []string{"HEAD"}
	case len(revisions) == 0:
		return
	}
	log := []string{"log", "--format=", "--ignore-missing", "--max-count=" + maxPushedCommits}
	patch, _ := g.query(slices.Concat(log, patchFlags(), revisions, []string{"--not", "--remotes", "--"})...)
	for path, lines := range changedLines(g, patch) {
		if token := credential.Find(lines.added, lines.removed); token != "" {
			share(g, path, token)
		}
	}
}

func patchFlags() []string {
	return strings.Fields("--patch --unified=0 --no-color --no-prefix --no-relative --find-renames --diff-filter=d")
}

// A fileLines has the lines that a patch adds to a file, and those that it removes.
type fileLines struct{ added, removed string }

// changedLines yields each file of a patch in turn.
func changedLines(g *command, patch string) iter.Seq2[string, fileLines] {
	return func(yield func(string, fileLines) bool) {
		for section := range strings.SplitSeq(patch, "\ndiff --git ") {
			header, hunks, _ := strings.Cut(section, "\n@@")
			_, name, found := strings.Cut(header, "\n+++ ")
			if !found {
				continue
			}
			var added, removed strings.Builder
			for line := range strings.Lines(hunks[:min(len(hunks), credential.MaxFileBytes)]) {
				switch line[0] {
				case '+':
					added.WriteString(line[1:])
				case '-':
					removed.WriteString(line[1:])
				}
			}
			if !yield(g.inTree(unquotePath(strings.TrimSuffix(name, "\t"))), fileLines{added.String(), removed.String()}) {
				return
			}
		}
	}
}

// diffIsPlain returns the test of whether `git diff` or its like shows no secret of a file. They show nothing
// of a file that was never added, unless they are given an object, to which no reference may lead. Otherwise every version must be free of secrets.
func diffIsPlain(g *command) effect.Filter {
	namesObject := func(name string) bool {
		return !value.Known(name) || strings.Contains(name, ":") || len(name) > 3 && strings.Trim(name[:4], "0123456789abcdef") == ""
	}
	isDiff := g.call.Words[g.subcommandIndex()].Text == "diff"
	seesAll := !g.repo().indexChanged && (isDiff || !g.repo().refsChanged && !slices.ContainsFunc(g.args.Texts(), namesObject))
	return func(path string, _ bool) bool {
		history, ok := g.query(slices.Concat([]string{"log", "--all", "--reflog", "--full-history", "--format="}, patchFlags(), []string{"--", path})...)
		staged, _ := g.query(slices.Concat([]string{"diff", "--cached"}, patchFlags(), []string{"--", path})...)
		if history += "\n" + staged; ok && seesAll && history == "\n" {
			tracked, ok := g.query("ls-files", "--", path)
			return ok && tracked == ""
		}
		for _, lines := range changedLines(g, history) {
			ok = ok && credential.IsPlainFile(lines.added)
		}
		return ok && secrets.OnlyLooksSecret(g.proc, path)
	}
}
