package judge

import (
	"slices"

	"github.com/progent-guard/guard/rules/internal/pathmatch"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// matchBuiltinEffect checks the conditions of a built-in rule that do not depend on where the path lies.
func matchBuiltinEffect(r *policy.Rule, e shellparse.Effect) bool {
	b, machine := r.Builtin, "local"
	if e.Remote != "" {
		machine = "remote"
	}
	switch {
	case b.Machines == nil && r.Path != nil && e.Remote != "",
		b.Machines != nil && !slices.Contains(b.Machines, machine),
		slices.ContainsFunc(b.Conditions, func(c policy.Condition) bool { return !c.Holds(e) }):
		return false
	case r.Path != nil:
		return r.MatchesAccess(e)
	case r.Network != nil:
		return e.Kind == shellparse.Connect
	}
	return slices.ContainsFunc(b.Does, func(c shellparse.Consequence) bool {
		return slices.Contains(e.Does, c) || slices.Contains(e.Routine, c)
	})
}

// matchBuiltin checks all conditions of a built-in rule except the two slow ones, which applyBuiltin checks.
func (j *Judge) matchBuiltin(r *policy.Rule, t *Target) bool {
	switch b := r.Builtin; {
	case !matchBuiltinEffect(r, t.Effect):
		return false
	case r.Path == nil:
		return (b.Places == nil || t.Dir != "") && j.matchPlace(r, t.Dir) && j.Active(r)
	case inUnknownFolder(t.Resolved):
		// The unknown folder is judged through the Opaque effect that comes with this one.
		return j.Paths.CoversName(r, t.Resolved)
	case b.Loses:
		return !t.isPart &&
			(j.facts.Place(t.Resolved) == policy.Project || j.style.Within(j.Paths.Folders().Project, t.Resolved))
	case b.Itself:
		return !t.isPart && j.removesWhole(r, t)
	case r.Path.Patterns == nil && t.Remote != "":
		// This machine's home folder stands for the other's, which is in no temp folder even if this one is.
		name := t.Resolved
		if rest, inHome := j.style.Rel(name, j.Paths.Folders().Home); inHome {
			name = "/home/user/" + rest
		}
		return !j.Paths.Excepts(r, name, true) && j.matchPlace(r, t.Resolved)
	case r.Path.Patterns == nil:
		return !j.Paths.Excepts(r, t.Resolved, true) && j.matchPlace(r, t.Resolved)
	}
	return slices.ContainsFunc(names(t.Effect), func(name string) bool {
		return (r == t.Assumed || j.Paths.Covers(r, name)) && j.matchPlace(r, name) && !j.judgesFilesInstead(r, t)
	})
}

func (j *Judge) matchPlace(r *policy.Rule, file string) bool {
	return r.Builtin.Places == nil || slices.Contains(r.Builtin.Places, j.facts.Place(file))
}

// judgesFilesInstead reports whether a rule that covers the target's folder is applied only to the files that
// the effect reaches in it, during the walk of the subtree.
func (j *Judge) judgesFilesInstead(r *policy.Rule, t *Target) bool {
	if t.Reach == "" || t.Remote != "" {
		return false
	}
	if !r.Path.FilesOnly &&
		(t.Reach != shellparse.Tree || policy.AddsPaths(t.Effect) || j.reachesAll(t.Effect, t.Resolved)) {
		return false
	}
	info, err := j.facts.Lstat(t.Resolved)
	return err == nil && info.IsDir()
}

// reachesAll reports whether an effect takes everything in a folder, rather than a selection.
func (j *Judge) reachesAll(e shellparse.Effect, dir string) bool {
	return j.reachesAnyName(e, dir) && e.Reaches(j.style.Join(dir, ".git"), true)
}

// reachesAnyName probes the effect's filter with a name that no selection by name or by content would pick.
func (j *Judge) reachesAnyName(e shellparse.Effect, dir string) bool {
	return e.Reaches(j.style.Join(dir, shellparse.Unknown), false)
}

// removesWhole reports whether the target takes all of a folder that the rule names.
func (j *Judge) removesWhole(r *policy.Rule, t *Target) bool {
	return t.Reach != shellparse.Somewhere && slices.ContainsFunc(j.Paths.Patterns(r), func(p pathmatch.Pattern) bool {
		return j.Paths.Speller.Within(p.Base, t.Resolved) && j.reachesAll(t.Effect, p.Base)
	})
}
