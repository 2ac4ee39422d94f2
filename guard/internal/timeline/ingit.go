package timeline

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// maxConverted bounds the bytes that are read to find out what git would have stored for some files.
const maxConverted = 128 << 20

// NotInGit returns the changes whose earlier content their repository lacks.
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

// lacking returns the changes for whose earlier content their repository has none of the ids.
func (t *Timeline) lacking(changes []Change, idsOf func(snapshot.Node) []string) []Change {
	byRepo, ids := map[*workspace.Repo][]string{}, map[content.ID][]string{}
	for _, c := range changes {
		if repo := t.ws.RepoOf(filepath.Dir(t.Abs(c.Path))); repo != nil {
			ids[c.From.Content] = idsOf(c.From)
			byRepo[repo] = append(byRepo[repo], ids[c.From.Content]...)
		}
	}
	inGit := map[string]bool{}
	for repo, ids := range byRepo {
		// If git fails, it cannot give them back.
		out, _ := t.ws.GitIn(repo.Top).WithTimeout(stateTime).WithLines(ids...).Run("cat-file", "--batch-check=%(objectname)")
		for line := range strings.Lines(out) {
			inGit[strings.TrimSuffix(line, "\n")] = true
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool {
		return slices.ContainsFunc(ids[c.From.Content], func(id string) bool { return inGit[id] })
	})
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
