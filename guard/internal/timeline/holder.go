package timeline

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/projects"
	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// versionBudget is the most that the earlier versions of one large file take, besides those at a session's start.
const versionBudget = 128 << 20

// A Holder offers the timelines of all projects to package retention.
type Holder struct {
	StateDir string
	Limits   retention.Limits
	// Current is the project in use, whose latest session is never dropped.
	Current string
}

// each calls do for every project that has a timeline, and joins the errors.
func (h Holder) each(do func(project projects.Folder, stored head, log Log) error) error {
	all, err := projects.All(h.StateDir)
	for _, project := range all {
		f := folderOf(project)
		if !workspace.Exists(string(f)) {
			continue
		}
		stored, headErr := f.head().Read()
		log, logErr := f.readLog()
		if unread := errors.Join(headErr, logErr); unread != nil {
			err = errors.Join(err, unread)
		} else {
			err = errors.Join(err, do(project, stored, log))
		}
	}
	return err
}

// Holdings implements [retention.Holder]. A timeline is one holding for each session, and a last one for the
// present state of the project.
func (h Holder) Holdings() (holdings []retention.Holding, err error) {
	err = h.each(func(project projects.Folder, stored head, log Log) error {
		f := folderOf(project)
		present := retention.Holding{
			Project: project.Root, Label: "the timeline", Drop: func() error { return os.RemoveAll(string(f)) },
		}
		_ = filepath.WalkDir(string(f), func(path string, entry fs.DirEntry, err error) error {
			if info, statErr := os.Lstat(path); err == nil && statErr == nil {
				const block = 4 << 10
				if present.Size += max(info.Size(), block); path == f.head().Path {
					present.Time = info.ModTime()
				}
			}
			return nil
		})
		for _, repo := range stored.Repos {
			present.Contents = append(present.Contents, repo.State)
		}
		table, err := f.loadTable(project.Root, stored)
		if err == nil {
			present.Contents = append(present.Contents, table.Contents()...)
			table.Close()
		}
		sessions := f.sessionHoldings(project.Root, log)
		if last := len(sessions) - 1; last >= 0 && project.Root == h.Current {
			sessions[last].Pinned = true
		}
		holdings = append(append(holdings, sessions...), present)
		if isLost(err) {
			return nil
		}
		return err
	})
	return holdings, err
}

// keepers returns a function that gives the session which keeps a change that was found at an entry.
func (log Log) keepers() func(entry *Entry, by []string) string {
	ofPoint, ofEntry, last := map[string]string{}, map[*Entry]string{}, ""
	for _, entry := range log {
		last = cmp.Or(entry.Session, last)
		if ofEntry[entry] = last; entry.IsPoint() {
			ofPoint[entry.ID] = last
		}
	}
	return func(entry *Entry, by []string) string {
		for _, id := range by {
			if session := ofPoint[id]; session != "" {
				return session
			}
		}
		return ofEntry[entry]
	}
}

func (f folder) sessionHoldings(project string, log Log) (holdings []retention.Holding) {
	keeper, at := log.keepers(), map[string]int{}
	holdingOf := func(session string) *retention.Holding {
		if _, known := at[session]; !known {
			at[session] = len(holdings)
			holdings = append(holdings, retention.Holding{
				Project: project, Label: "the timeline of session " + display.Clip(session, 60),
				Drop: func() error { return f.dropSession(session) },
			})
		}
		return &holdings[at[session]]
	}
	for _, entry := range log {
		holdingOf(keeper(entry, nil)).Time = entry.Time
		for _, c := range entry.Changes {
			holding := holdingOf(keeper(entry, c.By))
			holding.Time, holding.Contents = entry.Time, append(holding.Contents, c.From.Content, c.To.Content)
		}
	}
	slices.SortStableFunc(holdings, func(a, b retention.Holding) int { return a.Time.Compare(b.Time) })
	return holdings
}

func (f folder) dropSession(session string) error {
	log, err := f.readLog()
	if err != nil {
		return err
	}
	return f.writeLog(log.without(func(keeper string, _ *Entry) bool { return keeper == session }))
}

// without removes the entries and changes for which drop is true, given their session and entry.
func (log Log) without(drop func(keeper string, entry *Entry) bool) (kept Log) {
	keeper := log.keepers()
	for _, entry := range log {
		entry.Changes = slices.DeleteFunc(entry.Changes, func(c Change) bool { return drop(keeper(entry, c.By), entry) })
		entry.Repos = slices.DeleteFunc(entry.Repos, func(c RepoChange) bool { return drop(keeper(entry, c.By), entry) })
		switch {
		case !drop(keeper(entry, nil), entry):
			kept = append(kept, entry)
		case len(entry.Changes)+len(entry.Repos) > 0:
			kept = append(kept, &Entry{
				Version: formatVersion, Time: entry.Time, Kind: Look, Changes: entry.Changes, Repos: entry.Repos,
			})
		}
	}
	return kept
}

// Thin implements [retention.Holder]. It merges each session's points before the cutoff into its first, forgets
// surplus versions of large files, and removes archives that no entry needs.
func (h Holder) Thin(cutoff time.Time) error {
	limits := h.Limits.OrDefaults()
	return h.each(func(project projects.Folder, stored head, log Log) error {
		f, length, points := folderOf(project), len(log), len(log.Points())
		// A session that is named after its project never ends, so its start does expire.
		log = log.without(func(session string, entry *Entry) bool {
			return filepath.IsAbs(session) && time.Since(entry.Time) > limits.MaxAge
		})
		log = log.thin(cutoff, stored.Running)
		if forgot := log.forgetVersions(min(versionBudget, limits.MaxTotal/8)); forgot || len(log) != length ||
			len(log.Points()) != points {
			if err := f.writeLog(log); err != nil {
				return err
			}
		}
		for len(stored.Archives) > 1 && (len(log) == 0 || log[0].Time.UnixNano() > stored.Archives[1]) {
			expired := stored.Archives[0]
			stored.Archives = stored.Archives[1:]
			if err := errors.Join(f.writeHead(stored), os.RemoveAll(f.archive(expired))); err != nil {
				return err
			}
		}
		return nil
	})
}
