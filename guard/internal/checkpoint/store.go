// Package checkpoint saves what an action would destroy, and puts it back.
// docs/checkpoints.md describes the stored format.
package checkpoint

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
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
	// An undo's own checkpoint has this suffix until that undo has finished.
	unfinishedSuffix = ".unfinished.tar"
	// Scratch files this old were left by a guard that was killed.
	scratchAge = time.Hour
)

// Limits bound what is stored. Zero stands for the default.
type Limits struct {
	// MaxSize is the most bytes of content in one checkpoint.
	MaxSize int64
	// MaxTotal is the most bytes that all checkpoints take up.
	MaxTotal int64
	MaxAge   time.Duration
}

// A Store holds the checkpoints of all projects. It needs no lock, because a checkpoint
// is one file that appears whole under a name of its own.
type Store struct {
	dir    string
	limits Limits
}

// NewStore returns the store in guard's state folder. It makes nothing yet.
func NewStore(stateDir string, limits Limits) Store {
	limits.MaxSize = cmp.Or(limits.MaxSize, 512<<20)
	limits.MaxTotal = cmp.Or(limits.MaxTotal, 4<<30)
	limits.MaxAge = cmp.Or(limits.MaxAge, 14*24*time.Hour)
	return Store{filepath.Join(stateDir, "checkpoints"), limits}
}

// A Checkpoint names one stored archive.
type Checkpoint struct {
	ID string
	// Unfinished marks what an undo saved before it was interrupted.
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

// List returns a project's checkpoints, the newest first. Without git, a folder that has
// none of its own belongs to the nearest folder above it that has.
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

// Find returns the checkpoint with an id, of whichever project, or for "" this project's latest.
func (s Store) Find(ws *workspace.Workspace, id string) (Checkpoint, error) {
	if id != "" {
		all, err := s.all()
		if i := slices.IndexFunc(all, func(c Checkpoint) bool { return c.ID == id }); i >= 0 {
			return all[i], nil
		}
		return Checkpoint{}, errors.Join(err, fmt.Errorf("no checkpoint has the id %q: see guard undo --list (paths go after the id)", id))
	}
	own, err := s.List(ws)
	// Passing over these makes a second `guard undo` finish the job that was interrupted.
	if i := slices.IndexFunc(own, func(c Checkpoint) bool { return !c.Unfinished }); i >= 0 {
		return own[i], nil
	}
	return Checkpoint{}, errors.Join(err, fmt.Errorf("%s has no checkpoint", ws.Root))
}

// newCheckpoint picks an unused id, and a place after all others even if the clock was set back.
func (s Store) newCheckpoint(project string, others []Checkpoint) Checkpoint {
	c := Checkpoint{dir: s.dir, order: time.Now().UnixNano(), project: state.Key(project)}
	if len(others) > 0 {
		c.order = max(c.order, others[0].order+1)
	}
	for c.ID == "" || slices.ContainsFunc(others, func(other Checkpoint) bool { return other.ID == c.ID }) {
		var random [3]byte
		_, _ = rand.Read(random[:]) // never fails
		c.ID = hex.EncodeToString(random[:])
	}
	return c
}

// expire removes the oldest of the checkpoints that were there before the newest was begun.
// What cannot be removed now is tried again by the next save.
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
