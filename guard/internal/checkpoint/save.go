package checkpoint

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// A Request asks for a checkpoint before an action.
type Request struct {
	// Action is the command as a list should show it.
	Action string
	// Session is the session that the action belongs to.
	Session string
	Effects []shellparse.Effect
	// Insisted are effects on paths that a user's rule requires to be saved, even if git or a build could
	// restore them.
	Insisted []shellparse.Effect
	// Approved says that a person approved the action, knowing what it destroys. Anything too large or
	// unreadable is then omitted instead of being an error.
	Approved bool
}

// Saved tells what a save did.
type Saved struct {
	// ID is empty if nothing was stored.
	ID string
	// Names are the things at risk that were saved, and Omitted those that were not.
	Names, Omitted []string
}

// A TooLargeError says that what would be lost does not fit in a checkpoint.
type TooLargeError struct{ Limit string }

func (e *TooLargeError) Error() string {
	return "what would be lost is more than a checkpoint holds (" + e.Limit + ")"
}

func (s Store) tooLarge() error {
	return &TooLargeError{"max_size is " + display.Size(s.limits.MaxSize)}
}

// Save stores what the effects would destroy, and syncs it to disk. If nothing would be lost, it stores nothing.
func (s Store) Save(ws *workspace.Workspace, request Request) (Saved, error) {
	snap := newSnapshot(text(ws.Root), request.Action, s.limits.MaxSize)
	snap.session = request.Session
	defer snap.close()
	files, err := s.gather(ws, request)
	if err != nil {
		return Saved{}, err
	}
	if len(files.unsaved) == 0 && !slices.ContainsFunc(request.Effects, isDiscard) {
		return Saved{Omitted: files.omitted}, nil
	}
	impacts, err := gitImpacts(ws, request.Effects)
	if err != nil {
		if !request.Approved {
			return Saved{}, err
		}
		files.omitted = append(files.omitted, "commits outside a work tree")
	}
	if err = s.addRepos(ws, snap, impacts); err == nil {
		err = s.addGitFiles(ws, snap, files.deletedRepos)
	}
	if errors.Is(err, errNoRoom) {
		err = s.tooLarge()
	}
	if err != nil {
		if !request.Approved {
			return Saved{}, err
		}
		snap.close()
		files.omitted = append(files.omitted, snap.names...)
		snap.names, snap.Repos, snap.packs, snap.paths, snap.room = nil, nil, nil, nil, s.limits.MaxSize
	}
	s.discountStored(files, snap.room)
	if !files.choose(ws, snap) && !request.Approved {
		return Saved{}, s.tooLarge()
	}
	if len(snap.names) == 0 {
		return Saved{Omitted: files.omitted}, nil
	}
	snap.noteParents()
	c, err := s.write(snap, false)
	if err != nil {
		return Saved{}, err
	}
	return Saved{ID: c.ID, Names: snap.names, Omitted: files.omitted}, nil
}

// Check returns the error that Save would give for files that are too large or unreadable.
// It changes nothing.
func (s Store) Check(ws *workspace.Workspace, request Request) error {
	_, err := s.gather(ws, request)
	return err
}

// addRepos adds git's state and the objects that it refers to.
func (s Store) addRepos(ws *workspace.Workspace, snap *snapshot, impacts []*repoImpact) error {
	for _, at := range impacts {
		snap.names = append(snap.names, at.names(ws)...)
	}
	for _, at := range impacts {
		state, err := at.capture(ws)
		if err != nil && len(at.discards) == 0 {
			continue // git failed, so every file counts as unsaved and is copied
		}
		if err == nil {
			err = s.addRepo(ws, snap, state)
		}
		if err != nil {
			return err
		}
		snap.Absent = append(snap.Absent, state.deleted...)
		snap.paths = append(snap.paths, at.stashedFolders(ws)...)
	}
	return nil
}

func isDiscard(e shellparse.Effect) bool { return e.Kind == shellparse.Discard && e.Remote == "" }

// label returns a path for display: relative to the project if it is inside.
func label(ws *workspace.Workspace, path string) string {
	if rel, ok := system.Paths().Rel(path, ws.Root); ok {
		return cmp.Or(filepath.ToSlash(rel), ".")
	}
	return path
}
