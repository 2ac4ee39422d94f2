package powershell

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/cmdline"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

const (
	processClass   = "diagnostics.process"
	shellClass     = "powershell"
	startInfoClass = "diagnostics.processstartinfo"
)

func (s *session) staticProperty(class, name string) object {
	switch class + "::" + name {
	case "string::empty":
		return str("")
	case "environment::newline":
		return str("\n")
	case "io.path::directoryseparatorchar", "io.path::altdirectoryseparatorchar":
		return str("/")
	case "environment::currentdirectory":
		return str(s.startDir())
	}
	switch {
	case match.Any("environment+specialfolder|environmentvariabletarget|io.searchoption|io.filemode|io.fileaccess", class):
		return str(name)
	case match.Any("datetime*|guid|environment", class) && name != "commandline" && name != "systemdirectory":
		return s.someName()
	}
	return s.unknown()
}

func (s *session) startDir() string { return s.merge(s.now.places).startDir }

func (s *session) setStartDir(o object) {
	dir := s.dotnetPath(o)
	s.move(func(at *place) { at.startDir = dir })
}

// dotnetPath returns a path as .NET reads it: with no wildcards or tilde, and from the process's own folder.
func (s *session) dotnetPath(o object) string {
	p := s.process()
	p.Dir = s.startDir()
	return s.Values.Map(s.Values.Alternatives(s.text(o)), func(name string) string {
		if name == "" {
			return ""
		}
		return p.Abs(process.WindowsName(p, name))
	})
}

// static calls a static method or a constructor.
func (s *session) static(class, written string, args []object) object {
	defer s.descend()()
	name := strings.ToLower(written)
	if s.now.unreachable {
		return object{}
	} else if s.classes[class] {
		return s.derived(args...)
	} else if name == "new" {
		return s.construct(class, args)
	} else if result, ok := s.compute(class+"::"+name, append(slices.Clip(args), object{}, object{}, object{}), len(args)); ok {
		return result
	}
	return s.describedMember(class, written, object{kind: typeName}, args)
}

func (s *session) construct(class string, args []object) object {
	switch {
	case match.Any("collections.*list|collections.*queue|collections.*stack|collections.*set|collections.*bag|collections.*.collection", class):
		items, _ := s.flatten(slices.DeleteFunc(slices.Clone(args), func(o object) bool { return o.kind == number }))
		collection := s.list(items, len(items) == 0 && strings.HasSuffix(class, "list"))
		collection.class = collectionClass
		return collection
	case match.Any("hashtable|collections.hashtable|collections.*dictionary", class):
		return s.newTable(hashtableClass)
	case match.Any("object|psobject|pscustomobject|management.automation.psobject", class):
		return s.newTable(customClass)
	case (class == fileClass || class == folderClass) && len(args) == 1:
		return object{kind: file, class: class, text: s.dotnetPath(args[0])}
	case class == startInfoClass:
		args = append(slices.Clip(args), str(""), str(""))
		info := s.record([]string{"FileName", "Arguments", "ArgumentList"}, args[0], args[1], s.construct("collections.arraylist", nil))
		info.cell.inexact = true
		return info
	case class == processClass:
		started := s.record([]string{"StartInfo"}, s.construct(startInfoClass, nil))
		started.class, started.cell.inexact = processClass, true
		return started
	}
	instance := s.record([]string{value.Top}, s.describedMember(class, "new", object{kind: typeName}, args))
	instance.class, instance.cell.inexact = class, true
	return instance
}

// compute works out the members that make a value, or change the session. args has three nulls after the given count.
func (s *session) compute(member string, args []object, count int) (object, bool) {
	first := func() string { return s.text(args[0]) }
	switch member {
	case "io.path::combine", "io.path::join":
		parts, exact := s.flatten(args[:count])
		if !exact && slices.ContainsFunc(args, func(o object) bool { return o.kind == list }) || len(parts) == 0 {
			break
		}
		path := s.text(parts[0])
		for _, part := range parts[1:] {
			path = s.combine(path, s.text(part), member == "io.path::combine")
		}
		return str(path), true
	case "io.path::getfullpath":
		if count == 1 {
			return str(s.dotnetPath(args[0])), true
		}
	case "io.path::getdirectoryname":
		return str(s.parent(first())), true
	case "io.path::getfilename":
		return str(s.leaf(first())), true
	case "io.path::getfilenamewithoutextension":
		stem, _ := s.splitExtension(first())
		return str(stem), true
	case "io.path::getextension":
		_, extension := s.splitExtension(first())
		return str(extension), true
	case "io.path::changeextension":
		stem, _ := s.splitExtension(first())
		return str(s.combine(s.parent(first()), stem, true) + "." + strings.TrimPrefix(s.text(args[1]), ".")), true
	case "io.path::gettemppath":
		return str(s.tempDir() + "/"), true
	case "io.path::gettempfilename", "io.directory::createtempsubdirectory":
		return s.tempFile(), true
	case "io.path::getrandomfilename", "guid::newguid":
		return s.randomName(), true
	case "io.directory::getcurrentdirectory":
		return str(s.startDir()), true
	case "io.directory::setcurrentdirectory":
		s.setStartDir(args[0])
		return object{kind: nothing}, true
	case "io.directory::getfiles", "io.directory::getdirectories", "io.directory::getfilesystementries",
		"io.directory::enumeratefiles", "io.directory::enumeratedirectories", "io.directory::enumeratefilesystementries":
		return s.mapItems(s.listFolder(member, s.dotnetPath(args[0]), args[1:max(count, 1)]), func(o object) object { return str(o.text) }), true
	case "environment::getenvironmentvariable":
		if count > 1 && !match.Any("process", s.text(args[1])) {
			return str(s.unknownText(value.Any, s.getenv(first()))), true
		}
		return str(s.getenv(first())), true
	case "environment::getenvironmentvariables":
		return s.unknown(secrets.DumpEnvironment(s.process())), true
	case "environment::setenvironmentvariable":
		if count == 2 || match.Any("process", s.text(args[2])) {
			s.setenv(first(), args[1])
			return object{kind: nothing}, true
		}
	case "environment::expandenvironmentvariables":
		return str(s.mapText(first(), func(t string) (string, bool) { return s.expandPercents(t), true })), true
	case "environment::getfolderpath":
		return str(s.specialFolder(strings.ToLower(first()))), true
	case "scriptblock::create", "management.automation.scriptblock::create":
		return s.blockFrom(first()), true
	case "powershell::create", "management.automation.powershell::create", "runspacefactory::createrunspace", "runspacefactory::createrunspacepool":
		shell := s.newTable(shellClass)
		shell.cell.inexact = true
		return shell, true
	case "string::join":
		return s.joinItems(s.list(s.flatten(args[1:max(count, 1)])), first()), true
	case "string::concat":
		return s.joinItems(s.list(s.flatten(args[:count])), ""), true
	case "string::format":
		return s.format(args[0], s.list(s.flatten(args[1:max(count, 1)]))), true
	case "string::isnullorempty":
		return s.boolean(s.truth(str(first())).Not()), true
	case "array::reverse", "array::sort":
		if args[0].kind == list {
			s.loosen(args[0].cell)
		}
	case "console::write", "console::writeline":
		s.show(args...)
		return object{kind: nothing}, true
	case processClass + "::start":
		if args[0].kind == table {
			args = []object{s.entry(args[0], "FileName"), s.entry(args[0], "Arguments"), s.entry(args[0], "ArgumentList"), args[0]}
			if at := args[3].cell.find("WorkingDirectory"); at >= 0 {
				args[3] = args[3].cell.items[at]
			}
		}
		s.startProcess(args)
		return s.unknown(), true
	}
	return object{}, false
}

// startProcess starts a file with a command line, a list of arguments and a folder, any of which may be null.
func (s *session) startProcess(args []object) {
	s.LeavesRunning = true
	dir := s.startDir()
	if args[3].kind != table && !args[3].isNull() {
		dir = s.dotnetPath(args[3])
	}
	words := append(cmdline.Split(s.concat(s.texts(args[1]), " ")), process.Words(s.texts(args[2])...)...)
	if args[1].kind == list {
		words = process.Words(s.texts(args[1])...)
	}
	s.show(s.launch(s.process().InDir(dir), s.text(args[0]), words))
}

// combine joins two parts of a path. A second one that is rooted may replace the first.
func (s *session) combine(first, second string, replaces bool) string {
	return s.Values.Map(s.Values.Alternatives(second), func(second string) string {
		_, _, hasDrive := cutDrive(second)
		isRooted := hasDrive || strings.HasPrefix(second, "/") || strings.HasPrefix(second, `\`) || s.Values.First(second).Shape > value.Subpath
		if first == "" || replaces && isRooted {
			return second
		}
		return joinPath(first, second)
	})
}

func (s *session) tempDir() string {
	return process.WindowsName(s.process(), process.WindowsVariable(s.process(), "TEMP"))
}

// randomName returns a name that no file has.
func (s *session) randomName() object {
	return str(effect.Unknown + integer(s.Files.CountTemp()).text)
}

func (s *session) tempFile() object {
	o := object{kind: file, class: fileClass, text: s.tempDir() + "/tmp" + s.randomName().text}
	s.process().Touch(process.Create, o.text)
	return o
}

func (s *session) specialFolder(name string) string {
	home, _ := s.constant("home")
	switch name {
	case "userprofile":
		return home.text
	case "desktop", "desktopdirectory":
		return home.text + "/Desktop"
	case "mydocuments", "personal":
		return home.text + "/Documents"
	case "applicationdata":
		return s.getenv("APPDATA")
	case "localapplicationdata":
		return s.getenv("LOCALAPPDATA")
	case "startup":
		return s.getenv("APPDATA") + "/Microsoft/Windows/Start Menu/Programs/Startup"
	}
	return s.unknownText(value.Any)
}

// listFolder is GetFiles and its like, whose arguments are a pattern and whether to recurse.
func (s *session) listFolder(method, dir string, args []object) object {
	l := listing{onlyFiles: strings.HasSuffix(method, "files"), onlyFolders: strings.HasSuffix(method, "directories"), followsLinks: true}
	if l.hidden = true; len(args) > 0 {
		l.filter = []string{s.text(args[0])}
	}
	if len(args) > 1 && !match.Any("TopDirectoryOnly", s.text(args[1])) {
		l.depth = anyDepth
	}
	var found []object
	for _, dir := range s.Values.Alternatives(dir) {
		found = append(found, s.walk(s.process(), dir, l)...)
	}
	return s.list(found, false)
}

// describedMember calls a member by its description. of is the object, or a type for a static member.
func (s *session) describedMember(class, written string, of object, args []object) object {
	section, name := s.cmdlets.Member(class, written)
	from := append(slices.Clip(args), of)
	if section == nil {
		if of.kind == typeName {
			return s.unknownMember("["+class+"]::"+written, from...)
		}
		return s.unknownMember("the method "+written, from...)
	}
	from = append(from, s.mayRun(s.derived(from...), args...)...)
	if section.Spec.Operands == "" && section.Spec.Does == "" {
		s.MayChange = s.MayChange || section.Spec.Reader == nil
		if section.Spec.Prints == programs.PrintsName {
			return s.someName()
		}
		return s.derived(from...)
	}
	argv := []string{name, "--"}
	for _, arg := range args {
		argv = append(argv, s.summary(arg))
	}
	p := s.process()
	parsed := section.ParseBound(argv, p)
	for i, operand := range parsed.Operands {
		// A constructor that takes a path also takes a stream, which has been opened already.
		if _, isPath := invoke.AccessOf(operand.Role); isPath && args[i].kind == table {
			argv[operand.Index] = ""
		} else if isPath {
			argv[operand.Index] = s.dotnetPath(args[i])
		}
		parsed.Operands[i].Text = argv[operand.Index]
	}
	return s.runMember(p, argv, parsed, section, args)
}

// runMember records what a described member does, and returns its result.
func (s *session) runMember(p process.Process, argv []string, parsed *programs.Call, section *programs.Section, args []object) object {
	defer s.mayThrow()
	s.MayChange = s.MayChange || section.Spec.Reader == nil
	name, start := strings.ToLower(argv[0]), s.Log.Position()
	writes := match.Any("io.file::writeall*|io.file::appendall*", name) && len(args) > 1
	transfers := match.Any("io.file::copy|io.*::move", name) && len(args) > 1
	parsed.Harmless = parsed.Harmless || writes || transfers
	_, result := s.launcher.LaunchBuiltin(p, process.Words(argv...), parsed, false)
	switch {
	case writes:
		content := s.printed(args[1])
		if args[1].kind == text && !strings.HasSuffix(name, "lines") {
			content = args[1].text
		}
		s.writeFiles([]string{argv[2]}, content, strings.Contains(name, "append"))
	case transfers:
		overwrites := len(args) > 2 && s.truth(args[2]) != value.No
		s.transfer(fileops.Transfer{From: argv[2], To: s.dotnetPath(args[1]), Move: strings.HasSuffix(name, "move")}, overwrites)
	case parsed.Prints == programs.PrintsInput && len(args) > 0:
		content := s.content(argv[2], start)
		if strings.HasSuffix(name, "lines") {
			return object{kind: lines, text: content}
		} else if strings.HasSuffix(name, "alltext") {
			return str(content)
		}
		return s.unknown(content)
	case name == "io.directory::createdirectory" && len(args) > 0:
		p.MakeDir(argv[2])
		return s.fileObject(p, argv[2])
	case parsed.Prints != programs.PrintsNothing:
		stream := s.record([]string{value.Top}, s.unknown(result.Output))
		if stream.class, stream.cell.inexact = "io.stream", true; strings.HasPrefix(name, "io.") {
			return stream
		}
		return s.unknown(result.Output)
	}
	return object{kind: nothing}
}

// content returns what a file holds, which has been read since start. A secret in it is not disclosed by
// that, but taints the result.
func (s *session) content(path string, start effect.Position) string {
	p := s.process()
	reads := slices.DeleteFunc(slices.Clone(s.Log.Since(start)), func(e *effect.Effect) bool { return e.Kind != effect.Read })
	content := s.Values.Map(s.Values.Alternatives(path), p.Content)
	if taints := secrets.Defer(p, reads); taints != nil {
		return s.unknownText(value.Any, content, s.Values.New(value.Unknown{Shape: value.Any, Taints: taints}))
	}
	return content
}
