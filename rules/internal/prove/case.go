package prove

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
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

// namesDisjoint is globsDisjoint for the names of programs, on both kinds of disk, and with Windows' extensions.
func (p *Prover) namesDisjoint(a, b glob.Glob) bool {
	if disjoint := p.globsDisjoint(a, b); !disjoint || p.Naive {
		return disjoint
	}
	a, b = anySpelling(a), anySpelling(b)
	return p.globsDisjoint(a, b) && !slices.ContainsFunc(wellknown.ProgramExtensions, func(extension string) bool {
		return !p.globsDisjoint(withSuffix(a, extension), b) || !p.globsDisjoint(a, withSuffix(b, extension))
	})
}

func withSuffix(g glob.Glob, suffix string) glob.Glob {
	if g.Literal {
		return glob.Literal(g.Text + suffix)
	}
	return glob.New(g.String() + suffix)
}

// anySpelling returns a glob that matches the folded form of each name that g matches on any disk.
// Folding can take a character out of a class, or make two of it.
func anySpelling(g glob.Glob) glob.Glob {
	if g.Literal || !strings.ContainsAny(g.Text, "?[") {
		return g.Folded()
	}
	return glob.New(g.Prefix + "*" + g.Suffix).Folded()
}
