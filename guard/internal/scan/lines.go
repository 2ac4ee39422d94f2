package scan

import (
	"fmt"
	"sort"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/internal/credential"
)

// maxLocated bounds the calls of git. GitHub shows no more results than this.
const maxLocated = 5000

// locate sets the findings' lines. GitHub shows a finding on a pull request only where its line is in the diff.
func locate(repo *history.Repo, s commitRange, findings []Finding) error {
	for i, f := range findings[:min(len(findings), maxLocated)] {
		if f.Kind == "delete" {
			continue
		}
		patch, err := repo.Run("diff-tree", "-r", "-U0", "--no-renames", "--no-ext-diff", "--no-textconv", s.fork, s.head, "--", ":(top,literal)"+f.Path)
		if err != nil {
			return err
		}
		findings[i].Line = lineIn(patch, f.hasToken)
	}
	return nil
}

// lineIn returns the line that adds a token to one file's patch, or else the first that the patch touches.
func lineIn(patch string, hasToken bool) (first int) {
	var added, removed []string
	var numbers []int
	next := 0
	for line := range strings.Lines(patch) {
		switch {
		case strings.HasPrefix(line, "@@"):
			_, after, _ := strings.Cut(line, "+")
			_, _ = fmt.Sscanf(after, "%d", &next) // where lines are only removed, this is the one before them
			if first == 0 {
				first = max(next, 1)
			}
		case first == 0:
		case !hasToken:
			return first
		case line[0] == '+':
			added, numbers, next = append(added, line[1:]), append(numbers, next), next+1
		case line[0] == '-':
			removed = append(removed, line[1:])
		}
	}
	// A private key takes several lines, so no single one need show it.
	old := strings.Join(removed, "")
	at := sort.Search(len(added), func(i int) bool { return credential.Find(strings.Join(added[:i+1], ""), old) != "" })
	if at < len(added) {
		return numbers[at]
	}
	return first
}
