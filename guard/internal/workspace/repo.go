package workspace

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
)

// A Repo is one work tree of a git repository.
type Repo struct {
	// Top is the work tree's folder.
	Top string
	// GitDir holds this work tree's index and HEAD.
	GitDir string
	// CommonDir holds what all work trees share: objects, refs and configuration.
	CommonDir string
}

// Rel returns git's name for a path, which must be in the work tree.
func (r *Repo) Rel(path string) string {
	rel, _ := fspath.POSIX.Rel(path, r.Top)
	return rel
}

// RepoOf returns the innermost work tree that is or holds dir, or nil. It starts no process.
func (w *Workspace) RepoOf(dir string) *Repo {
	repo, known := w.repos[dir]
	if known {
		return repo
	}
	if repo = repoAt(dir); repo == nil && filepath.Dir(dir) != dir {
		repo = w.RepoOf(filepath.Dir(dir))
	}
	w.repos[dir] = repo
	return repo
}

func repoAt(top string) *Repo {
	gitDir := filepath.Join(top, ".git")
	info, err := os.Stat(gitDir)
	if err != nil {
		return nil
	}
	if !info.IsDir() {
		gitDir = readPointer(gitDir, "gitdir: ")
	}
	if gitDir == "" || !Exists(filepath.Join(gitDir, "HEAD")) {
		return nil
	}
	repo := &Repo{Top: top, GitDir: Resolve(gitDir)}
	if repo.CommonDir = readPointer(filepath.Join(repo.GitDir, "commondir"), ""); repo.CommonDir == "" {
		repo.CommonDir = repo.GitDir
	}
	return repo
}

// readPointer returns the path stored in one of git's one-line files, or "".
func readPointer(file, prefix string) string {
	data, err := readFile(file, 8<<10)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if err != nil || !ok || target == "" {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(file), target)
	}
	return Resolve(target)
}

// Worktrees returns the project's folder and its repository's other work trees.
func (w *Workspace) Worktrees() []string {
	tops := []string{w.Root}
	if w.Repo == nil || w.Repo.Top != w.Root {
		return tops
	}
	candidates := []string{filepath.Dir(w.Repo.CommonDir)}
	linked, _ := os.ReadDir(filepath.Join(w.Repo.CommonDir, "worktrees")) // most repositories have none
	for _, entry := range linked {
		pointer := filepath.Join(w.Repo.CommonDir, "worktrees", entry.Name(), "gitdir")
		if dotGit := readPointer(pointer, ""); dotGit != "" {
			candidates = append(candidates, filepath.Dir(dotGit))
		}
	}
	for _, top := range candidates {
		if top == w.Root || w.containsHome(top) {
			continue
		}
		// The folder must point back, or a stale or forged entry would widen the project.
		if other := repoAt(top); other != nil && other.CommonDir == w.Repo.CommonDir {
			tops = append(tops, top)
		}
	}
	return tops
}
