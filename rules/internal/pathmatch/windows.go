package pathmatch

import (
	"slices"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// windowsFolders are the drives and the users' profiles that an action touches. Under WSL nothing else tells
// which there are, and an action that touches none pays nothing for the rules about them.
type windowsFolders struct{ drives, profiles []string }

// Expect announces paths that will be matched. Call it before any pattern is bound.
func (m *Matcher) Expect(paths ...string) {
	add := func(list *[]string, dir string) {
		if dir != "" && !slices.Contains(*list, dir) {
			*list = append(*list, dir)
		}
	}
	for _, path := range paths {
		add(&m.windows.drives, fspath.Volume(path))
		add(&m.windows.profiles, wellknown.WindowsProfile(path))
	}
}

// involvesWindows reports whether binding depends on a Windows machine, or on the paths that were announced.
func (m *Matcher) involvesWindows() bool {
	_, onWindows := m.machine.(interface{ Mounts() *fspath.Mounts })
	return onWindows || m.windows.drives != nil || m.windows.profiles != nil
}

// drives leaves out one that stands for the project, as subst makes it: its folder "windows" is not the system's.
func (m *Matcher) drives() []string {
	return slices.DeleteFunc(slices.Clone(m.windows.drives), func(drive string) bool { return drive == m.Folders().Project })
}

// inEachHome returns a folder of the user's, and its like in the other home folders: the one that Git Bash has,
// and for a built-in rule each Windows profile.
func (m *Matcher) inEachHome(r *policy.Rule, own, inHome string, aliases bool) []string {
	folders := []string{own}
	add := func(home string) {
		if home != "" && !slices.Contains(folders, home+inHome) {
			folders = append(folders, home+inHome)
		}
	}
	if mounts := m.mounts(); mounts != nil && (aliases || r.Builtin != nil) {
		add(mounts.Home)
	}
	if r.Builtin != nil {
		for _, profile := range m.windows.profiles {
			add(profile)
		}
	}
	return folders
}

// mounts is nil unless the machine is Windows.
func (m *Matcher) mounts() *fspath.Mounts {
	if machine, ok := m.machine.(interface{ Mounts() *fspath.Mounts }); ok {
		return machine.Mounts()
	}
	return nil
}

// inGitBash returns the folder that a pattern's base, such as /tmp or /c/Users, is to Git Bash on a Windows machine.
func (m *Matcher) inGitBash(p *policy.PathPattern, base string) string {
	if p.Anchor != policy.AtRoot || m.mounts() == nil {
		return base
	}
	placed := m.mounts().Place(base)
	if temp := m.mounts().Temp; m.Style.Within(placed, temp) {
		return m.Resolve(temp).Path + placed[len(temp):] // TEMP often has a short name in it
	}
	return placed
}
