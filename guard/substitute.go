package guard

import (
	"cmp"
	"slices"
	"strings"
)

// A rewrite replaces the bytes of the line from start to end with text.
type rewrite struct {
	start, end     int
	text, replaced string
	finding        Finding
}

// substitute makes the replacements that the findings call for, and judges the new line.
// The replaced commands stay among the findings, since a rule may also ask about one of them.
func (ev *evaluation) substitute() error {
	rewrites := ev.planRewrites()
	if len(rewrites) == 0 || strictest(ev.Effects) >= Deny {
		return nil
	}
	line, done := ev.action.line(), 0
	var rewritten strings.Builder
	var replaced []Finding
	for _, s := range rewrites {
		replaced = append(replaced, s.finding)
		if s.start < done {
			continue // a later iteration of a loop, or a command inside one that is replaced
		}
		rewritten.WriteString(line[done:s.start] + s.text)
		s.replaced, done = line[s.start:s.end], s.end
		ev.rewrites = append(ev.rewrites, s)
	}
	ev.Substitute = rewritten.String() + line[done:]
	findings, err := ev.findings(ev.Substitute, nil)
	for i := range findings {
		if text, ok := findings[i].replacement(); ok {
			findings[i].denyInFavourOf(text)
		}
	}
	ev.Effects = append(replaced, findings...)
	return err
}

// planRewrites returns the replacements in the order of the line. It denies those that cannot be made.
func (ev *evaluation) planRewrites() []rewrite {
	var rewrites []rewrite
	for i := range ev.Effects {
		f := &ev.Effects[i]
		text, ok := f.replacement()
		if !ok {
			continue
		}
		start, end, ok := f.Command.Span()
		if !ok || !f.inCommand || ev.action.NoRewrite || ev.runsAsAnother(start, end, text) {
			f.denyInFavourOf(text)
			continue
		}
		rewrites = append(rewrites, rewrite{start: start, end: end, text: text, finding: *f})
	}
	slices.SortStableFunc(rewrites, func(a, b rewrite) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return rewrites
}

// runsAsAnother reports whether the same span of the line also runs as a command that needs a
// different replacement, or none. That happens in loops and functions.
func (ev *evaluation) runsAsAnother(start, end int, text string) bool {
	return slices.ContainsFunc(ev.Effects, func(other Finding) bool {
		if other.Command == nil {
			return false
		}
		if from, to, _ := other.Command.Span(); from != start || to != end {
			return false
		}
		otherText, _ := other.replacement()
		return otherText != text
	})
}

// replacement returns the command to run in place of this one. If a rule calls for a
// substitute that cannot be built, it changes the finding's decision to Ask.
func (f *Finding) replacement() (text string, ok bool) {
	if f.result.With == "" || f.Decision >= Deny {
		return "", false
	}
	if f.Command != nil {
		text, ok = f.Command.Substitute(f.result.With, f.result.Words)
	}
	if !ok {
		f.Decision = Ask
	}
	return text, ok
}

func (f *Finding) denyInFavourOf(text string) {
	f.Decision, f.Reason = Deny, joinSentences(f.result.Reason, "Run this instead: "+text)
}
