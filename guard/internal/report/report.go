// Package report says what happened in a session, or in a span of time.
//
// [Build] joins a project's timeline, which has the prompts and what each action changed, with the audit log, which
// has every decision (sources.go, build.go, changes.go). Either may be missing. The result is written as text that is
// shortened until it fits one screen (text.go, rows.go), as JSON in full (json.go), or as a page with diffs (html.go).
//
// A report holds users' text redacted but not escaped: each writer escapes it. docs/report.md describes the output.
package report

import (
	"time"

	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/timeline"
)

const version = 1

// A Report is what happened. Its JSON form is a promise. It must be closed.
type Report struct {
	Version int    `json:"version"`
	Project string `json:"project"`
	// Sessions and Prompts are in the order of their start.
	Sessions []string  `json:"sessions"`
	Start    time.Time `json:"start,omitzero"`
	End      time.Time `json:"end,omitzero"`
	Prompts  []*Prompt `json:"prompts"`
	// Others is what changed meanwhile, and not by these sessions.
	Others    Changes    `json:"others"`
	Waiting   []Request  `json:"waiting"`
	Proposals []Proposal `json:"proposals,omitempty"`
	// Decisions and Rules count the actions that were judged.
	Decisions map[string]int `json:"decisions"`
	Rules     map[string]int `json:"rules"`
	// Notes say what the report lacks, and which sessions are stopped.
	Notes []string `json:"notes"`

	home string
	// since is set in the report of a span.
	since time.Time
	// contents is the timeline, open without its lock.
	contents *timeline.Timeline
}

// Close releases the timeline.
func (r *Report) Close() { r.contents.Close() }

// A Prompt is what a session did from one prompt to the next. One without text holds what came before any prompt.
type Prompt struct {
	Session string    `json:"session"`
	Time    time.Time `json:"time"`
	Text    string    `json:"text"`
	// Point is the one to which a rewind takes the prompt back. It is empty if nothing changed.
	Point string `json:"point,omitempty"`
	// Changes are the net changes of its actions, rewinds apart.
	Changes
	Actions []*Action   `json:"actions"`
	Saved   []Saved     `json:"saved"`
	Deleted []Deleted   `json:"deleted"`
	Refused []Objection `json:"refused"`
	// Asked are the actions that were left to the agent's own permission prompt, whose answer guard does not learn.
	Asked []Objection `json:"asked"`
	// Observed are the actions that rules which are only observed would have stopped, with those rules' decisions.
	Observed []Objection `json:"observed,omitempty"`
}

// Changes are changes to files and to git's history.
type Changes struct {
	Files []File `json:"files"`
	// Commits has the oldest first.
	Commits []Commit `json:"commits"`
	Pushes  []string `json:"pushes"`
	// Git names the branches, tags, stash lists, indexes and settings that changed, other than by a commit.
	Git []string `json:"git"`
}

// A File is a change to a file, a link or an empty folder.
type File struct {
	Path   string `json:"path"`
	Status Status `json:"status"`
	// Lines is nil if the file is binary, too large or not kept.
	Lines *Lines `json:"lines,omitempty"`

	change snapshot.Change
}

// A Status says how a file changed.
type Status string

// The statuses.
const (
	Created  Status = "created"
	Modified Status = "modified"
	Removed  Status = "deleted"
)

// Lines counts the lines of a change.
type Lines struct {
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

// A Commit is a commit that was made.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// An Action is one that has a point on the timeline.
type Action struct {
	Point string    `json:"point"`
	Time  time.Time `json:"time"`
	Text  string    `json:"text"`
	Changes
	// Irreversible lists its commands that no rewind takes back, such as one that publishes a package.
	Irreversible []string `json:"irreversible"`
	// Rewind is set if the action is itself a rewind.
	Rewind bool `json:"rewind,omitempty"`

	source *timeline.Point
	// label is the text as people are shown it.
	label string
	// asked is set if it was left to the agent's own prompt, and so may not have run.
	asked bool
}

// Saved is a checkpoint that still exists.
type Saved struct {
	Checkpoint string `json:"checkpoint"`
	Action     string `json:"action"`
	// Names are the first few of the Count things that it holds.
	Names []string `json:"names"`
	Count int      `json:"count"`
}

// Deleted is unsaved work that one action deleted or emptied, and that has not come back.
type Deleted struct {
	Action string   `json:"action"`
	Paths  []string `json:"paths"`
	// Point is the one that restores the paths. It is empty if the timeline could not hold them.
	Point string `json:"point,omitempty"`

	// names are the paths as they are on disk.
	names []string
}

// An Objection is an action that guard did not simply let run.
type Objection struct {
	Time     time.Time `json:"time"`
	Action   string    `json:"action"`
	Decision string    `json:"decision"`
	Rule     string    `json:"rule"`
	Reason   string    `json:"reason"`

	label, ruleLabel string
}

// A Request is a refused action that a person can still approve.
type Request struct {
	Code    string    `json:"code"`
	Action  string    `json:"action"`
	Expires time.Time `json:"expires"`
}
