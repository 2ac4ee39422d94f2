package foreach

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runXargs(c *invoke.Call) {
	command := c.OperandWords()
	if len(command) == 0 {
		command = process.Words("echo")
	}
	placeholder := cmp.Or(c.Args.Value("-I"), c.Args.Value("-J"), c.Args.Value("--replace"))
	if placeholder == "" && c.Args.Has("--replace") {
		placeholder = "{}"
	}
	items, exact := xargsItems(c, placeholder != "")
	size, _ := strconv.Atoi(c.Args.Value("--max-args"))
	switch {
	case placeholder != "":
		runForEach(c, command, items, replacing(placeholder))
	case len(items) == 0 && c.Args.Has("--no-run-if-empty"):
		c.Print("")
	case size > 0 && (exact || size == 1) && len(items) > 0 && len(items) <= limit.Unrolled:
		for chunk := range slices.Chunk(items, size) {
			runListed(c, slices.Concat(command, process.Words(chunk...)))
		}
	case exact && size == 0 && !c.Args.Has("--max-lines", "-l") || len(items) == 0:
		runListed(c, slices.Concat(command, process.Words(items...)))
	default:
		some := process.Word{Text: c.Values.SomeOf(items), Splits: true}
		runListed(c, append(slices.Concat(command, slices.Repeat([]process.Word{some}, max(0, min(size, 3)-1))), some))
	}
}

func xargsItems(c *invoke.Call, byLine bool) (items []string, exact bool) {
	var input string
	if file := c.Args.Value("--arg-file"); file != "" {
		c.Apply(programs.Read, file)
		input = c.Proc.Content(file)
	} else {
		input = c.Proc.Input()
	}
	input = c.Values.Force(input)
	if delimiter := value.Unescape(c.Args.Value("--delimiter")); delimiter != "" {
		return c.Values.Items(input, delimiter)
	}
	lines, exact := c.Values.Items(input, value.RecordEnd(input))
	if c.Args.Has("--null") {
		return lines, exact
	}
	for _, line := range lines {
		switch {
		case strings.ContainsAny(line, `'"\`):
			// xargs has quoting of its own, so either reading may be the one.
			bare := strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(line)
			items, exact = slices.Concat(items, []string{bare}, strings.Fields(bare), quotedParts(line)), false
		case byLine && strings.TrimSpace(line) != "":
			items = append(items, strings.TrimLeft(line, " \t"))
		default:
			items = append(items, strings.Fields(line)...)
		}
	}
	return items, exact
}

func quotedParts(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return r == '\'' || r == '"' })
}

func runParallel(c *invoke.Call) {
	command := c.Args.Texts()
	var items []string
	if at := slices.IndexFunc(command, func(arg string) bool { return strings.HasPrefix(arg, ":::") }); at < 0 {
		items, _ = xargsItems(c, true)
	} else if items = command[at+1:]; command[at] != ":::" || slices.Contains(items, ":::") {
		command, items = command[:at], []string{c.Proc.Unknown(value.Any)}
	} else {
		command = command[:at]
	}
	line := strings.Join(withPlaceholder(command), " ")
	if placeholder := c.Args.Value("-I"); placeholder != "" {
		line = strings.ReplaceAll(strings.Join(command, " "), placeholder, "{}")
	}
	runForEach(c, process.Words("sh", "-c", line), items, func(template, item string) string {
		if len(command) > 0 && value.Known(item) {
			item = c.Proc.Shell.Quote(item)
		}
		return fillPath(template, item)
	})
}
