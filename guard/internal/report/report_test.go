package report

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
)

// randomReport has up to so many prompts, and hostile text in every field that a user controls.
func randomReport(random *rand.Rand, prompts, longest int) *Report {
	pieces := []string{"word ", "<script>", `"'&+`, "\x1b[2J", "\u202e", "\u009b", "\n", "\xff", "日本", "\U000e0041"}
	text := func() string {
		var out strings.Builder
		for range 1 + random.IntN(longest) {
			out.WriteString(pieces[random.IntN(len(pieces))])
		}
		return out.String()
	}
	some := func() int { return random.IntN(2) * random.IntN(12) }
	r := &Report{Project: "/" + text(), Sessions: []string{text(), text()}[:1+random.IntN(2)], Start: time.Unix(1e9, 0)}
	r.End = r.Start.Add(time.Duration(random.IntN(48)) * time.Hour)
	r.since, r.Decisions, r.Rules = r.Start, map[string]int{"ask": 1}, map[string]int{}
	changes := func() (c Changes) {
		for range some() {
			c.Files = append(c.Files, File{Path: text(), Status: Created, Lines: &Lines{Added: random.IntN(9999)}})
			c.Commits, c.Pushes, c.Git = append(c.Commits, Commit{"c8c11ca", text()}), append(c.Pushes, text()), append(c.Git, text())
		}
		return c
	}
	r.Others = changes()
	for i := range some() {
		r.Waiting = append(r.Waiting, Request{Code: fmt.Sprintf("%04x", i), Action: text()})
		r.Rules[text()], r.Notes = i, append(r.Notes, text())
	}
	for i := range 1 + random.IntN(prompts) {
		p := &Prompt{Session: r.Sessions[0], Text: text(), Point: fmt.Sprintf("%06x", i), Changes: changes()}
		for range some() {
			names := []string{text()}
			p.Actions = append(p.Actions, &Action{Point: p.Point, label: text(), Irreversible: names, Rewind: true, Text: text()})
			p.Saved = append(p.Saved, Saved{"c43ee6", text(), names, 5})
			p.Deleted = append(p.Deleted, Deleted{text(), names, p.Point, names})
			p.Refused = append(p.Refused, Objection{label: text(), Rule: text(), Reason: text()})
			p.Asked = p.Refused
		}
		r.Prompts = append(r.Prompts, p)
	}
	return r
}

func TestTextFitsTheScreen(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := randomReport(random, 1+int(seed%40), 1+int(seed%7*4))
		screen := Screen{Columns: minColumns + random.IntN(60), Lines: minLines + random.IntN(2)*random.IntN(50)}
		text := r.Text(screen)
		if lines := strings.Count(text, "\n"); lines > screen.Lines {
			t.Fatalf("seed %d: %d lines on %v:\n%s", seed, lines, screen, text)
		}
		for line := range strings.SplitSeq(text, "\n") {
			if width(line) > screen.Columns || display.Line(line) != line {
				t.Fatalf("seed %d: on %v: %q", seed, screen, line)
			}
		}
		wanted := []string{rewindLine(r.Prompts[len(r.Prompts)-1].Point)}
		if len(r.Waiting) > 0 {
			wanted = append(wanted, "guard approve "+r.Waiting[len(r.Waiting)-1].Code)
		}
		for _, command := range wanted {
			if !strings.Contains(text, command) {
				t.Fatalf("seed %d: no %s in\n%s", seed, command, text)
			}
		}
	}
}

func TestJSONKeepsTextAndIsSafeOnATerminal(t *testing.T) {
	const text = "a\x1b[2J\u202e\u009b\U000e0041\x7f<日本>"
	line, err := (&Report{Prompts: []*Prompt{{Text: text}}}).JSON()
	var read Report
	if err != nil || json.Unmarshal([]byte(line), &read) != nil || read.Prompts[0].Text != text || display.Text(line) != line {
		t.Errorf("%q, %v", line, err)
	}
}

func TestPageIsBoundedAndHoldsNoMarkupOfUsers(t *testing.T) {
	for seed, prompts := range []int{5, 400} {
		page := randomReport(rand.New(rand.NewPCG(uint64(seed), 1)), prompts, 100).Page()
		html, err := page.Render(nil, nil)
		switch {
		case err != nil:
			t.Fatal(err)
		case len(html) > maxListed+maxListed/4 || prompts > 100 && page.Omitted == 0:
			t.Errorf("%d bytes, with %d prompts left out", len(html), page.Omitted)
		case regexp.MustCompile(`<script|"'`).Match(html) || display.Text(string(html)) != string(html):
			t.Errorf("seed %d: users' text is not escaped", seed)
		}
	}
}

func TestLinesAreCountedAsGitDoes(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 2))
		var texts [2]string
		for range random.IntN(1 + int(seed*seed)) {
			line := fmt.Sprintln(random.IntN(300))
			if sides := random.IntN(6); sides < 2 {
				texts[sides] += line
			} else {
				texts[0], texts[1] = texts[0]+line, texts[1]+line
			}
		}
		dir := t.TempDir()
		for i, name := range []string{"a", "b"} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(texts[i]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		// git exits with 1 for a difference, and prints nothing without one.
		out, _ := exec.Command("git", "-C", dir, "diff", "--no-index", "--minimal", "--numstat", "a", "b").Output()
		var want Lines
		_, _ = fmt.Sscan(string(out), &want.Added, &want.Removed)
		if got := countLines(texts[0], texts[1]); got != want {
			t.Errorf("seed %d: %v, and git has %v", seed, got, want)
		}
	}
}
