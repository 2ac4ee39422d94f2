package process

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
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
	Filter, Plain         effect.Filter
	// NoFollow is set for an operation on a symlink itself, not on what it points to.
	NoFollow bool
	// Restores is set for a change that only brings back an earlier version of the path.
	Restores bool
	// OneWord is set for a name that the shell does not split, such as that of a redirection.
	OneWord bool
}

// The usual accesses.
var (
	Read         = Access{Kind: effect.Read}
	Load         = Access{Kind: effect.Read, Quiet: true}
	ReadTree     = Access{Kind: effect.Read, Reach: effect.Tree}
	Create       = Access{Kind: effect.Create}
	Write        = Access{Kind: effect.Write}
	Edit         = Access{Kind: effect.Write, Keeps: true}
	Replace      = Access{Kind: effect.Write, NoFollow: true}
	WriteInto    = Access{Kind: effect.Write, Reach: effect.Somewhere}
	Delete       = Access{Kind: effect.Delete}
	DeleteTree   = Access{Kind: effect.Delete, Reach: effect.Tree}
	DeleteInside = Access{Kind: effect.Delete, Reach: effect.Somewhere}
)

// Only limits an access to the paths that a filter accepts.
func (ac Access) Only(filter effect.Filter) Access {
	ac.Filter = filter
	return ac
}

// Keeping says whether a write builds on what is there.
func (ac Access) Keeping(keeps bool) Access {
	ac.Keeps = keeps
	return ac
}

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
	if path = p.Paths.Clean(path); path != resolved {
		path = p.Files.Spell(path)
	}
	return touchResolved(p, ac, path, resolved)
}

// touchResolved emits the effect on one known local path, and applies it to the overlay.
func touchResolved(p Process, ac Access, path, resolved string) []string {
	mode, kind := p.Files.Mode(resolved), ac.Kind
	switch {
	case overlay.IsStream(resolved) && kind != effect.Delete,
		ac.Guessed && !mode.IsRegular(),
		kind == effect.Create && mode != overlay.Missing && !p.Files.MayBeGone(resolved):
		return nil
	case kind == effect.Write && !p.Files.WasThere(resolved):
		kind = effect.Create
	}
	if ac.Reach == effect.Tree && mode != overlay.Missing && !mode.IsDir() && !ac.NoFollow {
		ac.Reach = ""
	}
	e := p.Emit(effect.Effect{
		Kind: kind, Path: path, Resolved: resolved, Reach: ac.Reach, To: ac.To, Guessed: ac.Guessed,
		Keeps: ac.Keeps && kind == effect.Write, Quiet: ac.Quiet || kind == effect.Read && holdsOnlyOwnText(p, resolved),
	})
	if host := foreignHost(p, resolved); host != "" {
		p.Emit(effect.Effect{Kind: effect.Connect, Host: host, Sends: kind == effect.Create || kind == effect.Write})
	}
	if p.Circumstance != "" && kind != effect.Read && !p.Files.WasThere(resolved) {
		e.Facts.Add(p.Circumstance)
	}
	if ac.Filter != nil {
		e.Filter = new(ac.Filter)
	}
	if ac.Plain != nil && (ac.Reach != "" || p.IsConfidential(resolved)) {
		e.Plain = new(ac.Plain)
	}
	if kind != effect.Read && slices.ContainsFunc(p.NewWorktrees, func(top string) bool { return p.Paths.Within(resolved, top) }) {
		e.Facts.Add(effect.NewWorktree)
	}
	if source := p.Files.Original(resolved); kind == effect.Read && source != resolved {
		leave := p.Budget.Descend() // folders may be copied into each other
		touchResolved(p, ac, source, source)
		leave()
	}
	if (ac.Kind == effect.Write || ac.Kind == effect.Delete) && !ac.Keeps {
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
	return n != nil && n.Written && n.Content != "" && !p.Files.WasThere(p.Files.Original(path)) &&
		p.IsConfidential(path) && value.Known(p.Values.Force(n.Content))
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
	for _, path := range p.Touch(Create, name) {
		p.Files.MakeDir(path)
	}
}

// ChangeCheckout records that a tool changes the checkout in a folder, in ways that are not listed.
// That is how work is done in the project's own and in one that the line makes, so those get no effect.
func (p Process) ChangeCheckout(name string) {
	dir, local := p.Local(name, true)
	if local && (p.Paths.Within(dir, p.Project()) || !p.Files.WasThere(dir)) || !value.Known(p.Abs(name)) {
		return
	}
	p.Touch(Edit, name)
}

// touchUnknown narrows a partly unknown path down to what its shape allows.
func touchUnknown(p Process, ac Access, name string) []string {
	slashed := p.Paths.ToSlash(name)
	dir, _ := path.Split(slashed[:value.IndexUnknown(slashed)])
	rest, shape := slashed[len(dir):], p.Values.Shape(name)
	switch {
	case ac.Guessed && shape > value.Name:
		touchByName(p, ac, name)
	case ac.OneWord && dir != "" && shape == value.Any && staysInTemp(p, dir, rest):
		return touchMatches(p, ac, dir, rest)
	case dir == "" || shape == value.Any || strings.Contains(rest+"/", "/../"):
		touchUndetermined(p, ac, name)
	case p.Values.Shape(withoutVariables(p, rest)) == value.Subpath:
		touchByName(p, ac, name)
		ac.Reach, ac.To = effect.Somewhere, ""
		touchAbsolute(p, ac, dir)
	case shape == value.Variable:
		return append(touchAbsolute(p, ac, withoutVariables(p, name)), touchMatches(p, ac, dir, rest)...)
	default:
		return touchMatches(p, ac, dir, rest)
	}
	return nil
}

// withoutVariables returns a value as it is if the missing variables in it are empty.
func withoutVariables(p Process, text string) string {
	return value.ReplaceUnknown(text, func(part string) string {
		if p.Values.First(part).Shape == value.Variable {
			return ""
		}
		return part
	})
}

// touchMatches touches every existing path that an unknown name could make, and one that does not exist.
func touchMatches(p Process, ac Access, dir, rest string) (resolved []string) {
	matches := []string{p.Files.Resolve(dir, true)}
	for name := range strings.SplitSeq(strings.Trim(rest, "/"), "/") {
		glob := value.Fill(name, "*")
		var next []string
		for _, parent := range matches {
			entries, _ := p.Files.Entries(p.Files.Resolve(parent, true))
			for _, entry := range entries {
				if match.Any(glob, entry.Name()) && (entry.Name()[0] != '.' || glob[0] == '.') {
					next = append(next, p.Paths.Join(parent, entry.Name()))
				}
			}
		}
		matches = next
	}
	for _, path := range matches {
		resolved = append(resolved, touchAbsolute(p, ac, path)...)
	}
	if len(matches) == 0 || ac.Kind == effect.Write || ac.Kind == effect.Create {
		resolved = append(resolved, touchAbsolute(p, ac, value.Show(dir+rest))...)
	}
	return resolved
}

// touchUndetermined records an access to a path that could be anywhere.
func touchUndetermined(p Process, ac Access, path string) {
	var change *effect.Effect
	switch {
	case ac.Kind == effect.Write:
		change = p.Opaque(effect.UnknownTarget, "writes to a path that cannot be determined", path)
	case ac.Kind == effect.Delete:
		change = p.Opaque(effect.UnknownTarget, "deletes a path that cannot be determined", path)
	case !ac.Guessed:
		p.Opaque(effect.UnknownPath, "uses a path that cannot be determined", path)
	}
	if change != nil && ac.Reach == "" {
		p.NoteNamer(change, path, value.OwnProgram)
	}
	touchByName(p, ac, path)
}

// touchByName lets the rules see a read of a file whose name is known, wherever it may be.
func touchByName(p Process, ac Access, path string) {
	name := p.Paths.Base(path)
	if ac.Kind != effect.Read || !value.Known(name) || name == ".." {
		return
	}
	// A guess counts only for a file that exists, and not for an output or a URL.
	if !ac.Guessed || !strings.Contains(path, "://") && existsNearby(p, name) {
		somewhere := "/" + effect.Unknown + "/" + name
		p.Emit(effect.Effect{Kind: effect.Read, Path: somewhere, Resolved: somewhere, Quiet: ac.Quiet, Guessed: ac.Guessed})
	}
}

// existsNearby looks for a name in the folders that an unknown one most likely is: the working directory,
// those above it, and the home folder's hidden ones.
func existsNearby(p Process, name string) bool {
	if _, found := p.FindUp(name); found {
		return true
	}
	home := p.Files.Resolve(p.Environ["HOME"], true)
	entries, _ := p.Files.Entries(home)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.Name() == name || entry.Name()[0] == '.' && p.Files.Exists(p.Paths.Join(home, entry.Name(), name))
	})
}

// staysInTemp reports that a name such as run-$id.log cannot lead out of a temp folder: a slash in the
// unknown part would need a folder or a link there whose name starts the same way.
func staysInTemp(p Process, dir, name string) bool {
	start := strings.ToLower(name[:value.IndexUnknown(name)])
	if start == "" || start[0] == '.' || strings.Contains(name, "/") || p.Files.MadeUnknownDir {
		return false
	}
	dir = p.Files.Resolve(dir, true)
	if !IsScratch(p, dir) {
		return false
	}
	entries, err := p.Files.Entries(dir)
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.Type().IsRegular() && strings.HasPrefix(strings.ToLower(entry.Name()), start)
	})
}

// IsScratch reports whether a resolved folder lies in a temp folder, and in no repository there.
func IsScratch(p Process, dir string) bool {
	temps := append(wellknown.TempFolders(), cmp.Or(p.Getenv("TMPDIR"), wellknown.DefaultTempFolder), wellknown.WindowsTempFolder(dir))
	inTemp := slices.ContainsFunc(temps, func(temp string) bool {
		return p.Paths.IsAbs(temp) && p.Paths.Within(dir, p.Files.Resolve(temp, true))
	})
	if !inTemp {
		return false
	}
	p.Remote = nil
	_, inRepository := p.WithDir(dir).FindUp(".git")
	return !inRepository
}
