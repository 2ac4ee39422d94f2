package agents

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/internal/wellknown"
)

// A library finds the files in which Claude Code's skills, custom commands and subagents are defined.
// Where a name fits several, it returns them all, since their order of precedence has changed between releases.
type library struct {
	Site
	// dir is the shell's folder, and config the user's .claude.
	dir, config string
	// changed is the time of the latest change to a file that was found, or to a folder of them.
	changed time.Time
}

// A plugin is a folder of definitions, whose names start with one of its own.
type plugin struct {
	root  string
	names []string
}

func newLibrary(c *Call) *library {
	s := Site{Home: c.getenv(system.HomeVariable), Project: cmp.Or(c.Project, c.Action.Dir), Getenv: c.getenv}
	s.OnWindows = system.Paths().OnWindows()
	return &library{Site: s, dir: c.Action.Dir, config: s.folder("CLAUDE_CONFIG_DIR", ".claude")}
}

// folders returns the .claude folders that are read from the start: the machine's, the user's, and those at and
// above the project and the shell's folder.
func (l *library) folders() []string {
	folders := []string{l.config}
	for _, file := range claudeManagedSettings(l.Site) {
		folders = append(folders, filepath.Join(filepath.Dir(file), ".claude"))
	}
	for _, dir := range []string{l.Project, l.dir} {
		for above := ""; dir != above; above, dir = dir, filepath.Dir(dir) {
			if folder := filepath.Join(dir, ".claude"); !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// skills returns the skills and custom commands that answer to a name.
func (l *library) skills(name string) (found []*definition) {
	for _, folder := range l.folders() {
		found = append(found, l.skillsIn(folder, name)...)
	}
	// Only a folder's own name is certain to hide the skills further down.
	if slices.ContainsFunc(found, func(d *definition) bool {
		return d.fileName() == name && strings.HasPrefix(d.path, l.inProject(".claude"))
	}) &&
		!strings.Contains(name, ":") {
		return found
	}
	plugins := l.plugins()
	walk(l.Project, false, func(path string) bool {
		switch parent := filepath.Dir(path); filepath.Base(path) {
		case ".claude":
			if scope, _ := filepath.Rel(l.Project, parent); scope != "." {
				found = append(found, l.skillsIn(path, strings.TrimPrefix(name, filepath.ToSlash(scope)+":"))...)
			}
		case ".claude-plugin": // as given to --plugin-dir
			plugins = append(plugins, pluginIn(parent))
		default:
			return true
		}
		return false
	})
	for _, p := range plugins {
		found = append(found, l.pluginSkills(p, name)...)
	}
	return found
}

// skillsIn looks in one .claude folder. A command's name has those of its subfolders in front.
func (l *library) skillsIn(folder, name string) (found []*definition) {
	last := name[strings.LastIndexByte(name, ':')+1:]
	for _, d := range l.definitionsIn(filepath.Join(folder, "skills"), isSkillFile) {
		if d.isNamed(name) {
			found = append(found, d)
		}
	}
	commands := filepath.Join(folder, "commands")
	for _, d := range l.definitionsIn(commands, isMarkdown) {
		below, _ := filepath.Rel(commands, d.path)
		if d.isNamed(name) || d.isNamed(last) && strings.HasPrefix(filepath.ToSlash(below), strings.ReplaceAll(strings.TrimSuffix(name, last), ":", "/")) {
			found = append(found, d)
		}
	}
	return l.noted(found)
}

func (l *library) pluginSkills(p plugin, name string) (found []*definition) {
	prefix, _, qualified := strings.Cut(name, ":")
	if qualified && !slices.Contains(p.names, prefix) {
		return nil
	}
	last := name[strings.LastIndexByte(name, ':')+1:]
	// The manifest can put commands anywhere, or hold their text itself.
	manifest := pluginManifest(p.root)
	isDefinition := func(path string) bool {
		below, _ := filepath.Rel(p.root, path)
		return isSkillFile(path) || isMarkdown(path) && (manifest.has("commands") || strings.HasPrefix(below, "commands"))
	}
	listed := manifest.child("commands").child(last)
	if listed.has("content") {
		found = append(found, parseDefinition(filepath.Join(p.root, last), listed.text("content")))
	}
	for _, d := range l.definitionsIn(p.root, isDefinition) {
		if qualified && d.fileName() == last || slices.Contains(d.texts("name"), last) || d.path == filepath.Join(p.root, listed.text("source")) {
			found = append(found, d)
		}
	}
	for _, d := range found {
		d.pluginRoot = p.root
	}
	return l.noted(found)
}

// subagents returns the definitions of the subagents whose names pass a test.
func (l *library) subagents(wanted func(name string) bool) (found []*definition) {
	add := func(folder, prefix, pluginRoot string) {
		for _, d := range l.definitionsIn(filepath.Join(folder, "agents"), isMarkdown) {
			if slices.ContainsFunc(append(d.texts("name"), d.fileName()), func(name string) bool { return wanted(prefix + name) }) {
				d.pluginRoot, found = pluginRoot, append(found, d)
			}
		}
	}
	for _, folder := range l.folders() {
		add(folder, "", "")
	}
	for _, p := range l.plugins() {
		for _, name := range p.names {
			add(p.root, name+":", p.root)
		}
	}
	return l.noted(found)
}

// plugins returns those that are installed, and those that are loaded in place from a marketplace or a skills folder.
func (l *library) plugins() (plugins []plugin) {
	store := cmp.Or(l.Getenv("CLAUDE_CODE_PLUGIN_CACHE_DIR"), filepath.Join(l.config, "plugins"))
	installed := settingsIn(filepath.Join(store, "installed_plugins.json")).child("plugins")
	markets := settingsIn(filepath.Join(store, "known_marketplaces.json"))
	for _, id := range slices.Sorted(maps.Keys(installed)) {
		name, market, _ := strings.Cut(id, "@")
		for _, install := range installed.children(id) {
			if root := install.text("installPath"); root != "" {
				plugins = append(plugins, pluginIn(root, name))
			}
		}
		if source := markets.child(market).child("source"); source.text("source") == "directory" {
			for _, entry := range settingsIn(filepath.Join(source.text("path"), ".claude-plugin", "marketplace.json")).children("plugins") {
				if entry.text("name") == name {
					plugins = append(plugins, pluginIn(filepath.Join(source.text("path"), entry.text("source")), name))
				}
			}
		}
	}
	for _, folder := range l.folders() {
		for _, root := range filesIn(filepath.Join(folder, "skills"), "") {
			if pluginManifest(root) != nil {
				plugins = append(plugins, pluginIn(root))
			}
		}
	}
	return plugins
}

func pluginManifest(root string) object {
	return settingsIn(filepath.Join(root, ".claude-plugin", "plugin.json"))
}

func pluginIn(root string, names ...string) plugin {
	return plugin{root, slices.Compact(append(names, cmp.Or(pluginManifest(root).text("name"), filepath.Base(root))))}
}

func isSkillFile(path string) bool { return strings.EqualFold(filepath.Base(path), "SKILL.md") }
func isMarkdown(path string) bool  { return strings.EqualFold(filepath.Ext(path), ".md") }

// definitionsIn reads the files under a folder that pass a test.
func (l *library) definitionsIn(folder string, wanted func(path string) bool) (found []*definition) {
	l.note(folder)
	walk(folder, true, func(path string) bool {
		if !wanted(path) {
			return true
		}
		text, err := readFile(path)
		d := parseDefinition(path, string(text))
		d.err, found = cmp.Or(err, d.err), append(found, d)
		return true
	})
	return found
}

func (l *library) noted(found []*definition) []*definition {
	for _, d := range found {
		l.note(d.path)
	}
	return found
}

func (l *library) note(path string) {
	if info, err := os.Stat(path); err == nil && info.ModTime().After(l.changed) && info.ModTime().Before(time.Now()) {
		l.changed = info.ModTime()
	}
}

// walk visits what is under a folder, the nearest first, and enters the folders for which visit returns true.
// It leaves out dependencies and git's own files, and all after maxFolders.
func walk(top string, followLinks bool, visit func(path string) bool) {
	const maxFolders = 50_000
	queue, followed := []string{top}, map[string]bool{}
	for i := 0; i < len(queue) && i < maxFolders; i++ {
		entries, _ := os.ReadDir(queue[i])
		for _, entry := range entries {
			path, isFolder := filepath.Join(queue[i], entry.Name()), entry.IsDir()
			if followLinks && entry.Type()&os.ModeSymlink != 0 {
				target, err := filepath.EvalSymlinks(path)
				isFolder, followed[target] = err == nil && (i == 0 || !followed[target]), true
			}
			// A skill may have any name.
			isSkipped := entry.Name() == ".git" || entry.Name() == "node_modules" && i > 0 || !followLinks && wellknown.IsDependencyFolder(entry.Name())
			if visit(path) && isFolder && !isSkipped {
				queue = append(queue, path)
			}
		}
	}
}
