// Package script opens the file of a shell script, so that the analysis can follow it.
package script

import (
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Run runs a script in a new shell, and returns its output.
func Run(p process.Process, name string, args []process.Word) string {
	return RunWith(p, name, args, p.Shell.Run)
}

// RunWith is [Run] with a shell that the caller has set up.
func RunWith(p process.Process, name string, args []process.Word, run func(process.Process, process.Code) string) string {
	return p.Values.Map(p.Values.Alternatives(name), func(name string) string {
		if code, inside, ok := Open(p, name); ok {
			return run(inside, process.Code{Text: code, Name: name, IsFile: true, Args: args})
		}
		return p.Unknown(value.Any)
	})
}

// SkipInstalled records that a script runs which is not read, because it is not the project's own.
func SkipInstalled(p process.Process, path string) {
	p.Script = "" // it is the same script whoever runs it
	p.Emit(effect.Effect{
		Kind: effect.Opaque, Does: effect.SetOf(effect.UnknownCode), Facts: effect.SetOf(effect.Installed),
		Detail: "runs the installed script " + path,
	})
}

// Open returns a script's code, and the process to run it in. It reports false if there is nothing to follow.
func Open(p process.Process, name string) (code string, inside process.Process, ok bool) {
	if name == "-" || overlay.IsStream(name) {
		return p.Content(name), p, true
	}
	path, local := p.Local(name, true)
	p.Touch(process.Load, name)
	inside = p.InScript(name)
	switch {
	case p.Remote != nil && !local, slices.Contains(p.Callers, path):
		return "", p, false
	case local && lookup.IsInstalled(p, path):
		SkipInstalled(p, path)
		return "", p, false
	case !local && value.Known(p.Paths.Base(name)) && !p.Values.Summary(name).Downloaded:
		inside.UnknownCode("runs a script in a folder that cannot be determined", "")
		return "", p, false
	case !local:
		p.UnknownCode("runs a script that cannot be determined", name)
		return "", p, false
	}
	if info, err := p.World.Lstat(path); err == nil && info.Size() > limit.ScriptBytes {
		limit.Exceed("a script of more than %d MB", limit.ScriptBytes>>20)
	} else if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		p.UnknownCode("runs code from a pipe or a device", "")
	}
	written := p.Files.Written(path)
	if written {
		// What the line writes to a file and then runs is still the line's own code.
		if content := p.Files.Made(path).Content; value.Known(content) || p.Values.Summary(content).FromLine {
			inside = p
		}
	}
	inside = inside.CalledBy(path)
	code = inside.Stored(path)
	if written && !p.World.Confidential(path) {
		// The branch that writes it may not be taken.
		if before, err := p.World.ReadFile(path, limit.ScriptBytes); err == nil {
			code = p.Values.OneOf([]string{code, string(before)})
		}
	}
	return p.Values.Force(code), inside, true
}
