package snapshot

import (
	"cmp"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/restore"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// maxWorkers bounds the threads of a scan. More of them only contend in the kernel.
const maxWorkers = 8

// foldersAtOnce bounds the memory of a scan that finds much. Each batch with names in doubt costs a call of git.
const foldersAtOnce = 1024

// Options say what a scan looks at, and how far it goes.
type Options struct {
	Workspace *workspace.Workspace
	Store     *content.Store
	// Only limits the scan to these names and what lies under them. Nil means all.
	Only []string
	// Excluded is a name that is never covered: guard's own state.
	Excluded string
	// Reconsider asks again about what was not covered, since git's ignore rules or its index may have changed.
	Reconsider bool
	// Committed returns the content that the given git folders hold for good, which need not be copied.
	// It is called only if there is much to store.
	Committed func(repos []string) map[content.ID]bool

	// MaxBytes and MaxEntries bound what one scan adds to the store and to the table.
	MaxBytes   int64
	MaxEntries int
	Deadline   time.Time
}

// A Result is what a scan found.
type Result struct {
	// Changes are sorted, each folder before its contents.
	Changes []Change
	// Repos are the git folders in which something is new or has changed.
	Repos []string
	Gaps  []Gap
}

// A Gap is a path that should be covered and is not.
type Gap struct {
	Path state.Text `json:"path"`
	Why  Reason     `json:"why"`
}

// A Reason says why there is a gap.
type Reason string

// The reasons. A later scan tries again, except where something is too large.
const (
	TooLarge   Reason = "too large"
	Unreadable Reason = "unreadable"
	OutOfTime  Reason = "not read in time"
)

type scan struct {
	*Table
	Options
	start time.Time
	// only holds, for each folder on the way to a name of Only, the entries to look at.
	only  map[string][]string
	roots map[string]bool
	// allRepos are the git folders that were visited.
	allRepos []string
	added    int

	// mutex guards the rest, which workers add to.
	mutex   sync.Mutex
	found   []finding
	unread  []*finding
	result  Result
	touched map[string]bool // git folders
	edited  atomic.Bool
}

// A visit is a folder that waits to be examined.
type visit struct {
	name   string
	role   role
	repo   string
	stamp  uint64
	folder *folder
	// isOutput is set for a folder of probable build output.
	isOutput bool
}

// A finding is an entry that is new, gone or has another stamp. The entry already has its present kind, size and
// permissions, and is nil if it is gone.
type finding struct {
	*entry
	in  *visit
	was Node
	// baseline is set if the entry was not covered before, so that its state is no change.
	baseline bool
	// wasOutput is set if it was probable build output, and wasSkipped is its kind if it was not covered.
	wasOutput  bool
	wasSkipped Kind
	path       string
	modified   int64
}

// Scan brings the table up to date, and stores the content that is new. The caller must flush the store. After an
// error the table must not be saved.
func (t *Table) Scan(options Options) (Result, error) {
	s := &scan{Table: t, Options: options, start: time.Now(), roots: map[string]bool{}, touched: map[string]bool{}}
	s.restrict()
	for queue := []visit{{name: rootsFolder, folder: t.folders[rootsFolder]}}; len(queue) > 0; {
		n := min(len(queue), foldersAtOnce)
		queue = append(queue[n:], s.descend(queue[:n])...)
	}
	if err := s.read(); err != nil {
		return Result{}, err
	}
	t.dirty = t.dirty || s.edited.Load()
	isIgnoreFile := func(c Change) bool {
		return filepath.Base(string(c.Path)) == ".gitignore" || c.Path == c.Repo+"/info/exclude"
	}
	if !options.Reconsider && options.Only == nil && slices.ContainsFunc(s.result.Changes, isIgnoreFile) {
		options.Reconsider = true
		again, err := t.Scan(options)
		if err != nil {
			return Result{}, err
		}
		s.result.Changes, s.result.Gaps = append(s.result.Changes, again.Changes...), append(s.result.Gaps, again.Gaps...)
		for _, repo := range again.Repos {
			s.touched[repo] = true
		}
	}
	slices.SortStableFunc(s.result.Changes, func(a, b Change) int {
		return restore.ComparePaths(string(a.Path), string(b.Path))
	})
	s.result.Repos = slices.Sorted(maps.Keys(s.touched))
	return s.result, nil
}

// restrict works out the entries to look at in each folder, if the scan is limited.
func (s *scan) restrict() {
	roots := s.folders[rootsFolder].list(nil)
	for _, root := range roots {
		s.roots[root.name] = true
	}
	if s.Only == nil {
		return
	}
	names := slices.Clone(s.Only)
	for _, root := range roots {
		under := func(name string) bool { return Within(root.name, name) }
		if root.flags&newRoot != 0 || slices.ContainsFunc(s.Only, under) {
			names = append(names, root.name)
		}
	}
	s.only = map[string][]string{rootsFolder: {}}
	for _, name := range names {
		root, ok := s.rootOf(name)
		if !ok {
			continue
		}
		for dir, next := range steps(root.name, name) {
			if dir != rootsFolder && slices.ContainsFunc(names, func(whole string) bool { return Within(dir, whole) }) {
				break
			}
			s.only[dir] = append(s.only[dir], next)
		}
	}
}

// descend examines some folders, and returns their subfolders.
func (s *scan) descend(level []visit) (next []visit) {
	workers := make([]examiner, min(runtime.GOMAXPROCS(0), maxWorkers))
	inParallel(len(level), len(workers), func(worker, i int) { workers[worker].examine(s, &level[i]) })
	for _, w := range workers {
		next = append(next, w.subfolders...)
	}
	found := s.found
	s.found = nil
	leftOut := s.leaveOut(found)
	for _, f := range found {
		if f.was.Kind == Folder && (f.entry == nil || f.Kind != Folder) {
			s.forget(f.path, f.in.repo, s.report)
		}
		switch {
		case f.entry == nil && f.wasSkipped == Folder:
			s.report(Change{Path: state.Text(f.path), Output: true})
		case f.entry == nil:
			s.conclude(f, Node{}, 0)
		case leftOut[f.path]:
			f.baseline = f.baseline || f.Kind == f.was.Kind // it has outgrown its cover, and is still there
			*f.entry = entry{name: f.name, Node: Node{Kind: f.Kind}, flags: skipped}
			s.conclude(f, Node{}, 0)
		case f.Kind == File, f.Kind == Link:
			s.unread = append(s.unread, new(f))
		default:
			if f.Kind == Folder && f.was.Kind != Folder {
				s.folders[f.path] = &folder{unlisted: f.baseline}
				next = append(next, s.subfolder(f.in, f.entry, f.stamp))
			}
			s.conclude(f, f.Node, 0)
		}
	}
	for _, v := range next {
		if v.role == gitFolder {
			s.allRepos = append(s.allRepos, v.name)
		}
	}
	return next
}

// subfolder returns the visit of an entry that is a folder.
func (s *scan) subfolder(in *visit, e *entry, stamp uint64) visit {
	v := visit{name: join(in.name, e.name), repo: in.repo, stamp: stamp, isOutput: e.flags&output != 0}
	v.folder = s.folders[v.name]
	if in.role != workFolder || e.name == ".git" {
		v.role = in.role.of(e.name, Abs(s.project, v.name))
	}
	if e.flags&gitRoot != 0 {
		v.role = gitFolder
	}
	if v.role == gitFolder {
		v.repo = v.name
	}
	return v
}

// conclude notes the state that a finding turned out to have.
func (s *scan) conclude(f finding, now Node, cost int64) {
	switch {
	case f.baseline && f.in.repo != "":
		s.touched[f.in.repo] = true
	case !f.baseline && (!now.Same(f.was) || now.Unsaved() && !f.was.Unsaved()):
		change := newChange(f.path, f.in.repo, f.was, now)
		change.Cost = cost
		change.Output = (f.was.Kind == Absent || f.wasOutput) && (now.Kind == Absent || f.flags&output != 0)
		s.report(change)
	}
}

func (s *scan) report(c Change) {
	if s.result.Changes = append(s.result.Changes, c); c.Repo != "" {
		s.touched[string(c.Repo)] = true
	}
}

func newChange(name, repo string, from, to Node) Change {
	if filepath.Base(name) == ".git" && (from.Kind == Folder || to.Kind == Folder) {
		repo = name
	}
	return Change{Path: state.Text(name), Repo: state.Text(repo), From: from, To: to}
}

func (s *scan) gap(name string, why Reason) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	gap := Gap{state.Text(cmp.Or(name, ".")), why}
	if last := len(s.result.Gaps) - 1; last < 0 || s.result.Gaps[last] != gap {
		s.result.Gaps = append(s.result.Gaps, gap)
	}
}

// inParallel calls work for each number below n, in rising order, on up to the given number of goroutines.
func inParallel(n, workers int, work func(worker, i int)) {
	var next atomic.Int64
	run := func(worker int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(worker, i)
		}
	}
	var group sync.WaitGroup
	for worker := 1; worker < min(workers, n); worker++ {
		group.Go(func() { run(worker) })
	}
	run(0)
	group.Wait()
}
