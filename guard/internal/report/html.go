package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the page's template and style
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/mask"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/timeline"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// The bounds of a page. The latest prompts and actions are served first.
const (
	// maxListed and maxDiffed are about the bytes that its lists and its diffs take.
	maxListed, maxDiffed = 3 << 20, 3 << 20
	maxDiffs             = 2000
	// maxItems is the length of one list, and maxDiffLines that of one diff.
	maxItems, maxActions, maxDiffLines = 100, 1000, 500
	// maxString is the length of a command or of a line.
	maxString = 2000
)

// A Page is a report laid out for a browser. Its strings have been through package display, and the template
// escapes their markup.
type Page struct {
	Style                      template.CSS
	Policy                     string
	Place, Period, Size, Empty string
	Sessions, Notes            []string
	Tiles                      []tile
	Waiting                    []pageRow
	// Omitted counts the earlier prompts for which there is no room.
	Omitted          int
	Prompts          []*pagePrompt
	Others           *pageChanges
	Decisions, Rules []tile

	report *Report
	// listed is how much of maxListed is spent, and diffs are the files that may get one.
	listed int
	diffs  []*pageFile
}

// A tile is a number and what it counts.
type tile struct {
	Count int
	Label string
	Lines *Lines
	// Alert is set if the user should look.
	Alert bool
}

type pageRow struct{ Label, Text, Detail, Reason, Command string }

type pageChanges struct {
	Files []*pageFile
	// MoreFiles counts those that are left out.
	MoreFiles int
	Rows      []pageRow
}

type pagePrompt struct {
	pageChanges
	Time, Session, Text, Command string
	Actions                      []pageAction
	ActionCount                  string
	// MoreActions counts the earlier ones that are left out.
	MoreActions int
}

type pageAction struct {
	pageChanges
	Time, Text, Summary, Command string
	Lines                        Lines
}

type pageFile struct {
	File
	Diff []diffLine
	// Remark says what the diff does not.
	Remark string
}

type diffLine struct{ Class, Text string }

// Page lays the report out. It reads no content yet.
func (r *Report) Page() *Page {
	style := sha256.Sum256([]byte(pageStyle))
	page := &Page{
		Style: template.CSS(pageStyle), //nolint:gosec // it is our own file
		Policy: "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(style[:]) +
			"'; base-uri 'none'; form-action 'none'",
		Place: shown(r.place()), Notes: mapped(latest(r.Notes), shown), report: r,
	}
	if len(r.Prompts) == 0 {
		page.Empty = shown(r.nothing())
		return page
	}
	page.Period, page.Size, page.Tiles = r.period(), r.size(), tilesOf(merge(r.Prompts))
	page.Sessions = mapped(latest(r.Sessions), func(id string) string { return shown(r.sessionName(id)) })
	page.Waiting = page.rows(append(mapped(r.Waiting, Request.row), mapped(r.Proposals, Proposal.row)...))
	if others := page.changes(r.Others.Files, r.Others.gitRows()); others.Files != nil || others.Rows != nil {
		page.Others = &others
	}
	if !r.since.IsZero() {
		page.Decisions, page.Rules = countTiles(r.Decisions), countTiles(r.Rules)
	}
	for i, p := range slices.Backward(r.Prompts) {
		if page.listed > maxListed/2 {
			page.Omitted = i + 1
			break
		}
		page.Prompts = append(page.Prompts, page.prompt(p))
	}
	for i, p := range page.Prompts {
		page.addActions(p, r.Prompts[len(r.Prompts)-1-i].Actions)
	}
	slices.Reverse(page.Prompts)
	return page
}

func tilesOf(all *Prompt) []tile {
	noun := func(n int, noun string) string { _, word, _ := strings.Cut(count(n, noun), " "); return word }
	return []tile{
		{Count: len(all.Files), Label: noun(len(all.Files), "file"), Lines: new(sum(all.Files))},
		{Count: len(all.Commits), Label: noun(len(all.Commits), "commit")},
		{Count: len(all.Pushes), Label: noun(len(all.Pushes), "push")},
		{Count: len(all.Saved), Label: "saved first"},
		{Count: all.deletedFiles(), Label: "unsaved deleted", Alert: len(all.Deleted) > 0},
		{Count: len(all.Refused), Label: "refused", Alert: len(all.Refused) > 0},
	}
}

func countTiles(counts map[string]int) []tile {
	keys := byCount(counts)
	return mapped(keys[:min(len(keys), maxItems)], func(key string) tile { return tile{Count: counts[key], Label: shown(key)} })
}

func latest[T any](items []T) []T { return items[max(len(items)-maxItems, 0):] }

// shown returns users' text as one line of bounded length.
func shown(text string) string { return display.Line(display.Clip(text, maxString)) }

// cost estimates the bytes that an element with these texts takes.
func cost(markup int, texts ...string) int {
	for _, text := range texts {
		markup += len(template.HTMLEscapeString(text)) + strings.Count(text, "+")*len("&#43")
	}
	return markup
}

func (page *Page) prompt(p *Prompt) *pagePrompt {
	laid := &pagePrompt{
		pageChanges: page.changes(p.Files, p.events()), Time: page.report.clock(p.Time), Text: display.Text(p.Text),
		Command: rewindLine(p.Point), ActionCount: count(len(p.Actions), "recorded action"),
	}
	if len(page.report.Sessions) > 1 {
		laid.Session = shown(page.report.sessionName(p.Session))
	}
	page.listed += cost(400, laid.Text, laid.Session)
	return laid
}

func (page *Page) addActions(to *pagePrompt, actions []*Action) {
	for i, a := range slices.Backward(actions) {
		if page.listed > maxListed || len(to.Actions) == maxActions {
			to.MoreActions = i + 1
			break
		}
		laid := pageAction{
			pageChanges: page.changes(a.Files, a.gitRows()), Time: a.Time.Local().Format(time.TimeOnly),
			Text: shown(a.label), Command: rewindLine(a.Point), Lines: sum(a.Files),
		}
		if len(a.Files) > 0 {
			laid.Summary = count(len(a.Files), "file")
		} else if len(laid.Rows) > 0 {
			laid.Summary = laid.Rows[len(laid.Rows)-1].Label
		}
		for _, file := range laid.Files {
			if file.Remark = noRoom; len(page.diffs) < maxDiffs {
				page.diffs = append(page.diffs, file)
			}
		}
		page.listed += cost(400, laid.Text) + len(laid.Files)*cost(100, noRoom)
		to.Actions = append(to.Actions, laid)
	}
	slices.Reverse(to.Actions)
}

const noRoom = "Not shown: the page is full. See guard rewind --diff."

func (page *Page) changes(files []File, kinds [][]row) (laid pageChanges) {
	laid.MoreFiles = max(len(files)-maxItems, 0)
	for _, file := range files[:len(files)-laid.MoreFiles] {
		file.Path = shown(file.Path)
		page.listed += cost(200, file.Path)
		laid.Files = append(laid.Files, &pageFile{File: file})
	}
	for _, rows := range kinds {
		laid.Rows = append(laid.Rows, page.rows(rows)...)
	}
	return laid
}

func (page *Page) rows(rows []row) (laid []pageRow) {
	if skipped := len(rows) - maxItems; skipped > 0 {
		laid = []pageRow{{Label: rows[0].label, Detail: count(skipped, "earlier one") + " left out"}}
	}
	for _, r := range latest(rows) {
		text := shown(r.text + strings.Join(r.items, ", "))
		page.listed += cost(200, text, shown(r.detail), shown(r.reason), r.command)
		laid = append(laid, pageRow{r.label, text, shown(r.detail), shown(r.reason), shown(r.command)})
	}
	return laid
}

// Reads returns the absolute paths of the files whose lines the page would show.
func (page *Page) Reads() (paths []string) {
	seen := map[state.Text]bool{}
	for _, file := range page.diffs {
		if name := file.change.Path; hasFile(file.change) && !seen[name] {
			seen[name], paths = true, append(paths, page.report.contents.Abs(name))
		}
	}
	return paths
}

func hasFile(c snapshot.Change) bool {
	return c.From.Kind == snapshot.File || c.To.Kind == snapshot.File
}

// Render returns the page. It shows no lines of a file that is not readable, nor of one that had the same content.
// It hides the given secrets in the others.
func (page *Page) Render(readable map[string]bool, secrets *mask.Masker) ([]byte, error) {
	contents, secret := page.report.contents, map[content.ID]bool{}
	isKept := func(c snapshot.Change) bool { return hasFile(c) && !readable[contents.Abs(c.Path)] }
	for _, file := range page.diffs {
		for _, node := range []snapshot.Node{file.change.From, file.change.To} {
			if node.Size > 0 && node.Kind == snapshot.File && isKept(file.change) {
				secret[node.Content] = true
			}
		}
	}
	room := maxDiffed
	for _, file := range page.diffs {
		switch c := file.change; {
		case isKept(c):
			file.Remark = "Not shown: the policy keeps this file from being read."
		case secret[c.From.Content] || secret[c.To.Content]:
			file.Remark = "Not shown: it is a copy of a file that the policy keeps from being read."
		case room > 0:
			room -= file.addDiff(contents, secrets)
		}
	}
	parsed, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, page)
	return out.Bytes(), err
}

// addDiff fills in a file's diff, and returns its cost.
func (file *pageFile) addDiff(contents *timeline.Timeline, secrets *mask.Masker) (spent int) {
	diff, err := contents.Diff(file.change, "", "")
	if err != nil {
		file.Remark = "Not shown: " + shown(err.Error()) + "."
		return 0
	}
	const headerLines = 2
	lines := strings.Split(strings.TrimSuffix(secrets.Hide(diff), "\n"), "\n")
	lines = lines[min(headerLines, len(lines)):]
	for _, line := range lines {
		if len(file.Diff) == maxDiffLines || spent > maxDiffed/16 {
			break
		}
		line = display.Clip(line, maxString)
		file.Diff, spent = append(file.Diff, diffLine{classOf(line), line}), spent+cost(32, line)
	}
	switch c := file.change; {
	case len(file.Diff) < len(lines):
		file.Remark = count(len(lines)-len(file.Diff), "more line") + " left out."
	case file.Status == Modified && (c.From.Kind != c.To.Kind || c.From.Perm != c.To.Perm),
		c.From.Kind == snapshot.Link || c.To.Kind == snapshot.Link:
		file.Remark = timeline.Describe(c)
	case file.Status == Modified && len(lines) == 0:
		file.Remark = "Only redacted text or line endings changed."
	default:
		file.Remark = ""
	}
	return spent
}

func classOf(line string) string {
	switch {
	case strings.HasPrefix(line, "+"):
		return "add"
	case strings.HasPrefix(line, "-"):
		return "del"
	case strings.HasPrefix(line, " "):
		return "same"
	}
	return "hunk"
}

// IsPage reports whether a file starts as the pages of guard report do.
func IsPage(path string) bool {
	file, err := state.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	want, _, _ := strings.Cut(pageTemplate, "{{")
	start := make([]byte, len(want))
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == want
}
