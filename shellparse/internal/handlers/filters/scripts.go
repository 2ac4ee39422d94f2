package filters

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/handlers/search"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/lang/sedscript"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runSed(c *invoke.Call) {
	files, inPlace := c.Args.Texts(), c.Args.Has("--in-place")
	suffix := c.Args.Value("--in-place")
	if inPlace && suffix == "" && len(files) > 1 && (files[0] == "" || files[0] == ".bak") {
		suffix, files = files[0], files[1:] // as on macOS
	}
	scripts := c.Args.Values("--expression")
	for _, file := range c.Args.Values("--file") {
		c.Apply(programs.Load, file)
		scripts = append(scripts, c.Values.Force(c.Proc.InScript(file).Content(file)))
	}
	if len(scripts) == 0 && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	script, role := strings.Join(scripts, "\n"), programs.Edit
	if !sedscript.OnlyPrints(script) {
		c.DoesMoreThanPrint()
	}
	if inPlace && (c.Args.Has("--quiet") || empties(script, c.Args.Has("--regexp-extended"))) {
		role = programs.Write
	}
	for _, file := range files {
		if !inPlace {
			c.Apply(programs.Read, file)
			continue
		}
		if suffix == "" {
			c.Apply(programs.Load, file)
		} else {
			backup, _ := c.Proc.Local(file+suffix, true)
			c.Proc.Touch(process.Access{Kind: effect.Read, Quiet: true, To: backup}, file)
			c.Proc.Touch(process.Write, file+suffix)
		}
		c.Apply(role, file)
	}
	if !c.Args.Has("--sandbox") {
		sedCommands(c, sedscript.Scan(script))
	}
	if inPlace {
		c.Print("")
	} else if value.Known(script) && !c.Args.Has("--null-data") {
		filterWith(c, func(text string) (string, bool) {
			return sedscript.Apply(script, c.Args.Has("--regexp-extended"), c.Args.Has("--quiet"), text)
		})
	}
}

// empties reports a sed script that leaves next to nothing of any file.
func empties(script string, extended bool) bool {
	const lines = 100
	output, ok := sedscript.Apply(script, extended, false, strings.Repeat("\x01\n", lines))
	return ok && strings.Count(output, "\x01") < lines/10
}

func sedCommands(c *invoke.Call, found sedscript.Result) {
	for _, file := range found.Reads {
		c.Proc.Touch(process.Read, file)
	}
	c.Apply(programs.Write, found.Writes...)
	for _, line := range found.Commands {
		c.Proc.Deliver(c.Proc.RunShell(line))
	}
	if found.RunsInput {
		c.Proc.UnknownCode("sed runs its input as commands", c.Proc.Stdin.Text)
	}
}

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
	if !awkOnlyPrints(program) {
		c.DoesMoreThanPrint()
	}
	if slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file, "FS=") }) {
		return // the fields are not those that -F gives
	}
	awkOutput(c, program)
	if _, followed := c.Output(); !followed && awkShowsOnlyNames(c, program) {
		c.Print(c.Proc.Unknown(value.Any, search.WithoutValues(c, c.Input())))
	}
}

// awkOnlyPrints reports a program with no way to write a file or run a command. It goes by the text
// alone, so after the first print any > or | counts as a redirection, even in a string.
func awkOnlyPrints(program string) bool {
	_, printing, _ := strings.Cut(program, "print")
	printing = strings.NewReplacer(">=", "", "||", "").Replace(printing)
	return value.Known(program) && !strings.ContainsAny(printing, ">|") &&
		!match.Any("*system*|*getline*|*extension*|*@*|*\\\n*", program)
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
	input := c.Input()
	if !value.Known(input) && hidesValues(pick) && awkShowsOnlyNames(c, program) {
		input = search.WithoutValues(c, input)
	}
	printConverted(c, input, func(text string) (string, bool) {
		picked, _ := pick(text)
		return c.Values.SomeLines(value.Split(picked, "\n")), true
	})
}

// onlyTests reports an awk condition that assigns nothing and calls nothing, and so leaves the line as it is.
func onlyTests(condition string) bool {
	withoutComparisons := strings.NewReplacer("==", "", "!=", "", "<=", "", ">=", "").Replace(condition)
	return !match.Any("*=*|*;*|*sub(*|*split(*|*system(*|*getline*|*begin*|*++|*--", withoutComparisons)
}
