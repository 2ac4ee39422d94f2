package git

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// spellRef returns a full ref name as the repository lists it. Refs are files, so on a disk that ignores
// case git takes Feature for feature.
func (g *command) spellRef(ref string) string {
	dir := g.repo().dir
	if dir == "" || !value.Known(ref) || !g.files.Speller.IgnoresCaseOf(dir, ".git") {
		return ref
	}
	out, _ := g.query("for-each-ref", "--format=%(refname)") // without an answer, the name stays as it is
	refs := value.Split(out, "\n")
	at := slices.IndexFunc(refs, func(other string) bool { return spelling.Alike(ref, other) })
	if at < 0 || slices.Contains(refs, ref) {
		return ref
	}
	return refs[at]
}

// spellBranch is spellRef for the name of a branch, short or full.
func (g *command) spellBranch(name string) string {
	if strings.HasPrefix(name, "refs/") {
		return g.spellRef(name)
	}
	return strings.TrimPrefix(g.spellRef(branchPrefix+name), branchPrefix)
}

// spellOperands shows the rules the branches among the operands, from the given one on, under their own names.
// An operand may be a refspec.
func spellOperands(g *command, first int) {
	if g.call.Effect() == nil || g.call.Effect().Command == nil {
		return
	}
	words := g.call.Effect().Command.Words
	for _, operand := range g.args.Operands[min(first, len(g.args.Operands)):] {
		spec := strings.TrimPrefix(operand.Text, "+")
		names := strings.Split(spec, ":")
		for i, name := range names {
			if name != "HEAD" && name != "" {
				names[i] = g.spellBranch(name)
			}
		}
		for i := range words {
			if words[i].Index == operand.Index && words[i].Text == operand.Text {
				words[i].Text = strings.TrimSuffix(operand.Text, spec) + strings.Join(names, ":")
			}
		}
	}
}
