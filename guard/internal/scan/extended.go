package scan

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules"
)

// parse decodes the policy at a path of a commit, and adds the text of the files that it extends to its own.
func (f *policyFile) parse(repo *history.Repo, commit, name string) {
	f.policy, f.err = rules.ParseWith(name, filepath.Join(repo.Top, path.Dir(name)), []byte(f.text), func(file string) ([]byte, error) {
		text, err := readExtended(repo, commit, file)
		f.text += "\x00" + text
		return []byte(text), err
	})
}

// readExtended takes a file of the repository from the commit. Only one outside it, which no change controls, is
// read from the disk.
func readExtended(repo *history.Repo, commit, file string) (string, error) {
	style := fspath.Host()
	for _, name := range []string{file, workspace.Resolve(file)} {
		if rel, inside := style.Rel(name, repo.Top); inside {
			return readCommitted(repo, commit, style.ToSlash(rel))
		}
	}
	if info, err := os.Stat(file); err == nil && (!info.Mode().IsRegular() || info.Size() > maxPolicySize) {
		return "", errors.New("it is no regular file, or too large for a policy")
	}
	text, err := os.ReadFile(file)
	return string(text), err
}

// readCommitted reads a file of a commit, or of the commit that it records for a submodule.
func readCommitted(repo *history.Repo, commit, name string) (string, error) {
	text, err := readBlob(repo, commit+":"+name)
	if !errors.Is(err, errNoFile) {
		return text, err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		entry, _ := repo.Run("ls-tree", "--full-tree", commit, "--", dir) // after an error the file counts as missing
		if fields := strings.Fields(entry); len(fields) > 2 && fields[1] == "commit" {
			top := filepath.Join(repo.Top, dir)
			submodule := history.Open(top, workspace.Open(top, os.Environ()))
			if text, err = readBlob(submodule, fields[2]+":"+name[len(dir)+1:]); err != nil {
				err = fmt.Errorf("commit %s of the submodule %s is not fetched, or lacks it", fields[2], dir)
			}
			return text, err
		}
	}
	return "", fs.ErrNotExist
}
