package files

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// runPatch edits the files that the patch's headers name. In reverse, it takes work away.
func runPatch(c *invoke.Call) {
	file, folder := programs.Edit, programs.Update
	if c.Args.Has("--reverse") {
		file, folder = programs.Write, programs.Into
	}
	for _, text := range c.Values.Alternatives(c.Proc.Content(cmp.Or(c.Args.Value("--input"), "-"))) {
		names := PatchedFiles(text)
		if len(names) == 0 {
			c.Apply(folder, ".")
		}
		for _, name := range names {
			c.Apply(file, StripFolders(name, c.Args.Value("--strip")))
		}
	}
}

// PatchedFiles returns the new name in each header of a unified diff, or the old one of a file that goes.
func PatchedFiles(diff string) (names []string) {
	var previous string
	for line := range strings.Lines(diff) {
		line, _, _ = strings.Cut(strings.TrimRight(line, "\r\n"), "\t")
		old, afterOld := strings.CutPrefix(previous, "--- ")
		if name, ok := strings.CutPrefix(line, "+++ "); ok && afterOld {
			if name == "/dev/null" {
				name = old
			}
			if unquoted, err := strconv.Unquote(name); err == nil {
				name = unquoted
			}
			names = append(names, name)
		}
		previous = line
	}
	return names
}

// StripFolders applies patch's -p. Without it, only the last element counts.
func StripFolders(name, count string) string {
	n, err := strconv.Atoi(count)
	if err != nil || n < 0 {
		return path.Base(name)
	}
	parts := strings.Split(name, "/")
	return strings.Join(parts[min(n, len(parts)-1):], "/")
}

// runVim tells files from +COMMAND, and finds the shell escapes among the commands.
func runVim(c *invoke.Call) {
	commands, role := c.Args.Values("-c"), programs.Edit
	if c.Args.Has("-R") {
		role = programs.Read
	}
	for _, operand := range c.Args.Texts() {
		if command, ok := strings.CutPrefix(operand, "+"); ok {
			commands = append(commands, command)
		} else {
			c.Apply(role, operand)
		}
	}
	for _, command := range commands {
		if line, ok := strings.CutPrefix(strings.TrimPrefix(strings.TrimLeft(command, ": %"), "silent "), "!"); ok {
			c.Apply(programs.Shell, line)
		}
	}
}
