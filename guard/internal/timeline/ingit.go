package timeline

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// maxConverted bounds the bytes that are read to find out what git would have stored for some files.
const maxConverted = 128 << 20

// NotInGit returns the changes whose earlier content their repository does not keep.
func (t *Timeline) NotInGit(changes []Change) []Change {
	changes = t.lacking(changes, func(node snapshot.Node) []string { return []string{node.Content.String()} })
	room := int64(maxConverted)
	return t.lacking(changes, func(node snapshot.Node) []string {
		if room -= node.Size; room < 0 {
			return nil
		}
		return t.convertedIDs(node)
	})
}

// lacking returns the changes for whose earlier content their repository keeps none of the ids.
func (t *Timeline) lacking(changes []Change, idsOf func(snapshot.Node) []string) []Change {
	byRepo, paths, ids := map[*workspace.Repo][]string{}, map[*workspace.Repo][]string{}, map[content.ID][]string{}
	for _, c := range changes {
		if repo := t.ws.RepoOf(filepath.Dir(t.Abs(c.Path))); repo != nil {
			ids[c.From.Content] = idsOf(c.From)
			byRepo[repo] = append(byRepo[repo], ids[c.From.Content]...)
			path, _ := filepath.Rel(repo.Top, t.Abs(c.Path))
			paths[repo] = append(paths[repo], filepath.ToSlash(path))
		}
	}
	inGit := map[string]bool{}
	for repo, ids := range byRepo {
		maps.Copy(inGit, keptBlobs(t.ws.GitIn(repo.Top).WithTimeout(stateTime), ids, paths[repo]))
	}
	return slices.DeleteFunc(changes, func(c Change) bool {
		return slices.ContainsFunc(ids[c.From.Content], func(id string) bool { return inGit[id] })
	})
}

// keptBlobs returns the ids that the index, a branch, a tag or a reflog leads to. Others will be pruned, or belong to
// a tool's private refs, as Cline's copies of untracked files do. paths are where the blobs are most likely to be.
func keptBlobs(git workspace.Runner, ids, paths []string) map[string]bool {
	lookUp := func(names []string) map[string]bool {
		// If git fails, it cannot give them back.
		out, _ := git.WithLines(names...).Run("cat-file", "--batch-check=%(objectname)")
		found := map[string]bool{}
		for line := range strings.Lines(out) {
			if id := strings.TrimSuffix(line, "\n"); !strings.Contains(id, " ") { // as in "NAME missing"
				found[id] = true
			}
		}
		return found
	}
	present := lookUp(ids)
	if len(present) == 0 {
		return nil
	}
	var likely []string
	for _, path := range paths {
		likely = append(likely, ":0:"+path, "HEAD:"+path)
	}
	tracked, doubtful := lookUp(likely), maps.Clone(present)
	if maps.DeleteFunc(doubtful, func(id string, _ bool) bool { return tracked[id] }); len(doubtful) == 0 {
		return present
	}
	reachable, err := git.Run("rev-list", "--objects", "--missing=allow-any", "--indexed-objects", "--reflog", "--branches", "--tags", "--remotes")
	if err != nil { // the history is too long to walk, and most of what git has is in it
		return present
	}
	for line := range strings.Lines(reachable) {
		id, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		delete(doubtful, id)
	}
	maps.DeleteFunc(present, func(id string, _ bool) bool { return doubtful[id] })
	return present
}

// convertedIDs returns the ids that a file has in git if its line ends are converted, if Git LFS holds it, or if the
// repository uses SHA-256.
func (t *Timeline) convertedIDs(node snapshot.Node) (ids []string) {
	reader, err := t.Reader(node)
	if err != nil {
		return nil
	}
	defer reader.Close()
	var start bytes.Buffer
	whole := sha256.New()
	_, startErr := io.CopyN(io.MultiWriter(&start, whole), reader, min(node.Size, MaxText))
	if _, err := io.Copy(whole, reader); err != nil || startErr != nil {
		return nil
	}
	forms := [][]byte{
		fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", whole.Sum(nil), node.Size),
	}
	if node.Size <= MaxText {
		forms = append(forms, start.Bytes(), bytes.ReplaceAll(start.Bytes(), []byte("\r\n"), []byte("\n")))
	}
	for _, form := range forms {
		blob := append(fmt.Appendf(nil, "blob %d\x00", len(form)), form...)
		ids = append(ids, content.Sum(form).String(), fmt.Sprintf("%x", sha256.Sum256(blob)))
	}
	return ids
}
