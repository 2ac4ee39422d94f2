package rewind

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
)

// The timeline cannot know what a file or folder holds once it is unreadable. Going back from what it last knew would
// leave later changes in place, or destroy them unrecorded.

// unlocking returns a change that makes a path readable, if it is not and its owner is the caller.
func (p *Plan) unlocking(name state.Text, now snapshot.Node) (c snapshot.Change, ok bool) {
	c = snapshot.Change{Path: name, From: now, To: now}
	c.To.Perm |= neededToRead(now) << 6
	var stat unix.Stat_t
	return c, c.To != now && p.isLocked(name, now) && unix.Lstat(p.timeline.Abs(name), &stat) == nil && int(stat.Uid) == os.Geteuid()
}

func (p *Plan) isLocked(name state.Text, now snapshot.Node) bool {
	needed := neededToRead(now)
	return needed != 0 && errors.Is(unix.Access(p.timeline.Abs(name), uint32(needed)), unix.EACCES)
}

func neededToRead(node snapshot.Node) uint16 {
	switch node.Kind {
	case snapshot.File:
		return unix.R_OK
	case snapshot.Folder:
		return unix.R_OK | unix.X_OK
	default:
		return 0
	}
}
