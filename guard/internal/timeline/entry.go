// Package timeline records what happens to a project, so that any change can be seen and taken back.
//
// A project's timeline is a log of entries. An entry marks a moment: before an action (a point), after it, at a
// prompt or at the end of a turn. It holds the changes that a scan found at that moment (package snapshot), each with
// its earlier and its later state, and with the points of the actions that were running and so may have made it
// (owners.go). A change with no owner is someone else's. There are no whole snapshots: an earlier state is the present
// with changes reversed, which package rewind does.
//
// git's state is recorded in three parts. Its small files, such as the index, are scanned like any others. Refs, HEAD
// and stashes are read from git when those files change (repos.go). Objects that no remote has are copied to an
// archive (archive.go). Nothing is written in the repository.
//
// Recording reads only the head file and the table, so its cost does not grow with the log. docs/timeline.md
// describes the stored format.
package timeline

import (
	"time"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
)

// A Kind says what moment an entry marks.
type Kind string

// The kinds. Entries of the first two are points.
const (
	BeforeAction Kind = "action"
	BeforeRewind Kind = "rewind"
	AfterAction  Kind = "end"
	Prompt       Kind = "prompt"
	TurnEnd      Kind = "turn-end"
	// Look is any other moment, such as that of a report.
	Look Kind = "look"
)

// An Entry is one line of the log.
type Entry struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Kind    Kind      `json:"kind"`
	// Serial counts the entries. One that was not committed shares it with the next.
	Serial int64 `json:"serial,omitempty"`
	// ID is a point's own id. An AfterAction entry has that of its action.
	ID      string `json:"id,omitempty"`
	Session string `json:"session,omitempty"`
	// Text is the action or the prompt, redacted and shortened.
	Text string `json:"text,omitempty"`
	// Checkpoint is the id of the checkpoint that was taken for the action.
	Checkpoint string `json:"checkpoint,omitempty"`
	// Irreversible lists the commands of the action that have an effect which the timeline does not cover.
	Irreversible []string `json:"irreversible,omitempty"`
	// Rewind is what a rewind set out to do, so that it can be finished.
	Rewind *Target `json:"rewind,omitempty"`
	// Unended lists, at a prompt, the actions that were declined or interrupted. They own none of the changes.
	Unended []string `json:"unended,omitempty"`
	// Merged counts the later points of the session that have been merged into this one, to save space.
	Merged int `json:"merged,omitempty"`

	// Changes and Repos were found at this moment, so they happened before it.
	Changes []Change     `json:"changes,omitempty"`
	Repos   []RepoChange `json:"repos,omitempty"`
}

// IsPoint reports whether a rewind can go back to the entry.
func (e *Entry) IsPoint() bool { return e.Kind == BeforeAction || e.Kind == BeforeRewind }

// A Target says what to take back: the changes of a session's actions from one point on.
type Target struct {
	Point string `json:"point"`
	// Names limit it to the files at and under them.
	Names []state.Text `json:"names,omitempty"`
	// All also takes back what others changed since the point.
	All bool `json:"all,omitempty"`
}

// A Change is a change to a path.
type Change struct {
	snapshot.Change
	// By has the points of the actions that may have made it, at most one for each session.
	By []string `json:"by,omitempty"`
}

// A RepoChange is a change to the refs, HEAD or stashes of one git folder.
type RepoChange struct {
	Repo state.Text  `json:"repo"`
	Refs []RefChange `json:"refs,omitempty"`
	// Stashes is set if the stash list changed.
	Stashes *StashChange `json:"stashes,omitempty"`
	// Staged is set if what is staged changed. The index itself is recorded as a file.
	Staged bool `json:"staged,omitempty"`
	// Commits are those that were made, the newest first. A long list is cut short.
	Commits []Commit `json:"commits,omitempty"`
	By      []string `json:"by,omitempty"`
}

// Head is the name of HEAD in a RefChange. Its values are the name of a branch, or a commit if it is detached.
const Head state.Text = "HEAD"

// A RefChange is the move of a ref. An empty side means that the ref does not exist.
type RefChange struct {
	Name state.Text `json:"name"`
	From state.Text `json:"from,omitempty"`
	To   state.Text `json:"to,omitempty"`
	// Pushed is set if a push moved this remote-tracking ref.
	Pushed bool `json:"pushed,omitempty"`
}

// A StashChange holds the stash list before and after, the newest entry first.
type StashChange struct {
	From []gitstate.Stash `json:"from,omitempty"`
	To   []gitstate.Stash `json:"to,omitempty"`
}

// A Commit is a commit with its redacted subject.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}
