package rewind

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/timeline"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// An indexPlan replaces the entries of some paths.
type indexPlan struct {
	remove, add []gitstate.IndexEntry
	// anew says that the present index is discarded: git cannot read it, or it is to be empty.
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
	r.index.anew = damaged || node.Kind == snapshot.File && taken[len(taken)-1].from != node &&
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
	dir, err := os.MkdirTemp("", "guard-index-")
	if err != nil {
		return nil, false, err
	}
	defer os.RemoveAll(dir)
	data, err := p.extract(node, dir+"/index")
	if err != nil {
		return nil, false, err
	}
	git := p.timeline.Git(r.name).WithEnv("GIT_INDEX_FILE=" + dir + "/index")
	// A split index names another file, which git looks for in the git folder and may have removed since.
	for name, shared := range r.sharedIndexes {
		if id, err := hex.DecodeString(strings.TrimPrefix(name, sharedPrefix)); err == nil && bytes.Contains(data, id) {
			if _, err := p.extract(shared, dir+"/"+name); err != nil {
				return nil, false, err
			}
			if err := os.WriteFile(dir+"/HEAD", []byte("ref: refs/heads/none\n"), 0o600); err != nil {
				return nil, false, err
			}
			git = git.WithEnv("GIT_DIR="+dir, "GIT_COMMON_DIR="+p.timeline.Abs(timeline.Common(r.name)))
		}
	}
	list, err := gitstate.ReadIndex(git)
	if _, refused := errors.AsType[*workspace.GitError](err); refused {
		return entries, true, nil
	}
	for _, entry := range list {
		entries[entry.Path] = append(entries[entry.Path], entry)
	}
	return entries, false, err
}

// extract copies a recorded file to a path, and returns its content.
func (p *Plan) extract(node snapshot.Node, path string) ([]byte, error) {
	source, err := p.timeline.Reader(node)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, err := io.ReadAll(source)
	if err != nil {
		return nil, err
	}
	return data, os.WriteFile(path, data, 0o600)
}

const sharedPrefix = "sharedindex."

// removedSharedIndexes returns the parts of split indexes that a git folder has lost since the point, by file name.
func removedSharedIndexes(repo state.Text, all fileSteps) map[string]snapshot.Node {
	removed := map[string]snapshot.Node{}
	for name, steps := range all {
		if strings.HasPrefix(string(name), string(repo)+"/"+sharedPrefix) && steps[len(steps)-1].from.Kind == snapshot.File {
			removed[filepath.Base(string(name))] = steps[len(steps)-1].from
		}
	}
	return removed
}
