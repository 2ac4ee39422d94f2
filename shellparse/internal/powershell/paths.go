package powershell

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A selection is how a cmdlet picks files by a path.
type selection struct {
	literal, hidden bool
	// descends is set if the filters pick among all that lies under the path.
	descends, deletes        bool
	filter, include, exclude []string
}

// picks reports whether a file's name may get through the filters.
func (sel selection) picks(name string) bool {
	mayMatch := func(pattern string) bool {
		return !value.Known(pattern+name) || strings.ContainsAny(pattern, `/\`) || matchWildcard(pattern, name, false)
	}
	// A filter is the system's pattern, in which brackets are plain and a missing extension is an empty one.
	mayPass := func(filter string) bool {
		filter = strings.ReplaceAll(filter, "[", "`[")
		return mayMatch(filter) || mayMatch(strings.TrimSuffix(strings.TrimSuffix(filter, ".*"), ".")) || mayMatch(strings.TrimRight(filter, "?"))
	}
	excludes := value.AllKnown(sel.exclude) && value.Known(name) &&
		slices.ContainsFunc(sel.exclude, func(pattern string) bool { return matchWildcard(pattern, name, false) })
	return (len(sel.filter) == 0 || slices.ContainsFunc(sel.filter, mayPass)) &&
		(len(sel.include) == 0 || slices.ContainsFunc(sel.include, mayMatch)) && !excludes
}

// isHidden reports the one entry that is hidden on every system. Windows does not hide a name for its dot.
func isHidden(name string) bool { return name == ".git" }

// fileName returns a path of the file system as the analysis names it.
func (s *session) fileName(name string) string {
	if _, rest, ok := strings.Cut(name, "::"); ok && strings.HasSuffix(strings.ToLower(name[:len(name)-len(rest)]), "filesystem::") {
		name = rest
	}
	if name == "~" || strings.HasPrefix(name, "~/") || strings.HasPrefix(name, `~\`) {
		home, _ := s.constant("home")
		name = home.text + name[1:]
	}
	return process.WindowsName(s.process(), name)
}

// names returns every string that some objects may name a path by, with the session's own drives replaced.
func (s *session) names(objects []object) (names []string) {
	for _, o := range objects {
		for _, name := range s.Values.Each(s.texts(o)...) {
			if drive, rest, ok := cutDrive(name); ok && s.drives[drive] != "" {
				name = s.drives[drive] + "/" + rest
			} else if ok && drive == "temp" {
				name = s.getenv("TEMP") + "/" + rest
			}
			if name != "" {
				names = append(names, name)
			}
		}
	}
	if len(names) > limit.Fields {
		limit.Exceed("more than %d paths for one parameter", limit.Fields)
	}
	return names
}

// resolve returns the files that some objects name, and apart from them the items of other providers.
func (s *session) resolve(objects []object, sel selection) (paths []string, elsewhere []driveItem) {
	for _, name := range s.names(objects) {
		if item, ok := s.driveItem(name); ok {
			elsewhere = append(elsewhere, item)
			continue
		}
		paths = append(paths, s.pick(s.fileName(name), sel)...)
		// Outside Windows a variable such as $env:TEMP is empty, and the rest of the path starts at the root.
		for _, assumed := range s.assumed {
			if rest, ok := strings.CutPrefix(name, assumed); ok && sel.deletes && rest != "" && strings.Contains(`/\`, rest[:1]) {
				paths = append(paths, s.expand(strings.ReplaceAll(rest, `\`, "/"), true)...)
			}
		}
	}
	return paths, elsewhere
}

// pick returns the files that one name selects.
func (s *session) pick(name string, sel selection) (paths []string) {
	roots := []string{name}
	if !sel.literal {
		roots = s.matches(name, sel.hidden)
	}
	p := s.process()
	for _, root := range roots {
		isPattern := hasWildcard(root) && p.Mode(root, false) == overlay.Missing
		if isPattern && len(sel.include)+len(sel.filter) > 0 && len(roots) > 1 {
			continue
		}
		if isPattern || sel.picks(s.Paths.Base(root)) || sel.descends && len(sel.include)+len(sel.filter) == 0 && len(roots) == 1 && root == name {
			paths = append(paths, root)
		}
		if sel.descends && len(sel.include)+len(sel.filter) > 0 && (p.IsDir(root) || !value.Known(root)) {
			for _, found := range s.walk(p, root, listing{selection: sel, depth: anyDepth}) {
				paths = append(paths, found.text)
			}
		}
	}
	return paths
}

// matches returns the paths that a name with wildcards stands for. The name itself stands for those that are not there yet.
func (s *session) matches(name string, hidden bool) (paths []string) {
	p := s.process()
	if !strings.ContainsAny(name, "*?[`") {
		return []string{name}
	}
	for _, name := range s.Values.Alternatives(p.Abs(name)) {
		if !value.Known(name) {
			anyName := s.unknownText(value.Name)
			paths = append(paths, strings.NewReplacer("*", anyName, "?", anyName).Replace(name))
			continue
		}
		found := s.expand(name, hidden)
		dir, local := p.Local(s.Paths.Dir(name), true)
		if len(found) == 0 || p.Mode(name, false) != overlay.Missing || local && s.Files.Mode(dir).IsDir() && s.Files.MayHoldMore(dir) {
			found = append(found, name)
		}
		paths = append(paths, found...)
	}
	return paths
}

// expand returns the files that match a name, which stay relative if that is.
func (s *session) expand(name string, hidden bool) []string {
	p, found := s.process(), []string{""}
	for element := range strings.SplitAfterSeq(name, "/") {
		pattern, ended := strings.CutSuffix(element, "/")
		var next []string
		for _, parent := range found {
			if !strings.ContainsAny(pattern, "*?[`") {
				next = append(next, parent+element)
				continue
			}
			entries, _ := process.GlobEntries(p, p.Abs(parent+"."))
			s.Budget.Spend(len(entries) * (1 + len(pattern)/8))
			for _, entry := range entries {
				if matchWildcard(pattern, entry.Name(), false) && (hidden || !isHidden(entry.Name())) {
					if next = append(next, parent+entry.Name()); ended {
						next[len(next)-1] += "/"
					}
				}
			}
		}
		found = next
	}
	return slices.DeleteFunc(found, func(path string) bool { return p.Mode(path, false) == overlay.Missing })
}

// fileObject returns the object of a file that is named as the analysis names it.
func (s *session) fileObject(p process.Process, name string) object {
	o := object{kind: file, text: p.Abs(name)}
	if value.Known(o.text) {
		o.text = s.Paths.Clean(o.text)
	}
	if mode := p.Mode(o.text, true); mode.IsDir() {
		o.class = folderClass
	} else if mode != overlay.Missing {
		o.class = fileClass
	}
	return o
}

// standIn returns a file that stands for those which match a pattern in a folder, and are not there yet.
func (s *session) standIn(dir, pattern string) object {
	name := strings.NewReplacer("*", effect.Unknown, "?", effect.Unknown).Replace(value.Show(pattern))
	if !strings.Contains(name, effect.Unknown) {
		name = effect.Unknown + name
	}
	return object{kind: file, text: strings.TrimSuffix(dir, "/") + "/" + name}
}

func (s *session) fileText(o object) string {
	if o.listed && s.legacy != value.No {
		return s.Values.OneOf([]string{o.text, s.leaf(o.text)})
	}
	return o.text
}

// A listing is what Get-ChildItem looks for.
type listing struct {
	selection
	// depth is how many levels of folders it enters.
	depth                                int
	onlyFiles, onlyFolders, followsLinks bool
}

const (
	anyDepth = 1 << 30
	// maxListed is how many files a listing names. After that, one stands for the rest.
	maxListed = limit.Alternatives / 4
)

func (l listing) accepts(name string, isDir bool) bool {
	return l.picks(name) && (!isDir || !l.onlyFiles) && (isDir || !l.onlyFolders)
}

// walk returns what a listing finds under a folder.
func (s *session) walk(p process.Process, root string, l listing) (found []object) {
	root = strings.TrimSuffix(s.fileObject(p, root).text, "/")
	unlisted := object{kind: file, text: root + "/" + s.unknownText(value.Subpath)}
	dir, local := p.Local(root+"/", true)
	if !local {
		return []object{unlisted}
	}
	complete := s.Files.Walk(dir, func(name string, mode fs.FileMode) bool {
		base := s.Paths.Base(name)
		if isHidden(base) && !l.hidden || len(found) > maxListed {
			return false
		}
		o := object{kind: file, class: fileClass, text: root + "/" + name, listed: true}
		if mode.IsDir() || mode == fs.ModeSymlink && p.IsDir(o.text) {
			o.class = folderClass
		}
		if l.accepts(base, o.class == folderClass) {
			found = append(found, o)
		}
		if mode == fs.ModeSymlink && o.class == folderClass && l.depth > 0 && (l.followsLinks || s.legacy != value.No) {
			found = append(found, object{kind: file, text: o.text + "/" + s.unknownText(value.Subpath)})
		}
		return strings.Count(name, "/") < l.depth
	})
	if !complete || len(found) > maxListed {
		return append(found[:min(len(found), limit.Unrolled)], unlisted)
	}
	if len(found) == 0 || s.Files.MayHoldMore(dir) {
		found = append(found, s.standIn(root, s.Paths.Base(slices.Concat(l.filter, l.include, []string{"*"})[0])))
	}
	return found
}

// children returns what Get-ChildItem finds for one name.
func (s *session) children(p process.Process, name string, roots []string, l listing) (found []object) {
	leaf := s.Paths.Base(name)
	isPattern := !l.literal && hasWildcard(leaf)
	for _, root := range roots {
		o := s.fileObject(p, root)
		switch isDir := o.class == folderClass || !value.Known(o.text); {
		case o.class == "" && value.Known(o.text) && isPattern:
			found = append(found, s.standIn(s.Paths.Dir(o.text), leaf))
		case !isPattern && (isDir || o.class == ""):
			if found = append(found, s.walk(p, root, l)...); !value.Known(o.text) {
				found = append(found, o)
			}
		default:
			if l.accepts(s.Paths.Base(o.text), isDir) {
				found = append(found, o)
			}
			// With a filter, a folder that a wildcard has matched is entered too.
			if isDir && len(l.include)+len(l.exclude) > 0 && (l.depth > 0 || l.picks(s.Paths.Base(o.text))) {
				found = append(found, s.walk(p, root, l)...)
			}
		}
	}
	// When it recurses, a last element that is no folder is a pattern for every level.
	if l.depth > 0 && value.Known(name) && (isPattern || !p.IsDir(name)) {
		parents := []string{s.Paths.Dir(name)}
		if hasWildcard(parents[0]) && !l.literal {
			// A file that a wildcard there matches makes it search that file's folder.
			parents = s.expand(p.Abs(parents[0]), l.hidden)
			for i, parent := range parents {
				if !p.IsDir(parent) {
					parents[i] = s.Paths.Dir(parent)
				}
			}
			parents = slices.Compact(slices.Sorted(slices.Values(parents)))
		}
		named := l
		if len(l.filter) == 0 {
			before, _, hasSet := strings.Cut(leaf, "[") // a filter has no sets
			if named.filter = []string{before}; hasSet {
				named.filter[0] += "*"
			}
		}
		for _, parent := range parents {
			found = append(found, s.walk(p, parent, named)...)
		}
	}
	return found
}

// leaf returns the last element of a path in either spelling.
func (s *session) leaf(path string) string {
	return s.Values.Map(s.Values.Alternatives(path), func(path string) string {
		path = strings.TrimRight(path, `/\`)
		name := path[strings.LastIndexAny(path, `/\`)+1:]
		if s.Values.Shape(name) > value.Name {
			return s.unknownText(value.Name, name)
		}
		return name
	})
}

// parent returns a path without its last element. That is empty for a bare name.
func (s *session) parent(path string) string {
	return s.mapText(path, func(path string) (string, bool) {
		path = strings.TrimRight(path, `/\`)
		at := strings.LastIndexAny(path, `/\`)
		if shape := s.Values.Shape(path[at+1:]); shape == value.Subpath {
			return path[:at+1] + s.unknownText(value.Subpath, path), true
		} else if shape > value.Subpath {
			return "", false
		}
		if at == 0 || at > 0 && path[at-1] == ':' {
			at++
		}
		return path[:max(at, 0)], true
	})
}

// splitExtension returns the last element of a path up to its last dot, and from there on.
func (s *session) splitExtension(path string) (stem, extension string) {
	var stems, extensions []string
	for _, name := range s.Values.Alternatives(s.leaf(path)) {
		at := strings.LastIndexByte(name, '.')
		switch {
		case !value.Known(name[at+1:]):
			stems, extensions = append(stems, s.unknownText(value.Name, name)), append(extensions, s.unknownText(value.Name, name))
		case at < 0:
			stems, extensions = append(stems, name), append(extensions, "")
		default:
			stems, extensions = append(stems, name[:at]), append(extensions, name[at:])
		}
	}
	return s.Values.OneOf(stems), s.Values.OneOf(extensions)
}

// joinPath puts one separator between two parts.
func joinPath(parent, child string) string {
	return strings.TrimRight(parent, `/\`) + "/" + strings.TrimLeft(child, `/\`)
}

// fileProperty returns a property of a file's object.
func (s *session) fileProperty(o object, name string) object {
	switch name {
	case "fullname", "path", "providerpath", "pspath":
		return str(o.text)
	case "name", "pschildname":
		return str(s.leaf(o.text))
	case "basename":
		stem, _ := s.splitExtension(o.text)
		if o.class != fileClass {
			stem = s.joinText(stem, s.leaf(o.text))
		}
		return str(stem)
	case "extension":
		_, extension := s.splitExtension(o.text)
		return str(extension)
	case "directoryname", "psparentpath":
		return str(s.parent(o.text))
	case "directory", "parent":
		return object{kind: file, class: folderClass, text: s.parent(o.text)}
	case "psiscontainer":
		return s.boolean(value.Decide(o.class != "", o.class == folderClass))
	case "length":
		return s.someNumber()
	case "exists", "isreadonly":
		return s.boolean(value.Maybe)
	case "lastwritetime", "creationtime", "lastaccesstime", "lastwritetimeutc", "creationtimeutc", "mode", "attributes":
		return s.someName()
	}
	return s.derived(o)
}

func (s *session) someName() object {
	return object{kind: opaque, class: nameClass, text: s.unknownText(value.Name)}
}
