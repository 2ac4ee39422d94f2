package foreach

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runFd(c *invoke.Call) {
	operands, command, batch := c.Args.Texts(), []string(nil), c.Args.Has("--exec-batch")
	if at := slices.IndexFunc(c.Args.Flags, func(f programs.Flag) bool {
		return f.Valued && strings.HasPrefix(f.Spellings[len(f.Spellings)-1], "--exec")
	}); at >= 0 {
		flag := c.Args.Flags[at]
		before := slices.IndexFunc(c.Args.Operands, func(a programs.Arg) bool { return a.Index > flag.Index })
		if before < 0 {
			before = len(operands)
		}
		operands, command = operands[:before], withPlaceholder(append([]string{flag.Text}, operands[before:]...))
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
	if len(roots) == 0 {
		roots = []string{"."}
	}
	extensions, kind := c.Args.Values("--extension"), c.Args.Value("--type")
	excludes := match.NewExcludes(c.Args.Values("--exclude"))
	for _, root := range roots {
		path, local := c.Proc.Local(root, true)
		if !local || !c.Files.Walk(path, func(name string, mode fs.FileMode) bool {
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
		}) {
			files = append(files, root+"/"+c.Proc.Unknown(value.Subpath))
		}
	}
	return files
}
