package timeline

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/projects"
	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

const (
	formatVersion = 1
	layerPrefix   = "table-"
)

// A head is the part of a timeline that each recording reads and replaces. Replacing it commits the recording.
// A recording that fails earlier may leave its entry in the log. That is not read, since the next one finds the
// changes again.
type head struct {
	// Serial is that of the last entry that was committed.
	Serial int64  `json:"serial,omitempty"`
	LastID uint32 `json:"last_id"`
	// Layers are the files of the table.
	Layers []string `json:"layers,omitempty"`
	// Roots holds the covered paths besides the project, with the time at which each was last wanted.
	Roots state.TextMap[time.Time] `json:"roots,omitempty"`
	Repos state.TextMap[Repo]      `json:"repos,omitempty"`
	// Archives has the time at which each archive of git objects was started, the oldest first.
	Archives []int64             `json:"archives,omitempty"`
	Running  []running           `json:"running,omitempty"`
	Sessions map[string]*session `json:"sessions,omitempty"`
	// Gaps are those that have been told and still hold.
	Gaps []snapshot.Gap `json:"gaps,omitempty"`
}

type session struct {
	Used time.Time `json:"used"`
	// Scanned is set once the whole project has been scanned for one of its points.
	Scanned bool `json:"scanned,omitempty"`
	// ReportsEnds is set once it has sent an event that is not an action, so that its actions' ends can be expected.
	ReportsEnds bool `json:"reports_ends,omitempty"`
	// Ended is set once it has reported the end of an action or of a turn.
	Ended bool `json:"ended,omitempty"`
	// Untold are the notices that wait for its next event.
	Untold []string `json:"untold,omitempty"`
	// Shown is how many of them the person has seen.
	Shown int `json:"shown,omitempty"`
}

// A folder is where one timeline is stored.
type folder string

func folderOf(project projects.Folder) folder { return folder(filepath.Join(project.Dir, "timeline")) }

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) head() state.Record[head] {
	return state.Record[head]{Path: f.path("head.json"), Version: formatVersion, NoSync: true}
}

func (f folder) writeHead(h head) error {
	return f.head().Update(func(stored *head) error { *stored = h; return nil })
}

func (f folder) logPath() string { return f.path("log.jsonl") }

// A Timeline is an open timeline. It must be closed, and is for one goroutine.
type Timeline struct {
	ws       *workspace.Workspace
	stateDir string
	folder   folder
	limits   retention.Limits
	store    *content.Store
	unlock   func()
	head     head
	table    *snapshot.Table
	fetched  fetched
}

// Open opens the project's timeline for recording, creating it if necessary. It keeps other recorders out until Close.
func Open(ws *workspace.Workspace, stateDir string, limits retention.Limits) (*Timeline, error) {
	project, err := projects.Make(stateDir, ws.Root)
	if err != nil {
		return nil, err
	}
	return open(&Timeline{ws: ws, stateDir: stateDir, folder: folderOf(project), limits: limits.OrDefaults()}, true)
}

// Read opens the project's timeline without changing anything. If there is none, it is empty.
func Read(ws *workspace.Workspace, stateDir string) (*Timeline, error) {
	project, _ := projects.Find(stateDir, ws.Root)
	return open(&Timeline{ws: ws, stateDir: stateDir, folder: folderOf(project)}, false)
}

func open(t *Timeline, lock bool) (_ *Timeline, err error) {
	if t.store, err = content.Open(t.stateDir); err != nil {
		return nil, err
	}
	if lock {
		t.unlock, err = state.Lock(t.folder.path("lock"))
	}
	if err == nil {
		t.head, err = t.folder.head().Read()
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close releases the timeline.
func (t *Timeline) Close() {
	if t.table != nil {
		t.table.Close()
	}
	t.fetched.close()
	if t.unlock != nil {
		t.unlock()
	}
	t.store.Close()
}

// Workspace returns the project's workspace.
func (t *Timeline) Workspace() *workspace.Workspace { return t.ws }

// Abs returns the absolute path of a recorded name.
func (t *Timeline) Abs(name state.Text) string { return snapshot.Abs(t.ws.Root, string(name)) }

// Table returns the state of the covered paths as last recorded.
func (t *Timeline) Table() (*snapshot.Table, error) {
	var err error
	if t.table == nil {
		t.table, err = t.folder.loadTable(t.ws.Root, t.head)
	}
	return t.table, err
}

func (f folder) loadTable(project string, h head) (*snapshot.Table, error) {
	var paths []string
	for _, layer := range h.Layers {
		paths = append(paths, f.path(layer))
	}
	return snapshot.Load(project, paths...)
}

// isLost reports whether an error says that the table is gone or damaged, as a power cut may leave it.
func isLost(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, snapshot.ErrDamaged)
}

// newID returns an id that looks random, and repeats only after 16 million others.
func (t *Timeline) newID() string {
	const ids, step = 1 << 24, 0x9e3779
	if t.head.LastID == 0 {
		t.head.LastID = rand.N[uint32](ids)
	}
	t.head.LastID = (t.head.LastID + step) % ids
	return fmt.Sprintf("%06x", t.head.LastID)
}

// commit stores the table and the head, after the entry if there is one.
func (t *Timeline) commit(entry *Entry) error {
	if err := t.store.Flush(false); err != nil {
		return err
	}
	saved := t.table != nil && t.table.Dirty()
	if saved {
		name := fmt.Sprintf("%s%016x", layerPrefix, rand.Uint64())
		isBase, err := t.table.Save(t.folder.path(name))
		if err != nil {
			_ = os.Remove(t.folder.path(name))
			return err
		}
		if isBase {
			t.head.Layers = []string{name}
		} else {
			t.head.Layers = []string{t.head.Layers[0], name}
		}
	}
	if entry != nil {
		if err := t.append(entry); err != nil {
			return err
		}
	}
	if err := t.folder.writeHead(t.head); err != nil || !saved {
		return err
	}
	// The table knows which of its folders the base has, so it must be loaded anew.
	t.table.Close()
	t.table = nil
	files, _ := os.ReadDir(string(t.folder))
	for _, file := range files {
		if strings.HasPrefix(file.Name(), layerPrefix) && !slices.Contains(t.head.Layers, file.Name()) {
			_ = os.Remove(t.folder.path(file.Name()))
		}
	}
	return nil
}

func (t *Timeline) append(entry *Entry) error {
	t.head.Serial++
	entry.Serial = t.head.Serial
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	const notable = 64 << 10
	if len(line) > notable {
		retention.Added(t.stateDir, int64(len(line)))
	}
	return state.AppendLine(t.folder.logPath(), append(line, '\n'))
}

// Log returns all entries, the oldest first.
func (t *Timeline) Log() (Log, error) { return t.folder.readLog() }

func (f folder) readLog() (log Log, err error) {
	h, err := f.head().Read()
	if err != nil {
		return nil, err
	}
	file, err := state.Open(f.logPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return log.before(h.Serial + 1), nil
		}
		if err != nil {
			return nil, err
		}
		var entry Entry
		err = json.Unmarshal(line, &entry)
		if entry.Version > formatVersion {
			return nil, fmt.Errorf("%s has format version %d, and this guard reads version %d: upgrade guard",
				f.logPath(), entry.Version, formatVersion)
		}
		// A line that was cut short was never committed, so the next one has its changes.
		if err == nil {
			log = append(log.before(entry.Serial), &entry)
		}
	}
}

// before drops the last entry if it has the serial of the next one, and so was never committed.
func (log Log) before(next int64) Log {
	if last := len(log) - 1; last >= 0 && next > 0 && log[last].Serial == next {
		return log[:last]
	}
	return log
}

func (f folder) writeLog(log Log) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, entry := range log {
		if err := encoder.Encode(entry); err != nil {
			return err
		}
	}
	return state.WriteFile(f.logPath(), lines.Bytes(), 0o600)
}
