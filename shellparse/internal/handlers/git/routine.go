package git

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// notePush states whether a push may change the remote's default branch, or its tags.
func notePush(g *command, remote string) {
	mirrors := g.args.Has("--mirror") || g.enabled("remote."+remote+".mirror")
	if mirrors || g.args.Has("--follow-tags") || g.enabled("push.followtags") && !g.args.Has("--no-follow-tags") {
		g.call.DoesRoutine(effect.PushTag)
	}
	for _, ref := range pushedRefs(g, remote) {
		name, isBranch := strings.CutPrefix(ref.name, branchPrefix)
		switch {
		case mirrors, mayBeDefault(g, remote, ref.name):
			g.call.DoesRoutine(effect.ChangeDefaultBranch)
			if !value.Known(name) {
				g.call.DoesRoutine(effect.PushTag)
			}
		case strings.HasPrefix(ref.name, tagPrefix), isBranch && mayBeTag(g, name):
			g.call.DoesRoutine(effect.PushTag)
		}
	}
}

// mayBeTag reports whether a bare name is a tag's: one that exists, or that the line has given to `git tag`.
func mayBeTag(g *command, name string) bool {
	isTagged := func(e *effect.Effect) bool {
		c := e.Command
		return c != nil && c.Program == "git" && len(c.Words) > 1 && c.Words[0].Text == "tag" && c.Words[1].Text == value.Show(name)
	}
	if slices.Contains(g.branches(), name) {
		return false
	}
	_, exists := g.query("show-ref", "--verify", "--quiet", tagPrefix+name)
	return exists || slices.ContainsFunc(g.proc.Log.All(), isTagged)
}

// noteMerge states whether a merge brings other work into the default branch. Catching up with the remote does not.
func noteMerge(g *command, revisions []string) {
	for _, branch := range nonEmpty(g.branches()) {
		isOther := func(revision string) bool {
			return !match.Any("origin/"+branch+"|upstream/"+branch+"|origin/HEAD|@{u}|@{upstream}", revision)
		}
		if slices.ContainsFunc(revisions, isOther) && mayBeDefault(g, "origin", branchPrefix+branch) {
			g.call.DoesRoutine(effect.ChangeDefaultBranch)
		}
	}
}
