package process

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Store records what is written to a resolved path.
func (p Process) Store(path, content string, appends bool) {
	p.DiscloseDeferred(content)
	switch written := p.Files.Written(path); {
	case appends && (written || p.Files.OnDisk(p.Files.Original(path)) != overlay.Missing):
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
	if p.Files.OnDisk(source) == overlay.Missing && slices.ContainsFunc(p.Files.DownloadDirs, holdsPath) {
		return p.Downloaded()
	}
	return p.Lazy("", func() string {
		content, err := p.World.ReadFile(source, limit.ScriptBytes)
		isSpecial := p.Files.OnDisk(source)&(fs.ModeNamedPipe|fs.ModeDevice) != 0 && source != "/dev/null"
		if err != nil && (isSpecial || p.Files.LargerThan(source, limit.ScriptBytes)) {
			return p.Values.New(value.Unknown{Shape: value.Any, Unread: true, FromLine: p.Script == ""})
		}
		if err != nil || p.World.Confidential(source) {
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
