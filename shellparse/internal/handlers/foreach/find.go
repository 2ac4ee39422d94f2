package foreach

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A found is a file that find visits.
type found struct {
	name, path string // as find prints it, and resolved
	mode       fs.FileMode
	// unlisted is set for a stand-in for files that could not be listed. Any test may hold for it.
	unlisted bool
	pruned   bool
}

// A findAction gathers the files that reach it.
type findAction struct {
	name    string
	command []process.Word
	batch   bool
	files   []string
	unsure  bool
}

// A finder is one parsed run of find.
type finder struct {
	call               *invoke.Call
	args               []process.Word
	actions            []*findAction
	minDepth, maxDepth int
	follows, deepFirst bool
	// dialect is that of -regex, where it is not find's own.
	dialect string
}

func runFind(c *invoke.Call) {
	f := &finder{call: c, args: c.Words[1:], maxDepth: 1 << 30}
	roots := f.roots()
	test := f.alternation()
	for len(f.args) > 0 { // a stray ")"
		f.args = f.args[1:]
		test = both(test, f.alternation())
	}
	if len(f.actions) == 0 {
		test = both(test, f.action(&findAction{name: "-print"}))
	}
	run := func() string {
		for _, root := range roots {
			for _, root := range c.Values.Alternatives(root) {
				f.search(root, test)
			}
		}
		return f.perform()
	}
	if slices.ContainsFunc(f.actions, func(a *findAction) bool { return a.name == "-delete" || a.command != nil }) {
		c.Print(run())
	} else {
		c.Print(c.Proc.Lazy("", run))
	}
}

func (f *finder) roots() []string {
	for f.nextIs("-H -L -P -E -x -s -X -d -O1 -O2 -O3 --") {
		switch f.take() {
		case "-L":
			f.follows = true
		case "-E":
			f.dialect = "posix-extended"
		}
	}
	var roots []string
	for len(f.args) > 0 && !strings.HasPrefix(f.args[0].Text, "-") && !f.nextIs("( ! ,") {
		roots = append(roots, f.take())
	}
	if len(roots) == 0 {
		return []string{"."}
	}
	return roots
}

// parseSearch tests a root and all under it. Where they cannot be listed, one unlisted file stands for them.
func (f *finder) search(root string, test findTest) {
	prefix := strings.TrimSuffix(root, "/") + "/"
	testUnlisted := func() { test(&found{name: prefix + f.call.Proc.Unknown(value.Subpath), unlisted: true}, value.Maybe) }
	path, local := f.call.Proc.Local(root, true)
	if !local || f.call.Files.Mode(path) == overlay.Missing {
		testUnlisted()
		return
	}
	visit := func(file *found, depth int) bool {
		if file.mode == fs.ModeSymlink && f.follows && f.call.Files.IsDir(file.path) {
			test(&found{name: file.name + "/" + f.call.Proc.Unknown(value.Subpath), unlisted: true}, value.Maybe)
		}
		if depth >= f.minDepth {
			test(file, value.Yes)
		}
		return depth < f.maxDepth && (!file.pruned || f.deepFirst)
	}
	visitEntry := func(name string, mode fs.FileMode) bool {
		return visit(&found{name: prefix + name, path: f.call.Paths.Join(path, name), mode: mode}, 1+strings.Count(name, "/"))
	}
	if visit(&found{name: root, path: path, mode: f.call.Files.Mode(path)}, 0) && !f.call.Files.Walk(path, visitEntry) {
		testUnlisted()
	}
	for _, a := range f.actions {
		if len(a.files) > limit.Alternatives/2 {
			a.files, a.unsure = append(a.files[:limit.Unrolled], prefix+f.call.Proc.Unknown(value.Subpath)), true
		}
	}
}

// perform records the actions, and returns the output.
func (f *finder) perform() string {
	c := f.call.In(f.call.Proc)
	for _, a := range f.actions {
		switch {
		case a.name == "-delete":
			for _, name := range a.files {
				// It removes a folder only once that is empty, and the files in it are listed too.
				if !f.call.Proc.IsDir(name) || f.isEmptied(name, a.files) {
					c.Apply(programs.Delete, name)
				}
			}
		case a.command != nil:
			runFound(c, a)
		case a.name == "-ls" || a.name == "-printf":
			c.Print(c.Proc.Unknown(value.Any))
		case strings.HasPrefix(a.name, "-f"):
		case a.unsure:
			c.Print(c.Values.SomeLines(a.files))
		case a.name == "-print0" && len(a.files) > 0:
			c.Print(strings.Join(a.files, "\x00") + "\x00")
		default:
			c.Print(value.JoinLines(a.files))
		}
	}
	output, _ := c.Output()
	return output
}

// isEmptied reports whether a folder is a link, is empty, or has an entry among the files.
func (f *finder) isEmptied(name string, files []string) bool {
	path, _ := f.call.Proc.Local(name, false)
	entries, _ := f.call.Files.Entries(path)
	return len(entries) == 0 || len(files) > limit.Unrolled ||
		slices.Contains(files, strings.TrimSuffix(name, "/")+"/"+entries[0].Name())
}

func runFound(c *invoke.Call, a *findAction) {
	if len(a.files) == 0 {
		// The line may yet make files that match, so what the command does by itself still counts.
		a.files = []string{"/dev/null"}
		if len(a.command) > 0 && c.Catalog.Describes(c.Paths.Base(a.command[0].Text)) {
			a.files = []string{""}
		}
	}
	switch {
	case strings.HasSuffix(a.name, "dir") && len(a.files) <= limit.Unrolled:
		for _, file := range a.files {
			words, name := slices.Clone(a.command), "./"+c.Paths.Base(file)
			for i := range words {
				words[i].Text = strings.ReplaceAll(words[i].Text, "{}", name)
			}
			if file != "" {
				runListedIn(c, c.Proc.InDir(c.Paths.Dir(file)), words)
			}
		}
	case a.batch:
		runListed(c, slices.Concat(a.command[:len(a.command)-1], process.Words(a.files...)))
	default:
		runForEach(c, a.command, a.files, replacing("{}"))
	}
}
