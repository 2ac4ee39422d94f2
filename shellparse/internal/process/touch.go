package process

import (
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// An Access is a way of touching a path. A Write becomes a Create where the path is missing,
// and a Create has no effect where it is there.
type Access struct {
	Kind                  effect.Kind
	Reach                 effect.Reach
	Keeps, Quiet, Guessed bool
	To                    string
	Filter                effect.Filter
	// NoFollow is set for an operation on a symlink itself, not on what it points to.
	NoFollow bool
	// Restores is set for a change that only brings back an earlier version of the path.
	Restores bool
	// OneWord is set for a name that the shell does not split, such as that of a redirection.
	OneWord bool
}

func (ac Access) destructive() bool { return ac.Kind == effect.Write || ac.Kind == effect.Delete }

// Touch records an access to a path as the command names it, and returns the local paths that it resolves to.
func (p Process) Touch(ac Access, name string) (resolved []string) {
	for _, name := range p.Values.Alternatives(name) {
		if name == "" {
			continue
		}
		for _, path := range p.Values.Alternatives(p.Abs(name)) {
			resolved = append(resolved, touchAbsolute(p, ac, path)...)
		}
	}
	return resolved
}

func touchAbsolute(p Process, ac Access, path string) []string {
	if rest, ok := style(p).Rel(path, "/proc/self/cwd"); ok {
		path = p.Dir + "/" + rest
	}
	if rest, ok := style(p).Rel(path, "/proc/self/root"); ok {
		path = "/" + rest
	}
	switch {
	case p.Remote != nil && style(p).IsAbs(path):
		touchRemote(p, ac, path)
		return nil
	case !value.Known(path):
		return touchUnknown(p, ac, path)
	case overlay.IsStream(p.Paths.Clean(path)) && ac.Kind != effect.Delete:
		return nil
	}
	resolved := p.Files.Resolve(path, !ac.NoFollow && ac.Kind != effect.Delete)
	if !value.Known(resolved) { // through a link that the action made
		touchUndetermined(p, ac, resolved)
		return nil
	}
	return touchResolved(p, ac, p.Paths.Clean(path), resolved)
}

// touchResolved emits the effect on one known local path, and applies it to the overlay.
func touchResolved(p Process, ac Access, path, resolved string) []string {
	mode, kind := p.Files.Mode(resolved), ac.Kind
	switch {
	case overlay.IsStream(resolved) && kind != effect.Delete,
		ac.Guessed && !mode.IsRegular(),
		kind == effect.Create && mode != overlay.Missing && !p.Files.MayBeGone(resolved):
		return nil
	case kind == effect.Write && p.Files.OnDisk(resolved) == overlay.Missing:
		kind = effect.Create
	}
	if ac.Reach == effect.Tree && mode != overlay.Missing && !mode.IsDir() && !ac.NoFollow {
		ac.Reach = ""
	}
	e := p.Emit(effect.Effect{
		Kind: kind, Path: path, Resolved: resolved, Reach: ac.Reach, To: ac.To, Guessed: ac.Guessed,
		Keeps: ac.Keeps && kind == effect.Write, Quiet: ac.Quiet || kind == effect.Read && holdsOnlyOwnText(p, resolved),
	})
	if ac.Filter != nil {
		e.Filter = new(ac.Filter)
	}
	if source := p.Files.Original(resolved); kind == effect.Read && source != resolved {
		touchResolved(p, ac, source, source)
	}
	if ac.destructive() && !ac.Keeps {
		if ac.Reach != effect.Somewhere && ac.Filter == nil && !ac.Restores {
			e.Does = p.OnDestroy(p, resolved)
		}
		if kind == effect.Delete && ac.Reach != effect.Somewhere {
			p.Files.Remove(resolved)
		}
		p.LoseMovedInto(resolved)
	}
	if kind == effect.Delete && ac.To != "" {
		p.moves = append(p.moves, e)
	}
	if ac.Kind == effect.Write && kind == effect.Create && mode == overlay.Missing && ac.Reach == "" {
		p.Files.Put(resolved, overlay.Node{})
	}
	return []string{resolved}
}

// holdsOnlyOwnText reports a new file that is named like a secret, but whose text the action itself spells out.
func holdsOnlyOwnText(p Process, path string) bool {
	n := p.Files.Made(path)
	return n != nil && n.Written && n.Content != "" && p.Files.OnDisk(p.Files.Original(path)) == overlay.Missing &&
		p.World.Confidential(path) && value.Known(p.Values.Force(n.Content))
}

// LoseMovedInto records that whatever the action has moved to a resolved path is destroyed with it.
func (a *Analysis) LoseMovedInto(path string) {
	for _, move := range a.moves {
		if move.To != "" && (a.Paths.Within(move.To, path) || a.Paths.Within(path, move.To)) {
			move.To = ""
		}
	}
}

// MakeDir records a folder that is made, so that a later cd or copy finds it.
func (p Process) MakeDir(name string) {
	if p.Values.Shape(name) > value.Name {
		p.Files.MadeUnknownDir = true
	}
	for _, path := range p.Touch(Access{Kind: effect.Create}, name) {
		p.Files.MakeDir(path)
	}
}
