package scope

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// Expect prepares the scope for judging effects. The rules protect the files that the layers in force extend.
// A change to any .toml file may also hit one that a policy elsewhere in the project extends.
func (s *Scope) Expect(effects []shellparse.Effect) {
	s.Workspace.Expect(effects)
	if slices.ContainsFunc(effects, func(e shellparse.Effect) bool {
		changes := e.Kind == shellparse.Create || e.Kind == shellparse.Write || e.Kind == shellparse.Delete
		return changes && e.Remote == "" && strings.EqualFold(filepath.Ext(e.Resolved), ".toml")
	}) {
		s.protectTracked()
	}
}

// protectTracked calls ProtectExtended for the policies that git tracks. It takes a run of git.
func (s *Scope) protectTracked() {
	l := s.loader
	if l.Workspace.Repo == nil || l.protectsExtended {
		return
	}
	listing, _ := l.Workspace.Git(l.Workspace.Root, "ls-files", "-z") // without git, only the layers in force count
	l.protectsExtended = true
	for _, name := range workspace.Records(listing) {
		if filepath.Base(name) == rules.FileName {
			s.ProtectExtended(filepath.Join(l.Workspace.Root, name))
		}
	}
}

// ProtectExtended adds the files that a policy extends to guard's own, and reports whether there are any.
func (s *Scope) ProtectExtended(file string) bool {
	policy, err := s.loader.policies.Get(file, rules.Load)
	if err != nil {
		return false
	}
	s.Facts.Folders()
	s.loader.folders.Protected = append(s.loader.folders.Protected, policy.Extended()...)
	return len(policy.Extended()) > 0
}
