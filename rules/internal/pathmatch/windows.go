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

// drives leaves out one that stands for the project, as subst makes it: its folder "windows" is not the system's.
func (m *Matcher) drives() []string {
	return slices.DeleteFunc(slices.Clone(m.windows.drives), func(drive string) bool { return drive == m.Folders().Project })
}

// withProfiles returns a folder of the user's and, for a built-in rule, its like in each profile: a Windows
// profile is a second home folder under WSL, and on Windows if HOME is set elsewhere.
func (m *Matcher) withProfiles(r *policy.Rule, own, inProfile string) []string {
	folders := []string{own}
	for _, profile := range m.windows.profiles {
		if r.Builtin != nil && profile+inProfile != own {
			folders = append(folders, profile+inProfile)
		}
	}
	return folders
}

// inGitBash returns the folder that a pattern's base, such as /tmp or /c/Users, is to Git Bash on a Windows machine.
func (m *Matcher) inGitBash(p *policy.PathPattern, base string) string {
	machine, onWindows := m.machine.(interface{ Mounts() *fspath.Mounts })
	if !onWindows || p.Anchor != policy.AtRoot {
		return base
	}
	placed := machine.Mounts().Place(base)
	if temp := machine.Mounts().Temp; m.Style.Within(placed, temp) {
		return m.Resolve(temp).Path + placed[len(temp):] // TEMP often has a short name in it
	}
	return placed
}
