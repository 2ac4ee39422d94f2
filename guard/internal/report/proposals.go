package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/state"
)

// A Proposal has rules for the person's own policy, which would lift a question that keeps coming back.
type Proposal struct {
	// Action is the latest that raised the question.
	Action string `json:"action"`
	Rules  string `json:"rules"`
	File   string `json:"file"`
	// Approved counts the times that a person said yes, and Asked those left to the agent's own prompt.
	Approved int `json:"approved"`
	Asked    int `json:"asked"`
}

// minRepeats is how often a question must have come.
const minRepeats = 3

// addProposals counts over all the project's sessions, and starts again wherever a person has said no.
// It keeps the questions that the report's own sessions met.
func (b *builder) addProposals() {
	file := scope.UserPolicy(b.Workspace)
	policy, _ := state.ReadFile(file) // without one, no rule is there yet
	counts, met := map[string]Proposal{}, []string{}
	for _, entry := range b.decisions {
		p := counts[entry.Remedy]
		switch {
		case entry.Remedy == "" || entry.Code != "":
			continue
		case entry.Outcome == audit.Refused:
			p = Proposal{}
		case entry.Outcome == audit.Delegated:
			p.Asked++
		default:
			p.Approved++
		}
		p.Action, p.Rules, p.File = entry.Action, entry.Remedy, phrase.Path(b.Workspace, file)
		if counts[entry.Remedy] = p; b.covers(entry.Session, entry.Time) && !slices.Contains(met, entry.Remedy) {
			met = append(met, entry.Remedy)
		}
	}
	for _, rules := range met {
		if p := counts[rules]; p.Approved+p.Asked >= minRepeats && !strings.Contains(string(policy), rules) {
			b.Proposals = append(b.Proposals, p)
		}
	}
}

func (p Proposal) row() row {
	return row{
		label: "repeated", text: p.Action, reason: "To allow it, add to " + p.File + ":\n" + p.Rules,
		detail: fmt.Sprintf("(asked %d times, %d known to be approved)", p.Approved+p.Asked, p.Approved),
	}
}

// proposals returns the rows of the proposals, each with its rules if there is room.
func (t textWriter) proposals(label func(string) string, most int) (lines []string) {
	const roomy = 5
	if most < roomy {
		return t.rows(label("repeated"), mapped(t.Proposals, Proposal.row), most)
	}
	for _, p := range t.Proposals {
		lines = append(lines, t.line(label("repeated"), p.row()))
		for line := range strings.Lines(p.row().reason) {
			lines = append(lines, label("")+display.Line(strings.TrimSuffix(line, "\n")))
		}
	}
	return lines
}
