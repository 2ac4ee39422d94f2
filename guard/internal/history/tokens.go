package history

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/credential"
)

// batchBytes is about how much content is held in memory at once.
const batchBytes = 16 << 20

// FindTokens sets the Token of each change that brings one in. A token that the file had before, or that
// only moves with an unchanged file, is not brought in.
func (r *Repo) FindTokens(changes []Change) error {
	var ids []string
	existed := map[string]bool{}
	for _, change := range changes {
		if change.Content != "" {
			ids = append(ids, change.Content)
		} else if change.Commit == "" {
			existed[change.before[0]] = true
		}
	}
	suspects := map[string]string{}
	err := r.readBlobs(ids, func(id, content string) {
		if !existed[id] && credential.Find(content, "") != "" {
			suspects[id] = strings.Clone(content)
		}
	})
	for i, change := range changes {
		if content, found := suspects[change.Content]; found && err == nil {
			old := ""
			err = r.readBlobs(change.before, func(_, content string) { old += content })
			changes[i].Token = credential.Find(content, old)
		}
	}
	return err
}

// readBlobs visits the files with these ids, but for those that are missing or too large to search.
func (r *Repo) readBlobs(ids []string, visit func(id, content string)) error {
	if ids = slices.Compact(slices.Sorted(slices.Values(ids))); len(ids) == 0 {
		return nil
	}
	listing, err := r.WithLines(ids...).Run("cat-file", "--batch-check")
	if err != nil {
		return err
	}
	var batch []string
	total := 0
	for line := range strings.Lines(listing) {
		if id, size, ok := parseBlobHeader(line); ok && size <= credential.MaxFileBytes {
			batch, total = append(batch, id), total+size
		}
		if total >= batchBytes {
			if err := r.readBatch(batch, visit); err != nil {
				return err
			}
			batch, total = nil, 0
		}
	}
	return r.readBatch(batch, visit)
}

func (r *Repo) readBatch(ids []string, visit func(id, content string)) error {
	if len(ids) == 0 {
		return nil
	}
	out, err := r.WithLines(ids...).Run("cat-file", "--batch")
	for err == nil && out != "" {
		header, rest, _ := strings.Cut(out, "\n")
		id, size, ok := parseBlobHeader(header)
		if !ok || size >= len(rest) {
			return fmt.Errorf("cannot read git's answer %q", header)
		}
		visit(id, rest[:size])
		out = rest[size+1:]
	}
	return err
}

// parseBlobHeader reads a line of the form "ID blob SIZE".
func parseBlobHeader(line string) (id string, size int, ok bool) {
	id, digits, isBlob := strings.Cut(strings.TrimSpace(line), " blob ")
	size, err := strconv.Atoi(digits)
	return id, size, isBlob && err == nil
}
