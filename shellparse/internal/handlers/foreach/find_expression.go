package foreach

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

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
	return len(f.args) > 0 && slices.Contains(strings.Fields(patterns), f.args[0].Text)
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
		return nameTest(name, f.take())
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
	if !value.Known(name) && f.call.Values.Shape(name) > value.Name {
		f.call.Proc.Opaque(effect.UnknownCode, "a find expression that cannot be determined", name)
	} else if match.Any(findValued, name) {
		f.take()
	}
	return always(value.Maybe)
}

func nameTest(name, glob string) findTest {
	expr := match.GlobRegexp(glob, 0)
	if strings.HasPrefix(name, "-i") {
		expr = match.GlobRegexp(glob, match.IgnoreCase)
	}
	return func(f *found, _ value.Truth) value.Truth {
		subject := f.name
		if name == "-name" || name == "-iname" {
			subject = filepath.Base(subject)
		}
		return value.Decide(expr != nil && !f.unlisted, expr != nil && expr.MatchString(subject))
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
