// Package trust records which repository policies a person has trusted. For each policy file it stores digests
// of the parts that can loosen other rules, so an edit to those parts needs trust again.
package trust

import (
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

type trustedVersions struct {
	File string `json:"file"`
	// Digests has one entry for each trusted version, since branches may differ.
	Digests []string `json:"digests"`
}

// A Record holds the trust in one policy file. All work trees of a repository share it.
type Record struct {
	record state.Record[trustedVersions]
	file   string
}

// Of returns the record for a policy file, which is named by its absolute path.
func Of(stateDir string, ws *workspace.Workspace, file string) Record {
	dir := workspace.Resolve(filepath.Dir(file))
	key := state.Key(dir)
	if repo := ws.RepoOf(dir); repo != nil {
		key = state.Key(repo.CommonDir, dir[len(repo.Top):])
	}
	return Record{state.Record[trustedVersions]{Path: filepath.Join(stateDir, "trust", key+".json"), Version: 1}, file}
}

// Covers reports whether this version of the policy is trusted, or needs no trust.
func (r Record) Covers(policy *rules.Policy) (bool, error) {
	digest := policy.TrustDigest()
	if digest == "" {
		return true, nil
	}
	known, err := r.record.Read()
	return slices.Contains(known.Digests, digest), err
}

// Grant trusts the policy as it is now.
func (r Record) Grant(policy *rules.Policy) error {
	return r.record.Update(func(known *trustedVersions) error {
		known.File = r.file
		if digest := policy.TrustDigest(); !slices.Contains(known.Digests, digest) {
			known.Digests = append(known.Digests, digest)
		}
		return nil
	})
}

// Revoke withdraws all trust in the file.
func (r Record) Revoke() error {
	return r.record.Remove()
}
