package gitstate

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// The modes of index entries that are not regular files.
const (
	GitlinkMode = "160000"
	SymlinkMode = "120000"
)

// The flags of an index entry, as git ls-files --debug prints them.
const (
	assumeUnchangedFlag = 1 << 15
	intentToAddFlag     = 1 << 29
	skipWorktreeFlag    = 1 << 30
)

// An IndexEntry is one stage of a path in the index. The path is relative to the top of the work tree.
type IndexEntry struct {
	Path   state.Text `json:"path"`
	Mode   string     `json:"mode"`
	Object string     `json:"object"`
	Stage  string     `json:"stage"`

	AssumeUnchanged bool `json:"assume_unchanged,omitempty"`
	SkipWorktree    bool `json:"skip_worktree,omitempty"`
	IntentToAdd     bool `json:"intent_to_add,omitempty"`
}

// ReadIndex returns the whole index, in git's order. It reads no file of the work tree.
func ReadIndex(git workspace.Runner) ([]IndexEntry, error) {
	out, err := git.Run("ls-files", "-z", "--stage", "--debug")
	if err != nil {
		return nil, err
	}
	entries := make([]IndexEntry, 0, strings.Count(out, "\x00"))
	// Each entry is "mode object stage\tpath\0", and then lines of stat data that end in "flags: hex\n".
	for out != "" {
		record, rest, _ := strings.Cut(out, "\x00")
		_, rest, _ = strings.Cut(rest, "flags: ")
		hex, rest, _ := strings.Cut(rest, "\n")
		head, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(head)
		flags, err := strconv.ParseUint(hex, 16, 32)
		if err != nil || len(fields) != 3 {
			return nil, fmt.Errorf("git ls-files gave the unexpected entry %q", record)
		}
		entries = append(entries, IndexEntry{
			Path: state.Text(path), Mode: fields[0], Object: fields[1], Stage: fields[2],
			AssumeUnchanged: flags&assumeUnchangedFlag != 0,
			SkipWorktree:    flags&skipWorktreeFlag != 0,
			IntentToAdd:     flags&intentToAddFlag != 0,
		})
		out = rest
	}
	return entries, nil
}

// SetIndex removes all stages of the paths in remove, and then adds the entries in add, with their flags.
func SetIndex(git workspace.Runner, remove, add []IndexEntry) error {
	var info, intended, assumed, skipped strings.Builder
	for _, entry := range remove {
		fmt.Fprintf(&info, "0 %s 0\t%s\x00", entry.Object, entry.Path)
	}
	for _, entry := range add {
		record := string(entry.Path) + "\x00"
		if entry.IntentToAdd {
			intended.WriteString(record)
		} else {
			fmt.Fprintf(&info, "%s %s %s\t%s", entry.Mode, entry.Object, entry.Stage, record)
		}
		if entry.AssumeUnchanged {
			assumed.WriteString(record)
		}
		if entry.SkipWorktree {
			skipped.WriteString(record)
		}
	}
	git = git.WithEnv("GIT_LITERAL_PATHSPECS=1")
	for _, step := range []struct{ input, command string }{
		{info.String(), "update-index -z --index-info"},
		{intended.String(), "add --intent-to-add --force --pathspec-from-file=- --pathspec-file-nul"},
		{assumed.String(), "update-index --assume-unchanged -z --stdin"},
		{skipped.String(), "update-index --skip-worktree -z --stdin"},
	} {
		if step.input == "" {
			continue
		}
		if _, err := git.WithInput(strings.NewReader(step.input)).Run(strings.Fields(step.command)...); err != nil {
			return err
		}
	}
	return nil
}
