package pathmatch

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/progent-guard/guard/rules/internal/policy"
)

// sharedBindings holds the built-in patterns as they are bound to one set of folders. There are hundreds, and
// each action, and each file that its analysis asks about, gets a new matcher.
type sharedBindings struct {
	folders policy.Folders
	bound   sync.Map // from the first pattern of a list to its []Pattern
}

var latestBindings atomic.Pointer[sharedBindings]

// bindShared is bind, done only once where the result depends on nothing but the folders.
func (m *Matcher) bindShared(r *policy.Rule, patterns []policy.PathPattern, aliases bool) []Pattern {
	if r.Builtin == nil || policy.ProtectsGuard(r.ID) || m.involvesWindows() {
		return m.bind(r, patterns, aliases)
	}
	if m.shared == nil {
		m.shared = sharedFor(m.Folders())
	}
	cached, _ := m.shared.bound.Load(&patterns[0])
	bound, ok := cached.([]Pattern)
	if !ok {
		bound = slices.Clip(m.bind(r, patterns, aliases))
		if !slices.ContainsFunc(patterns, func(p policy.PathPattern) bool { return p.Anchor == policy.AtProtected }) {
			m.shared.bound.Store(&patterns[0], bound)
		}
	}
	return bound
}

func sharedFor(f policy.Folders) *sharedBindings {
	shared := latestBindings.Load()
	if shared == nil || !sameFolders(shared.folders, f) {
		f.Moved = maps.Clone(f.Moved)
		shared = &sharedBindings{folders: f}
		latestBindings.Store(shared)
	}
	return shared
}

func sameFolders(a, b policy.Folders) bool {
	return a.Project == b.Project && a.Home == b.Home && a.Config == b.Config && a.State == b.State && maps.Equal(a.Moved, b.Moved)
}
