package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
)

type logFilter struct {
	decisions                    []string
	rule, session, text, project string
	since                        time.Time
	observed                     bool
}

func (a *app) showLog(c *cli.Context) error {
	filter, err := a.parseLogFilter(c)
	if err != nil {
		return err
	}
	dir, err := a.inv.StateDir()
	if err != nil {
		return err
	}
	entries, err := a.latestEntries(audit.In(dir), filter, c.Int("lines"))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(a.stdout)
	for _, entry := range slices.Backward(entries) {
		if !c.Bool("json") {
			fmt.Fprintln(out, formatEntry(entry))
		} else if err := jsonLines(out).Encode(entry); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (a *app) parseLogFilter(c *cli.Context) (logFilter, error) {
	filter := logFilter{rule: c.String("rule"), session: c.String("session"), text: c.String("grep"), observed: c.Bool("observed")}
	for name := range strings.FieldsSeq(strings.ReplaceAll(c.String("decision"), ",", " ")) {
		if err := new(guard.Decision).UnmarshalText([]byte(name)); err != nil {
			return filter, fmt.Errorf("--decision: %w", err)
		}
		filter.decisions = append(filter.decisions, name)
	}
	if _, err := path.Match(filter.rule, ""); err != nil {
		return filter, fmt.Errorf("--rule: %w", err)
	}
	if since := c.String("since"); since != "" {
		var err error
		if filter.since, err = audit.ParseSince(since); err != nil {
			return filter, fmt.Errorf("--since: %w", err)
		}
	}
	if c.Bool("here") {
		_, ws, err := a.inv.Workspace()
		if err != nil {
			return filter, err
		}
		filter.project = ws.Root
	}
	return filter, atMost(0)(c)
}

// latestEntries returns up to limit entries that pass the filter, the newest first.
func (a *app) latestEntries(log audit.Log, f logFilter, limit int) ([]audit.Entry, error) {
	var entries []audit.Entry
	var skipped []error
	for entry, err := range log.Backward() {
		if errors.Is(err, audit.ErrUnreadable) {
			skipped = append(skipped, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		if entry.Time.Before(f.since) {
			break
		}
		if f.passes(entry) {
			if entries = append(entries, entry); len(entries) == limit {
				break
			}
		}
	}
	if len(skipped) > 0 {
		a.warn("skipped %s of the log: %v", display.Count(len(skipped), "line"), skipped[0])
	}
	return entries, nil
}

func (f logFilter) passes(entry audit.Entry) bool {
	if f.observed {
		if entry.Observed == nil {
			return false
		}
		entry.Decision, entry.Rule = entry.Observed.Decision, entry.Observed.Rule
	}
	ruleMatches, _ := path.Match(f.rule, entry.Rule)
	return (f.decisions == nil || slices.Contains(f.decisions, entry.Decision)) &&
		(f.rule == "" || ruleMatches || f.rule == entry.Rule) &&
		(f.session == "" || f.session == entry.Session) &&
		(f.project == "" || f.project == entry.Project) &&
		strings.Contains(entry.Action, f.text)
}

func formatEntry(entry audit.Entry) string {
	var notes []string
	for _, note := range [][2]string{
		{"rule", entry.Rule}, {"replaced by", entry.Substitute}, {"checkpoint", entry.Checkpoint},
		{"code", entry.Code}, {"approved by", entry.ApprovedBy}, {"secrets", strings.Join(entry.Secrets, " ")},
	} {
		if note[1] != "" {
			notes = append(notes, note[0]+" "+display.Clip(note[1], 120))
		}
	}
	if o := entry.Observed; o != nil {
		notes = append(notes, "observed: rule "+display.Clip(o.Rule, 120)+" would "+o.Decision)
	}
	line := fmt.Sprintf("%s  %-10s %-9s %s", entry.Time.Local().Format(time.DateTime),
		cmp.Or(entry.Decision, entry.Via), entry.Outcome, display.Clip(entry.Action, 200))
	if notes != nil {
		line += "  (" + strings.Join(notes, ", ") + ")"
	}
	return display.Line(line)
}
