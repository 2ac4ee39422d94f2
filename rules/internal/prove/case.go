package prove

import (
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
)

// nameWithin is globWithin for the names of files and programs. A policy travels between machines, so the
// proof must hold both on a disk that ignores case and on one that does not.
func (p *Prover) nameWithin(a, b glob.Glob) bool {
	if !p.globWithin(a, b) {
		return false
	}
	foldedA, foldedB := a.Folded(), b.Folded()
	return p.Naive || foldedA == a && foldedB == b || p.globWithin(foldedA, foldedB)
}

// namesDisjoint is globsDisjoint for the names of programs, on both kinds of disk.
func (p *Prover) namesDisjoint(a, b glob.Glob) bool {
	return p.globsDisjoint(a, b) && (p.Naive || p.globsDisjoint(anySpelling(a), anySpelling(b)))
}

// anySpelling returns a glob that matches the folded form of each name that g matches on any disk.
// Folding can take a character out of a class, or make two of it.
func anySpelling(g glob.Glob) glob.Glob {
	if g.Literal || !strings.ContainsAny(g.Text, "?[") {
		return g.Folded()
	}
	return glob.New(g.Prefix + "*" + g.Suffix).Folded()
}
