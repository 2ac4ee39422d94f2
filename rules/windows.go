package rules

import (
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/windisk"
	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// An edge converts between a machine's own paths and the slash form, in which the internal packages work.
// Except on Windows the two are the same, and it does nothing.
type edge struct {
	facts judge.Facts
	paths fspath.Style
}

// newEdge returns the edge for the machine that the facts and the effects are from.
func newEdge(facts Facts, effects ...shellparse.Effect) edge {
	isWindows := func(e shellparse.Effect) bool { return fspath.IsWindows(e.Path) || fspath.IsWindows(e.Dir) }
	if runtime.GOOS != "windows" && !slices.ContainsFunc(effects, isWindows) {
		return edge{facts: internalFacts{facts}}
	}
	w := windowsFacts{native: internalFacts{facts}}
	w.folders = sync.OnceValue(func() policy.Folders { return slashedFolders(w.native.Folders()) })
	paths := fspath.GitBash(func(name string) string {
		if runtime.GOOS != "windows" {
			return "" // this host's variables say nothing of that machine
		}
		return os.Getenv(name)
	})
	w.Disk = windisk.Disk{Native: facts, Paths: paths, Own: func() []string { return []string{w.folders().Project, w.folders().Home, paths.Mounts.Home} }}
	return edge{w, paths}
}

func (e edge) effectsIn(effects []shellparse.Effect) []shellparse.Effect {
	if !e.paths.OnWindows() {
		return effects
	}
	return convert(effects, func(effect shellparse.Effect) shellparse.Effect { return withPaths(effect, fspath.Slashed) })
}

// pathOut leaves alone a path that is on no drive, as those on another machine are.
func (e edge) pathOut(path string) string {
	if !e.paths.OnWindows() || fspath.Volume(path) == "" && !fspath.IsDevice(path) {
		return path
	}
	return e.paths.Native(path)
}

// withPaths converts an effect's paths. Its methods take paths in either form.
func withPaths(e shellparse.Effect, to func(string) string) shellparse.Effect {
	e.Dir, e.Path, e.Resolved, e.To = to(e.Dir), to(e.Path), to(e.Resolved), to(e.To)
	if e.Command != nil {
		command := *e.Command
		command.File, e.Command = to(command.File), &command
	}
	return e
}

func slashedFolders(f policy.Folders) policy.Folders {
	slashed := policy.Folders{
		Project: fspath.Slashed(f.Project), Home: fspath.Slashed(f.Home),
		Config: fspath.Slashed(f.Config), State: fspath.Slashed(f.State),
		Protected: convert(f.Protected, fspath.Slashed), Moved: map[string]string{},
	}
	for name, dir := range f.Moved {
		slashed.Moved[name] = fspath.Slashed(dir)
	}
	return slashed
}

// windowsFacts are the facts of a Windows machine in the slash form.
type windowsFacts struct {
	windisk.Disk
	native  internalFacts
	folders func() policy.Folders
}

func (w windowsFacts) Folders() policy.Folders { return w.folders() }
func (w windowsFacts) Mounts() *fspath.Mounts  { return w.Paths.Mounts }
func (w windowsFacts) Woken() []string         { return w.native.Woken() }
func (w windowsFacts) Ignored(dir string) bool { return w.native.Ignored(w.Paths.Native(dir)) }

func (w windowsFacts) IsLinkedWorkTree(dir string) bool {
	return w.native.IsLinkedWorkTree(w.Paths.Native(dir))
}

func (w windowsFacts) ProgramFolders() []string {
	return convert(w.native.ProgramFolders(), fspath.Slashed)
}

func (w windowsFacts) Place(path string) policy.Place { return w.native.Place(w.Paths.Native(path)) }

func (w windowsFacts) Loses(e shellparse.Effect) bool {
	return w.native.Loses(withPaths(e, w.Paths.Native))
}

func (w windowsFacts) Resolve(path string) string {
	if !w.MayOpen(path) {
		return path
	}
	return fspath.Slashed(w.native.Resolve(w.Paths.Native(path)))
}

func (w windowsFacts) LayersAbove(path string) (policy.Stack, error) {
	if !w.MayOpen(path) {
		return nil, nil
	}
	return w.native.LayersAbove(w.Paths.Native(path))
}
