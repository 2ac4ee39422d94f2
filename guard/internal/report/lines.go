package report

import (
	"slices"
	"strings"
)

// maxDistance bounds the search for the fewest changed lines, whose time is quadratic in their number.
const maxDistance = 4000

// countLines returns the fewest lines that turn one text into another, as `git diff --minimal --numstat` does.
// The diff library would give up after a hundred, and count the rest of the file as replaced.
func countLines(from, to string) Lines {
	a, b := slices.Collect(strings.Lines(from)), slices.Collect(strings.Lines(to))
	common := longestCommon(onlyIn(a, b), onlyIn(b, a))
	return Lines{Added: len(b) - common, Removed: len(a) - common}
}

// onlyIn returns the lines that the other side has too. No others can be common.
func onlyIn(lines, other []string) []string {
	has := make(map[string]bool, len(other))
	for _, line := range other {
		has[line] = true
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !has[line] })
}

// longestCommon returns the length of the longest common subsequence, by Myers' algorithm. Past maxDistance, it
// returns the longest that it has found.
func longestCommon(a, b []string) (best int) {
	limit := min(len(a)+len(b), maxDistance)
	// furthest has, for each diagonal x-y, the furthest x reached with so many edits.
	furthest, middle := make([]int, 2*limit+3), limit+1
	for edits := 0; edits <= limit; edits++ {
		for k := -edits; k <= edits; k += 2 {
			x := furthest[middle+k-1] + 1
			if k == -edits || k != edits && furthest[middle+k+1] >= x {
				x = furthest[middle+k+1]
			}
			y := x - k
			for x < len(a) && y < len(b) && a[x] == b[y] {
				x, y = x+1, y+1
			}
			furthest[middle+k], best = x, max(best, (x+y-edits)/2)
			if x >= len(a) && y >= len(b) {
				return best
			}
		}
	}
	return best
}
