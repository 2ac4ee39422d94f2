package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/shellparse"
)

// maxDiffSize is the size of the largest file whose lines are compared.
const maxDiffSize = 1 << 20

// Reads returns a read of each file whose lines a diff could show, for the policy to judge.
func (u *Undo) Reads() []shellparse.Effect {
	var reads []shellparse.Effect
	changes, _ := u.workChanges()
	for _, c := range changes {
		if c.hasLines() {
			reads = append(reads, shellparse.Effect{
				Kind: shellparse.Read, Source: u.action() + " --diff", Dir: u.ws.Root, Path: c.path, Resolved: c.path,
			})
		}
	}
	return reads
}

// Diff writes what the undo would change, from the present to the checkpoint. It hides the content of files for
// which secret is true, redacts tokens in the others, and escapes control characters.
func (u *Undo) Diff(w io.Writer, secret func(path string) bool) error {
	out := bufio.NewWriter(w)
	changes, others := u.workChanges()
	for _, c := range changes {
		fmt.Fprintln(out, display.Line(label(u.ws, c.path)+": "+c.describe()))
		if c.hasLines() {
			fmt.Fprint(out, u.diffLines(c, secret))
		}
	}
	if others {
		fmt.Fprintln(out, gitFilesName+": changed")
	}
	for _, repo := range u.repos {
		for _, line := range repo.describe() {
			fmt.Fprintln(out, display.Line(line))
		}
	}
	return out.Flush()
}

func (c change) describe() string {
	now, saved := "missing", "missing"
	if c.now != nil {
		target, _ := os.Readlink(c.path)
		now = describeNode(c.now.Mode(), target)
	}
	if !c.absent {
		saved = describeNode(c.mode, c.target)
	}
	if now == saved {
		return "changed"
	}
	return now + " -> " + saved
}

func describeNode(mode fs.FileMode, target string) string {
	switch mode.Type() {
	case fs.ModeSymlink:
		return "symlink to " + target
	case fs.ModeDir:
		return fmt.Sprintf("folder %o", mode.Perm())
	}
	return fmt.Sprintf("file %o", mode.Perm())
}

func (c change) isFileNow() bool   { return c.now != nil && c.now.Mode().IsRegular() }
func (c change) isSavedFile() bool { return !c.absent && c.mode.IsRegular() }
func (c change) hasLines() bool    { return c.isFileNow() || c.isSavedFile() }

func (u *Undo) diffLines(c change, secret func(path string) bool) string {
	if secret(c.path) {
		return "  (not shown: the policy keeps this file from being read)\n"
	}
	var now, saved []byte
	var err error
	if c.isFileNow() {
		now, err = u.ws.ReadFile(c.path, maxDiffSize)
	}
	if c.isSavedFile() && err == nil {
		saved, err = u.savedContent(c)
	}
	switch {
	case err != nil:
		return "  (not shown: " + display.Line(err.Error()) + ")\n"
	case bytes.IndexByte(now, 0) >= 0 || bytes.IndexByte(saved, 0) >= 0:
		return "  (not shown: binary)\n"
	}
	name := strings.TrimPrefix(filepath.ToSlash(label(u.ws, c.path)), "/")
	return audit.RedactedDiff("now/"+name, string(now), "saved/"+name, string(saved))
}

func (u *Undo) savedContent(c change) ([]byte, error) {
	switch {
	case c.blob != nil:
		return nil, fmt.Errorf("committed as %.12s", c.blob.Object)
	case c.content.Size() > maxDiffSize:
		return nil, fmt.Errorf("larger than %s", display.Size(maxDiffSize))
	}
	return io.ReadAll(rewound(c.content))
}

func (c *repoChange) describe() []string {
	var lines []string
	short := func(object string) string { return fmt.Sprintf("%.12s", cmp.Or(object, "missing")) }
	first := func(entries []gitstate.IndexEntry) string {
		if len(entries) == 0 {
			return short("")
		}
		return short(entries[0].Object)
	}
	have := byPath(c.before.Index)
	for _, name := range slices.Sorted(maps.Keys(c.index)) {
		lines = append(lines,
			fmt.Sprintf("staged %s: %s -> %s", label(c.undo.ws, c.abs(name)), first(have[name]), first(c.index[name])))
	}
	for i, stash := range c.stashes {
		if slices.Contains(c.before.AddedStashes, stash.Commit) {
			lines = append(lines, fmt.Sprintf("stash@{%d}: missing -> %s (%s)", i, short(stash.Commit), stash.Message))
		}
	}
	for i, stash := range c.before.Stashes {
		if stash.AtRisk {
			lines = append(lines, fmt.Sprintf("stash@{%d}: %s (%s) -> missing", i, short(stash.Commit), stash.Message))
		}
	}
	for i, ref := range c.refs {
		lines = append(lines,
			fmt.Sprintf("%s: %s -> %s", gitstate.RefLabel(ref.Name), short(c.before.Refs[i].Object), short(ref.Object)))
	}
	if c.head != nil {
		lines = append(lines, "HEAD: back to "+c.head.label())
	}
	return lines
}
