package filters

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runAwk(c *invoke.Call) {
	files := c.Args.Texts()
	var program string
	if !c.Args.Has("--file", "--source") && len(files) > 0 {
		program, files = files[0], files[1:]
		c.RunCode("awk", program, files)
	}
	for _, file := range files {
		switch {
		case strings.Contains(file, "=") && !strings.Contains(file, "/"):
		case c.Args.Value("--include") == "inplace":
			c.Apply(programs.Edit, file)
		default:
			c.Apply(programs.Read, file)
		}
	}
	awkOutput(c, program)
}

// awkOutput follows the programs that select lines or pick one column, as those that cut out a list of files do.
func awkOutput(c *invoke.Call, program string) {
	condition, action, acts := strings.Cut(strings.Join(strings.Fields(program), ""), "{")
	column, picks := strings.CutPrefix(strings.TrimRight(action, ";}"), "print$")
	if !acts || strings.TrimRight(action, ";}") == "print" {
		column, picks = "0", true
	}
	n, err := strconv.Atoi(column)
	separator := c.Args.Value("--field-separator")
	picks = picks && (column == "NF" || err == nil)
	if program == "" || !value.Known(program) || !picks || len(separator) > 1 || !onlyTests(condition) {
		return
	}
	pick := eachLine(func(line string) string {
		if column == "0" {
			return line
		}
		fields := strings.Fields(line)
		if separator != "" && separator != " " {
			fields = strings.Split(line, separator)
		}
		if at := cmp.Or(n, len(fields)); at >= 1 && at <= len(fields) {
			return fields[at-1]
		}
		return ""
	})
	if condition == "" {
		filterWith(c, pick)
		return
	}
	printConverted(c, c.Input(), func(text string) (string, bool) {
		picked, _ := pick(text)
		return c.Values.SomeLines(value.Split(picked, "\n")), true
	})
}

// onlyTests reports an awk condition that assigns nothing and calls nothing, and so leaves the line as it is.
func onlyTests(condition string) bool {
	withoutComparisons := strings.NewReplacer("==", "", "!=", "", "<=", "", ">=", "").Replace(condition)
	return !match.Any("*=*|*;*|*sub(*|*split(*|*system(*|*getline*|*begin*|*++|*--", withoutComparisons)
}
