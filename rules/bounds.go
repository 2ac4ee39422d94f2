package rules

import (
	"io/fs"

	"github.com/progent-guard/guard/rules/internal/sandboxpaths"
	"github.com/progent-guard/guard/shellparse"
)

// A Bound is what the path rules say about one path, and about all under it that has no Bound of its own.
type Bound struct {
	// Path has the symlinks above it resolved.
	Path string
	Type fs.FileMode
	// Read, Change and Delete are the ids of the rules that restrict each access, or else empty.
	// To change a folder is to create entries in it.
	Read, Change, Delete string
	// Secret reports that Read is a built-in rule, and not a user's.
	Secret bool
	// Absent marks a path that a built-in rule keeps from being created. Its last element may be a glob.
	Absent bool
}

// Bounds are the path rules applied to the files that exist now, for a sandbox to enforce.
type Bounds struct {
	Paths []Bound
	// Incomplete reports that there were too many files to look at.
	Incomplete bool
	// Partial names the users' path rules that can also match paths which are not in Paths.
	// Hosts names their restrictions on the network, and Defaults the files whose default restricts.
	Partial, Hosts, Defaults []string
}

// An Approval is a path effect that a person has agreed to, and the rule that asked.
type Approval struct {
	Kind  shellparse.Kind  `json:"kind"`
	Path  string           `json:"path"`
	Reach shellparse.Reach `json:"reach,omitempty"`
	Rule  string           `json:"rule"`
}

// Bounds judges the given folders, the approved paths and every path that a rule names.
// A pattern that applies anywhere is looked for in the project and at the top of the home folder.
func (s Stack) Bounds(facts Facts, folders []string, approved []Approval) Bounds {
	approvals := convert(approved, func(a Approval) sandboxpaths.Approval { return sandboxpaths.Approval(a) })
	found := sandboxpaths.Find(s.internal(), internalFacts{facts}, folders, approvals)
	paths := convert(found.Paths, func(b sandboxpaths.Bound) Bound { return Bound(b) })
	return Bounds{paths, found.Incomplete, found.Partial, found.Hosts, found.Defaults}
}
