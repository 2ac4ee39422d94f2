package rewind

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/timeline"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// An indexPlan replaces the entries of some paths.
type indexPlan struct {
	remove, add []gitstate.IndexEntry
	// anew says that the present index is discarded: git cannot read it, or there was none.
	anew bool
}

// An index holds the stages of each path.
type index map[state.Text][]gitstate.IndexEntry

// planIndex reverses the steps of the index file, entry by entry. An entry that someone else has changed since stays.
func (p *Plan) planIndex(r *repoPlan, steps []step[snapshot.Node]) error {
	taken := takenSteps(steps, equal)
	if taken == nil {
		return nil
	}
	node, _ := p.table.Lookup(string(r.name + "/index"))
	now, damaged, err := p.readIndex(r, node)
	if err != nil {
		return err
	}
	planned := maps.Clone(now)
	for _, s := range taken {
		from, wasDamaged, err := p.readIndex(r, s.from)
		to := now
		if err == nil && s.to != node {
			to, _, err = p.readIndex(r, s.to)
		}
		if err != nil {
			p.leave(timeline.InRepo("the index", r.name), NotKept)
		}
		if err != nil || wasDamaged { // there is no use in damaging it again
			return nil
		}
		for _, name := range differences(from, to) {
			inTree := snapshot.Name(p.timeline.Workspace().Root, filepath.Join(r.top, string(name)))
			if slices.Equal(planned[name], to[name]) && p.wants(state.Text(inTree)) {
				planned[name] = from[name]
			}
		}
	}
	r.index.anew = damaged || node.Kind == snapshot.File && taken[len(taken)-1].from.Kind == snapshot.Absent &&
		p.target.Names == nil && differences(planned, nil) == nil
	for _, name := range differences(now, planned) {
		r.index.remove, r.index.add = append(r.index.remove, now[name]...), append(r.index.add, planned[name]...)
	}
	return nil
}

// differences returns the paths whose entries differ, sorted.
func differences(a, b index) (names []state.Text) {
	for name := range a {
		if !slices.Equal(a[name], b[name]) {
			names = append(names, name)
		}
	}
	for name := range b {
		if _, inBoth := a[name]; !inBoth && len(b[name]) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// readIndex has git read a recorded index file. One that it cannot read is damaged, and counts as empty.
func (p *Plan) readIndex(r *repoPlan, node snapshot.Node) (entries index, damaged bool, err error) {
	entries = index{}
	if node.Kind != snapshot.File {
		return entries, false, nil
	}
	source, err := p.timeline.Reader(node)
	if err != nil {
		return nil, false, err
	}
	defer source.Close()
	file, err := os.CreateTemp("", "guard-index-")
	if err != nil {
		return nil, false, err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, source)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, false, err
	}
	list, err := gitstate.ReadIndex(p.timeline.Git(r.name).WithEnv("GIT_INDEX_FILE=" + file.Name()))
	if _, refused := errors.AsType[*workspace.GitError](err); refused {
		return entries, true, nil
	}
	for _, entry := range list {
		entries[entry.Path] = append(entries[entry.Path], entry)
	}
	return entries, false, err
}
