// Package checkpoint saves what an action would destroy, and restores it.
//
// [Store.Save] collects the files that the action's effects touch (gather.go) and the git state that it puts at
// risk (git_save.go), and writes them to one tar archive (archive.go). Small committed files are copied too; for
// the rest it stores only their object ids. [Store.Plan] compares an archive with the present files (restore.go)
// and git state (git_plan.go). [Undo.Apply] first saves what it will overwrite, so an undo can itself be undone.
// It then restores the files, and git's state last (git_apply.go). An interrupted undo can be run again.
//
// docs/checkpoints.md describes the stored format.
package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
)

const (
	finishedSuffix = ".tar"
	// The checkpoint that an undo takes has this suffix until the undo has finished.
	unfinishedSuffix = ".unfinished.tar"
	// Scratch files this old were left by a guard that was killed.
	scratchAge = time.Hour
)

// Limits bound what is stored. A zero field means the default.
type Limits struct {
	// MaxSize is the most bytes of content in one checkpoint.
	MaxSize int64
	// MaxTotal is the most bytes that all checkpoints take up.
	MaxTotal int64
	MaxAge   time.Duration
}

// A Store holds the checkpoints of all projects. It needs no lock, because each checkpoint is one file, renamed
// into place under a unique name.
type Store struct {
	dir    string
	limits Limits
}

// NewStore returns the store in guard's state folder. It creates no files.
func NewStore(stateDir string, limits Limits) Store {
	limits.MaxSize = cmp.Or(limits.MaxSize, 512<<20)
	limits.MaxTotal = cmp.Or(limits.MaxTotal, 4<<30)
	limits.MaxAge = cmp.Or(limits.MaxAge, 14*24*time.Hour)
	return Store{filepath.Join(stateDir, "checkpoints"), limits}
}

// A Checkpoint names one stored archive.
type Checkpoint struct {
	ID string
	// Unfinished is set on a checkpoint that an undo took before it was interrupted.
	Unfinished bool

	dir     string
	order   int64
	project string
}

func (c Checkpoint) path() string {
	suffix := finishedSuffix
	if c.Unfinished {
		suffix = unfinishedSuffix
	}
	return filepath.Join(c.dir, fmt.Sprintf("%019d-%s-%s%s", c.order, c.project, c.ID, suffix))
}

// all returns every checkpoint, the newest first.
func (s Store) all() ([]Checkpoint, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var found []Checkpoint
	for _, entry := range slices.Backward(entries) {
		stem, _, _ := strings.Cut(entry.Name(), ".")
		parts := strings.Split(stem, "-")
		order, err := strconv.ParseInt(parts[0], 10, 64)
		if err != nil || len(parts) != 3 {
			continue
		}
		c := Checkpoint{dir: s.dir, order: order, project: parts[1], ID: parts[2]}
		c.Unfinished = strings.HasSuffix(entry.Name(), unfinishedSuffix)
		if filepath.Base(c.path()) == entry.Name() {
			found = append(found, c)
		}
	}
	return found, err
}

// List returns a project's checkpoints, the newest first. Outside a git repository, a folder without
// checkpoints gets those of the nearest folder above it that has some.
func (s Store) List(ws *workspace.Workspace) ([]Checkpoint, error) {
	all, err := s.all()
	if err != nil {
		return nil, err
	}
	for dir := range fspath.POSIX.Upward(ws.Root) {
		key := state.Key(dir)
		own := slices.DeleteFunc(slices.Clone(all), func(c Checkpoint) bool { return c.project != key })
		if len(own) > 0 || ws.Repo != nil || filepath.Dir(dir) == ws.Home {
			return own, nil
		}
	}
	return nil, nil
}

// Find returns the checkpoint with an id, in any project. An empty id means this project's latest.
func (s Store) Find(ws *workspace.Workspace, id string) (Checkpoint, error) {
	if id != "" {
		all, err := s.all()
		if i := slices.IndexFunc(all, func(c Checkpoint) bool { return c.ID == id }); i >= 0 {
			return all[i], nil
		}
		unknown := fmt.Errorf("no checkpoint has the id %q: see guard undo --list (paths go after the id)", id)
		return Checkpoint{}, errors.Join(err, unknown)
	}
	own, err := s.List(ws)
	// Skip unfinished ones, so that a second `guard undo` completes the interrupted undo.
	if i := slices.IndexFunc(own, func(c Checkpoint) bool { return !c.Unfinished }); i >= 0 {
		return own[i], nil
	}
	return Checkpoint{}, errors.Join(err, fmt.Errorf("%s has no checkpoint", ws.Root))
}

// newCheckpoint picks an unused id, and an order after all others even if the clock was set back.
func (s Store) newCheckpoint(project string, others []Checkpoint) Checkpoint {
	c := Checkpoint{dir: s.dir, order: time.Now().UnixNano(), project: state.Key(project)}
	if len(others) > 0 {
		c.order = max(c.order, others[0].order+1)
	}
	for c.ID == "" || slices.ContainsFunc(others, func(other Checkpoint) bool { return other.ID == c.ID }) {
		c.ID = fmt.Sprintf("%06x", rand.N(1<<24))
	}
	return c
}

// expire removes those of older that exceed the limits on age and total size, and stale scratch files. It
// ignores errors, since the next save tries again.
func (s Store) expire(newest Checkpoint, older []Checkpoint) {
	var total int64
	for _, c := range slices.Concat([]Checkpoint{newest}, older) {
		info, err := os.Lstat(c.path())
		if err != nil {
			continue
		}
		total += info.Size()
		tooMuch := total > s.limits.MaxTotal
		tooOld := time.Since(info.ModTime()) > s.limits.MaxAge
		if c != newest && (tooMuch || tooOld) {
			_ = os.Remove(c.path())
		}
	}
	entries, _ := os.ReadDir(s.scratchDir())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > scratchAge {
			_ = os.RemoveAll(filepath.Join(s.scratchDir(), entry.Name()))
		}
	}
}

func (s Store) scratchDir() string { return filepath.Join(s.dir, "scratch") }

func (s Store) scratchFile() (*os.File, error) {
	if err := state.MkdirAll(s.scratchDir()); err != nil {
		return nil, err
	}
	return os.CreateTemp(s.scratchDir(), "")
}

func (s Store) scratchFolder() (string, error) {
	if err := state.MkdirAll(s.scratchDir()); err != nil {
		return "", err
	}
	return os.MkdirTemp(s.scratchDir(), "")
}
