package process

import (
	"cmp"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Remote is another machine or a container, whose files cannot be seen. Its paths are POSIX ones.
type Remote struct {
	Name string
	// Container is set for a container, and not for a machine.
	Container bool
	// Fresh is set for a container that is made for this command.
	Fresh  bool
	Mounts []Mount
}

// A Mount makes a local path or a volume appear in a container.
type Mount struct {
	Source, Target string
	// Binds is set if Source is a local path, not the name of a volume.
	Binds    bool
	ReadOnly bool
}

// Facts returns the facts of an effect that could fall anywhere on the machine. The receiver may be nil.
func (r *Remote) Facts() effect.Set[effect.Fact] {
	if r != nil && r.Fresh && len(r.Mounts) == 0 {
		return effect.SetOf(effect.Disposable)
	}
	return ""
}

// mountOf returns the innermost mount that holds a path.
func (r *Remote) mountOf(path string) (found Mount, ok bool) {
	for _, m := range r.Mounts {
		if fspath.POSIX.Within(path, m.Target) && len(m.Target) >= len(found.Target) {
			found, ok = m, true
		}
	}
	return found, ok
}

// toLocal returns the path on this machine for an absolute path of the process, if there is one.
func toLocal(p Process, path string) (string, bool) {
	if p.Remote == nil {
		return path, true
	}
	path = fspath.POSIX.Clean(path)
	m, ok := p.Remote.mountOf(path)
	return p.Paths.Join(m.Source, strings.TrimPrefix(path, m.Target)), ok && m.Binds
}

// On returns a process that starts on a remote, in dir or else in the home folder.
func (p Process) On(r *Remote, dir string) Process {
	home := cmp.Or(p.Environ["HOME"], p.Home()) // this machine's stands for it, whatever the line sets
	p.Remote, p.InLine, p.Dir = r, false, ""
	p.Env = Env{Cleared: true}.Export("HOME", home)
	return p.WithDir(cmp.Or(dir, home))
}

// touchRemote records an access on a remote, and what it does to this machine through mounts.
func touchRemote(p Process, ac Access, path string) {
	r, path := p.Remote, fspath.POSIX.Clean(path)
	here := p
	here.Remote = nil
	for _, m := range r.Mounts {
		holdsMount := fspath.POSIX.Within(m.Target, strings.TrimSuffix(path, "*")) && m.Target != path
		if m.Binds && !m.ReadOnly && ac.Reach == effect.Tree && holdsMount {
			here.Touch(ac, m.Source)
		}
	}
	m, mounted := r.mountOf(path)
	switch local, isLocal := toLocal(p, path); {
	case mounted && m.ReadOnly && ac.Kind != effect.Read, overlay.IsStream(path), ac.Guessed:
	case isLocal:
		here.Touch(ac, local)
	default:
		path = value.Show(path)
		e := p.Emit(effect.Effect{Kind: ac.Kind, Path: path, Resolved: path, Reach: ac.Reach, Keeps: ac.Keeps, Quiet: ac.Quiet})
		if r.Fresh && !mounted {
			e.Facts.Add(effect.Disposable)
		} else if r.Container && ac.Keeps {
			e.Facts.Add(effect.Container)
		}
	}
}
