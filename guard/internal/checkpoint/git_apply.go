package checkpoint

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// apply restores git's state. It moves HEAD last, so that after an interruption a new plan still finds the
// remaining changes.
func (c *repoChange) apply() error {
	for _, step := range []func() error{c.applyIndex, c.applyStashes, c.applyRefs} {
		if err := step(); err != nil {
			return err
		}
	}
	switch {
	case c.head == nil:
		return nil
	case c.head.Ref == "HEAD":
		return gitstate.SetHead(c.git(), c.head.Commit, c.undo.action())
	}
	return gitstate.SetHead(c.git(), string(c.head.Ref), c.undo.action())
}

func (c *repoChange) git() workspace.Runner { return c.undo.ws.GitIn(c.repo.Top) }

func (c *repoChange) run(args ...string) error {
	_, err := c.git().Run(args...)
	return err
}

func (c *repoChange) applyIndex() error {
	var entries []gitstate.IndexEntry
	for _, name := range slices.Sorted(maps.Keys(c.index)) {
		entries = append(entries, c.index[name]...)
	}
	return gitstate.SetIndex(c.git().WithEnv(c.repo.Env()...), c.before.Index, entries)
}

func (c *repoChange) applyStashes() error {
	if !c.rewriteStashes {
		return nil
	}
	return gitstate.SetStashes(c.git(), c.before.Stashes, c.stashes)
}

func (c *repoChange) applyRefs() error {
	for i, ref := range c.refs {
		// Restore the settings first: after an interruption, a new plan covers them only if the ref is still wrong.
		old := c.before.Refs[i]
		if err := c.applySettings(ref, old); err != nil {
			return err
		}
		if err := gitstate.SetRef(c.git(), ref.Name, ref.Object, old.Object, c.undo.action()); err != nil {
			return err
		}
	}
	return nil
}

func (c *repoChange) applySettings(ref, old gitstate.Ref) error {
	if slices.Equal(ref.Config, old.Config) {
		return nil
	}
	if len(old.Config) > 0 {
		if err := c.run("config", "--local", "--remove-section", configSection(ref.Name)); err != nil {
			return err
		}
	}
	return addSettings(c.git(), ref.Config)
}

func addSettings(git workspace.Runner, settings []text) error {
	for _, setting := range settings {
		key, value, valued := strings.Cut(string(setting), "\n")
		if !valued {
			value = "true"
		}
		if _, err := git.Run("config", "--local", "--add", key, value); err != nil {
			return err
		}
	}
	return nil
}

// readObjects runs a query that may need objects which only the checkpoint still has. It unpacks them outside
// the repository, because the undo has not been permitted yet.
func (c *repoChange) readObjects(args ...string) (string, error) {
	if c.quarantine == "" {
		out, err := c.git().Run(args...)
		if err == nil || c.pack == nil {
			return out, err
		}
		if c.quarantine, err = c.undo.store.scratchFolder(); err != nil {
			return "", err
		}
		if err := c.importPack(c.pack, "GIT_OBJECT_DIRECTORY="+c.quarantine); err != nil {
			return "", err
		}
	}
	return c.git().WithAlternates(c.quarantine).Run(args...)
}

func (c *repoChange) importPack(pack *io.SectionReader, env ...string) error {
	_, err := c.git().WithEnv(env...).WithInput(rewound(pack)).Run("index-pack", "--stdin")
	return err
}

// prepare imports the objects that the undo needs. If some are missing, it fails before anything is restored.
func (c *repoChange) prepare() error {
	if err := c.rehashFiles(); err != nil {
		return err
	}
	missing := c.findMissing()
	if missing != nil && c.pack != nil {
		if err := c.importPack(c.pack); err != nil {
			return err
		}
		missing = c.findMissing()
	}
	if missing == nil {
		return nil
	}
	// A later action may have discarded the history that this pack builds on. Another checkpoint would then have it.
	others, err := c.undo.store.ofProject(string(c.undo.archive.Project))
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.ID != c.undo.from.ID {
			c.importFrom(other)
		}
	}
	if missing = c.findMissing(); missing != nil {
		return fmt.Errorf("nothing was restored, because git no longer has commits that the checkpoint builds on "+
			"(fetch them, or name the files to restore): %w", missing)
	}
	return nil
}

// importFrom imports another checkpoint's packs for this repository. It ignores errors: the caller checks the result.
func (c *repoChange) importFrom(other Checkpoint) {
	a, err := other.open()
	if err != nil {
		return
	}
	defer a.close()
	for i, repo := range a.Repos {
		if repo.Top == c.saved.Top && a.packs[i] != nil {
			_ = c.importPack(a.packs[i])
		}
	}
}

// findMissing fails if the repository lacks an object that the restored state refers to.
func (c *repoChange) findMissing() error {
	wanted := repoState{Refs: c.refs, Stashes: c.stashes}
	tips := wanted.tips()
	if c.head != nil {
		tips = append(tips, c.head.Commit)
	}
	for _, entries := range c.index {
		for _, entry := range entries {
			if entry.Mode != gitstate.GitlinkMode && !entry.IntentToAdd {
				tips = append(tips, entry.Object)
			}
		}
	}
	if len(tips) == 0 {
		return nil
	}
	git := c.git().WithLines(tips...)
	_, err := git.Run("rev-list", "--quiet", "--objects", "--stdin", "--not", "--branches", "--remotes")
	return err
}
