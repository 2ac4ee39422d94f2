package lint

import (
	"fmt"
	"slices"

	"github.com/progent-guard/guard/rules/internal/builtin"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
)

// checkSettings checks the keys at the top of the file.
func (l *linter) checkSettings() {
	p := l.policy
	l.checkDisable(p.Name+":disable", p.Disable)
	for _, g := range p.ForbidDisable.Globs {
		l.checkBuiltinExists(p.Name+":forbid_disable", "", g)
	}
	optional := idsOf(slices.DeleteFunc(slices.Clone(builtin.All()), func(r *policy.Rule) bool { return !r.Builtin.OptIn }), nil)
	for _, g := range p.Enable.Globs {
		switch id := p.Name + ":enable"; {
		case slices.ContainsFunc(optional, g.Match):
		case slices.ContainsFunc(idsOf(builtin.All(), nil), g.Match):
			l.warn(id, "reference", "%q is on by default", g)
		default:
			l.fail(id, "reference", "%q names no built-in rule%s", g, nearestID(g.String(), optional))
		}
	}
	if box := p.Sandbox; box.Offline && len(box.ConnectPorts)+len(box.ListenPorts) > 0 {
		l.warn(p.Name+":sandbox", "ignored", "with network = false, no port is opened; to open only these, deny the host \"*\" instead")
	}
	if p.Mask.Required && !p.Mask.Except.Empty() {
		l.warn(p.Name+":mask", "ignored", "mask = true overrules the exceptions")
	}
	inRepository := policy.PathStyle().Base(p.File) == policy.FileName
	if inRepository && p.Checkpoints != (policy.Checkpoints{}) {
		l.warn(p.Name+":checkpoints", "ignored", "a repository's policy cannot set timeline or limits; set them in the user's policy")
	}
	if (inRepository || l.kind == policy.User) && !p.ForbidDisable.Empty() {
		l.warn(p.Name+":forbid_disable", "ignored", "counts only in the machine's policy")
	}
}

// nearestID returns the end of a message about an id that names none of the known ones.
func nearestID(id string, known []string) string {
	if pack := id + ".*"; slices.ContainsFunc(known, glob.New(pack).Match) {
		return fmt.Sprintf("; for the whole pack, write %q", pack)
	}
	if len(known) == 0 {
		return ""
	}
	return fmt.Sprintf("; the nearest is %q", tomlmap.Nearest(id, known))
}
