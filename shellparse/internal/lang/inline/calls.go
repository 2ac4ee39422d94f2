package inline

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	abstract "github.com/progent-guard/guard/shellparse/internal/value"
)

const (
	tempPath   = "/tmp/tmp.XXXXXXXXXX"
	maxParents = 6
	pathKeys   = "path file name filename src source dotenv_path filepath_or_buffer"
)

// named returns the value of a built-in constant such as os.environ. Any other name stays symbolic.
func (s *scanner) named(name string) value {
	switch s.known[name] {
	case "environ":
		return value{kind: environKind, envTaint: []string{"*"}}
	case "args":
		return s.argumentList()
	case "argv":
		if s.language == javascript && s.ctx.File != "" {
			return s.argumentList(unknown, s.ctx.File)
		}
		return s.argumentList(unknown)
	case "stdin":
		return value{origin: fromHiddenInput}
	case "separator":
		return literal("/")
	case "here":
		return literal(".")
	case "own-file", "own-folder":
		return s.ownPath(s.known[name] == "own-folder")
	}
	if len(name) > 128 {
		return value{}
	}
	return value{kind: nameKind, name: name}
}

// member evaluates v.name.
func (s *scanner) member(v value, name string) value {
	switch {
	case v.kind == nameKind && oneOf(name, "promises default posix"):
		return v
	case v.kind == nameKind && oneOf(v.name, "globalThis global builtins __builtins__ Kernel CORE"):
		return s.named(name)
	case v.kind == nameKind:
		return s.named(v.name + "." + name)
	case v.kind == environKind:
		variable := literal(s.getenv(name))
		if abstract.Known(name) {
			variable.envTaint, variable.variable = []string{name}, name
		}
		return variable
	case v.holdsEnvironment() && v.field(name).key == "":
		return value{origin: v.origin, variable: name}
	case v.kind == pathKind && name == "parent":
		return s.transform(v, parent)
	case v.kind == pathKind && name == "parents":
		var parents []value
		for range maxParents {
			v = s.transform(v, parent)
			parents = append(parents, v)
		}
		return listOf(parents...)
	case v.kind == pathKind && name == "name":
		return s.transform(v, path.Base).as(textKind)
	case v.glob && name == "path", v.first() == tempPath && oneOf(name, "name path"):
		return v
	case v.kind == listKind && name != "length":
		field, _ := option(v.items, name)
		return field
	}
	return value{origin: v.origin}
}

func parent(name string) string {
	if !abstract.Known(path.Base(name)) {
		return unknown
	}
	if path.Base(name) == ".." {
		return name + "/.."
	}
	return path.Dir(strings.TrimSuffix(name, "/"))
}

// globMatches returns the list of the files that match a pattern.
func globMatches(pattern value) value {
	if pattern.kind == listKind {
		pattern = pattern.element()
	}
	pattern.glob, pattern.key = true, ""
	return listOf(pattern)
}

// call evaluates a call by name. An unknown function has no effect, and passes on its arguments' taint.
func (s *scanner) call(name string, args []value) value {
	action := s.known[name]
	if action == "" && s.language == php {
		action = s.known[strings.ToLower(name)]
	}
	if action == "" {
		return resultOf(name, args)
	}
	return s.perform(action, args)
}

// resultOf returns the result of a function or method that is not known.
func resultOf(name string, args []value) value {
	result := derived(args...)
	if len(result.envTaint) > 0 && opensConnection(name) {
		result.envTaint = nil
	}
	return result
}

// opensConnection reports a function that logs in with a secret, and returns a client that does not show it.
func opensConnection(name string) bool {
	words := wellknown.Words(name)
	return len(words) > 0 && oneOf(words[len(words)-1],
		"connect connection engine client pool redis login authenticate pdo sequelize knex postgres neon ai anthropic github octokit stripe") ||
		strings.HasSuffix(name, "from_url")
}

// perform records the effects of an action from the library table, and returns its result.
func (s *scanner) perform(action string, args []value) value {
	target := argument(args, 0, pathKeys)
	switch action {
	case "read":
		return s.open(target, "r")
	case "write":
		mode := "w"
		if flag, found := option(args, "flag flags mode"); found && flag.kind == textKind && !isNumber(flag.first()) {
			mode = flag.first()
		} else if at(args, 2).name == "FILE_APPEND" || enabled(args, "append") {
			mode = "a"
		}
		s.open(target, mode)
	case "edit", "create", "delete", "delete-tree", "dir":
		s.emit(action, target)
	case "delete-each", "delete-tree-each", "create-each":
		if len(args) == 0 {
			args = []value{s.vars["$_"]}
		}
		for _, arg := range positional(args) {
			if at(arg.items, 0).key == "" && !oneOf(arg.first(), "0 1") && !oneOf(arg.name, "true false") {
				s.emit(strings.TrimSuffix(action, "-each"), arg)
			}
		}
	case "edit-rest":
		s.emit("edit", s.flatten(positional(args[min(1, len(args)):])))
	case "remove":
		if enabled(args, "recursive") {
			return s.perform("delete-tree", args)
		}
		s.emit("delete", target)
	case "copy", "move", "link":
		s.transfer(action, target, argument(args, 1, "dst target"))
	case "load", "dotenv":
		if file, found := option(args, pathKeys); found {
			target = file
		} else if len(positional(args)) == 0 || target.kind == listKind {
			target = literal(".env")
		}
		if action == "dotenv" {
			return s.open(target, "r")
		}
		s.emit("load", target)
		if s.language == javascript { // it returns what it has loaded
			return listOf(value{kind: environKind, key: "parsed", envTaint: []string{"*"}})
		}
	case "setenv":
		s.putenv(args)
	case "assign":
		if target.holdsEnvironment() {
			s.changeEnvironment("update", args[1:])
		}
		return listOf(args...)
	case "open":
		mode := argument(args, 1, "mode flags")
		if len(mode.texts) == 0 && len(positional(args)) < 2 && mode.key == "" {
			mode = literal("r")
		}
		return s.open(target, mode.first())
	case "perl-open":
		s.perlOpen(args)
	case "print":
		s.emitPrintedEnv(args)
	case "sql":
		if text := at(args, 0); text.kind == textKind {
			s.emit("sql", text)
		}
	case "database":
		if len(args) == 0 || slices.Equal(target.texts, []string{":memory:"}) {
			return value{kind: nameKind, name: "scratch-database"}
		}
	case "scratch-database", "bucket":
		return value{kind: nameKind, name: action} // so that the table can name its methods
	case "destroy-database", "destroy-cloud":
		s.emit(action, literal("deletes through a client library"))
	case "sql-second":
		s.emit("sql", at(args, 1))
	case "eval":
		s.eval(target)
	case "shell", "run", "spawn", "words", "exec-vector":
		return s.process(action, args)
	case "url", "send-url", "delete-url", "request", "method-url", "save-url":
		return s.request(action, args)
	case "apply":
		if name := at(args, 0); name.kind == nameKind || name.kind == textKind {
			return listOf(s.call(name.name+strings.Join(name.texts, ""), []value{at(args, 1).element()}))
		}
	default:
		return s.compute(action, target, args)
	}
	return value{}
}

// compute evaluates the actions that have no effect.
func (s *scanner) compute(action string, target value, args []value) value {
	switch action {
	case "record":
		if len(positional(args)) < len(args) {
			return listOf(args...)
		}
		return target
	case "same":
		return target
	case "keys":
		if target.kind == environKind {
			return listOf(target.element())
		}
	case "sequence":
		if target.kind == environKind {
			return listOf(target.element())
		}
		return target
	case "list":
		return listOf(args...)
	case "import":
		if name := target.first(); s.ctx.File == "" && strings.HasSuffix(name, ".json") && strings.ContainsAny(name[:1], "./") {
			s.emit("read", target) // it is data, and no module
		} else if name == "dotenv/config" {
			s.emit("load", literal(".env"))
		}
		return s.module(target.first())
	case "loader":
		return s.named("require")
	case "getattr":
		return s.member(target, at(args, 1).first())
	case "getenv":
		if len(args) == 0 {
			return value{kind: environKind, envTaint: []string{"*"}}
		}
		variable := s.member(value{kind: environKind}, target.first())
		for _, name := range target.candidates()[1:] { // as in a loop over names
			variable.envTaint = append(variable.envTaint, s.member(value{kind: environKind}, name).envTaint...)
		}
		if len(args) > 1 {
			return s.operate("||", variable, args[1])
		}
		return variable
	case "join", "join-restart":
		return s.joinPath(positional(args), action == "join-restart")
	case "path":
		return s.joinPath(positional(args), true).as(pathKind)
	case "home":
		return literal(s.getenv("HOME"))
	case "home-path":
		return literal(s.getenv("HOME")).as(pathKind)
	case "cwd":
		return literal(s.workingDir())
	case "cwd-path":
		return literal(s.workingDir()).as(pathKind)
	case "temp":
		return literal(tempPath)
	case "temp-root":
		return literal("/tmp")
	case "expand":
		if base := at(args, 1); base.kind == textKind && !strings.HasPrefix(target.first(), "~") {
			target = s.joinPath([]value{base, target}, true)
		}
		return s.transform(target, s.expandHome)
	case "expand-vars":
		home := s.getenv("HOME")
		return s.transform(target, strings.NewReplacer("${HOME}", home, "$HOME", home, "$", unknown).Replace)
	case "absolute":
		return s.transform(target, s.absolute)
	case "url-path":
		if base := at(args, 1); len(base.texts) > 0 { // new URL(name, base)
			return s.joinPath([]value{s.transform(base, parent), target}, true)
		}
		return target
	case "parent":
		levels, _ := strconv.Atoi(at(args, 1).first()) // PHP's and Ruby's dirname take a count
		for range min(levels, maxParents) - 1 {
			target = s.transform(target, parent)
		}
		return s.transform(target, parent)
	case "base":
		return s.transform(target, path.Base)
	case "glob":
		if s.language == perl {
			target = s.transform(target, s.expandHome)
			if !strings.ContainsAny(target.first(), "*?[{") {
				return target
			}
		}
		return globMatches(target)
	case "names":
		return globMatches(literal("*"))
	case "children":
		dir := s.joinPath(args[:min(1, len(args))], true)
		return globMatches(s.joinPath([]value{dir, literal("*")}, false).as(pathKind))
	case "walk":
		root := s.joinPath([]value{target, literal("**")}, false)
		root.glob = true
		return listOf(listOf(root, globMatches(literal("*")), globMatches(literal("*"))))
	case "split":
		if len(target.texts) != 1 || !s.spend(len(target.first())) {
			return derived(target)
		}
		if separator := at(args, 1).first(); len(args) > 1 && separator != " " {
			return literals(strings.Split(target.first(), separator))
		}
		return literals(strings.Fields(target.first()))
	case "shell-words":
		return listOf(literal("sh"), literal("-c"), target)
	case "quote":
		return s.transform(target, func(text string) string {
			return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
		})
	case "sprintf":
		return s.format(target, args[min(1, len(args)):], "%")
	case "implode":
		return s.joinWith(s.flatten(args[min(1, len(args)):]).items, target)
	case "decode":
		return value{origin: max(fromHiddenInput, derived(args...).origin)}
	case "shift":
		if len(args) == 0 && len(s.ctx.Args) > 0 {
			next := s.ctx.Args[0]
			s.ctx.Args = s.ctx.Args[1:]
			return literal(next)
		}
	case "client":
		return s.named("requests")
	}
	return value{}
}

func (s *scanner) expandHome(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return s.getenv("HOME") + name[1:]
	}
	return name
}

// emitPrintedEnv records the environment variables that printing args would show.
func (s *scanner) emitPrintedEnv(args []value) {
	for _, name := range derived(args...).envTaint {
		s.add(Call{Role: "print-env", Value: name})
	}
}

// open records the access that an fopen-style mode implies.
func (s *scanner) open(file value, mode string) value {
	name := file.first()
	mode, _, _ = strings.Cut(mode, ":") // Ruby puts the encoding after it
	switch {
	case strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://"):
		return s.request("url", []value{file})
	case oneOf(name, "0 /dev/stdin php://stdin php://input"):
		return value{origin: fromHiddenInput}
	case oneOf(name, "1 2 /dev/stdout /dev/stderr") || strings.HasPrefix(name, "php://"):
	case strings.Contains(mode, "x"):
		s.emit("create", file)
	case strings.Contains(mode, "w"):
		s.emit("write", file)
	case strings.ContainsAny(mode, "a+c"+unknown):
		s.emit("edit", file)
	default:
		s.emit("read", file)
	}
	return value{}
}

// perlOpen handles the two-argument, three-argument and list forms of Perl's open.
func (s *scanner) perlOpen(args []value) {
	spec := strings.TrimSpace(at(args, 1).first())
	rest := strings.TrimLeft(spec, "+<>|")
	mode, file := spec[:len(spec)-len(rest)], literal(strings.TrimSpace(strings.TrimSuffix(rest, "|")))
	if len(args) > 2 {
		file = args[2]
	}
	switch {
	case strings.HasPrefix(rest, "&"):
	case len(args) > 3:
		s.process("words", args[2:])
	case mode == "|" || strings.HasSuffix(spec, "|"):
		s.shell(file)
	case mode == ">" || mode == "+>":
		s.open(file, "w")
	case mode == ">>" || strings.HasPrefix(mode, "+"):
		s.open(file, "a")
	default:
		s.open(file, "r")
	}
}
