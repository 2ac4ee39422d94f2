package rewind

import (
	"io/fs"
	"os"
	"regexp"
	"slices"

	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/timeline"
)

// git reads a repository that has lost objects or has a garbled ref, but cannot set it right.

// hasDamagedRefs reports whether the plan takes back the garbling of a ref's file.
func (p *Plan) hasDamagedRefs(r *repoPlan) bool {
	wellFormed := regexp.MustCompile(`^(ref: |[0-9a-f]{40})`)
	return slices.ContainsFunc(p.Files, func(c snapshot.Change) bool {
		if c.From.Kind != snapshot.File || !snapshot.Within(string(c.Path), string(r.name)+"/refs") {
			return false
		}
		text, _ := p.timeline.Text(c.From) // what is not text is no ref
		return !wellFormed.MatchString(text)
	})
}

// lacksObjects reports whether a repository has lost objects that the archive has.
func (p *Plan) lacksObjects(r *repoPlan) bool {
	if p.target.Names != nil || !r.known.Whole || timeline.Common(r.name) != r.name {
		return false
	}
	_, err := p.timeline.Git(r.name).WithLines(r.now.Tips()...).
		Run("rev-list", "--quiet", "--objects", "--missing=allow-promisor", "--stdin")
	return err != nil
}

// dropStale removes what still names objects that were lost and never archived: entries of reflogs, and the caches
// in the index. A failure is ignored, since the repository works all the same, or was broken at the point too.
func (p *Plan) dropStale(r *repoPlan) {
	git := p.gitWithTree(r)
	expire := []string{"reflog", "expire", "--stale-fix", "--expire=never", "--expire-unreachable=never"}
	dir := p.timeline.Abs(r.name + "/logs")
	var logs []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != gitstate.StashRef {
			logs = append(logs, name)
		}
		return nil
	})
	for some := range slices.Chunk(logs, 200) {
		_, _ = git.Run(slices.Concat(expire, some)...)
	}
	if entries, err := gitstate.ReadIndex(git); err == nil && !r.shared {
		_ = p.replaceIndex(r, entries)
	}
}

// hasObjects reports whether a git folder holds any object, loose or packed.
func (p *Plan) hasObjects(r *repoPlan) bool {
	files, _ := fs.Glob(os.DirFS(p.timeline.Abs(r.name)), "objects/*/*") // the pattern is valid
	return files != nil
}
