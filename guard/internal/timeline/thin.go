package timeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
)

// thin merges the entries before the cutoff, except each session's first prompt and first point. The changes of
// a point that goes pass to that first point.
func (log Log) thin(cutoff time.Time, unended []running) (thinned Log) {
	starts, prompted, heirs := map[string]*Entry{}, map[string]bool{}, map[string]string{}
	var merged merger
	for _, entry := range log {
		entry.eachOwner(func(id *string) { *id = cmp.Or(heirs[*id], *id) })
		start := starts[entry.Session]
		isFirst := start == nil && (entry.IsPoint() || entry.Kind == Prompt && !prompted[entry.Session])
		if prompted[entry.Session] = prompted[entry.Session] || entry.Kind == Prompt; isFirst && entry.IsPoint() {
			starts[entry.Session] = entry
		}
		isRunning := entry.IsPoint() && running{ID: entry.ID}.in(unended)
		endsStart := entry.Kind == AfterAction && start != nil && start.Kind == BeforeRewind && start.ID == entry.ID
		if isFirst || isRunning || endsStart || !entry.Time.Before(cutoff) {
			thinned, merged = append(merged.appendTo(thinned), entry), merger{}
			continue
		}
		if merged.add(entry); entry.IsPoint() {
			heirs[entry.ID] = start.ID
			start.Irreversible = append(start.Irreversible, entry.Irreversible...)
			start.Merged += 1 + entry.Merged
		}
	}
	return merged.appendTo(thinned)
}

func (e *Entry) eachOwner(do func(id *string)) {
	for _, c := range e.Changes {
		for i := range c.By {
			do(&c.By[i])
		}
	}
	for _, c := range e.Repos {
		for i := range c.By {
			do(&c.By[i])
		}
	}
}

// A merger makes one entry of several. It joins successive changes to a path that have the same owners.
type merger struct {
	Entry
	latest map[state.Text]int
}

func (m *merger) add(entry *Entry) {
	if m.latest == nil {
		m.latest = map[state.Text]int{}
	}
	m.Version, m.Kind, m.Time, m.Session = formatVersion, Look, entry.Time, cmp.Or(entry.Session, m.Session)
	m.Repos = append(m.Repos, entry.Repos...)
	for _, c := range entry.Changes {
		if i, ok := m.latest[c.Path]; ok && slices.Equal(m.Changes[i].By, c.By) {
			m.Changes[i].To, m.Changes[i].Cost = c.To, c.Cost
		} else {
			m.latest[c.Path], m.Changes = len(m.Changes), append(m.Changes, c)
		}
	}
}

func (m *merger) appendTo(log Log) Log {
	if len(m.Changes)+len(m.Repos) == 0 {
		return log
	}
	return append(log, new(m.Entry))
}

// forgetVersions forgets the content of the older versions of each large file, once the newer ones have cost more
// than budget. It keeps the version from before each session's first change, and reports whether it forgot any.
func (log Log) forgetVersions(budget int64) (forgot bool) {
	type version struct {
		path state.Text
		id   content.ID
	}
	type use struct {
		path    state.Text
		session string
	}
	keeper, seen, kept, surplus := log.keepers(), map[use]bool{}, map[version]bool{}, map[version]bool{}
	var large []*snapshot.Change
	for _, entry := range log {
		for i, c := range entry.Changes {
			if max(c.From.Size, c.To.Size) < snapshot.LargeFile {
				continue
			}
			large = append(large, &entry.Changes[i].Change)
			if first := (use{c.Path, keeper(entry, c.By)}); !seen[first] && c.By != nil {
				seen[first], kept[version{c.Path, c.From.Content}] = true, true
			}
		}
	}
	spent, newer := map[state.Text]int64{}, map[state.Text]int{}
	for _, c := range slices.Backward(large) {
		// The latest change can always be taken back.
		if earlier := (version{c.Path, c.From.Content}); newer[c.Path] > 0 && spent[c.Path] > budget {
			surplus[earlier] = true
		} else {
			kept[earlier], kept[version{c.Path, c.To.Content}] = true, true
		}
		spent[c.Path] += c.Cost
		newer[c.Path]++
	}
	for _, c := range large {
		for _, node := range []*snapshot.Node{&c.From, &c.To} {
			v := version{c.Path, node.Content}
			if surplus[v] && !kept[v] && node.Kind == snapshot.File && node.Size >= snapshot.LargeFile && !node.Unsaved() {
				node.Content, forgot = content.ID{}, true
			}
		}
	}
	return forgot
}
