package filters

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runTr(c *invoke.Call) {
	sets := c.Args.Texts()
	for i, set := range sets {
		if sets[i] = value.Unescape(set); !value.Known(set) || len(sets[i]) > 1 && strings.ContainsAny(set, "-[") {
			return
		}
	}
	var pairs []string
	switch {
	case c.Args.Has("--complement", "--squeeze-repeats"):
		return
	case c.Args.Has("--delete") && len(sets) == 1:
		for _, r := range sets[0] {
			pairs = append(pairs, string(r), "")
		}
	case len(sets) == 2 && sets[1] != "":
		to := []rune(sets[1])
		for i, r := range []rune(sets[0]) {
			pairs = append(pairs, string(r), string(to[min(i, len(to)-1)]))
		}
	default:
		return
	}
	input := c.Proc.Input()
	if c.Values.Shape(input) == value.Name && strings.Contains(sets[0], " ") {
		c.Print(input) // the usual trimming of a count
		return
	}
	printConverted(c, input, func(text string) (string, bool) {
		return strings.NewReplacer(pairs...).Replace(text), true
	})
}

func runCut(c *invoke.Call) {
	list := cmp.Or(c.Args.Value("--fields"), c.Args.Value("--characters"), c.Args.Value("--bytes"))
	low, high, isRange := strings.Cut(list, "-")
	first, err := strconv.Atoi(cmp.Or(low, "1"))
	last := first
	if isRange && err == nil {
		last, err = strconv.Atoi(cmp.Or(high, "1000000"))
	}
	if err != nil || first < 1 || c.Args.Has("--complement", "--output-delimiter", "--only-delimited") {
		return
	}
	var separator string
	if c.Args.Has("--fields") {
		separator = cmp.Or(c.Args.Value("--delimiter"), "\t")
	}
	filterWith(c, eachLine(func(line string) string {
		parts := strings.Split(line, separator)
		if separator != "" && len(parts) == 1 {
			return line
		}
		return strings.Join(parts[min(first-1, len(parts)):min(max(last, first-1), len(parts))], separator)
	}))
}

func runSeq(c *invoke.Call) {
	numbers := []int{1, 1, 0} // first, step, last
	operands := c.Args.Texts()
	for i, operand := range operands {
		n, err := strconv.Atoi(operand)
		if err != nil || len(operands) > 3 {
			numbers[1] = 0
			break
		}
		if i == len(operands)-1 {
			i = 2
		}
		numbers[i] = n
	}
	first, step, last := numbers[0], numbers[1], numbers[2]
	if step <= 0 || len(c.Args.Flags) > 0 || first < 0 || last > 1<<20 || (last-first)/step > limit.Unrolled/5 {
		c.Print(c.Values.SomeOf([]string{c.Proc.Unknown(value.Name)}) + "\n")
		return
	}
	var lines []string
	for n := first; n <= last; n += step {
		lines = append(lines, fmt.Sprint(n))
	}
	c.Print(value.JoinLines(lines))
}
