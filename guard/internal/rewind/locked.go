package rewind

import (
	"errors"
	"io/fs"
	"os"

	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

// The timeline cannot know what a file or folder holds once it is unreadable. Going back from what it last knew would
// leave later changes in place, or destroy them unrecorded.

// unlocking returns a change that makes a path readable, if it is not and its owner is the caller.
func (p *Plan) unlocking(name state.Text, now snapshot.Node) (c snapshot.Change, ok bool) {
	c = snapshot.Change{Path: name, From: now, To: now}
	c.To.Perm |= neededToRead(now)
	if c.To == now || !system.ModesGuardAccess || !p.isLocked(name, now) {
		return c, false
	}
	info, err := os.Lstat(p.timeline.Abs(name))
	if err != nil {
		return c, false
	}
	uid, _ := system.Owner(info)
	return c, uid == os.Geteuid()
}

func (p *Plan) isLocked(name state.Text, now snapshot.Node) bool {
	return neededToRead(now) != 0 &&
		errors.Is(system.CheckReadable(p.timeline.Abs(name), now.Kind == snapshot.Folder), fs.ErrPermission)
}

// neededToRead returns the permissions that a node's owner needs.
func neededToRead(node snapshot.Node) uint16 {
	switch node.Kind {
	case snapshot.File:
		return 0o400
	case snapshot.Folder:
		return 0o500
	default:
		return 0
	}
}
