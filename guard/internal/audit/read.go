package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"

	"github.com/progent-guard/guard/guard/internal/state"
)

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
		info, err := file.Stat()
		if err != nil {
			yield(nil, err)
			return
		}
		var rest []byte // the end of a line that starts in an earlier block
		for offset := info.Size(); offset > 0; {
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
			for i := len(lines) - 1; i >= 0; i-- {
				if len(lines[i]) > 0 && !yield(lines[i], nil) {
					return
				}
			}
		}
	}
}
