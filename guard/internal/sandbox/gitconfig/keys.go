package gitconfig

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules"
)

// The keys that git's own commands write, and that run nothing. A star stands for a subsection. Any other key
// must be named by the line, so that the analysis of `git config` and the rules have had their say.
const (
	ordinaryKeys = "branch.*.merge branch.*.rebase branch.*.description branch.*.gh-merge-base branch.*.vscode-merge-base " +
		"remote.*.fetch remote.*.push remote.*.tagopt remote.*.mirror remote.*.promisor remote.*.partialclonefilter " +
		"remote.*.followremotehead remote.*.gh-resolved submodule.active submodule.*.active submodule.*.branch " +
		"core.sparsecheckout core.sparsecheckoutcone index.sparse core.repositoryformatversion extensions.worktreeconfig " +
		"extensions.relativeworktrees lfs.repositoryformatversion lfs.*.access lfs.*.locksverify user.name user.email"
	// firstKeys are those that a repository starts with.
	firstKeys = "core.filemode core.bare core.logallrefupdates core.ignorecase core.symlinks core.precomposeunicode " +
		"extensions.objectformat extensions.refstorage"
	// remoteKeys hold a remote's name, or else its address.
	remoteKeys = "branch.*.remote branch.*.pushremote remote.pushdefault"
	// addressKeys decide where a later push goes, and so whose hooks it runs.
	addressKeys = "remote.*.url remote.*.pushurl"
)

// Admitted is what an admitted line says about settings. It holds digests, since a value may be a secret.
type Admitted struct {
	Digests []string `json:"digests,omitempty"`
	// AnyAddress is set if the line adds a remote whose address it does not spell out.
	AnyAddress bool `json:"any_address,omitempty"`
}

// Set admits giving a key a value.
func (a *Admitted) Set(key, value string) { a.add("set", strings.ToLower(key), value) }

// Unset admits removing a key, or all those of a section.
func (a *Admitted) Unset(name string) { a.add("unset", strings.ToLower(name)) }

// Address admits a word as the address of a remote.
func (a *Admitted) Address(word string) { a.add("address", word) }

func (a *Admitted) add(parts ...string) {
	if !a.has(parts...) {
		a.Digests = append(a.Digests, state.Key(parts...))
	}
}

func (a *Admitted) has(parts ...string) bool { return slices.Contains(a.Digests, state.Key(parts...)) }

// permits reports whether the change of one key is harmless, or was admitted.
func (f Filter) permits(c change, key string) bool {
	before, after, lower := c.before[key], c.after[key], strings.ToLower(key)
	named := false
	for _, value := range after {
		if f.Admitted.has("set", lower, value) {
			named = true
		} else if !slices.Contains(before, value) && !f.isHarmless(c, key, value) {
			return false
		}
	}
	// Taking a value away can turn a check off, as with core.hooksPath.
	onlyAdds := len(after) >= len(before) && slices.Equal(before, after[:len(before)])
	section, _, _ := strings.Cut(key, ".")
	return onlyAdds || named || isAmong(ordinaryKeys+" core.worktree", key) || slices.Contains([]string{"branch", "remote", "submodule"}, section) ||
		f.Admitted.has("unset", lower) || f.Admitted.has("unset", strings.TrimSuffix(lower, filepath.Ext(lower)))
}

func (f Filter) isHarmless(c change, key, value string) bool {
	namesProgram := strings.HasPrefix(value, "-") || strings.Contains(strings.Split(value, "/")[0], "::")
	switch {
	case isAmong(ordinaryKeys, key), c.before == nil && isAmong(firstKeys, key), c.wasRenamed(key, value):
		return true
	case isAmong(remoteKeys, key) && (value == "." || c.after["remote."+value+".url"] != nil):
		return true
	case isAmong(remoteKeys+" "+addressKeys, key):
		return f.Admitted.has("address", value) || !namesProgram && (c.before == nil || f.Admitted.AnyAddress)
	case isAmong("submodule.*.url", key):
		return !namesProgram
	case isAmong("submodule.*.update", key):
		return !strings.HasPrefix(value, "!")
	case key == "core.worktree": // of a submodule
		if !filepath.IsAbs(value) {
			value = filepath.Join(filepath.Dir(c.file), value)
		}
		repo := f.Workspace.RepoOf(workspace.Resolve(value))
		return strings.Contains(c.file, "/modules/") && repo != nil && f.Workspace.Place(repo.Top) == rules.Project
	}
	return false
}

// wasRenamed reports whether a value has come along from a branch or a remote that is gone, to one that is new.
func (c change) wasRenamed(key, value string) bool {
	general := generalize(key)
	if !strings.HasPrefix(general, "branch.*.") && !strings.HasPrefix(general, "remote.*.") || c.before[key] != nil {
		return false
	}
	for old, values := range c.before {
		if generalize(old) == general && c.after[old] == nil && slices.Contains(values, value) {
			return true
		}
	}
	return false
}

func isAmong(keys, key string) bool { return wellknown.ListHas(keys, generalize(key)) }

// generalize replaces a key's subsection with a star.
func generalize(key string) string {
	first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.')
	if first == last {
		return key
	}
	return key[:first] + ".*" + key[last:]
}
