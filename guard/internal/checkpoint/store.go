// Package checkpoint saves what an action would destroy, and restores it.
//
// [Store.Save] collects the files that the action's effects touch (gather.go) and the git state that it puts at
// risk (git_save.go). Their content goes to the content store, and the rest to one tar archive (archive.go). Small
// committed files are copied too; for the rest it stores only their object ids. [Store.Plan] compares an archive
// with the present files (restore.go) and git state (git_plan.go). [Undo.Apply] first saves what it will
// overwrite, so an undo can itself be undone. It then restores the files, and git's state last (git_apply.go).
// An interrupted undo can be run again. Package retention removes old checkpoints (holder.go).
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

	"github.com/progent-guard/guard/guard/internal/projects"
	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

const (
	// folderName names the folder of a project's checkpoints. The one in the state folder itself has those of
	// version 1, and what all projects share.
	folderName     = "checkpoints"
	finishedSuffix = ".tar"
	// The checkpoint that an undo takes has this suffix until the undo has finished.
	unfinishedSuffix = ".unfinished.tar"
)

// Limits bound what is stored.
type Limits = retention.Limits

// A Store holds the checkpoints of all projects. Each is one file, renamed into place under a unique name.
type Store struct {
	stateDir string
	limits   Limits
}

// NewStore returns the store in guard's state folder. It creates no files.
func NewStore(stateDir string, limits Limits) Store { return Store{stateDir, limits.OrDefaults()} }

// A Checkpoint names one stored archive.
type Checkpoint struct {
	ID string
	// Unfinished is set on a checkpoint that an undo took before it was interrupted.
	Unfinished bool

	stateDir, dir string
	order         int64
	// root is the project's present path, if that is known.
	root string
	// oldKey is the hash of the project's path, which only the names of version 1 have.
	oldKey string
}

func (c Checkpoint) path() string {
	name := fmt.Sprintf("%019d-", c.order)
	if c.oldKey != "" {
		name += c.oldKey + "-"
	}
	if c.Unfinished {
		return filepath.Join(c.dir, name+c.ID+unfinishedSuffix)
	}
	return filepath.Join(c.dir, name+c.ID+finishedSuffix)
}

// in returns the checkpoints in a project's folder, in no order.
func (s Store) in(folder projects.Folder) ([]Checkpoint, error) {
	dir := filepath.Join(folder.Dir, folderName)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var found []Checkpoint
	for _, entry := range entries {
		stem, _, _ := strings.Cut(entry.Name(), ".")
		parts := strings.Split(stem, "-")
		c := Checkpoint{stateDir: s.stateDir, dir: dir, root: folder.Root, ID: parts[len(parts)-1]}
		c.order, _ = strconv.ParseInt(parts[0], 10, 64)
		c.Unfinished = strings.HasSuffix(entry.Name(), unfinishedSuffix)
		if len(parts) == 3 {
			c.oldKey = parts[1]
		}
		if filepath.Base(c.path()) == entry.Name() {
			found = append(found, c)
		}
	}
	return found, err
}

// ofVersion1 returns the checkpoints that version 1 kept in one folder for all projects.
func (s Store) ofVersion1() ([]Checkpoint, error) { return s.in(projects.Folder{Dir: s.stateDir}) }

func newestFirst(list []Checkpoint) []Checkpoint {
	slices.SortFunc(list, func(a, b Checkpoint) int { return cmp.Compare(b.order, a.order) })
	return list
}

// all returns every checkpoint, the newest first. With an error, it returns those that it could list.
func (s Store) all() ([]Checkpoint, error) {
	found, oldErr := s.ofVersion1()
	folders, err := projects.All(s.stateDir)
	for _, folder := range folders {
		own, ownErr := s.in(folder)
		found, err = append(found, own...), cmp.Or(err, ownErr)
	}
	return newestFirst(found), cmp.Or(oldErr, err)
}

// ofProject returns the checkpoints of the project at root, the newest first.
func (s Store) ofProject(root string) ([]Checkpoint, error) {
	old, oldErr := s.ofVersion1()
	key := state.Key(root)
	old = slices.DeleteFunc(old, func(c Checkpoint) bool { return c.oldKey != key })
	folder, _ := projects.Find(s.stateDir, root)
	own, err := s.in(folder)
	return newestFirst(append(own, old...)), cmp.Or(oldErr, err)
}

// List returns a project's checkpoints, the newest first. Outside a git repository, a folder without
// checkpoints gets those of the nearest folder above it that has some.
func (s Store) List(ws *workspace.Workspace) ([]Checkpoint, error) {
	for dir := range system.Paths().Upward(ws.Root) {
		own, err := s.ofProject(dir)
		if len(own) > 0 || err != nil || ws.Repo != nil || filepath.Dir(dir) == ws.Home {
			return own, err
		}
	}
	return nil, nil
}

// Find returns the checkpoint with an id, in this project or else in any. An empty id means this project's latest.
func (s Store) Find(ws *workspace.Workspace, id string) (Checkpoint, error) {
	// Without an id, skip unfinished ones, so that a second `guard undo` completes the interrupted undo.
	wanted := func(c Checkpoint) bool { return c.ID == id || id == "" && !c.Unfinished }
	own, err := s.List(ws)
	if i := slices.IndexFunc(own, wanted); i >= 0 {
		return own[i], nil
	}
	if id == "" {
		return Checkpoint{}, errors.Join(err, fmt.Errorf("%s has no checkpoint", ws.Root))
	}
	all, err := s.all()
	if i := slices.IndexFunc(all, wanted); i >= 0 {
		return all[i], nil
	}
	unknown := fmt.Errorf("no checkpoint has the id %q: see guard undo --list (paths go after the id)", id)
	return Checkpoint{}, errors.Join(err, unknown)
}

// A counter gives out ids and orders, so that a save need not list the checkpoints.
type counter struct {
	Order  int64  `json:"order"`
	Serial uint32 `json:"serial"`
}

// advance moves to an unused serial number, and to a later order even if the clock was set back. The step is
// random, so that a count that a power cut has set back is unlikely to repeat itself.
func (n *counter) advance() {
	n.Order = max(time.Now().UnixNano(), n.Order+1)
	n.Serial = cmp.Or(n.Serial, rand.Uint32()) + 1 + rand.Uint32N(32)
}

// id scatters the serial number over 24 bits, so that a mistyped id is unlikely to name another checkpoint.
func (n *counter) id() string { return fmt.Sprintf("%06x", n.Serial*0x9e3779%(1<<24)) }

// newCheckpoint names a project's next checkpoint, and makes its folder.
func (s Store) newCheckpoint(project string) (Checkpoint, error) {
	record := state.Record[counter]{Path: filepath.Join(s.sharedDir(), "counter.json"), Version: 1, NoSync: true}
	if _, err := record.Read(); err != nil {
		_ = record.Remove() // counting can start again anywhere
	}
	c := Checkpoint{stateDir: s.stateDir, root: project}
	err := record.Update(func(n *counter) error {
		n.advance()
		c.ID, c.order = n.id(), n.Order
		return nil
	})
	if err != nil {
		return Checkpoint{}, err
	}
	folder, err := projects.Make(s.stateDir, project)
	if err != nil {
		return Checkpoint{}, err
	}
	c.dir = filepath.Join(folder.Dir, folderName)
	return c, state.MkdirAll(c.dir)
}

func (s Store) sharedDir() string { return filepath.Join(s.stateDir, folderName) }

func (s Store) scratchDir() string { return filepath.Join(s.sharedDir(), "scratch") }

func (s Store) scratchFile() (*os.File, error) {
	if err := state.MkdirAll(s.scratchDir()); err != nil {
		return nil, err
	}
	return os.CreateTemp(s.scratchDir(), "")
}

func (s Store) unnamedFile() (*os.File, error) {
	if err := state.MkdirAll(s.scratchDir()); err != nil {
		return nil, err
	}
	return system.CreateUnnamed(s.scratchDir())
}

func (s Store) scratchFolder() (string, error) {
	if err := state.MkdirAll(s.scratchDir()); err != nil {
		return "", err
	}
	return os.MkdirTemp(s.scratchDir(), "")
}
