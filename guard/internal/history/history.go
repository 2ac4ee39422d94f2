// Package history turns git changes into effects that the path rules can judge. It parses git's raw diff format
// for the index, a range or a list of commits. The git hooks and `guard scan` both use it.
package history

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A Repo is the repository that git's variables name, or else the one around a folder.
type Repo struct {
	// Top is the folder that the repository's paths are relative to.
	Top string
	workspace.Runner
}

// Open returns the repository for dir. Unlike package workspace, it passes the GIT_ variables on, because in a
// hook they name the repository and the index being committed.
func Open(dir string, ws *workspace.Workspace) *Repo {
	top := ws.Root
	if ws.Getenv("GIT_DIR") != "" {
		top = workspace.Resolve(dir)
	}
	env := slices.DeleteFunc(slices.Clone(ws.Environ()), func(pair string) bool {
		return !strings.HasPrefix(pair, "GIT_")
	})
	// A push sends the real objects, whatever `git replace` shows in their place.
	return &Repo{top, ws.GitIn(top).WithEnv(append(env, "GIT_NO_REPLACE_OBJECTS=1")...)}
}

// Commit returns the id of the commit that a revision names.
func (r *Repo) Commit(revision string) (string, error) {
	out, err := r.Run("rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if workspace.GitSaidNo(err) {
		err = fmt.Errorf("%q names no commit in this repository", revision)
	}
	return strings.TrimSpace(out), err
}

// Commits lists the commits that revisions such as "a" and "^b" select. It ignores missing objects.
func (r *Repo) Commits(revisions ...string) ([]string, error) {
	out, err := r.WithLines(revisions...).Run("rev-list", "--ignore-missing", "--stdin")
	return strings.Fields(out), err
}

// A Change is what happens to one path. A rename is a deletion and a creation.
type Change struct {
	// Kind is Create, Write or Delete.
	Kind shellparse.Kind
	// Path is relative to the top.
	Path string
	// Content is the id of the file's new content. It is empty for a deletion, a link or a submodule.
	Content string
	// Token is the kind of a token or private key that the change brings in, once [Repo.FindTokens] has looked.
	Token string
	// before has the ids of the file's content in the parents.
	before []string
	// Commit is the commit that makes the change, if it comes from a single one.
	Commit string
}

// Staged returns how the index differs from a commit. The default is HEAD, which may be unborn.
func (r *Repo) Staged(commit ...string) ([]Change, error) {
	return rawDiff(r.Runner, "diff", slices.Concat([]string{"--cached"}, commit, []string{"--"})...)
}

// Indexed returns each file of the index, as if it were created.
func (r *Repo) Indexed() ([]Change, error) {
	emptyTree, err := r.WithInput(strings.NewReader("")).Run("hash-object", "-t", "tree", "--stdin")
	if err != nil {
		return nil, err
	}
	return r.Staged(strings.TrimSpace(emptyTree))
}

// Between returns how one commit differs from another.
func (r *Repo) Between(from, to string) ([]Change, error) {
	return rawDiff(r.Runner, "diff-tree", "-r", from, to, "--")
}

// Made returns the changes that each commit makes. For a merge, those are the paths that differ from all parents.
func (r *Repo) Made(commits []string) ([]Change, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	return rawDiff(r.WithLines(commits...), "diff-tree", "-r", "-c", "--root", "--stdin")
}

// rawDiff runs a diff command, and reads records of the form ":MODE MODE ID ID STATUS", each followed by its
// path. A merge has a further colon, mode and id for each further parent. Any other record names a commit.
func rawDiff(git workspace.Runner, command string, args ...string) ([]Change, error) {
	flags := strings.Fields("--raw -z --no-abbrev --no-renames --no-relative --no-color --ignore-submodules=none")
	out, err := git.Run(slices.Concat([]string{command}, flags, args)...)
	if err != nil {
		return nil, err
	}
	var changes []Change
	commit := ""
	for records := workspace.Records(out); len(records) > 0; records = records[1:] {
		header := strings.TrimLeft(records[0], ":")
		parents, fields := len(records[0])-len(header), strings.Fields(header)
		if parents == 0 {
			commit = header
			continue
		}
		if len(fields) != 2*parents+3 || len(records) < 2 {
			return nil, fmt.Errorf("cannot read git's answer %q", records[0])
		}
		records = records[1:]
		change := Change{Kind: shellparse.Write, Path: records[0], Commit: commit, before: fields[parents+1 : 2*parents+1]}
		if IsZero(fields[parents]) {
			change.Kind = shellparse.Delete
		} else if IsZero(strings.Join(fields[:parents], "")) {
			change.Kind = shellparse.Create
		}
		if strings.HasPrefix(fields[parents], "100") {
			change.Content = fields[2*parents+1]
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// IsZero reports whether an id or a mode is all zeros, which git uses for "none".
func IsZero(id string) bool { return strings.Trim(id, "0") == "" }

// Effect returns the change as an effect under the folder top. Its Detail ties an approval to the content.
func (c Change) Effect(top, source string) shellparse.Effect {
	path := filepath.Join(top, c.Path)
	return shellparse.Effect{
		Kind: c.Kind, Source: source, Dir: top, Path: path, Resolved: path, Keeps: c.Kind == shellparse.Write,
		Detail: c.Content,
	}
}

// Disclosure returns a read effect, because committing a file shares its content with everyone who gets the
// commit. The effect is Guessed, so rules that restrict reading apply to it and a policy's default does not.
func (c Change) Disclosure(top, source string) (read shellparse.Effect, ok bool) {
	read = c.Effect(top, source)
	read.Kind, read.Keeps, read.Sends, read.Guessed = shellparse.Read, false, true, true
	if c.Token != "" {
		read.Does, read.Detail = []shellparse.Consequence{shellparse.CommitSecret}, c.Token
	}
	return read, c.Content != ""
}

// Adapt adjusts a rule's result for a change that has already been made, and that git is only recording.
func Adapt(e shellparse.Effect, result rules.Result) rules.Result {
	builtIn := result.Layer == rules.BuiltIn
	ownPolicy := result.Layer == rules.Repository && filepath.Base(e.Path) == rules.FileName
	switch {
	case result.Decision == rules.Checkpoint:
		result = rules.Result{}
	case result.Decision >= rules.Deny && (ownPolicy || builtIn && !result.Liftable):
		// People must be able to commit changes to policies and to agents' settings.
		result.Decision = rules.Ask
		if builtIn {
			result.Safer = "A person has to agree to that."
		}
	case builtIn && e.Kind == shellparse.Read && e.Does == nil:
		result.Safer = "Take it out of the commit, and add it to .gitignore."
	}
	result.Checkpoint = false
	return result
}
