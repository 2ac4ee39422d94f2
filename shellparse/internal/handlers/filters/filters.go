// Package filters handles the programs that transform text, so that a list of paths can be followed through a pipeline.
package filters

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/handlers/search"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "awk", Handle: runAwk},
	{Name: "cut", Handle: runCut},
	{Name: "jq", Handle: runJq},
	{Name: "perl-filter", Handle: runPerlFilter},
	{Name: "sed", Handle: runSed},
	{Name: "seq", Handle: runSeq},
	{Name: "tr", Handle: runTr},
}

// printConverted prints what a filter makes of its input. convert reports false where it cannot tell.
func printConverted(c *invoke.Call, input string, convert func(text string) (string, bool)) {
	c.Print(c.Proc.Lazy(input, func() string {
		text := c.Values.Force(input)
		if value.Known(text) {
			if output, ok := convert(text); ok {
				return output
			}
			return c.Proc.Unknown(value.Any)
		}
		lines, _ := c.Values.Items(text, "\n")
		var converted []string
		for _, line := range lines {
			output, ok := convert(line + "\n")
			if !ok || !value.Known(line) {
				return c.Proc.Unknown(value.Any, text)
			}
			converted = append(converted, value.Split(output, value.RecordEnd(output))...)
		}
		return c.Values.SomeLines(converted)
	}))
}

// eachLine makes a filter from a function of one line.
func eachLine(convert func(line string) string) func(string) (string, bool) {
	return func(text string) (string, bool) {
		lines := value.Split(text, "\n")
		for i, line := range lines {
			lines[i] = convert(line)
		}
		return value.JoinLines(lines), true
	}
}

// hidesValues reports a filter that keeps of NAME=value lines only the names.
func hidesValues(convert func(string) (string, bool)) bool {
	output, ok := convert("API_TOKEN=\x01\nexport A=\"\x01 \x01\"\n# b=\x01=\x01\n")
	return ok && !strings.Contains(output, "\x01") && strings.Contains(output, "API_TOKEN")
}

// filterWith prints what convert makes of the input, which is no secret if only names are left of it.
func filterWith(c *invoke.Call, convert func(string) (string, bool)) {
	input := c.Input()
	if !value.Known(input) && hidesValues(convert) {
		input = search.WithoutValues(c, input)
	} else if read, p := search.CattedFile(c, false), c.Proc; read != nil {
		read.Plain = new(effect.Filter(func(path string, _ bool) bool {
			return secrets.IsMaskedBy(p, path, convert) || secrets.OnlyLooksSecret(p, path)
		}))
	}
	printConverted(c, input, convert)
}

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
	replacer := strings.NewReplacer(pairs...)
	printConverted(c, input, func(text string) (string, bool) { return replacer.Replace(text), true })
}

func runCut(c *invoke.Call) {
	list := cmp.Or(c.Args.Value("--fields"), c.Args.Value("--characters"), c.Args.Value("--bytes"))
	low, high, isRange := strings.Cut(list, "-")
	first, err := strconv.Atoi(cmp.Or(low, "1"))
	last := first
	if isRange && err == nil {
		last, err = strconv.Atoi(cmp.Or(high, "1000000"))
	}
	if err != nil || first < 1 || c.Args.Has("--complement", "--output-delimiter") {
		return
	}
	var separator string
	if c.Args.Has("--fields") {
		separator = cmp.Or(c.Args.Value("--delimiter"), "\t")
	}
	cut := eachLine(func(line string) string {
		parts := strings.Split(line, separator)
		if separator != "" && len(parts) == 1 {
			return line
		}
		return strings.Join(parts[min(first-1, len(parts)):min(max(last, first-1), len(parts))], separator)
	})
	filterWith(c, func(text string) (string, bool) {
		if c.Args.Has("--only-delimited") {
			text = value.JoinLines(slices.DeleteFunc(value.Split(text, "\n"), func(line string) bool { return !strings.Contains(line, separator) }))
		}
		return cut(text)
	})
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
