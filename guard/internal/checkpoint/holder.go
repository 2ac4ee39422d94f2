package checkpoint

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/state"
)

// Scratch files this old were left by a guard that was killed.
const scratchAge = time.Hour

// Holder returns the checkpoints of all projects, for one call of [retention.Enforce].
func (s Store) Holder() retention.Holder {
	return &holder{store: s, read: map[Checkpoint]retention.Holding{}}
}

type holder struct {
	store Store
	// read spares reading an archive twice, since it never changes.
	read map[Checkpoint]retention.Holding
}

func (h *holder) Holdings() ([]retention.Holding, error) {
	all, err := h.store.all()
	var holdings []retention.Holding
	for i, c := range slices.Backward(all) {
		holding, ok := h.read[c]
		if !ok {
			info, statErr := os.Lstat(c.path())
			if statErr != nil {
				err = cmp.Or(err, statErr)
				continue
			}
			var readErr error
			if holding, readErr = c.holding(info); readErr == nil {
				h.read[c] = holding
			}
			err = cmp.Or(err, readErr)
		}
		holding.Pinned = i == 0
		holdings = append(holdings, holding)
	}
	return holdings, err
}

// holding describes a checkpoint. After an error its contents are unknown, but it can still expire.
func (c Checkpoint) holding(info fs.FileInfo) (retention.Holding, error) {
	var m manifest
	file, err := state.Open(c.path())
	if err == nil {
		defer file.Close()
		_, err = c.readManifest(file, &m)
	}
	switch {
	case c.oldKey != "":
		err = nil // version 1 refers to no content, so nothing depends on reading it
	case err == nil:
		if err = verify(file); err != nil {
			err = c.damaged(err)
		}
	}
	return retention.Holding{
		Project: cmp.Or(c.root, string(m.Project)), Label: "checkpoint " + c.ID,
		Time: info.ModTime(), Size: onDisk(info.Size()), Contents: m.contents(), Drop: c.remove,
	}, err
}

func (c Checkpoint) remove() error {
	if err := os.Remove(c.path()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// onDisk rounds a file's size up to whole blocks.
func onDisk(size int64) int64 {
	const block = 4096
	return (size + block - 1) / block * block
}

// Thin only removes stale scratch files, since a checkpoint has no detail to give up.
func (h *holder) Thin(time.Time) error {
	dir := h.store.scratchDir()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > scratchAge {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
	return nil
}
