// Package foreach handles the programs that find or read a list of items, and run a command on them.
package foreach

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "fd", Handle: runFd},
	{Name: "find", Handle: runFind},
	{Name: "parallel", Handle: runParallel},
	{Name: "xargs", Handle: runXargs},
}

// runListed runs a command on operands that another program found.
func runListed(c *invoke.Call, words []process.Word) { runListedIn(c, c.Proc, words) }

func runListedIn(c *invoke.Call, p process.Process, words []process.Word) {
	p.Listed, p.Stdin = true, &process.Stream{}
	c.Print(p.Exec(process.Detached(words)))
}

// runForEach runs a command once for each item, which fill puts into its words.
func runForEach(c *invoke.Call, command []process.Word, items []string, fill func(template, item string) string) {
	c.Proc.MayChange = c.Proc.MayChange || len(items) == 0 // the command is not looked at
	if len(items) > limit.Unrolled {
		items = []string{c.Values.OneOf(items)}
	}
	for _, item := range items {
		runListed(c, filled(command, item, fill))
	}
}

func filled(command []process.Word, item string, fill func(template, item string) string) []process.Word {
	words := slices.Clone(command)
	for i := range words {
		words[i].Text = fill(words[i].Text, item)
	}
	return words
}

// replacing fills a template by putting the item in place of a placeholder.
func replacing(placeholder string) func(template, item string) string {
	return func(template, item string) string { return strings.ReplaceAll(template, placeholder, item) }
}

// fillPath replaces the placeholders that fd and parallel share.
func fillPath(template, file string) string {
	stem := strings.TrimSuffix(file, path.Ext(file))
	return strings.NewReplacer(
		"{}", file, "{1}", file, "{.}", stem,
		"{/}", path.Base(file), "{//}", path.Dir(file), "{/.}", path.Base(stem),
	).Replace(template)
}

// withPlaceholder adds the placeholder that fd and parallel imply.
func withPlaceholder(command []string) []string {
	if line := strings.Join(command, " "); fillPath(line, "/") == line {
		return append(slices.Clip(command), "{}")
	}
	return command
}

func runXargs(c *invoke.Call) {
	command := value.OrElse(c.OperandWords(), process.Word{Text: "echo"})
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
		c.Proc.MayChange = true // the command is not looked at
		c.Print("")
	case size > 0 && (exact || size == 1) && len(items) > 0 && len(items) <= limit.Unrolled:
		for chunk := range slices.Chunk(items, size) {
			runListed(c, slices.Concat(command, process.Words(chunk...)))
		}
	case exact && size == 0 && !c.Args.Has("--max-lines", "-l") || len(items) == 0:
		runListed(c, slices.Concat(command, process.Words(items...)))
	default:
		some := process.Word{Text: c.Values.SomeOf(items), Splits: true}
		runListed(c, slices.Concat(command, slices.Repeat([]process.Word{some}, max(1, min(size, 3)))))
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
	lines, exact := c.Values.Records(input)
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

func runFd(c *invoke.Call) {
	operands, command, batch := c.Args.Texts(), []string(nil), c.Args.Has("--exec-batch")
	if at := slices.IndexFunc(c.Args.Flags, func(f programs.Flag) bool {
		return f.Valued && strings.HasPrefix(f.Spellings[len(f.Spellings)-1], "--exec")
	}); at >= 0 {
		command = process.Texts(c.WordsFrom(c.Args.Flags[at].Arg))
		operands, command = operands[:len(operands)-len(command[1:])], withPlaceholder(command)
	}
	if command == nil {
		c.Print(c.Proc.Lazy("", func() string { return c.Values.SomeLines(fdFiles(c, operands)) }))
		return
	}
	files := fdFiles(c, operands)
	if at := slices.Index(command, "{}"); batch && at >= 0 {
		runListed(c, process.Words(slices.Concat(command[:at], files, command[at+1:])...))
	} else {
		runForEach(c, process.Words(command...), files, fillPath)
	}
}

// fdFiles returns the files that fd may list. It leaves ignored ones in.
func fdFiles(c *invoke.Call, operands []string) (files []string) {
	var expr *regexp.Regexp
	if len(operands) > 0 && !c.Args.Has("--full-path", "--fixed-strings") {
		if expr = match.GlobRegexp(operands[0], match.IgnoreCase); !c.Args.Has("--glob") && value.Known(operands[0]) {
			expr, _ = regexp.Compile("(?i)" + operands[0]) // nil matches all
		}
	}
	roots := append(c.Args.Values("--search-path"), operands[min(1, len(operands)):]...)
	extensions, kind := c.Args.Values("--extension"), c.Args.Value("--type")
	excludes := match.NewExcludes(c.Args.Values("--exclude"))
	for _, root := range value.OrElse(roots, ".") {
		visit := func(name string, mode fs.FileMode) bool {
			base := c.Paths.Base(name)
			if base[0] == '.' && !c.Args.Has("--hidden", "--unrestricted") || excludes.Match(name) {
				return false
			}
			wrongType := mode.IsDir() && strings.HasPrefix(kind, "f") || !mode.IsDir() && strings.HasPrefix(kind, "d")
			hasExtension := func(e string) bool { return match.Any("*."+strings.TrimPrefix(e, "."), base) }
			rightExtension := len(extensions) == 0 || slices.ContainsFunc(extensions, hasExtension)
			if (expr == nil || expr.MatchString(base)) && !wrongType && rightExtension {
				files = append(files, c.Paths.Join(root, name))
			}
			return true
		}
		if path, local := c.Proc.Local(root, true); !local || !c.Files.Walk(path, visit) {
			files = append(files, root+"/"+c.Proc.Unknown(value.Subpath))
		}
	}
	return files
}
