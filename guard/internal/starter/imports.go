package starter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/permissions"
	"github.com/progent-guard/guard/internal/credential"
	"github.com/progent-guard/guard/rules"
)

// A Linter returns the problems of a policy's text in the project.
type Linter func(text string) ([]rules.Problem, error)

// An Import is what became of the agents' own rules.
type Import struct {
	// Files had rules that were carried over. Count says how many, and Approves whether any needs trust.
	Files    []string
	Count    int
	Approves bool
	// Skipped has a line for each rule that was not, with the reason. It is safe to show on a terminal.
	Skipped []string

	lint Linter
	kept []translation
}

// importRules carries over the rules that pass the linter: each alone with examples, and then all beside the draft's own.
func importRules(found []permissions.Rule, draft string, lint Linter) *Import {
	im := &Import{lint: lint}
	for _, r := range found {
		if r.Problem == "" {
			r.Problem = im.add(r)
		}
		if r.Problem != "" {
			im.skip(r, r.Problem)
		}
	}
	im.Count = len(im.kept)
	im.prioritize()
	im.dropShadowed(draft)
	im.dropDoubtful(draft)
	for _, t := range im.kept {
		if im.Approves = im.Approves || t.Decision == rules.Allow; !slices.Contains(im.Files, t.File) {
			im.Files = append(im.Files, t.File)
		}
	}
	return im
}

func (im *Import) skip(r permissions.Rule, problem string) {
	im.Skipped = append(im.Skipped, display.Line(audit.Redact(fmt.Sprintf("%s: %s: %s", r.File, display.Clip(r.Text, 200), problem))))
}

// add keeps the first translation that works, or says why none does.
func (im *Import) add(r permissions.Rule) string {
	if credential.Find(r.Text, "") != "" {
		return "it holds a credential"
	}
	ways, problem := translate(r)
	for _, way := range ways {
		problems, err := im.lint(way.toml("imported") + way.checks)
		at := slices.IndexFunc(problems, func(p rules.Problem) bool { return !p.Warning })
		switch {
		case err != nil:
			problem = "a policy cannot hold this pattern"
		case at < 0:
			im.kept = append(im.kept, way)
			return ""
		case problems[at].Check == "example":
			problem = "no rule matches just that command"
		default:
			problem = problems[at].Message
		}
	}
	return problem
}

// prioritize puts stricter rules first, but for the exceptions that an agent with ordered rules makes to its own.
func (im *Import) prioritize() {
	ordered := make([]int, len(im.kept))
	for i := range ordered {
		ordered[i] = i
	}
	slices.SortStableFunc(ordered, func(a, b int) int { return im.kept[a].Rank - im.kept[b].Rank })
	// A rule's level counts the exceptions within exceptions that lead to it.
	levels := make([]int, len(im.kept))
	for n, i := range ordered {
		for _, earlier := range ordered[:n] {
			if t, other := im.kept[i], im.kept[earlier]; other.Agent == t.Agent && other.Rank > 0 && t.mayOverlap(other) {
				levels[i] = max(levels[i], levels[earlier])
				if other.Decision > t.Decision && other.Rank < t.Rank {
					levels[i] = max(levels[i], levels[earlier]+1)
				}
			}
		}
	}
	strictness := []rules.Decision{rules.Allow, rules.Ask, rules.Deny}
	for i, t := range im.kept {
		level := levels[i]
		for n, other := range im.kept {
			if t.Decision > other.Decision && (t.Agent != other.Agent || t.Rank == 0) && t.mayOverlap(other) {
				level = max(level, levels[n]) // one agent's exception does not lift another's restriction
			}
		}
		im.kept[i].priority = level*len(strictness) + slices.Index(strictness, t.Decision)
	}
}

// mayOverlap is false only for rules of different kinds, or for different programs.
func (t translation) mayOverlap(other translation) bool {
	program := func(t translation) string { return strings.Fields(t.match)[0] }
	return t.Kind == other.Kind &&
		(t.Kind != permissions.Command || program(t) == program(other) || strings.Contains(program(t)+program(other), "*"))
}

// dropShadowed leaves out the rules that never decide. One that only repeats another still counts as carried over.
func (im *Import) dropShadowed(draft string) {
	for i, t := range im.kept {
		// The linter compares only rules that are alike but for what they match and decide.
		draft += "\n" + strings.Replace(t.toml(strconv.Itoa(i)), approves, "", 1)
	}
	problems, err := im.lint(draft)
	var kept []translation
	for i, t := range im.kept {
		at := slices.IndexFunc(problems, func(p rules.Problem) bool { return p.Rule == strconv.Itoa(i) && p.Check == "shadowed" })
		switch {
		case err != nil:
			im.Count--
			im.skip(t.Rule, "there are more rules than a policy can hold")
		case at < 0:
			kept = append(kept, t)
		case !problems[at].Warning:
			im.Count--
			im.skip(t.Rule, "another rule decides all that it matches")
		}
	}
	im.kept = kept
}

// dropDoubtful leaves out the rules that the linter warns of, so that the new policy passes `guard lint --strict`.
// Of two that overlap, the milder one goes.
func (im *Import) dropDoubtful(draft string) {
	text := draft
	for i, t := range im.kept {
		text += "\n" + t.toml(strconv.Itoa(i)) + t.reach()
	}
	problems, _ := im.lint(text) // dropShadowed has dealt with a draft that does not load
	doubts := map[int]string{}
	for _, p := range problems {
		at, err := strconv.Atoi(p.Rule)
		if err != nil {
			continue
		}
		if p.Check != "overlap" && p.Check != "shadowed" {
			doubts[at] = p.Message
			continue
		}
		for i, first := range im.kept {
			if first.Decision < im.kept[at].Decision && strings.Contains(p.Message, fmt.Sprintf(" but %d says ", i)) {
				at = i
			}
		}
		doubts[at] = "a rule that says otherwise matches some of the same"
	}
	var kept []translation
	for i, t := range im.kept {
		if doubt, has := doubts[i]; has {
			im.Count--
			im.skip(t.Rule, doubt)
		} else {
			kept = append(kept, t)
		}
	}
	if im.kept = kept; len(doubts) > 0 {
		im.dropDoubtful(draft) // what is gone may have hidden another overlap
	}
}

// ranked gives the draft's own rules the priorities that imported ones of the same decision have.
func ranked(draft string) string {
	return strings.NewReplacer("\ndecision = \"ask\"\n", "\ndecision = \"ask\"\npriority = 1\n",
		"\ndecision = \"deny\"\n", "\ndecision = \"deny\"\npriority = 2\n").Replace(draft)
}

// text writes the rules of each file, as one where they differ only in what they match.
func (im *Import) text() string {
	var text strings.Builder
	file := ""
	for rest := slices.Clone(im.kept); len(rest) > 0; {
		first := rest[0]
		var matches []string
		rest = slices.DeleteFunc(rest, func(t translation) bool {
			alike := t.File == first.File && t.Kind == first.Kind && t.body() == first.body()
			if alike {
				matches = append(matches, t.match)
			}
			return alike
		})
		if first.File != file {
			file = first.File
			text.WriteString("\n# From " + display.Line(file) + "\n")
		}
		fmt.Fprintf(&text, "\n[[%s]]\nmatch = %s\n%s%s", first.Kind, list(matches), first.reach(), first.body())
	}
	return text.String()
}
