package checkpoint

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
)

// Committed files that are not copied are stored as object ids, and their content comes back from git.

// verbatim returns the committed files that have the same size as their blobs. The others are converted when
// they are added, by line endings or a filter, so git may not reproduce their bytes.
func verbatim(ws *workspace.Workspace, files []candidate) map[string]bool {
	byRepo := map[*workspace.Repo][]candidate{}
	for _, c := range files {
		byRepo[c.Repo] = append(byRepo[c.Repo], c)
	}
	same := map[string]bool{}
	for repo, files := range byRepo {
		var objects []string
		for _, c := range files {
			objects = append(objects, c.Object)
		}
		// If git fails, no file counts as verbatim, and they are copied instead.
		out, _ := ws.GitIn(repo.Top).WithLines(objects...).Run("cat-file", "--buffer", "--batch-check=%(objectsize)")
		for i, size := range strings.SplitN(out, "\n", len(files)+1) {
			if i < len(files) && size == strconv.FormatInt(files[i].size, 10) {
				same[files[i].Path] = true
			}
		}
	}
	return same
}

// fetchVerbatim reads the content of the verbatim files from git, into scratch files.
func (u *Undo) fetchVerbatim() error {
	byRepo := map[text][]*change{}
	for i, c := range u.files {
		if c.blob != nil && c.blob.Verbatim {
			byRepo[c.blob.Top] = append(byRepo[c.blob.Top], &u.files[i])
		}
	}
	for top, changes := range byRepo {
		file, err := u.store.unnamedFile()
		if err != nil {
			return err
		}
		u.fetched = append(u.fetched, file)
		if err := fetchBlobs(u.ws, string(top), changes, file); err != nil {
			return blobsUnavailable(err)
		}
	}
	return nil
}

func blobsUnavailable(cause error) error {
	return fmt.Errorf("nothing was restored, because git cannot give back the committed files "+
		"(name the other files to restore): %w", cause)
}

func fetchBlobs(ws *workspace.Workspace, top string, changes []*change, file *os.File) error {
	var objects []string
	for _, c := range changes {
		objects = append(objects, c.blob.Object)
	}
	git := ws.GitIn(top).WithOutput(file).WithLines(objects...)
	if _, err := git.Run("cat-file", "--buffer", "--batch=%(objectsize)"); err != nil {
		return err
	}
	for i, blob := range gitstate.SplitBlobs(file, len(changes)) {
		if blob == nil {
			return fmt.Errorf("it no longer has %s", label(ws, changes[i].path))
		}
		changes[i].content = blob
	}
	return nil
}

// inScratch returns the place of an absolute path in a scratch folder. A drive becomes a folder too.
func inScratch(scratch, path string) string { return filepath.Join(scratch, fspath.Slashed(path)) }

// checkOutBlobs checks out the committed files that are not verbatim, with git's conversion of line endings.
// They go into a scratch folder, under their absolute paths.
func (u *Undo) checkOutBlobs() (scratch string, err error) {
	entries := map[text][]gitstate.IndexEntry{}
	for _, c := range u.files {
		if c.blob != nil && !c.blob.Verbatim {
			name := (&workspace.Repo{Top: string(c.blob.Top)}).Rel(c.path)
			entry := gitstate.IndexEntry{Path: text(name), Mode: "100644", Object: c.blob.Object, Stage: "0"}
			entries[c.blob.Top] = append(entries[c.blob.Top], entry)
		}
	}
	if len(entries) == 0 {
		return "", nil
	}
	if scratch, err = u.store.scratchFolder(); err != nil {
		return "", err
	}
	index := filepath.Join(scratch, "index")
	for top, files := range entries {
		// A split index would leave its shared part in the repository.
		git := u.ws.GitIn(string(top)).WithEnv("GIT_INDEX_FILE="+index,
			"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=core.splitIndex", "GIT_CONFIG_VALUE_0=false",
			"GIT_CONFIG_KEY_1=core.longpaths", "GIT_CONFIG_VALUE_1=true")
		err := gitstate.SetIndex(git, nil, files)
		if err == nil {
			_, err = git.Run("checkout-index", "--all", "--prefix="+filepath.ToSlash(inScratch(scratch, string(top)))+"/")
		}
		if err != nil {
			return scratch, blobsUnavailable(err)
		}
		if err := os.Remove(index); err != nil {
			return scratch, err
		}
	}
	return scratch, nil
}
