package powershell

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// pathsOrHere returns the values of -Path and -LiteralPath. An empty one, or none, means the present location.
func (c *cmdletCall) pathsOrHere() (args []argument) {
	for _, arg := range c.bound {
		if arg.name != "Path" && arg.name != "LiteralPath" {
			continue
		}
		if args = append(args, arg); arg.value.kind != list && slices.Contains(c.Values.Alternatives(c.text(arg.value)), "") {
			args = append(args, named(arg.name, str(".")))
		}
	}
	if args == nil && c.objects == nil {
		return []argument{named("Path", str("."))}
	}
	return args
}

func getChildItem(c *cmdletCall) {
	p := c.process()
	for _, arg := range c.pathsOrHere() {
		l := listing{
			selection: c.selection(arg.name, process.Read), followsLinks: c.on("FollowSymlink") != value.No,
			onlyFiles: c.on("File") == value.Yes, onlyFolders: c.on("Directory") == value.Yes,
		}
		l.hidden = l.hidden || c.has("Hidden") || c.has("Attributes")
		if depth, ok := c.get("Depth").int(); ok && len(l.include)+len(l.exclude) == 0 {
			l.depth = depth
		} else if c.on("Recurse") != value.No || c.has("Depth") || slices.ContainsFunc(l.filter, func(f string) bool { return strings.ContainsAny(f, `/\`) }) {
			l.depth = anyDepth
		}
		if l.literal && c.legacy != value.No {
			l.include, l.exclude = nil, nil // Windows PowerShell ignores them
		}
		for _, name := range c.names([]object{arg.value}) {
			if item, ok := c.driveItem(name); ok {
				found := c.output(c.getItem(item, false), false)
				if c.on("Name") == value.Yes {
					found = c.property(found, "Name")
				}
				c.emit(found)
				continue
			}
			name = p.Abs(c.fileName(name))
			c.emit(c.lazyList(func() []object { return c.listed(p, name, l) }))
		}
	}
}

// listed returns the files that Get-ChildItem finds for a name, or their relative names.
func (c *cmdletCall) listed(p process.Process, name string, l listing) (found []object) {
	for _, name := range c.Values.Alternatives(name) {
		roots := []string{name}
		if !l.literal {
			roots = c.matches(name, l.hidden)
		}
		found = append(found, c.children(p, name, roots, l)...)
		if c.on("Name") != value.Yes {
			continue
		}
		for i, o := range found {
			if relative, ok := c.Paths.Rel(o.text, c.Paths.Clean(name)); ok && relative != "" {
				found[i] = str(relative)
			} else if o.kind == file && l.depth == 0 {
				found[i] = str(c.leaf(o.text))
			} else if o.kind == file {
				found[i] = str(strings.TrimPrefix(o.text, c.Paths.Dir(c.Paths.Clean(name))+"/"))
			}
		}
	}
	return c.distinct(found)
}

// getItem is also Resolve-Path and Convert-Path. Each gives nothing for a path that is not there.
func getItem(c *cmdletCall) {
	p := c.process()
	paths, elsewhere := c.files(process.Read)
	var found []object
	for _, path := range paths {
		o := c.fileObject(p, path)
		if hasWildcard(path) && o.class == "" {
			o = c.standIn(c.Paths.Dir(o.text), c.Paths.Base(o.text))
		}
		if o.class == "" && c.now.places[0].offCourse && value.Known(o.text) {
			continue // the line meant another folder, so nothing will have made it here
		}
		isSure := o.class != "" && !c.Files.MayBeGone(o.text) || c.stopsOnError() || !isCertain(o.text)
		if relative, ok := c.Paths.Rel(o.text, p.Dir); ok && c.on("Relative") == value.Yes {
			o = str("./" + relative)
		} else if c.name == "Convert-Path" {
			o = str(o.text)
		}
		if !isSure && len(paths) == 1 {
			o = c.join(o, object{kind: nothing})
		}
		found = append(found, o)
	}
	for _, item := range elsewhere {
		found = append(found, c.getItem(item, false)...)
	}
	c.emit(c.output(found, len(found) < 2))
}

// stopsOnError reports whether the cmdlet's failure ends the code around it.
func (c *cmdletCall) stopsOnError() bool {
	action := c.get("ErrorAction")
	if action.isNull() {
		action, _ = lookUp(c.now.scopes, "erroractionpreference")
	}
	return action.kind == text && strings.EqualFold(action.text, "Stop") && !c.resumes
}

func getContent(c *cmdletCall) {
	paths := slices.Concat(c.paths["Path"], c.paths["LiteralPath"])
	if len(paths) > 0 {
		start := c.Log.PositionOf(c.effect)
		// The taint of all the files comes with the first.
		content := c.content(paths[0], start)
		if len(paths) > 1 {
			contents := []string{content}
			for _, path := range paths[1:] {
				contents = append(contents, c.process().Content(path))
			}
			content = c.proc.Lazy(c.concat(contents, ""), func() string { return c.concat(contents, "\n") })
		}
		o := c.asText(content, c.on("Raw") == value.Yes && len(paths) == 1)
		if path, ok := c.process().Local(paths[0], true); ok && len(paths) == 1 && o.kind == lines && c.isSettings(path, content) {
			o = c.list([]object{{kind: text, class: settingClass, text: content}}, false)
		} else if c.proc.Stdout == process.Captured && slices.ContainsFunc([]string{"TotalCount", "Tail", "Delimiter", "ReadCount"}, c.has) {
			o = c.some(o)
		}
		c.emit(o)
	}
	for _, item := range c.elsewhere {
		c.emit(c.output(c.getItem(item, true), true))
	}
}

// isSettings reports the content of a confidential file in which every secret follows the first "=" of its line.
func (c *cmdletCall) isSettings(path, content string) bool {
	return len(c.Values.Summary(content).Taints) == 1 && !c.has("Delimiter") && !c.has("ReadCount") && secrets.HasOnlySettings(c.process(), path)
}

// settingName returns what stands before the first "=" of a line of such a file.
func (s *session) settingName(line object) string {
	names := secrets.ReadDotenv(s.process(), s.Values.Summary(line.text).Taints[0].Name).Names
	if len(names) == 0 {
		return s.unknownText(value.Any)
	}
	return s.Values.OneOf(names)
}

// setContent is for all the cmdlets that write their input to a file.
func setContent(c *cmdletCall) {
	in := c.input("Value")
	content := c.printed(in)
	if in.kind == text && c.on("NoNewline") == value.Yes {
		content = in.text
	} else if c.name == "Export-Csv" || c.has("NoNewline") {
		content = c.derived(in).text
	}
	paths, elsewhere := c.files(process.Write)
	c.writeFiles(paths, content, c.name == "Add-Content" || c.on("Append") == value.Yes)
	for _, item := range elsewhere {
		c.setItem(item, in)
	}
	if c.has("Variable") {
		c.setNamed("", c.text(c.get("Variable")), in)
	}
	if c.name == "Tee-Object" || c.on("PassThru") != value.No {
		c.emit(in)
	}
}

func newItem(c *cmdletCall) {
	kind, content, p := c.text(c.get("ItemType")), c.input("Value"), c.process()
	parents := c.names(c.values("Path"))
	if !c.has("Path") {
		parents = []string{"."}
	}
	for _, name := range parents {
		if c.has("Name") {
			name = joinPath(name, c.text(c.get("Name")))
		}
		if item, ok := c.driveItem(name); ok {
			c.setItem(item, content.orEmpty())
			continue
		}
		name = c.fileName(name)
		switch replaces := c.on("Force") != value.No; {
		case c.name == "mkdir" || match.Any("d*|container", kind):
			p.MakeDir(name)
		case match.Any("s*|j*|h*", kind):
			fileops.Link(p, c.linkTarget(content, kind), name, replaces)
		case replaces || !c.surelyExists(name):
			c.writeFiles([]string{name}, c.text(content), false)
		}
		c.emit(c.fileObject(p, name))
	}
}

// orEmpty returns an empty string for null.
func (o object) orEmpty() object {
	if o.isNull() {
		return str("")
	}
	return o
}

// linkTarget returns what a link points to. Only a symbolic one may be relative to its own folder.
func (c *cmdletCall) linkTarget(target object, kind string) string {
	name := c.fileName(c.text(target))
	if match.Any("s*", kind) {
		return name
	}
	return c.process().Abs(name)
}

// surelyExists reports a path that is there before the action, and still is.
func (s *session) surelyExists(name string) bool {
	path, ok := s.process().Local(name, false)
	return ok && s.Files.WasThere(path) && !s.Files.MayBeGone(path)
}

func transferItem(c *cmdletCall) {
	p := c.process()
	sources, elsewhere := c.files(process.Read)
	if c.name == "Copy-Item" && c.on("Recurse") != value.No && (c.has("Filter") || c.has("Include")) {
		// The filters also pick among what lies in the folders.
		whole, _ := c.resolve(c.values("Path", "LiteralPath"), selection{hidden: true})
		sources = append(sources, slices.DeleteFunc(whole, func(name string) bool { return !p.IsDir(name) })...)
	}
	for _, item := range elsewhere {
		c.setItem(item, c.unknown())
	}
	if c.has("ToSession") || c.has("FromSession") {
		c.unknownCode("copies to or from another machine", "")
	}
	destinations := c.names(c.values("Destination", "NewName"))
	for _, to := range value.OrElse(destinations, ".") {
		if item, ok := c.driveItem(to); ok {
			c.setItem(item, c.unknown())
			continue
		}
		to = c.fileName(to)
		if matches := c.expand(to, true); hasWildcard(to) && len(matches) == 1 {
			to = matches[0]
		}
		// Of several, the first makes a destination that is missing, and the others may go into it.
		mayBecomeDir := len(sources) > 1 && !c.surelyExists(to) && !p.IsDir(to)
		// PowerShell lists folders first, so one of them may be that first.
		folders := slices.DeleteFunc(slices.Clone(sources), func(from string) bool { return !p.IsDir(from) })
		for _, from := range append(folders, slices.DeleteFunc(slices.Clone(sources), p.IsDir)...) {
			c.transferOne(from, to, mayBecomeDir)
		}
	}
	if c.on("PassThru") != value.No {
		c.emit(c.unknown())
	}
}

func (c *cmdletCall) transferOne(from, to string, mayBecomeDir bool) {
	p := c.process()
	t := fileops.Transfer{From: from, To: to, Move: c.name != "Copy-Item", Recursive: c.on("Recurse") != value.No}
	if c.name == "Rename-Item" {
		if !strings.Contains(to, "/") {
			t.To = c.combine(c.parent(from), to, true)
		}
		c.transfer(t, false)
		return
	}
	overwrites := !t.Move || c.on("Force") != value.No
	path, local := p.Local(to, true)
	isDir := strings.HasSuffix(to, "/") || local && c.Files.Mode(path).IsDir()
	if !isDir || mayBecomeDir || local && c.Files.MayBeGone(path) {
		c.transfer(t, overwrites)
	}
	if t.IntoDir = isDir || mayBecomeDir; t.IntoDir {
		c.transfer(t, overwrites)
	}
}

// transfer records a copy or a move. One that does not overwrite fails where something is in its way.
func (s *session) transfer(t fileops.Transfer, overwrites bool) {
	p, target := s.process(), t.To
	if t.IntoDir {
		target += "/" + fileops.BaseName(p, t.From)
	}
	from, _ := p.Local(t.From, false)
	to, _ := p.Local(target, false)
	switch {
	case t.Move && from != "" && s.Paths.Within(to, from): // a folder cannot be moved into itself
	case !overwrites && s.surelyExists(target) && !p.IsDir(t.From):
	case !t.Move && !t.Recursive && p.IsDir(t.From):
		p.MakeDir(target)
	default:
		t.Run(p)
	}
}

func joinPaths(c *cmdletCall) {
	parts, _ := c.flatten(c.values("ChildPath", "AdditionalChildPath"))
	var rest string
	for _, part := range parts {
		rest = joinPath(rest, c.text(part))
	}
	c.emit(c.mapItems(c.paramItems("Path"), func(parent object) object {
		if parent.isNull() {
			return object{kind: nothing}
		}
		path := joinPath(c.text(parent), rest)
		if c.Budget.Spend(len(path)); !c.windows && path[0] != '\\' {
			path = strings.ReplaceAll(path, `\`, "/")
		}
		return str(path)
	}))
}

// paramItems returns all the values of a parameter as one object.
func (c *cmdletCall) paramItems(names ...string) object {
	given := c.values(names...)
	if len(given) == 1 {
		return given[0]
	}
	return c.some(given...)
}

func splitPath(c *cmdletCall) {
	c.emit(c.mapItems(c.paramItems("Path", "LiteralPath"), func(o object) object {
		path := c.text(o)
		switch {
		case o.isNull():
			return object{kind: nothing}
		case c.has("Leaf"):
			return str(c.leaf(path))
		case c.has("LeafBase"):
			stem, _ := c.splitExtension(path)
			return str(stem)
		case c.has("Extension"):
			_, extension := c.splitExtension(path)
			return str(extension)
		case c.has("Qualifier"), c.has("NoQualifier"), c.has("IsAbsolute"):
			return c.unknown(path)
		case c.has("Resolve"):
			path = c.fileObject(c.process(), c.fileName(path)).text
		}
		return str(c.parent(path))
	}))
}

// setLocation is also Push-Location. Where it fails, the next statement runs in the old folder.
func setLocation(c *cmdletCall) {
	before, here := c.now, c.now.places[0]
	given := c.values("Path", "LiteralPath")
	names := c.names(given)
	mayFail := slices.ContainsFunc(given, func(o object) bool { return c.truth(str(c.text(o))) != value.Yes })
	if home, _ := c.constant("home"); c.name == "Set-Location" && (given == nil || mayFail) {
		names = append(names, home.text)
	} else if given == nil {
		names = []string{"."}
	}
	var places []place
	for _, name := range names {
		to := here
		if to.previous = here.dir; c.name == "Push-Location" {
			to.stack = &pushed{here.dir, here.drive, here.stack}
		}
		if item, ok := c.driveItem(name); ok {
			to.drive = item.drive + `:\` + item.name
			places, mayFail = append(places, to), mayFail || item.name != ""
			continue
		}
		for _, dir := range c.destinations(name, here) {
			to.dir, to.drive = dir, ""
			isThere := value.Known(dir) && c.proc.Remote == nil && c.Files.IsSurelyDir(dir)
			places, mayFail = append(places, to), mayFail || !isThere
		}
	}
	if len(places) > limit.States {
		places = []place{c.merge(places)}
	}
	if c.writes++; len(places) > 0 {
		c.now.places = places
	}
	if c.on("PassThru") == value.Yes {
		c.emit(c.location())
	}
	c.fail(before, mayFail)
}

// fail says whether the cmdlet may fail, and leave the session as it was before.
func (c *cmdletCall) fail(before state, mayFail bool) {
	if c.sure = !mayFail; c.sure {
		return
	}
	after := c.now
	c.now = before
	c.move(func(at *place) { at.offCourse = true })
	if c.stopsOnError() {
		c.throw()
	}
	c.failed, c.now = new(c.now), after
}

func (c *cmdletCall) destinations(name string, here place) (dirs []string) {
	if name == "-" && here.previous != "" {
		return []string{here.previous}
	} else if name == "-" || name == "+" {
		return []string{c.unknownText(value.Any)}
	}
	p := c.process()
	dirs = []string{c.fileName(name)}
	if c.has("Path") {
		dirs = c.matches(dirs[0], true)
	}
	for i, dir := range dirs {
		if dirs[i] = p.Abs(dir); value.Known(dirs[i]) {
			dirs[i] = c.Paths.Clean(dirs[i])
		}
	}
	return dirs
}

func popLocation(c *cmdletCall) {
	c.move(func(at *place) {
		switch top := at.stack; {
		case c.has("StackName"):
			at.dir = c.unknownText(value.Any)
		case top != nil && !value.Known(top.dir) && top.under == nil:
			at.dir = top.dir
		case top != nil:
			at.dir, at.drive, at.stack, at.offCourse = top.dir, top.drive, top.under, false
		}
	})
}
