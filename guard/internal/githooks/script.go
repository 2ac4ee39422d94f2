package githooks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/internal/lazy"
	"github.com/progent-guard/guard/shellparse"
)

const (
	blockBegin = "# guard: begin (version 1). `guard uninstall git` removes these lines.\n"
	blockEnd   = "# guard: end\n"
	// ownHeader starts a script that guard made, as opposed to one that it added to.
	ownHeader = "#!/bin/sh\n# Made by guard.\n"
)

var (
	blockPattern = lazy.Regexp{Expression: `(?ms)^# guard: begin .*?^# guard: end\r?(\n|\z)`}
	callPattern  = lazy.Regexp{Expression: `(?m)^(?:printf .*? \| )?([^#\s].*?) git-hook (\S+)`}
	shellPattern = lazy.Regexp{Expression: `^#! ?(\S*/env +(-S +)?|\S*/)(ba|da|a|k|z)?sh( .*)?\n`}
)

// block returns the lines that call guard. They preserve the hook's standard input for the rest of the script.
func block(program, hook string) string {
	call := shellparse.Quote([]string{program, "git-hook", hook}) + ` "$@" || exit` + "\n"
	if hook == PrePush {
		call = "guard_refs=$(cat)\n" +
			`printf '%s\n' "$guard_refs" | ` + call +
			`[ -z "$guard_refs" ] || exec <<GUARD_REFS` + "\n$guard_refs\nGUARD_REFS\n"
	}
	return blockBegin + call + blockEnd
}

// chain returns the lines that run a hook which was moved to the backup folder.
func chain(backup, name string) string {
	file := shellparse.Quote([]string{filepath.Base(backup) + "/" + name})
	return `kept=$(dirname "$0")/../` + file + "\n" + `[ ! -x "$kept" ] || exec "$kept" "$@"` + "\n"
}

// isShell reports whether script is a shell script. git uses the shell for a text file without a #! line.
func isShell(script string) bool {
	return shellPattern.Get().MatchString(script) || !strings.HasPrefix(script, "#!") && !strings.Contains(script, "\x00")
}

// withBlock replaces guard's block, or inserts it at the start, since a script may exit at any point.
func withBlock(script, block string) string {
	if at := blockPattern.Get().FindStringIndex(script); at != nil {
		return script[:at[0]] + block + script[at[1]:]
	}
	head := shellPattern.Get().FindString(script)
	return head + block + script[len(head):]
}

// programIn returns the program through which a script calls guard's hook, or "".
func programIn(script, hook string) string {
	calls := callPattern.Get().FindAllStringSubmatch(script, -1)
	i := slices.IndexFunc(calls, func(call []string) bool { return call[2] == hook })
	if i < 0 {
		return ""
	}
	words, err := shell.Fields(calls[i][1], nil)
	if err != nil || len(words) == 0 {
		return ""
	}
	if words[0] == "exec" && len(words) > 1 {
		return words[1]
	}
	return words[0]
}

// backupDir returns the folder for hooks that guard cannot add lines to: symlinks, scripts in other languages
// and disabled hooks. A hook may depend on its own name and find files relative to itself. So the folder is a
// sibling of dir, the hook keeps its name there, and each neighbouring file gets a symlink.
func backupDir(dir string) string { return dir + ".before-guard" }

// wrap moves a hook to the backup folder, and replaces it with script followed by a call of the original.
func wrap(file, script string) error {
	dir, name := filepath.Dir(file), filepath.Base(file)
	backup := backupDir(dir)
	kept := filepath.Join(backup, name)
	if _, err := os.Lstat(kept); err == nil {
		return fmt.Errorf("%s holds an earlier hook: remove it, or move it back", kept)
	}
	neighbours, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(backup, 0o755); err != nil {
		return err
	}
	links, err := os.OpenRoot(backup)
	if err != nil {
		return err
	}
	defer links.Close()
	for _, entry := range neighbours {
		other := entry.Name()
		if strings.HasSuffix(other, ".sample") || slices.Contains(hookNames, strings.TrimSuffix(other, ".legacy")) {
			continue
		}
		err := system.Symlink(links, neighbourLink(dir, other), other)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if err := system.Rename(file, kept); err != nil {
		return err
	}
	if err := state.WriteFile(file, []byte(script+chain(backup, name)), 0o755); err != nil {
		return errors.Join(err, system.Rename(kept, file))
	}
	return nil
}

func neighbourLink(dir, name string) string {
	return filepath.Join("..", filepath.Base(dir), name)
}

// wrappedHook returns the original hook if script, with guard's block removed, is one that wrap wrote.
// Otherwise it returns "".
func wrappedHook(file, script string) string {
	backup, name := backupDir(filepath.Dir(file)), filepath.Base(file)
	// The pre-commit tool renames an existing hook to NAME.legacy, and renames it back when it is uninstalled.
	plain := strings.TrimSuffix(name, ".legacy")
	for _, name := range []string{plain, plain + ".legacy"} {
		if script == ownHeader+chain(backup, name) {
			return filepath.Join(backup, name)
		}
	}
	return ""
}

func unwrap(file, kept string) error {
	if err := system.Rename(kept, file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Remove(file)
}

// removeEmptyBackup removes the backup folder, if it holds only the symlinks that wrap made.
func (f folder) removeEmptyBackup() {
	dir := filepath.Dir(f.scriptFor(PreCommit))
	backup := backupDir(dir)
	entries, err := os.ReadDir(backup)
	if err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		target, _ := os.Readlink(filepath.Join(backup, entry.Name()))
		return target != neighbourLink(dir, entry.Name())
	}) {
		_ = os.RemoveAll(backup) // what is left does no harm
	}
}
