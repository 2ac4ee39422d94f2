package gitstate

import (
	"fmt"
	"os"
	"path/filepath"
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

const executableMode = "100755"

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

// SetIndex removes all stages of the paths in remove, and then adds the entries in add, with their flags. It needs
// no file of the work tree.
func SetIndex(git workspace.Runner, remove, add []IndexEntry) error {
	var info, assumed, skipped strings.Builder
	var intended []IndexEntry
	for _, entry := range remove {
		fmt.Fprintf(&info, "0 %s 0\t%s\x00", entry.Object, entry.Path)
	}
	for _, entry := range add {
		record := string(entry.Path) + "\x00"
		if entry.IntentToAdd {
			intended = append(intended, entry)
			fmt.Fprintf(&info, "0 %s 0\t%s", entry.Object, record) // git add would keep an entry that is there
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
	if err := feed(git, info.String(), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if err := addIntended(git, intended); err != nil {
		return err
	}
	if err := feed(git, assumed.String(), "update-index", "--assume-unchanged", "-z", "--stdin"); err != nil {
		return err
	}
	return feed(git, skipped.String(), "update-index", "--skip-worktree", "-z", "--stdin")
}

// feed runs a command with some input, or not at all if there is none.
func feed(git workspace.Runner, input string, args ...string) error {
	if input == "" {
		return nil
	}
	_, err := git.WithInput(strings.NewReader(input)).Run(args...)
	return err
}

// addIntended adds intent-to-add entries. Only git add can, and only for files that exist, so it is shown a
// temporary work tree of empty files.
func addIntended(git workspace.Runner, entries []IndexEntry) error {
	if len(entries) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp("", "guard-intended-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	tree, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer tree.Close()
	var names strings.Builder
	for _, entry := range entries {
		if err := makeStandIn(tree, entry); err != nil {
			return err
		}
		names.WriteString(string(entry.Path) + "\x00")
	}
	return feed(git.WithEnv("GIT_WORK_TREE="+dir, "GIT_LITERAL_PATHSPECS=1"), names.String(),
		"add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
}

func makeStandIn(tree *os.Root, entry IndexEntry) error {
	name := string(entry.Path)
	if err := tree.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	switch entry.Mode {
	case SymlinkMode:
		return tree.Symlink("nowhere", name)
	case executableMode:
		return tree.WriteFile(name, nil, 0o700)
	}
	return tree.WriteFile(name, nil, 0o600)
}
