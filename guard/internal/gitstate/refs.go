// Package gitstate reads and sets the parts of a repository that are not files of its work tree: HEAD and refs
// (refs.go), the stash list (stash.go) and the index (index.go).
//
// Every function runs git's plumbing through a [workspace.Runner] for the top of the work tree, and caches nothing.
// The types are stored as JSON, so their keys are part of guard's stored formats.
package gitstate

import (
	"strings"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// OperationFiles names the files and folders in a git folder that record a merge, rebase, cherry-pick or revert
// in progress.
var OperationFiles = []string{
	"MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "SQUASH_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD",
	"rebase-merge", "rebase-apply", "sequencer",
}

// A Ref is the state of a branch, a tag or another ref.
type Ref struct {
	Name state.Text `json:"name"`
	// Object is empty for a ref that does not exist.
	Object string `json:"object"`
	// Config holds a branch's settings, each as key, line feed, value.
	Config []state.Text `json:"config,omitempty"`
}

// RefLabel returns "branch main" for refs/heads/main.
func RefLabel(name state.Text) string {
	if short, ok := strings.CutPrefix(string(name), "refs/heads/"); ok {
		return "branch " + short
	}
	if short, ok := strings.CutPrefix(string(name), "refs/tags/"); ok {
		return "tag " + short
	}
	return string(name)
}

// ListRefs returns the object of each ref that matches a pattern of git for-each-ref, or of every ref if there is
// no pattern. It leaves out symbolic refs.
func ListRefs(git workspace.Runner, patterns ...string) (map[state.Text]string, error) {
	out, err := git.Run(append([]string{"for-each-ref", "--format=%(objectname) %(refname) %(symref)"}, patterns...)...)
	refs := map[state.Text]string{}
	for line := range strings.Lines(out) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), " "); len(fields) == 3 && fields[2] == "" {
			refs[state.Text(fields[1])] = fields[0]
		}
	}
	return refs, err
}

// SetRef points a ref at object, or deletes it if object is empty. It refuses unless the ref is at old, where
// empty means that it does not exist. reason goes into the reflog.
func SetRef(git workspace.Runner, name state.Text, object, old, reason string) error {
	args := []string{string(name), object, old}
	switch {
	case object == "" && old == "":
		// With an empty old value, -d would delete the ref wherever it is.
		git, args = git.WithLines("verify "+string(name)), []string{"--stdin"}
	case object == "":
		args = []string{"-d", string(name), old}
	}
	return write(git, "update-ref", reason, append([]string{"--no-deref"}, args...)...)
}

// SetHead points HEAD at a full ref name, or detaches it at a commit id. It changes neither the index nor any file.
func SetHead(git workspace.Runner, target, reason string) error {
	if strings.HasPrefix(target, "refs/") {
		return write(git, "symbolic-ref", reason, "HEAD", target)
	}
	return write(git, "update-ref", reason, "--no-deref", "HEAD", target)
}

// write runs a subcommand that takes a message for the reflog. git refuses an empty one.
func write(git workspace.Runner, subcommand, reason string, args ...string) error {
	command := []string{subcommand}
	if reason != "" {
		command = append(command, "-m", reason)
	}
	_, err := git.Run(append(command, args...)...)
	return err
}
