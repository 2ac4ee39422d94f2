package spelling

import "strings"

// Meant returns the known word of which word is likely a misspelling, or "". It allows for another case, and for one
// slip in a word of four letters or more, and two in one of nine. A slip adds, drops, changes or swaps letters.
func Meant(word string, known []string) (meant string) {
	word = strings.ToLower(word)
	best := 1
	switch {
	case len(word) > 64:
		return ""
	case len(word) >= 9:
		best = 3
	case len(word) >= 4:
		best = 2
	}
	for _, other := range known {
		if len(other) < len(word)+best && len(word) < len(other)+best {
			if n := slips(word, strings.ToLower(other)); n < best {
				meant, best = other, n
			}
		}
	}
	return meant
}

// slips is the optimal string alignment distance.
func slips(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			change := d[i-1][j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			d[i][j] = min(change, d[i-1][j]+1, d[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
