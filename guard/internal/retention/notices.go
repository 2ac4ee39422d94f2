package retention

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/state"
)

const (
	// A notice is kept for doctor this long, and among this many.
	noticeAge   = 14 * 24 * time.Hour
	mostNotices = 50
)

type keptNotice struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

func noticeRecord(stateDir string) state.Record[[]keptNotice] {
	return state.Record[[]keptNotice]{Path: filepath.Join(stateDir, "retention", "dropped.json"), Version: 1}
}

// Dropped returns the recent notices, each after its date and time, the oldest first.
func Dropped(stateDir string) []string {
	kept, err := noticeRecord(stateDir).Read()
	if err != nil {
		return []string{display.Line(err.Error())}
	}
	var lines []string
	for _, notice := range kept {
		if time.Since(notice.Time) < noticeAge {
			lines = append(lines, notice.Time.Local().Format(time.DateTime)+" "+display.Line(notice.Text))
		}
	}
	return lines
}

// A journal collects the notices of one enforcement.
type journal struct {
	stateDir string
	limit    int64
	notices  []string
	// saved is how many of the notices are on disk.
	saved int
}

func (j *journal) add(what, project string) {
	j.notices = append(j.notices, display.Line(fmt.Sprintf(
		"guard: %s of %s, to stay within %s; to keep more, raise max_total under [checkpoints] in your own policy",
		what, cmp.Or(project, "an unknown project"), display.Size(j.limit))))
}

// thinned tells of each project that has less detail than before.
func (j *journal) thinned(before, after map[string]int) {
	for _, project := range slices.Sorted(maps.Keys(before)) {
		if after[project] < before[project] {
			j.add("merged older points in the timeline", project)
		}
	}
}

// dropped tells each project what it lost, and whether that was all it had.
func (j *journal) dropped(gone, left []Holding) {
	labels := map[string][]string{}
	for _, h := range gone {
		labels[h.Project] = append(labels[h.Project], h.Label)
	}
	remaining := detailByProject(left)
	for _, project := range slices.Sorted(maps.Keys(labels)) {
		what := "removed " + display.List(labels[project], 3)
		if _, some := remaining[project]; !some {
			what += ", the last saved work"
		}
		j.add(what, project)
	}
}

func (j *journal) save() error {
	if j.saved == len(j.notices) {
		return nil
	}
	err := noticeRecord(j.stateDir).Update(func(kept *[]keptNotice) error {
		for _, text := range j.notices[j.saved:] {
			*kept = append(*kept, keptNotice{time.Now(), text})
		}
		*kept = (*kept)[max(len(*kept)-mostNotices, 0):]
		return nil
	})
	if err == nil {
		j.saved = len(j.notices)
	}
	return err
}
