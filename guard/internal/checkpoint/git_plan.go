package checkpoint

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// A repoChange is what an undo does to one repository.
type repoChange struct {
	undo  *Undo
	repo  *workspace.Repo
	saved *repoState
	pack  *io.SectionReader
	// quarantine is a scratch object folder for the checkpoint's objects, used only during planning.
	quarantine string

	// head is set if another branch, or another detached commit, is to be checked out.
	head *headState
	refs []gitstate.Ref
	// stashes is the stash list to restore, if rewriteStashes is set.
	stashes        []gitstate.Stash
	rewriteStashes bool
	// index holds the entries to restore for each path. A path with none is removed from the index.
	index map[text][]gitstate.IndexEntry
	// rehash lists the files whose content is to be staged again, and which git no longer has.
	rehash []string

	// before is the present state of everything that changes.
	before *repoState
}

func (c *repoChange) plan(wanted workspace.PathSet, nodes map[string]node) error {
	c.before, c.index = &repoState{Top: c.saved.Top}, map[text][]gitstate.IndexEntry{}
	now := readHead(c.undo.ws, c.repo.Top)
	var from, to string
	if now != nil {
		from, to = now.Commit, now.Commit
	}
	if whole := wanted[workspace.Everything]; whole {
		var err error
		if to, err = c.planRefs(now); err != nil {
			return err
		}
		if err := c.planStashes(); err != nil {
			return err
		}
	}
	if from != to && from != "" && to != "" {
		if err := c.followHead(from, to, nodes); err != nil {
			return err
		}
	}
	c.planModes(wanted, nodes)
	sameCommit := c.saved.Head == nil && to == "" || c.saved.Head != nil && c.saved.Head.Commit == to
	c.undo.planGitFiles(nodes, wanted[workspace.Everything] && sameCommit, c.saved.Operation...)
	c.before.Operation = c.saved.Operation
	return c.planIndex(wanted, sameCommit)
}

// planRefs plans the changes to HEAD and the refs, and returns the commit that HEAD will then name.
func (c *repoChange) planRefs(now *headState) (string, error) {
	ws, top, saved := c.undo.ws, c.repo.Top, c.saved.Head
	want := map[text]gitstate.Ref{}
	after := now
	moved := saved != nil && (now == nil || now.Ref != saved.Ref || now.Commit != saved.Commit)
	if moved && (saved.AtRisk || now == nil || saved.isTarget(now) || saved.movedByAction(ws, top)) {
		after = saved
		if saved.Ref != "HEAD" {
			want[saved.Ref] = gitstate.Ref{Name: saved.Ref, Object: saved.Commit}
		}
		if now == nil || now.Ref != saved.Ref || saved.Ref == "HEAD" {
			c.head = saved
		}
	}
	for _, ref := range c.saved.Refs {
		want[ref.Name] = ref
	}
	names := slices.Collect(maps.Keys(want))
	for _, ref := range c.saved.Named {
		names = append(names, ref.Name)
	}
	present, err := readRefs(ws, top, names)
	for _, ref := range present {
		same := func(other gitstate.Ref) bool { return other.Name == ref.Name }
		if i := slices.IndexFunc(c.saved.Named, same); i >= 0 && ref.Object == "" {
			if _, gone := c.readObjects("cat-file", "-e", c.saved.Named[i].Object); gone == nil {
				want[ref.Name] = c.saved.Named[i]
			}
		}
		target, wanted := want[ref.Name]
		if !wanted {
			continue
		}
		if target.Object == "" && after != nil && after.Ref == ref.Name {
			continue // deleting it would leave HEAD dangling
		}
		// A branch keeps the settings that it has, unless the action replaced the branch.
		if len(ref.Config) > 0 && (target.Object == ref.Object || !slices.ContainsFunc(c.saved.Refs, same)) {
			target.Config = ref.Config
		}
		if target.Object != ref.Object || !slices.Equal(target.Config, ref.Config) {
			c.refs, c.before.Refs = append(c.refs, target), append(c.before.Refs, ref)
		}
	}
	if after == nil {
		return "", err
	}
	commit := after.Commit
	if object := want[after.Ref].Object; object != "" {
		commit = object
	}
	if now != nil {
		c.before.Head = &headState{Ref: now.Ref, Commit: now.Commit, AtRisk: c.head != nil}
	}
	if moved && after != saved && (after.Ref != saved.Ref || commit != saved.Commit) {
		c.undo.Notes = append(c.undo.Notes,
			fmt.Sprintf("HEAD has moved on from %s at %.12s, and stays where it is", gitstate.RefLabel(saved.Ref), saved.Commit))
	}
	return commit, err
}

// planStashes puts each dropped entry back at its old position, below any entries that were added since.
func (c *repoChange) planStashes() error {
	if len(c.saved.Stashes)+len(c.saved.AddedStashes) == 0 {
		return nil
	}
	present, err := gitstate.ReadStashes(c.git())
	for _, stash := range present {
		if !stash.In(c.saved.Stashes) && !stash.In(c.stashes) &&
			!slices.Contains(c.saved.AddedStashes, stash.Commit) {
			c.stashes = append(c.stashes, stash)
		}
	}
	for _, stash := range c.saved.Stashes {
		if (stash.AtRisk || stash.In(present)) && !stash.In(c.stashes) {
			c.stashes = append(c.stashes, stash)
		}
	}
	if c.rewriteStashes = !slices.EqualFunc(present, c.stashes, gitstate.Stash.Same); !c.rewriteStashes {
		return err
	}
	for _, stash := range present {
		stash.AtRisk = !stash.In(c.stashes)
		c.before.Stashes = append(c.before.Stashes, stash)
	}
	for _, stash := range c.stashes {
		if !stash.In(present) {
			c.before.AddedStashes = append(c.before.AddedStashes, stash.Commit)
		}
	}
	return err
}

// followHead plans what a checkout would do to the paths that differ between two commits. It skips files that
// the checkpoint holds, and files with uncommitted changes.
func (c *repoChange) followHead(from, to string, nodes map[string]node) error {
	out, err := c.readObjects("diff-tree", "-r", "-z", "--no-renames", from, to)
	if err != nil {
		return err
	}
	var touched []shellparse.Effect
	var targets []gitstate.IndexEntry
	for record := range slices.Chunk(workspace.Records(out), 2) {
		fields := strings.Fields(record[0]) // :old-mode new-mode old-object new-object letter
		if len(record) != 2 || len(fields) != 5 || !filepath.IsLocal(record[1]) {
			return fmt.Errorf("git diff-tree gave the unexpected line %q", record)
		}
		entry := gitstate.IndexEntry{Path: text(record[1]), Mode: fields[1], Object: fields[3], Stage: "0"}
		c.index[entry.Path] = []gitstate.IndexEntry{entry}
		if fields[4] == "D" {
			c.index[entry.Path] = nil
		}
		targets = append(targets, entry)
		touched = append(touched, shellparse.Effect{
			Kind: shellparse.Delete, Resolved: c.abs(entry.Path), Reach: shellparse.Tree,
		})
	}
	c.undo.ws.Expect(touched)
	saved := maps.Clone(nodes)
	for i, entry := range targets {
		path := touched[i].Resolved
		if _, held := saved[path]; held || entry.Mode == gitstate.GitlinkMode || c.undo.ws.Loses(touched[i]) {
			continue
		}
		if c.index[entry.Path] == nil {
			// Also remove the folders that become empty, as git does.
			for ; path != c.repo.Top; path = filepath.Dir(path) {
				if _, planned := nodes[path]; !planned {
					nodes[path] = node{path: path, absent: true}
				}
			}
			continue
		}
		if nodes[path], err = c.committedNode(entry); err != nil {
			return err
		}
	}
	return nil
}

func (c *repoChange) committedNode(entry gitstate.IndexEntry) (n node, err error) {
	n = node{path: c.abs(entry.Path), mode: checkoutMode(entry.Mode)}
	if entry.Mode == gitstate.SymlinkMode {
		n.mode = fs.ModeSymlink
		n.target, err = c.readObjects("cat-file", "blob", entry.Object)
		return n, err
	}
	n.blob = &blobFile{Path: text(n.path), Top: c.saved.Top, Object: entry.Object}
	return n, nil
}

func (c *repoChange) abs(name text) string { return filepath.Join(c.repo.Top, string(name)) }

// planIndex restores all saved entries if HEAD will be the commit that they were saved on. On any other commit
// it restores only the staged ones, since the rest would stage a revert.
func (c *repoChange) planIndex(wanted workspace.PathSet, sameCommit bool) error {
	names := c.saved.Staged
	if sameCommit {
		names = c.saved.IndexScope
	}
	scope := workspace.PathSet{}
	for _, name := range names {
		scope[c.abs(name)] = true
	}
	paths := slices.Collect(maps.Keys(scope))
	for name := range c.index {
		paths = append(paths, c.abs(name))
	}
	for _, name := range c.saved.OtherStaged {
		paths = append(paths, c.abs(name))
	}
	slices.Sort(paths)
	var present repoState
	if err := present.captureIndex(c.undo.ws, c.repo, paths); err != nil {
		return err
	}
	have, want := byPath(present.Index), byPath(c.saved.Index)
	for _, names := range []map[text][]gitstate.IndexEntry{have, want, c.index} {
		for name := range names {
			if path := c.abs(name); scope.Covers(path) && wanted.Covers(path) {
				c.index[name] = want[name]
			}
		}
	}
	if sameCommit {
		others, err := c.otherStaged(wanted, present)
		if err != nil {
			return err
		}
		maps.Copy(c.index, others)
	}
	maps.DeleteFunc(c.index, func(name text, entries []gitstate.IndexEntry) bool { return slices.Equal(entries, have[name]) })
	c.before.IndexScope = slices.Sorted(maps.Keys(c.index))
	for _, name := range c.before.IndexScope {
		c.before.Index = append(c.before.Index, have[name]...)
		if _, staged := slices.BinarySearch(present.Staged, name); staged {
			c.before.Staged = append(c.before.Staged, name)
		}
	}
	return nil
}

func byPath(entries []gitstate.IndexEntry) map[text][]gitstate.IndexEntry {
	grouped := map[text][]gitstate.IndexEntry{}
	for _, entry := range entries {
		grouped[entry.Path] = append(grouped[entry.Path], entry)
	}
	return grouped
}

func (c *repoChange) names() []string {
	var names []string
	if len(c.index) > 0 {
		names = append(names, "the index")
	}
	for i, stash := range c.stashes {
		if slices.Contains(c.before.AddedStashes, stash.Commit) {
			names = append(names, fmt.Sprintf("stash@{%d}", i))
		}
	}
	if c.rewriteStashes && len(c.before.AddedStashes) == 0 {
		names = append(names, "the stash list")
	}
	for _, ref := range c.refs {
		names = append(names, gitstate.RefLabel(ref.Name))
	}
	if c.head != nil {
		names = append(names, "HEAD (to "+c.head.label()+")")
	}
	return names
}

func (head *headState) label() string {
	if head.Ref == "HEAD" {
		return fmt.Sprintf("%.12s", head.Commit)
	}
	return gitstate.RefLabel(head.Ref)
}
