package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/workspace"
)

// trustedPrograms are those that guard or its hook runs unconfined, so an installer must not put others in their place.
var trustedPrograms = [...]string{"bash", "git", "guard", "sh", "zsh"}

// installFolders returns the paths that a line which only installs programs may write.
func (s *Sandbox) installFolders() (folders []string) {
	for _, install := range s.request.Line.Installs {
		if s.request.Line.OnlyInstalls {
			folders = append(folders, install...)
		}
	}
	return folders
}

// makeInstallFolders creates what an installer could not, since the folders above stay read-only.
// Errors are ignored: the installer will report them.
func (s *Sandbox) makeInstallFolders() {
	for _, path := range s.installFolders() {
		switch {
		case !filepath.IsAbs(path) || exists(path):
		case slices.Contains([]string{".toml", ".json"}, filepath.Ext(path)): // a list of what has been installed
			_ = os.WriteFile(path, nil, 0o644)
		default:
			_ = os.MkdirAll(path, 0o755)
		}
		s.ws.Forget()
	}
}

// grantInstalls opens an installer's folders, where only their being outside the project keeps them closed.
func (p *planner) grantInstalls() {
	for _, path := range p.installFolders() {
		if path = workspace.Resolve(path); filepath.IsAbs(path) && exists(path) && p.at(path).Rule == outsideRule && p.at(path).Access == ReadOnly {
			p.set(path, Writable, "")
		}
	}
	for _, install := range p.request.Line.Installs {
		for _, name := range trustedPrograms {
			switch path := filepath.Join(workspace.Resolve(install[0]), name); {
			case !p.request.Line.OnlyInstalls || p.at(path).Access != Writable:
			case !exists(path):
				p.plan.Watched = append(p.plan.Watched, Region{path, ReadOnly, outsideRule})
			case workspace.Resolve(path) != path:
				p.pinned[path] = true
			default:
				p.set(path, ReadOnly, outsideRule)
			}
		}
	}
}
