package session

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/state"
)

// maxNotes bounds the notes of a session whose agent never reports that a tool has run.
const maxNotes = 16

// A keptNote waits for the end of the tool call with that key.
type keptNote struct {
	Key  string `json:"key"`
	Text string `json:"text"`
}

func (s Store) notes(id string) state.Record[[]keptNote] {
	return state.Record[[]keptNote]{Path: s.path(id, ".notes"), Version: 1, NoSync: true}
}

// KeepNote stores a note about a tool call until TakeNotes asks for it.
func (s Store) KeepNote(id, key, text string) error {
	return s.notes(id).Update(func(notes *[]keptNote) error {
		if note := (keptNote{key, text}); !slices.Contains(*notes, note) {
			*notes = append((*notes)[max(0, len(*notes)+1-maxNotes):], note)
		}
		return nil
	})
}

// TakeNotes removes the notes about a tool call, and returns them, one a line.
func (s Store) TakeNotes(id, key string) (string, error) {
	if notes, err := s.notes(id).Read(); len(notes) == 0 {
		return "", err
	}
	var texts []string
	err := s.notes(id).Update(func(notes *[]keptNote) error {
		*notes = slices.DeleteFunc(*notes, func(note keptNote) bool {
			if note.Key == key {
				texts = append(texts, note.Text)
			}
			return note.Key == key
		})
		return nil
	})
	return strings.Join(texts, "\n"), err
}

// DropNotes removes all of a session's notes, even if their file is damaged.
func (s Store) DropNotes(id string) error {
	if _, err := os.Lstat(s.notes(id).Path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.notes(id).Remove()
}
