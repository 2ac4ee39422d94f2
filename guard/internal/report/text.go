package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/guard/internal/display"
)

// A Screen is the room that a text report has. The zero value is that of a report which does not go to a terminal.
type Screen struct{ Columns, Lines int }

const (
	defaultColumns, defaultLines = 100, 40
	minColumns, minLines         = 72, 23
	maxColumns                   = 140
	labelWidth                   = 9
)

// Text returns the report as it fits a screen. Each prompt has its own rows while there is room, with shorter and
// shorter lists. After that it has one line, and the rows of all prompts come together below.
func (r *Report) Text(screen Screen) string {
	t := textWriter{Report: r, all: merge(r.Prompts)}
	t.columns = min(max(cmp.Or(screen.Columns, defaultColumns), minColumns), maxColumns)
	t.height = max(cmp.Or(screen.Lines, defaultLines), minLines)
	return strings.Join(t.layout(), "\n") + "\n"
}

type textWriter struct {
	*Report
	// all is the sum of the prompts.
	all             *Prompt
	columns, height int
}

func (t textWriter) layout() []string {
	if len(t.Prompts) == 0 {
		return append([]string{display.Line(t.nothing())}, mapped(t.Notes, display.Line)...)
	}
	for _, most := range []int{t.height, 8, 5, 3, 2, 1} {
		lines := t.header()
		for _, p := range t.Prompts {
			lines = append(append(lines, "", t.heading(p, "")), t.rowsOf(p, most)...)
		}
		if lines = append(lines, t.footer(max(most, 3))...); len(lines) <= t.height {
			return lines
		}
	}
	// The prompts get at least a third of the screen.
	var below []string
	room := 0
	for most := t.height / 4; most > 0 && room < min(len(t.Prompts), t.height/3); most-- {
		below = slices.Concat([]string{""}, t.rowsOf(t.all, most), t.footer(most))
		room = t.height - len(t.header()) - len(below) - 1
	}
	return slices.Concat(t.header(), []string{""}, t.headings(max(room, 1)), below)
}

func (t textWriter) header() []string {
	who := count(len(t.Sessions), "session")
	if len(t.Sessions) == 1 {
		who = "Session " + t.sessionName(t.Sessions[0])
	}
	totals := t.size()
	if tally := t.all.tally(); tally != nil {
		totals += ": " + strings.Join(tally, ", ")
	}
	return []string{t.line("", row{text: who + " in " + t.place() + ",", detail: t.period()}), t.line("", row{text: totals})}
}

// heading returns a prompt's first line. In a report of several sessions, it has the session's number.
func (t textWriter) heading(p *Prompt, tally string) string {
	start := t.clock(p.Time) + "  "
	if len(t.Sessions) > 1 {
		start += fmt.Sprintf("#%d  ", slices.Index(t.Sessions, p.Session)+1)
	}
	return t.line(start, row{text: p.title(), detail: tally, command: rewindLine(p.Point)})
}

// headings gives each of the latest prompts a line, and the earlier ones one together.
func (t textWriter) headings(room int) (lines []string) {
	tally := func(p *Prompt) string { return "[" + cmp.Or(strings.Join(p.tally(), ", "), "no changes") + "]" }
	prompts := t.Prompts
	if folded := len(prompts) - room + 1; folded > 1 {
		earlier := merge(prompts[:folded])
		r := row{text: count(folded, "earlier prompt"), detail: tally(earlier)}
		if len(t.Sessions) == 1 {
			r.command = rewindLine(earlier.Point)
		}
		lines, prompts = []string{t.line(t.clock(prompts[0].Time)+"  ", r)}, prompts[folded:]
	}
	for _, p := range prompts {
		lines = append(lines, t.heading(p, tally(p)))
	}
	return lines
}

// rowsOf returns the lines under a prompt, at most so many of each kind.
func (t textWriter) rowsOf(p *Prompt, most int) []string {
	lines := t.rows(fileRows(p.Files, most), most)
	for _, rows := range p.events() {
		lines = append(lines, t.rows(rows, most)...)
	}
	return lines
}

// fileRows gives each file a row if there is room. Otherwise the largest changes come first, and the last row is a list.
func fileRows(files []File, most int) (rows []row) {
	weight := func(f File) int { lines := sum([]File{f}); return lines.Added + lines.Removed }
	if len(files) > most {
		files = slices.Clone(files)
		slices.SortStableFunc(files, func(a, b File) int { return weight(b) - weight(a) })
	}
	for i, file := range files {
		if i == most-1 && len(files) > most {
			return append(rows, row{label: labelChanged, items: mapped(files[i:], File.summary)})
		}
		rows = append(rows, row{label: labelChanged, text: file.Path, detail: file.extent()})
	}
	return rows
}

// extent returns "+3 -1", or "+3 (new)".
func (f File) extent() string {
	lines := sum([]File{f}).String()
	switch f.Status {
	case Created:
		lines += " (new)"
	case Removed:
		lines += " (deleted)"
	case Modified:
	}
	return strings.TrimSpace(lines)
}

func (f File) summary() string { return strings.TrimSpace(f.Path + " " + f.extent()) }

// rows formats the latest rows of one kind, and says how many came before.
func (t textWriter) rows(rows []row, most int) (lines []string) {
	skipped := max(len(rows)-most, 0)
	for i, r := range rows[skipped:] {
		if i > 0 {
			r.label = ""
		}
		if i == 0 && skipped > 0 {
			r.detail = strings.TrimSpace(fmt.Sprintf("%s [and %d earlier]", r.detail, skipped))
		}
		lines = append(lines, t.line(fmt.Sprintf("  %-*s", labelWidth, r.label), r))
	}
	return lines
}

func (t textWriter) footer(most int) []string {
	var lines []string
	add := func(label string, items []string) {
		if len(items) > 0 {
			lines = append(lines, t.line(fmt.Sprintf("%-*s", labelWidth+2, label), row{items: items}))
		}
	}
	others := mapped(t.Others.Files, File.summary)
	if n := len(t.Others.Commits); n > 0 {
		others = slices.Insert(others, 0, count(n, "commit"))
	}
	add("by others", append(mapped(slices.Compact(slices.Clone(t.Others.Pushes)), func(to string) string { return "a push to " + to }), others...))
	if len(t.Sessions) > 1 {
		add("sessions", mapped(t.Sessions, func(id string) string {
			return fmt.Sprintf("#%d %s", slices.Index(t.Sessions, id)+1, t.sessionName(id))
		}))
	}
	if !t.since.IsZero() {
		counts := func(of map[string]int) []string {
			return mapped(byCount(of), func(key string) string { return fmt.Sprintf("%s %d", key, of[key]) })
		}
		add("decisions", counts(t.Decisions))
		add("rules", counts(t.Rules))
	}
	for _, line := range t.rows(mapped(t.Waiting, Request.row), most) {
		lines = append(lines, line[2:2+labelWidth]+"  "+line[2+labelWidth:])
	}
	for i, note := range t.Notes[:min(len(t.Notes), most)] {
		r := row{text: note}
		if i == most-1 && len(t.Notes) > most {
			r.detail = "[and " + count(len(t.Notes)-most, "more note") + "]"
		}
		lines = append(lines, t.line("", r))
	}
	if t.all.Point != "" && len(t.Prompts) > 1 {
		lines = append(lines, "A rewind also takes back the session's later prompts. For diffs: --html")
	}
	if lines == nil {
		return nil
	}
	return append([]string{""}, lines...)
}

// line escapes a row and fits it to the screen's width, after start and with its command at the right.
func (t textWriter) line(start string, r row) string {
	const shortestText = 20
	room := t.columns - width(start)
	if r.command != "" {
		room -= width(r.command) + 2
	}
	text, detail := display.Line(r.text), display.Line(r.detail)
	if r.items != nil {
		text = fitList(r.items, room)
	}
	if detail != "" {
		text = cut(text, max(room-width(detail)-1, shortestText)) + " " + detail
	}
	if text = cut(text, room); r.command == "" {
		return start + text
	}
	return start + text + strings.Repeat(" ", max(room-width(text), 0)+2) + display.Line(r.command)
}

// fitList escapes and joins as many items as fit, and counts the rest.
func fitList(items []string, room int) (text string) {
	rest := func(shown int) string {
		if shown == len(items) {
			return ""
		}
		return fmt.Sprintf(" and %d more", len(items)-shown)
	}
	text = cut(display.Line(items[0]), room-len(rest(1)))
	for i := 1; i < len(items); i++ {
		longer := text + ", " + display.Line(items[i])
		if width(longer+rest(i+1)) > room {
			return text + rest(i)
		}
		text = longer
	}
	return text
}

// cut shortens text to a width, and marks that it did.
func cut(text string, room int) string {
	if width(text) <= room {
		return text
	}
	used := 0
	for i, char := range text {
		if used += charWidth(char); used >= room {
			return text[:i] + "…"
		}
	}
	return text
}

func width(text string) (columns int) {
	for _, char := range text {
		columns += charWidth(char)
	}
	return columns
}

// charWidth estimates how many columns a terminal gives a character: two for East Asian scripts and emoji.
func charWidth(char rune) int {
	switch {
	case char < 0x300:
		return 1
	case unicode.Is(unicode.Mn, char):
		return 0
	case char >= 0x2e80 && char <= 0xd7a3, char >= 0xf900 && char <= 0xff60, char >= 0x1f000:
		return 2
	}
	return 1
}
