package checkpoint

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

func (s Store) scratchFolder() (string, error) {
	if err := state.MkdirAll(s.scratchDir()); err != nil {
		return "", err
	}
	return os.MkdirTemp(s.scratchDir(), "")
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
	// git splits this variable at colons, unless it is quoted.
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(c.quarantine)
	return c.git().WithEnv(`GIT_ALTERNATE_OBJECT_DIRECTORIES="` + quoted + `"`).Run(args...)
}

func (c *repoChange) close() { _ = os.RemoveAll(c.quarantine) }

func (c *repoChange) importPack(pack *io.SectionReader, env ...string) error {
	_, err := c.git().WithEnv(env...).WithInput(rewound(pack)).Run("index-pack", "--stdin")
	return err
}

// prepare imports the objects that the undo needs. If some are missing, it fails before anything is restored.
func (c *repoChange) prepare() error {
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
	others, err := c.undo.store.all()
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.project == c.undo.from.project && other != c.undo.from {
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
			if entry.Mode != gitlinkMode && !entry.IntentToAdd {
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

// checkOutBlobs checks out the committed files that are not verbatim, with git's conversion of line endings.
// They go into a scratch folder, under their absolute paths.
func (u *Undo) checkOutBlobs() (scratch string, err error) {
	entries := map[text][]indexEntry{}
	for _, c := range u.files {
		if c.blob != nil && !c.blob.Verbatim {
			name := (&workspace.Repo{Top: string(c.blob.Top)}).Rel(c.path)
			entry := indexEntry{Path: text(name), Mode: "100644", Object: c.blob.Object, Stage: "0"}
			entries[c.blob.Top] = append(entries[c.blob.Top], entry)
		}
	}
	if len(entries) == 0 {
		return "", nil
	}
	if scratch, err = u.store.scratchFolder(); err != nil {
		return "", err
	}
	index := filepath.Join(scratch, "index")
	for top, files := range entries {
		git := u.ws.GitIn(string(top)).WithEnv("GIT_INDEX_FILE=" + index)
		info := strings.NewReader(indexInfo(files))
		_, err := git.WithInput(info).Run("update-index", "--no-split-index", "-z", "--index-info")
		if err == nil {
			_, err = git.Run("checkout-index", "--all", "--prefix="+filepath.Join(scratch, string(top))+"/")
		}
		if err != nil {
			return scratch, blobsUnavailable(err)
		}
		if err := os.Remove(index); err != nil {
			return scratch, err
		}
	}
	return scratch, nil
}
