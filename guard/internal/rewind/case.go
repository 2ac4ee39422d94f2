package rewind

import (
	"slices"

	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/internal/spelling"
)

// leaveRespelled leaves each file that would come back over one that stays, because the disk takes their two
// names for one.
func (p *Plan) leaveRespelled() {
	speller, goes := spelling.OnHost(), map[string]bool{}
	for _, c := range p.Files {
		goes[p.timeline.Abs(c.Path)] = c.To.Kind == snapshot.Absent
	}
	p.Files = slices.DeleteFunc(p.Files, func(c snapshot.Change) bool {
		if c.From.Kind != snapshot.Absent || c.To.Kind == snapshot.Absent {
			return false
		}
		path := p.timeline.Abs(c.Path)
		there := speller.Path(path)
		now, _ := p.table.Lookup(snapshot.Name(p.timeline.Workspace().Root, there))
		merges := now.Kind == snapshot.Folder && c.To.Kind == snapshot.Folder
		return there != path && now.Kind != snapshot.Absent && !goes[there] && !merges && p.leave(string(c.Path), Conflict)
	})
}
