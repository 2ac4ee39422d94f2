// Package audit keeps the log of guard's decisions.
//
// The log is JSON Lines. Writers append under a lock and rotate the file by size, and readers go from the
// newest entry backward. Before an entry is written, secrets are redacted by pattern and long fields are
// clipped.
package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
)

const (
	version     = 1
	rotateAt    = 16 << 20
	generations = 5 // files kept, the current one included
)

// An Outcome says what became of an action.
type Outcome string

// The outcomes.
const (
	Admitted  Outcome = "admitted"  // guard let it run
	Refused   Outcome = "refused"   // guard did not let it run
	Delegated Outcome = "delegated" // the agent was left to ask its user
	Recorded  Outcome = "recorded"  // a person approved, trusted or reset something
	Masked    Outcome = "masked"    // secrets in its output were masked
	Unmasked  Outcome = "unmasked"  // its output had secrets, and the agent allows no masking there
)

// An Entry is one line of the log.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Session string    `json:"session,omitempty"`
	// Via says how the action reached guard: "run", "hook claude", "mcp" and so on.
	Via     string `json:"via,omitempty"`
	Dir     string `json:"dir"`
	Project string `json:"project,omitempty"`
	// Action is the command line, or the tool or file operation in words.
	Action     string          `json:"action"`
	Args       json.RawMessage `json:"args,omitempty"`
	Decision   string          `json:"decision,omitempty"`
	Rule       string          `json:"rule,omitempty"`
	Reason     string          `json:"reason,omitempty"`
	Substitute string          `json:"substitute,omitempty"`
	Outcome    Outcome         `json:"outcome"`
	ApprovedBy string          `json:"approved_by,omitempty"`
	Code       string          `json:"code,omitempty"`
	Checkpoint string          `json:"checkpoint,omitempty"`
	Observed   *Observation    `json:"observed,omitempty"`
	// Secrets has the names of those in the action's output.
	Secrets []string `json:"secrets,omitempty"`
	// Remedy has the rules that would lift a question, or that a person has added. It holds no secret.
	Remedy string `json:"remedy,omitempty"`
}

// An Observation is the stricter decision of a rule that is only observed.
type Observation struct {
	Decision string `json:"decision"`
	Rule     string `json:"rule"`
	Reason   string `json:"reason,omitempty"`
}

// A Log is the audit log of one state folder.
type Log struct {
	dir      string
	rotateAt int64
}

// In returns the log of a state folder.
func In(stateDir string) Log {
	return Log{dir: stateDir, rotateAt: rotateAt}
}

func (l Log) path(generation int) string {
	if generation == 0 {
		return filepath.Join(l.dir, "audit.jsonl")
	}
	return filepath.Join(l.dir, fmt.Sprintf("audit.%d.jsonl", generation))
}

// Append timestamps, redacts and clips an entry, and writes it as one line. It does not fsync, because it runs
// for every action.
func (l Log) Append(entry Entry) error {
	entry.Version, entry.Time = version, time.Now().UTC().Truncate(time.Millisecond)
	entry.Action, entry.Args = scrub(entry.Action, textLimit), scrubArgs(entry.Args)
	for _, text := range []*string{&entry.Reason, &entry.Substitute} {
		*text = scrub(*text, textLimit)
	}
	for _, name := range []*string{&entry.Session, &entry.Dir, &entry.Project, &entry.Rule} {
		*name = scrub(*name, valueLimit)
	}
	if o := entry.Observed; o != nil {
		entry.Observed = &Observation{o.Decision, scrub(o.Rule, valueLimit), scrub(o.Reason, textLimit)}
	}

	unlock, err := state.Lock(filepath.Join(l.dir, "audit.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	if info, err := os.Stat(l.path(0)); err == nil && info.Size() >= l.rotateAt {
		if err := l.rotate(); err != nil {
			return err
		}
	}
	return state.AppendLine(l.path(0), entry.line())
}

func (l Log) rotate() error {
	for generation := generations - 1; generation > 0; generation-- {
		if err := system.Rename(l.path(generation-1), l.path(generation)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// ErrUnreadable is the error for a line that is damaged, or that a newer guard wrote.
var ErrUnreadable = errors.New("unreadable entry")

// Backward yields the entries from the newest to the oldest, reading the files lazily. It continues after an error.
func (l Log) Backward() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for generation := range generations {
			for line, err := range linesBackward(l.path(generation)) {
				var entry Entry
				if err == nil {
					entry, err = decode(line)
				}
				if !errors.Is(err, fs.ErrNotExist) && !yield(entry, err) {
					return
				}
			}
		}
	}
}

func decode(line []byte) (Entry, error) {
	var entry Entry
	if err := json.Unmarshal(line, &entry); err != nil {
		return Entry{}, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	if entry.Version != version {
		return Entry{}, fmt.Errorf("%w: it has format version %d, and this guard reads version %d", ErrUnreadable,
			entry.Version, version)
	}
	return entry, nil
}

func linesBackward(path string) iter.Seq2[[]byte, error] {
	const blockSize = 64 << 10
	return func(yield func([]byte, error) bool) {
		file, err := state.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		size, err := state.Size(file)
		if err != nil {
			yield(nil, err)
			return
		}
		var rest []byte // the end of a line that starts in an earlier block
		for offset := size; offset > 0; {
			block := make([]byte, min(blockSize, offset))
			offset -= int64(len(block))
			if _, err := file.ReadAt(block, offset); err != nil {
				yield(nil, err)
				return
			}
			lines := bytes.Split(append(block, rest...), []byte{'\n'})
			if offset > 0 {
				rest, lines = lines[0], lines[1:]
			}
			for _, line := range slices.Backward(lines) {
				if len(line) > 0 && !yield(line, nil) {
					return
				}
			}
		}
	}
}
