// Package policy is the model of a policy file, and the loader that builds it.
//
// [Parse] decodes TOML strictly, compiles each pattern, and sorts the rules into the order in which they are
// tried. The result is plain data that does not change afterwards and does not depend on the state of the
// machine: package judge matches it with effects, and package prove reasons about it. The built-in rules use
// the same model, with the extra keys of [Builtin].
package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/shellparse"
)

// FileName is the name of a repository's policy.
const FileName = ".progent.toml"

// A Policy is one decoded file.
type Policy struct {
	Name string
	// File is the absolute path of the file. It is empty for a policy from [Parse].
	File string
	// Dirs has the folder that relative patterns start from: first with symlinks resolved, then as it was given.
	Dirs []string

	Default       Decision
	Disable       glob.List
	ForbidDisable glob.List
	NoWaiver      []shellparse.Fact
	Checkpoints   Checkpoints
	Sandbox       Sandbox
	ApproveReads  *bool // nil if the file does not set it
	// Rules are in the order in which they are tried.
	Rules []*Rule
	// Written is the file as TOML decoded it.
	Written tomlmap.Table
}

// Grants lists what a repository's policy may do only once the user trusts it.
func (p *Policy) Grants() []string {
	var grants []string
	for _, id := range p.Disable.Written {
		grants = append(grants, fmt.Sprintf("disable %q", id))
	}
	if p.ApproveReads != nil && *p.ApproveReads {
		grants = append(grants, "approve reads in the project without the agent's prompt")
	}
	if p.Sandbox.BestEffort {
		grants = append(grants, "run commands where the sandbox cannot be enforced")
	}
	for _, r := range p.Rules {
		if r.grant != "" {
			grants = append(grants, r.grant)
		}
		if r.Decision == Terminate {
			grants = append(grants, "terminate sessions")
		}
	}
	slices.Sort(grants)
	return slices.Compact(grants)
}

// TrustDigest is a hash of [Policy.Grants], or empty if there are none.
func (p *Policy) TrustDigest() string {
	grants := p.Grants()
	if len(grants) == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(strings.Join(grants, "\n")))
	return "sha256:" + hex.EncodeToString(sum[:])
}
