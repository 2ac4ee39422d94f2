package mask

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/internal/credential"
)

// grepTimeout bounds the search of a commit. What is not found by then is masked.
const grepTimeout = time.Second

// answers remembers which values the project has committed, by their digests.
type answers struct {
	Time      time.Time       `json:"time"`
	Committed map[string]bool `json:"committed"`
}

// withoutCommitted drops the values that HEAD has in a file that is not secret. They are fixtures and examples,
// and the agent could not edit a file in which they were masked.
func (m *Masker) withoutCommitted(matches []credential.Match) []credential.Match {
	ws := m.in.Workspace
	if len(matches) == 0 || ws.Repo == nil {
		return matches
	}
	record := state.Record[answers]{Path: m.record(".committed"), Version: 1, NoSync: true}
	known, _ := record.Read() // a damaged one is made anew
	if !isFresh(known.Time) || known.Committed == nil {
		known = answers{time.Now(), map[string]bool{}}
	}
	digests, open := map[string]string{}, map[string]bool{}
	for _, match := range matches {
		if digests[match.Value] == "" {
			digests[match.Value] = state.Key("committed", ws.Root, match.Value)[:16]
			if _, answered := known.Committed[digests[match.Value]]; !answered {
				open[match.Value] = true
			}
		}
	}
	if len(open) > 0 {
		found := m.inHead(slices.Collect(maps.Keys(open)))
		for value := range open {
			known.Committed[digests[value]] = found[value]
		}
		store(record, known)
	}
	return slices.DeleteFunc(matches, func(match credential.Match) bool { return known.Committed[digests[match.Value]] })
}

// inHead returns those of the values that git finds. They go to its input, since anyone can read its arguments.
func (m *Masker) inHead(values []string) map[string]bool {
	ws, found := m.in.Workspace, map[string]bool{}
	out, _ := ws.GitIn(ws.Root).WithTimeout(grepTimeout).WithLines(values...).Run("grep", "--no-color", "--no-textconv",
		"--no-line-number", "--no-column", "--no-full-name", "--no-recurse-submodules", "-I", "-F", "-o", "-z", "-f", "-", "HEAD", "--")
	for line := range strings.Lines(out) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\x00")
		if !found[value] && !m.files.Has(filepath.Join(ws.Root, strings.TrimPrefix(name, "HEAD:"))) {
			found[value] = true
		}
	}
	return found
}
