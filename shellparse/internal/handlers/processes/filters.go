package processes

import (
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
)

// wasNarrowed reports whether a filter since the latest listing keeps only the lines of one particular program.
func wasNarrowed(log []*effect.Effect) bool {
	for _, e := range slices.Backward(log) {
		switch {
		case e.Kind != effect.Run:
		case match.Any("ps|pgrep|pidof|lsof", e.Command.Program):
			return false
		case slices.ContainsFunc(selections(e.Command), func(pattern string) bool { return !selectsShared(pattern, true) }):
			return true
		}
	}
	return false
}

// selections returns the patterns that a line must all match to get through a filter.
func selections(filter *effect.Command) (patterns []string) {
	switch {
	case match.Any("grep|egrep|fgrep|ggrep|rg", filter.Program):
		for _, flag := range filter.Flags {
			if slices.Contains(flag.Names, "v") {
				return nil
			}
			if slices.Contains(flag.Names, "e") {
				patterns = append(patterns, flag.Value)
			}
		}
		if len(patterns) == 0 && len(filter.Words) > 0 {
			patterns = []string{filter.Words[0].Text}
		}
		return []string{strings.ReplaceAll(strings.Join(patterns, "|"), `\|`, "|")}
	case match.Any("awk|gawk|mawk", filter.Program) && len(filter.Words) > 0:
		condition, _, _ := strings.Cut(filter.Words[0].Text, "{")
		test := regexp.MustCompile(`(!~?\s*)?/((?:[^/\\]|\\.)+)/|==\s*"?([^"\s]+)`)
		for _, found := range test.FindAllStringSubmatch(condition, -1) {
			if found[1] == "" {
				patterns = append(patterns, found[2]+found[3])
			}
		}
	}
	return patterns
}
