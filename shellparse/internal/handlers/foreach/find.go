package foreach

import (
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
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
		for _, root := range c.Values.Each(roots...) {
			f.search(root, test)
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
	return value.OrElse(roots, ".")
}

// search tests a root and all under it. Where they cannot be listed, one unlisted file stands for them.
func (f *finder) search(root string, test findTest) {
	prefix := strings.TrimSuffix(root, "/") + "/"
	testUnlisted := func(prefix string) {
		test(&found{name: prefix + f.call.Proc.Unknown(value.Subpath), unlisted: true}, value.Maybe)
	}
	path, local := f.call.Proc.Local(root, true)
	if !local || f.call.Files.Mode(path) == overlay.Missing {
		testUnlisted(prefix)
		return
	}
	visit := func(file *found, depth int) bool {
		if file.mode == fs.ModeSymlink && f.follows && f.call.Files.IsDir(file.path) {
			testUnlisted(file.name + "/")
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
		testUnlisted(prefix)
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
		if len(a.command) > 0 && c.Catalog.Describes(c.Paths.Base(c.SpellProgram(a.command[0].Text))) {
			a.files = []string{""}
		}
	}
	switch {
	case strings.HasSuffix(a.name, "dir") && len(a.files) <= limit.Unrolled:
		for _, file := range a.files {
			if file != "" {
				words := filled(a.command, "./"+c.Paths.Base(file), replacing("{}"))
				runListedIn(c, c.Proc.InDir(c.Paths.Dir(file)), words)
			}
		}
	case a.batch:
		runListed(c, slices.Concat(a.command[:len(a.command)-1], process.Words(a.files...)))
	default:
		runForEach(c, a.command, a.files, replacing("{}"))
	}
}

// A findTest evaluates part of an expression. reached is how sure it is that find gets this far.
type findTest func(f *found, reached value.Truth) value.Truth

func (f *finder) take() string {
	if len(f.args) == 0 {
		return ""
	}
	arg := f.args[0].Text
	f.args = f.args[1:]
	return arg
}

func (f *finder) nextIs(patterns string) bool {
	return len(f.args) > 0 && wellknown.ListHas(patterns, f.args[0].Text)
}

func both(x, y findTest) findTest {
	return func(f *found, reached value.Truth) value.Truth {
		first := x(f, reached)
		if first == value.No {
			return value.No
		}
		return min(first, y(f, min(reached, first)))
	}
}

func negate(x findTest) findTest {
	return func(f *found, reached value.Truth) value.Truth { return x(f, reached).Not() }
}

func always(t value.Truth) findTest { return func(*found, value.Truth) value.Truth { return t } }

func (f *finder) alternation() findTest {
	defer f.call.Proc.Budget.Descend()()
	test := always(value.Yes)
	for len(f.args) > 0 && !f.nextIs(") -o -or ,") {
		test = both(test, f.term())
	}
	if !f.nextIs("-o -or ,") {
		return test
	}
	if f.take() == "," {
		first := func(file *found, reached value.Truth) value.Truth { test(file, reached); return value.Yes }
		return both(first, f.alternation())
	}
	return negate(both(negate(test), negate(f.alternation())))
}

// findValued lists the tests that take a value and are not worked out.
const findValued = "-Btime|-Bmin|-mtime|-atime|-ctime|-mmin|-amin|-cmin|-newer*|-anewer|-cnewer|-size|-perm|" +
	"-user|-group|-uid|-gid|-links|-inum|-samefile|-fstype|-lname|-ilname|-xtype|-used|-context"

func (f *finder) term() findTest {
	defer f.call.Proc.Budget.Descend()()
	switch name := f.take(); name {
	case "!", "-not":
		return negate(f.term())
	case "(":
		test := f.alternation()
		f.take()
		return test
	case "-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename":
		return f.nameTest(name, f.take())
	case "-regex", "-iregex":
		return regexTest(name, f.take(), f.dialect)
	case "-type":
		return typeTest(f.take())
	case "-empty":
		return f.emptyTest
	case "-mindepth":
		if n, err := strconv.Atoi(f.take()); err == nil {
			f.minDepth = n
		}
	case "-maxdepth":
		if n, err := strconv.Atoi(f.take()); err == nil {
			f.maxDepth = n
		}
	case "-prune":
		return func(file *found, reached value.Truth) value.Truth {
			file.pruned = reached == value.Yes
			return value.Yes
		}
	case "-depth", "-d":
		f.deepFirst = true
	case "-follow":
		f.follows = true
	case "-a", "-and", "-true", "-xdev", "-mount", "-noleaf", "-daystart", "-nowarn", "-quit":
	case "-false":
		return always(value.No)
	case "-regextype":
		f.dialect = f.take()
	default:
		return f.otherTerm(name)
	}
	return always(value.Yes)
}

func (f *finder) otherTerm(name string) findTest {
	switch name {
	case "-delete", "-print", "-print0", "-ls":
		f.deepFirst = f.deepFirst || name == "-delete"
		return f.action(&findAction{name: name})
	case "-printf":
		f.take()
		return f.action(&findAction{name: name})
	case "-fprint", "-fprint0", "-fls", "-fprintf":
		if f.call.Apply(programs.Write, f.take()); name == "-fprintf" {
			f.take()
		}
		return f.action(&findAction{name: name})
	case "-exec", "-execdir", "-ok", "-okdir":
		action := &findAction{name: name, command: []process.Word{}}
		for len(f.args) > 0 && !f.nextIs(";") && !action.batch {
			action.command = append(action.command, f.args[0])
			action.batch = f.take() == "{}" && f.nextIs("+")
		}
		f.take()
		// With "+" the test is always true. With ";" it is the command's status.
		return both(f.action(action), always(value.Decide(action.batch, true)))
	}
	if f.call.Values.Shape(name) > value.Name {
		f.call.Proc.UnknownCode("a find expression that cannot be determined", name)
	} else if match.Any(findValued, name) {
		f.take()
	}
	return always(value.Maybe)
}

func (f *finder) nameTest(name, glob string) findTest {
	expr := match.GlobRegexp(glob, 0)
	if strings.HasPrefix(name, "-i") {
		expr = match.GlobRegexp(glob, match.IgnoreCase)
	}
	return func(file *found, _ value.Truth) value.Truth {
		subject := file.name
		if name == "-name" || name == "-iname" {
			subject = f.call.Paths.Base(subject)
		}
		return value.Decide(expr != nil && !file.unlisted, expr != nil && expr.MatchString(subject))
	}
}

// regexTest only ever rules files out, and only by the syntax on which all finds agree.
func regexTest(name, source, dialect string) findTest {
	extended := match.Any("posix-extended|posix-egrep|egrep", dialect)
	plain := strings.NewReplacer(`\.`, "", `\(`, "", `\)`, "", `\|`, "").Replace(source)
	if !value.Known(source) || strings.Contains(plain, `\`) || strings.Contains(source, "(?") || !extended && dialect != "" {
		return always(value.Maybe)
	}
	if !extended {
		source = strings.NewReplacer(`\(`, "(", `\)`, ")", `\|`, "|", "(", `\(`, ")", `\)`, "|", `\|`, "{", `\{`).
			Replace(source)
	}
	if source = "(?s)^(?:" + source + ")$"; name == "-iregex" {
		source = "(?i)" + source
	}
	expr, err := regexp.Compile(source)
	return func(f *found, _ value.Truth) value.Truth {
		return value.Decide(err == nil && !f.unlisted && !expr.MatchString(f.name), false)
	}
}

func typeTest(letters string) findTest {
	return func(f *found, _ value.Truth) value.Truth {
		letter, usual := map[fs.FileMode]string{0: "f", fs.ModeDir: "d", fs.ModeSymlink: "l"}[f.mode]
		return value.Decide(usual && !f.unlisted && value.Known(letters), strings.Contains(letters, letter))
	}
}

func (f *finder) emptyTest(file *found, _ value.Truth) value.Truth {
	switch {
	case file.unlisted || f.call.Files.Made(file.path) != nil:
		return value.Maybe
	case file.mode.IsDir():
		// It may be empty by the time find gets to it, but nothing is lost with it then.
		entries, _ := f.call.Files.Entries(file.path)
		return value.Decide(true, len(entries) == 0)
	}
	return value.Decide(true, !f.call.Files.LargerThan(file.path, 0))
}

func (f *finder) action(a *findAction) findTest {
	f.actions = append(f.actions, a)
	return func(file *found, reached value.Truth) value.Truth {
		a.files, a.unsure = append(a.files, file.name), a.unsure || reached != value.Yes || file.unlisted
		return value.Yes
	}
}
