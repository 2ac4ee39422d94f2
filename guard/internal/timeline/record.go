package timeline

import (
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/projects"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

const (
	// A recording must end well within the time that an agent gives its hook.
	scanTime, gitTime, stateTime = 7 * time.Second, 7 * time.Second, 2 * time.Second
	// maxNewEntries bounds the memory of one scan.
	maxNewEntries = 300_000
	maxSessions   = 32
)

// An Event is a moment to record.
type Event struct {
	// Entry gives the kind, the session and what describes the moment. The rest is filled in.
	Entry
	// Key ties an action to its end. It is empty if the caller never reports the end.
	Key string
	// Paths are the absolute paths that the action is expected to change. Exact says that it changes no others.
	Paths []string
	Exact bool
	// Folders are those outside the project that the action may write to.
	Folders []string
	// Background says that the action may go on after its end is reported.
	Background bool
	// Quiet says that a notice would not reach the agent, and must wait. At the end of a turn it is also returned,
	// for the person, since no other event may come.
	Quiet bool
}

// Awaits reports whether an event that only ends actions has anything to record or tell. It costs one small read.
func Awaits(stateDir, project string, event Event) bool {
	found, exists := projects.Find(stateDir, project)
	if !exists {
		return false
	}
	h, err := folderOf(found).head().Read()
	own := h.Sessions[event.Session]
	if err != nil || own == nil {
		return err != nil || len(h.ending(event)) > 0
	}
	isFirstEnd := !own.Ended && event.Kind != Look
	return isFirstEnd || len(own.Untold) > 0 && (!event.Quiet || event.Kind == TurnEnd) || len(h.ending(event)) > 0
}

// Exists reports whether a project has a timeline.
func Exists(stateDir, project string) bool {
	found, exists := projects.Find(stateDir, project)
	return exists && workspace.Exists(folderOf(found).head().Path)
}

// Record records an event, and returns its entry and the notices for its session. After an error, the timeline
// can only be closed.
func (t *Timeline) Record(event Event) (entry *Entry, notices []string, err error) {
	entry = new(event.Entry)
	entry.Version, entry.Time = formatVersion, time.Now().UTC().Truncate(time.Millisecond)
	own := t.session(event)
	if entry.IsPoint() {
		entry.ID = t.newID()
	}
	ending := t.head.ending(event)
	if entry.Kind == AfterAction && len(ending) > 0 {
		entry.ID = ending[0].ID
	}
	scansAll := false
	if entry.Kind == Prompt && own.Ended {
		entry.Unended = t.head.abandon(event.Session)
	}
	// A prompt is scanned so that what a person changed before it is not dated after a file tool's point.
	if entry.IsPoint() || entry.Kind == Look || len(ending) > 0 || entry.Kind == Prompt && own.Scanned {
		if scansAll, err = t.scan(entry, event, ending); err != nil {
			return nil, nil, err
		}
	}
	own.Scanned = own.Scanned || scansAll && entry.IsPoint()
	endsRewind := entry.Kind == AfterAction && len(ending) > 0 && ending[0].Rewind
	t.advance(entry, event, ending, scansAll)
	switch {
	case !event.Quiet:
		notices, own.Untold, own.Shown = own.Untold, nil, 0
	case event.Kind == TurnEnd:
		notices, own.Shown = own.Untold[own.Shown:], len(own.Untold)
	}
	logged := entry
	if len(entry.Changes)+len(entry.Repos) == 0 && !entry.IsPoint() && entry.Kind != Prompt && !endsRewind {
		logged = nil
	}
	return entry, notices, t.commit(logged)
}

// session returns the state of an event's session, and forgets the session that was used least recently.
func (t *Timeline) session(event Event) *session {
	if event.Session == "" {
		return &session{}
	}
	if t.head.Sessions == nil {
		t.head.Sessions = map[string]*session{}
	}
	own := t.head.Sessions[event.Session]
	if own == nil {
		own = &session{}
		t.head.Sessions[event.Session] = own
	}
	own.Used = time.Now().UTC().Truncate(time.Millisecond)
	own.ReportsEnds = own.ReportsEnds || event.Kind == Prompt || event.Kind == TurnEnd ||
		event.Kind == AfterAction && event.Key != RewindKey
	own.Ended = own.Ended || event.Kind == TurnEnd || event.Kind == AfterAction && event.Key != RewindKey
	if len(t.head.Sessions) > maxSessions {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(t.head.Sessions)), func(a, b string) int {
			return t.head.Sessions[a].Used.Compare(t.head.Sessions[b].Used)
		})
		if oldest != event.Session {
			delete(t.head.Sessions, oldest)
			t.head.Running = slices.DeleteFunc(t.head.Running, func(r running) bool { return r.Session == oldest })
		}
	}
	return own
}

// scan adds to an entry what has changed, and reports whether it looked at everything.
func (t *Timeline) scan(entry *Entry, event Event, ending []running) (scansAll bool, err error) {
	start, own := time.Now(), t.head.Sessions[event.Session]
	table, err := t.Table()
	if isLost(err) {
		t.table, t.head.Layers, t.head.Roots = snapshot.NewTable(t.ws.Root), nil, nil
		table, err = t.table, nil
		t.tell(event.Session, "guard: the timeline's table was damaged, so changes since its last point are not known")
	}
	if err != nil {
		return false, err
	}
	if len(t.head.Layers) == 0 {
		defer collectOften()()
	}
	gaps := t.cover(table, event)
	options := snapshot.Options{
		Workspace: t.ws, Store: t.store, Only: t.limitedTo(event, ending), Committed: t.committed,
		Excluded:   snapshot.Name(t.ws.Root, workspace.Resolve(t.stateDir)),
		Reconsider: entry.IsPoint() && !own.Scanned,
		MaxBytes:   t.room(), MaxEntries: maxNewEntries, Deadline: start.Add(scanTime),
	}
	var renewed []string
	if options.Only == nil {
		renewed = t.renewArchive(table)
	}
	found, err := t.addChanges(entry, options, renewed, ending)
	// git may now track something that was left out as build output.
	if err == nil && slices.ContainsFunc(entry.Repos, func(c RepoChange) bool { return c.Staged || c.Commits != nil }) {
		options.Reconsider, gaps = true, append(gaps, found...)
		found, err = t.addChanges(entry, options, nil, ending)
	}
	if err != nil {
		return false, err
	}
	t.tellLosses(entry)
	t.tellGaps(event.Session, table, append(gaps, found...), options.Only == nil)
	return options.Only == nil, nil
}

// addChanges scans the table, and captures the given git folders and those that have changed.
func (t *Timeline) addChanges(entry *Entry, options snapshot.Options, repos []string, ending []running) (
	[]snapshot.Gap, error,
) {
	result, err := t.table.Scan(options)
	if err != nil {
		return nil, err
	}
	for _, change := range result.Changes {
		entry.Changes = append(entry.Changes, Change{change, t.head.owners(change, ending)})
	}
	repos = slices.Compact(slices.Sorted(slices.Values(append(repos, result.Repos...))))
	changed, gaps, err := t.captureRepos(repos, options.Deadline.Add(gitTime))
	for _, change := range changed {
		change.By = t.head.owners(snapshot.Change{Path: change.Repo}, ending)
		entry.Repos = append(entry.Repos, change)
	}
	return append(result.Gaps, gaps...), err
}

// room returns how much a scan may add. The present state of the project in use is never dropped, so once that
// fills the store, only small files are taken.
func (t *Timeline) room() int64 {
	room := min(t.limits.MaxSize, t.limits.MaxTotal/2)
	if usage := content.ReadUsage(t.stateDir); usage.Kept > t.limits.Target() {
		return min(room, snapshot.LargeFile)
	}
	return room
}

// limitedTo returns the only names that must be scanned for an event, or nil for all.
func (t *Timeline) limitedTo(event Event, ending []running) []string {
	names := []string{}
	switch {
	case event.Kind == BeforeAction && event.Exact && t.head.Sessions[event.Session].Scanned:
		names = append(names, t.names(event.Paths)...)
		// This point may supersede a file tool's action, and so is the last chance to tell its changes.
		ending = slices.Concat(ending, slices.DeleteFunc(slices.Clone(t.head.Running), func(r running) bool {
			return !r.Exact || r.Superseded
		}))
	case event.Kind == Look || event.Kind == Prompt || event.IsPoint():
		return nil
	}
	for _, r := range ending {
		if !r.Exact || r.Rewind {
			return nil
		}
		for _, name := range r.Names {
			names = append(names, string(name))
		}
	}
	if len(t.head.Layers) == 0 {
		return nil
	}
	return names
}

func (t *Timeline) names(paths []string) (names []string) {
	for _, path := range paths {
		names = append(names, snapshot.Name(t.ws.Root, path))
	}
	return names
}

var collecting sync.Mutex

// collectOften tightens the garbage collector until the returned function is called. A first scan has every path in
// memory at once, and garbage must not be left to grow beside them.
func collectOften() (restore func()) {
	if !collecting.TryLock() {
		return func() {}
	}
	before := debug.SetGCPercent(30)
	return func() {
		debug.SetGCPercent(before)
		collecting.Unlock()
	}
}
