package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/approval"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/checkpoint"
	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/timeline"
	"github.com/progent-guard/guard/shellparse"
)

// A builder is one call of [Build].
type builder struct {
	Query
	*Report
	log       timeline.Log
	decisions []audit.Entry
	// prompts has all the prompts of each session, also those before the span.
	prompts map[string][]*Prompt
	// counted remembers the lines between two contents.
	counted map[[2]content.ID]*Lines
}

// Build makes a report. It first records what has changed since the timeline's last entry, if it can.
func Build(query Query) (*Report, error) {
	b := &builder{Query: query, prompts: map[string][]*Prompt{}, counted: map[[2]content.ID]*Lines{}}
	b.Report = &Report{
		Version: version, Project: query.Workspace.Root, Sessions: []string{}, Prompts: []*Prompt{}, Waiting: []Request{},
		Decisions: map[string]int{}, Rules: map[string]int{}, Notes: []string{},
		home: query.Workspace.Home, since: query.Since,
	}
	if err := b.readTimeline(); err != nil {
		return nil, err
	}
	if err := cmp.Or(b.readDecisions(), b.chooseSession()); err != nil {
		b.Close()
		return nil, err
	}
	b.addPrompts()
	b.addActions()
	b.addDecisions()
	slices.SortStableFunc(b.Prompts, func(p, q *Prompt) int { return p.Time.Compare(q.Time) })
	for _, p := range b.Prompts {
		if !slices.Contains(b.Sessions, p.Session) {
			b.Sessions = append(b.Sessions, p.Session)
		}
	}
	b.addChanges()
	b.addDeleted()
	b.addWaiting()
	b.addProposals()
	b.noteGaps()
	return b.Report, nil
}

func (b *builder) note(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

func newPrompt(session string, moment time.Time, text string) *Prompt {
	return &Prompt{
		Session: session, Time: moment, Text: text,
		Actions: []*Action{}, Saved: []Saved{}, Deleted: []Deleted{}, Refused: []Objection{}, Asked: []Objection{},
	}
}

func (b *builder) addPrompts() {
	for _, entry := range b.log {
		if entry.Kind != timeline.Prompt {
			continue
		}
		p := newPrompt(entry.Session, entry.Time, entry.Text)
		b.prompts[p.Session] = append(b.prompts[p.Session], p)
		if b.covers(p.Session, p.Time) {
			b.include(p, p.Time)
		}
	}
}

// promptAt returns the prompt that a session was working on at a moment, and includes both in the report.
func (b *builder) promptAt(session string, moment time.Time) *Prompt {
	prompts := b.prompts[session]
	at := len(prompts) - 1
	for at >= 0 && prompts[at].Time.After(moment) {
		at--
	}
	if at < 0 {
		if len(prompts) == 0 || prompts[0].Text != "" {
			prompts = slices.Insert(prompts, 0, newPrompt(session, moment, ""))
			b.prompts[session] = prompts
		}
		at, prompts[0].Time = 0, moment
	}
	b.include(prompts[at], moment)
	return prompts[at]
}

func (b *builder) include(p *Prompt, moment time.Time) {
	if !slices.Contains(b.Prompts, p) {
		b.Prompts = append(b.Prompts, p)
	}
	if b.Start.IsZero() || moment.Before(b.Start) {
		b.Start = moment
	}
	if moment.After(b.End) {
		b.End = moment
	}
}

func (b *builder) addActions() {
	for _, point := range b.log.Points() {
		if !b.covers(point.Session, point.Time) {
			continue
		}
		action := &Action{
			Point: point.ID, Time: point.Time, Text: point.Text, Irreversible: append([]string{}, point.Irreversible...),
			Rewind: point.Kind == timeline.BeforeRewind, source: point,
		}
		if point.Merged > 0 {
			action.Text += " (and " + count(point.Merged, "later action") + ")"
		}
		if point.Interrupted {
			action.Text += " (interrupted)"
		}
		action.label = b.labelOf(action.Text)
		p := b.promptAt(point.Session, point.Time)
		p.Actions = append(p.Actions, action)
	}
}

func (b *builder) addDecisions() {
	checkpoints := map[string]checkpoint.Checkpoint{}
	stored, err := checkpoint.NewStore(b.StateDir, b.Limits).List(b.Workspace)
	if err != nil {
		b.note("The checkpoints cannot be listed: %v", err)
	}
	for _, c := range stored {
		checkpoints[c.ID] = c
	}
	for _, entry := range b.decisions {
		if !b.covers(entry.Session, entry.Time) {
			continue
		}
		p := b.promptAt(entry.Session, entry.Time)
		b.Decisions[entry.Decision]++
		if entry.Rule != "" {
			b.Rules[entry.Rule]++
		}
		objection := Objection{entry.Time, entry.Action, entry.Decision, entry.Rule, entry.Reason, b.labelOf(entry.Action), b.ruleLabel(entry.Rule)}
		if o := entry.Observed; o != nil {
			p.Observed = append(p.Observed, Objection{entry.Time, entry.Action, o.Decision, o.Rule, o.Reason, objection.label, b.ruleLabel(o.Rule)})
		}
		switch entry.Outcome {
		case audit.Refused:
			p.Refused = append(p.Refused, objection)
		case audit.Delegated:
			p.Asked = append(p.Asked, objection)
			p.markAsked(entry)
		case audit.Admitted, audit.Recorded, audit.Masked, audit.Unmasked:
		}
		if c, exists := checkpoints[entry.Checkpoint]; exists {
			delete(checkpoints, c.ID)
			if summary, err := c.Summary(); err != nil {
				b.note("Checkpoint %s cannot be read: %v", c.ID, err)
			} else {
				p.Saved = append(p.Saved, Saved{c.ID, entry.Action, mapped(summary.Names, pathText), summary.Count})
			}
		}
	}
}

// markAsked marks the action of a decision. Its point is recorded just before, with the text clipped shorter.
func (p *Prompt) markAsked(decision audit.Entry) {
	const compared = 100
	for _, a := range slices.Backward(p.Actions) {
		if !a.Time.After(decision.Time) {
			a.asked = a.asked || strings.HasPrefix(decision.Action, a.Text[:min(len(a.Text), compared)])
			return
		}
	}
}

func (r *Report) ruleLabel(rule string) string {
	return phrase.ShortenPolicy(r.Project, rule)
}

// labelOf shortens the absolute paths in the text of a file tool's call, such as "edit /home/me/shop/a.py".
func (b *builder) labelOf(action string) string {
	op, _, _ := strings.Cut(action, " ")
	switch shellparse.Op(op) {
	case shellparse.OpRead, shellparse.OpSearch, shellparse.OpWrite, shellparse.OpEdit, shellparse.OpDelete, shellparse.OpMove:
		return strings.ReplaceAll(action, " "+b.Project+string(filepath.Separator), " ")
	}
	return action
}

// addWaiting adds what only a person can move on: the codes that wait, and the sessions that are stopped.
func (b *builder) addWaiting() {
	requests, err := approval.In(b.StateDir).Waiting()
	if err != nil {
		b.note("The codes that wait cannot be read: %v", err)
	}
	for _, request := range requests {
		if slices.Contains(b.Sessions, request.Session) {
			b.Waiting = append(b.Waiting, Request{request.Code, request.Action, request.Expires.UTC().Truncate(time.Second)})
		}
	}
	for _, id := range b.Sessions {
		if s, err := session.In(b.StateDir).Read(id); err == nil && s.Stopped != nil {
			b.note("Stopped by rule %s. To resume: %s", s.Stopped.Rule, shellparse.Quote([]string{"guard", "session", "reset", id}))
		}
	}
}

// mapped returns a list, never nil, with the result of convert for each item.
func mapped[T, U any](items []T, convert func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = convert(item)
	}
	return results
}
