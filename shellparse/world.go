package shellparse

import (
	"io/fs"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// World is the read-only view through which the analysis sees the machine. Paths are absolute, and the
// machine's own: if the working directory is a Windows path, so are they, and so are those of the effects.
//
// A World may also have the method Project() string, which returns the project's root with its symlinks
// resolved. Otherwise the project is the repository that holds the working directory, or else that folder.
//
// It may have the method Withheld() func(path string) bool, which returns the test for the files that the user's own
// rules keep from being shown, or nil if there are no such rules. Only then does the analysis ask git which files
// `git diff`, `git grep` and their like would print, and it gives a Read for each that passes the test.
type World interface {
	// Environ returns the environment that the command would start with, as NAME=value.
	Environ() []string
	Lstat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	// ReadFile returns a regular file of at most limit bytes. Anything else, such as
	// a FIFO or a larger file, is an error; with that of a larger file come its first limit bytes.
	ReadFile(path string, limit int64) ([]byte, error)
	// Confidential reports that a file's text must not show up in effects.
	Confidential(path string) bool
	// Git returns the output of a git query in dir, run so that it changes nothing and starts none
	// of the repository's configured programs. args[0] is the subcommand. Where git ran and
	// failed, the error has the method ExitCode() int.
	Git(dir string, args ...string) (string, error)
}

func findProject(w World, p process.Process) string {
	if w, ok := w.(interface{ Project() string }); ok {
		return p.Paths.ToSlash(w.Project())
	}
	if dotGit, ok := p.FindUp(".git"); ok {
		return p.Paths.Dir(dotGit)
	}
	return p.Files.Resolve(p.Dir, true)
}

func findWithheld(w World, paths fspath.Style) func(path string) bool {
	owner, ok := w.(interface{ Withheld() func(string) bool })
	if !ok {
		return nil
	}
	withheld := owner.Withheld()
	if withheld == nil || !paths.OnWindows() {
		return withheld
	}
	return func(path string) bool { return withheld(paths.Native(path)) }
}
