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
	labelWidth                   = 11
	shortestText                 = 20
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
	// The prompts get a third of the screen, if need be at the cost of blank lines.
	above, below := append(t.header(), ""), []string{}
	room := func() int { return t.height - len(above) - len(below) }
	for most := t.height / 8; most > 0; most-- {
		below = slices.Concat([]string{""}, t.rowsOf(t.all, most), t.footer(most))
		if room() >= min(len(t.Prompts), t.height/3) {
			break
		}
	}
	if room() < min(len(t.Prompts), 4) {
		above, below = t.header(), slices.DeleteFunc(below, func(line string) bool { return line == "" })
	}
	return slices.Concat(above, t.headings(max(room(), 2)), below)
}

func (t textWriter) header() []string {
	who := count(len(t.Sessions), "session")
	if len(t.Sessions) == 1 {
		who = "Session " + t.sessionName(t.Sessions[0])
	}
	totals := t.all.tally()
	if totals != nil {
		totals[0] = t.size() + ": " + totals[0]
	} else {
		totals = []string{t.size()}
	}
	return append([]string{t.line("", row{text: who + " in " + t.place() + ",", detail: t.period()})}, t.list("", totals, 2)...)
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
	label := func(text string) string { return fmt.Sprintf("%-*s", labelWidth, "  "+text) }
	lines := t.files(label(labelChanged), p.Files, most)
	for _, rows := range p.events() {
		if len(rows) > 0 {
			lines = append(lines, t.rows(label(rows[0].label), rows, most)...)
		}
	}
	return lines
}

// files gives each file a line if there is room. Otherwise it lists them, the largest change first.
func (t textWriter) files(start string, files []File, most int) (lines []string) {
	if len(files) > most {
		weight := func(f File) int { lines := sum([]File{f}); return lines.Added + lines.Removed }
		files = slices.SortedStableFunc(slices.Values(files), func(a, b File) int { return weight(b) - weight(a) })
		return t.list(start, mapped(files, File.summary), most)
	}
	for _, file := range files {
		lines, start = append(lines, t.line(start, row{text: file.Path, detail: file.extent()})), blank(start)
	}
	return lines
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

// rows formats the latest rows of one kind in at most so many lines, and says how many came before. If all fit
// anyway, a command that would crowd its text gets a line of its own.
func (t textWriter) rows(start string, rows []row, most int) (lines []string) {
	skipped := max(len(rows)-most, 0)
	for i, r := range rows[skipped:] {
		if i == 0 && skipped > 0 {
			r.detail = strings.TrimSpace(fmt.Sprintf("%s [and %d earlier]", r.detail, skipped))
		}
		room := t.columns - width(start) - width(r.command) - 2
		if r.command != "" && width(r.text) > room && (room < shortestText || room < 2*shortestText && 2*len(rows) <= most) {
			command := row{command: r.command}
			r.command = ""
			lines = append(lines, t.line(start, r), t.line("", command))
		} else {
			lines = append(lines, t.line(start, r))
		}
		start = blank(start)
	}
	return lines
}

func (t textWriter) footer(most int) []string {
	label := func(text string) string { return fmt.Sprintf("%-*s", labelWidth, text) }
	others := mapped(slices.Compact(slices.Clone(t.Others.Pushes)), func(to string) string { return "a push to " + to })
	if n := len(t.Others.Commits); n > 0 {
		others = append(others, count(n, "commit"))
	}
	lines := t.list(label("by others"), append(others, mapped(t.Others.Files, File.summary)...), min(most, 3))
	if len(t.Sessions) > 1 {
		numbered := func(id string) string {
			return fmt.Sprintf("#%d %s", slices.Index(t.Sessions, id)+1, t.sessionName(id))
		}
		lines = append(lines, t.list(label("sessions"), mapped(t.Sessions, numbered), most)...)
	}
	if !t.since.IsZero() {
		counts := func(of map[string]int) []string {
			return mapped(byCount(of), func(key string) string { return fmt.Sprintf("%s %d", t.ruleLabel(key), of[key]) })
		}
		lines = append(lines, t.list(label("decisions"), counts(t.Decisions), most)...)
		lines = append(lines, t.list(label("rules"), counts(t.Rules), most)...)
		observed := map[string]int{}
		for _, o := range t.all.Observed {
			observed[o.Rule]++
		}
		lines = append(lines, t.list(label("would stop"), counts(observed), most)...)
	}
	lines = append(lines, t.proposals(label, most)...)
	lines = append(lines, t.rows(label(labelWaiting), mapped(t.Waiting, Request.row), most)...)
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
	room := t.columns - width(start)
	if r.command != "" {
		room -= width(r.command) + 2
	}
	text, detail := display.Line(r.text), display.Line(r.detail)
	if r.items != nil {
		text, _ = fitList(r.items, room, true)
	}
	if detail != "" {
		text = cut(text, max(room-width(detail)-1, shortestText)) + " " + detail
	}
	if text = cut(text, room); r.command == "" {
		return start + text
	}
	return start + text + strings.Repeat(" ", max(room-width(text), 0)+2) + display.Line(r.command)
}

// list wraps items over at most so many lines, and counts those that do not fit.
func (t textWriter) list(start string, items []string, most int) (lines []string) {
	for len(items) > 0 && len(lines) < most {
		text, shown := fitList(items, t.columns-width(start), len(lines) == most-1)
		lines, items, start = append(lines, start+text), items[shown:], blank(start)
	}
	return lines
}

// fitList escapes and joins as many items as fit in a line. A last line counts the rest.
func fitList(items []string, room int, isLast bool) (text string, shown int) {
	end := func(shown int) string {
		switch {
		case shown == len(items):
			return ""
		case isLast:
			return fmt.Sprintf(" and %d more", len(items)-shown)
		}
		return ","
	}
	text = cut(display.Line(items[0]), room-len(end(1)))
	for shown = 1; shown < len(items); shown++ {
		longer := text + ", " + display.Line(items[shown])
		if width(longer+end(shown+1)) > room {
			break
		}
		text = longer
	}
	return text + end(shown), shown
}

func blank(text string) string { return strings.Repeat(" ", width(text)) }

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
