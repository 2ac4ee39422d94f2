package process

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// style returns the style of the process's own paths.
func style(p Process) fspath.Style {
	if p.Remote != nil {
		return fspath.POSIX
	}
	return p.Paths
}

// Clean returns the shortest spelling of one of the process's own paths.
func (p Process) Clean(path string) string { return style(p).Clean(path) }

// Abs joins a name to the working directory. The result is not cleaned, since ".." follows symlinks.
func (p Process) Abs(name string) string {
	s := style(p)
	if s.OnWindows() {
		name = gitBashName(p, name)
	} else if p.IsWindowsProgram && p.Remote == nil && (fspath.Windows.IsAbs(name) && name[0] != '/' || strings.Contains(name, `\`)) {
		name = windowsName(p, name)
	}
	return s.ToSlash(joinToDir(p, name))
}

func joinToDir(p Process, name string) string {
	if strings.HasPrefix(name, "/") || p.Values.First(name).Shape > value.Subpath {
		return name
	}
	return strings.TrimSuffix(p.Dir, "/") + "/" + name
}

// Local returns the resolved path that a name has on this machine, if that is known.
func (p Process) Local(name string, followLast bool) (string, bool) {
	path, local := toLocal(p, p.Abs(name))
	if !local || !value.Known(path) || name == "" {
		return "", false
	}
	path = p.Files.Resolve(path, followLast)
	return path, value.Known(path)
}

// Mode returns the type of what a name is on this machine. Where that is not known, it is [overlay.Missing].
func (p Process) Mode(name string, followLast bool) fs.FileMode {
	if path, ok := p.Local(name, followLast); ok {
		return p.Files.Mode(path)
	}
	return overlay.Missing
}

// IsDir reports whether a name is that of a folder on this machine.
func (p Process) IsDir(name string) bool { return p.Mode(name, true).IsDir() }

// InDir returns the process after it has changed to a folder.
func (p Process) InDir(name string) Process {
	if path, ok := p.Local(name, true); ok && p.Remote == nil {
		return p.WithDir(path)
	}
	return p.WithDir(p.Abs(name))
}

// FindUp returns the nearest file that has one of these names, from the working directory upward.
func (p Process) FindUp(names ...string) (string, bool) {
	start, ok := p.Local(".", true)
	if !ok || p.Remote != nil {
		return "", false
	}
	for dir := range p.Paths.Upward(start) {
		for _, name := range names {
			if path := p.Paths.Join(dir, name); p.Files.Exists(path) {
				return path, true
			}
		}
	}
	return "", false
}

// GlobEntries lists a folder for a glob.
func GlobEntries(p Process, dir string) ([]fs.DirEntry, error) {
	dir, local := toLocal(p, dir)
	if !local || !value.Known(dir) {
		return nil, fs.ErrNotExist
	}
	entries, err := p.Files.Entries(p.Files.Resolve(dir, true))
	if p.Files.ReadTooMany() {
		limit.Exceed("a glob over more than %d files", limit.Entries)
	}
	if err != nil && p.Paths.Clean(dir) == p.Dir {
		return nil, nil // a working directory that is not there matches nothing, like any other folder
	}
	return entries, err
}

// Glob returns the paths that a program's own glob matches, in which ** crosses folders.
func Glob(p Process, pattern string) []string {
	if !value.Known(pattern) || p.Remote != nil {
		return []string{pattern}
	}
	config := &expand.Config{
		Env: expand.ListEnviron("PWD="+p.Dir, "HOME="+p.Home()), ExtGlob: true, GlobStar: true, NullGlob: true,
		ReadDir2: func(dir string) ([]fs.DirEntry, error) { return GlobEntries(p, dir) },
	}
	matches, err := expand.Fields(config, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: pattern}}})
	if err != nil {
		return []string{p.Unknown(value.Any)}
	}
	return matches
}

// Store records what is written to a resolved path.
func (p Process) Store(path, content string, appends bool) {
	p.DiscloseDeferred(content)
	switch written := p.Files.Written(path); {
	case appends && (written || p.Files.WasThere(p.Files.Original(path))):
		content = p.Stored(path) + content
	case written && p.Files.Made(path).Content != "":
		content = p.Values.OneOf([]string{p.Files.Made(path).Content, content}) // this branch may not be taken
	}
	p.Budget.Spend(len(content))
	p.Files.Put(path, overlay.Node{Content: content, Written: true})
}

// Stored returns the content of a resolved path. That of a confidential file stays unknown.
func (p Process) Stored(path string) string {
	if p.Files.Written(path) {
		return p.Files.Made(path).Content
	}
	source := p.Files.Original(path)
	holdsPath := func(dir string) bool { return p.Paths.Within(path, dir) }
	if !p.Files.WasThere(source) && (slices.ContainsFunc(p.Files.DownloadDirs, holdsPath) || foreignHost(p, source) != "") {
		return p.Downloaded()
	}
	return p.Lazy("", func() string {
		content, err := p.World.ReadFile(source, limit.ScriptBytes)
		isSpecial := p.Files.OnDisk(source)&(fs.ModeNamedPipe|fs.ModeDevice) != 0 && source != "/dev/null"
		if err != nil && (isSpecial || p.Files.LargerThan(source, limit.ScriptBytes)) {
			return p.Values.New(value.Unknown{Shape: value.Any, Unread: true, FromLine: p.Script == ""})
		}
		if err != nil || p.IsConfidential(source) {
			return p.Unknown(value.Any)
		}
		return string(content)
	})
}

// Content returns the content of a path as the command names it.
func (p Process) Content(name string) string {
	if content, ok := p.Files.Pipe(name); ok {
		return content
	}
	switch name {
	case "/dev/null":
		return ""
	case "-", "/dev/stdin", "/dev/fd/0":
		return p.Input()
	}
	path, local := toLocal(p, p.Abs(name))
	if !local || !value.Known(path) || overlay.IsStream(path) {
		return p.Unknown(value.Any, path)
	}
	return p.Stored(p.Files.Resolve(path, true))
}

// Downloaded returns an unknown value that comes from the network.
func (a *Analysis) Downloaded() string {
	return a.Values.New(value.Unknown{Shape: value.Any, Downloaded: true})
}

// RequireRead reports a limit if content, which says what will run, is that of a file that could not be read.
func RequireRead(p Process, content, what string) {
	if p.Values.Summary(content).Unread {
		detail := fmt.Sprintf("%s of more than %d MB, or from a pipe or a device", what, limit.ScriptBytes>>20)
		p.Opaque(effect.PastLimit, detail, "")
	}
}
