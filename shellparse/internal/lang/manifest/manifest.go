// Package manifest reads the files in which JavaScript projects list their scripts and packages.
package manifest

import (
	"encoding/json"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/tailscale/hujson"

	"github.com/progent-guard/guard/shellparse/internal/limit"
)

// A Package is what matters of a package.json.
type Package struct {
	Name       string
	Scripts    map[string]string
	Workspaces json.RawMessage
}

// ParsePackage accepts comments and trailing commas, as Bun does. A file that still cannot be read
// gives an empty package, since no package manager runs anything from it.
func ParsePackage(content string) (p Package) {
	data := []byte(strings.TrimPrefix(content, "\uFEFF"))
	if !json.Valid(data) {
		checkNesting(content)
		data, _ = hujson.Standardize(data)
	}
	_ = json.Unmarshal(data, &p)
	return p
}

// WorkspacePatterns returns the globs of the workspace's packages.
func (p Package) WorkspacePatterns() []string {
	var declared struct{ Packages []string }
	if json.Unmarshal(p.Workspaces, &declared.Packages) != nil {
		_ = json.Unmarshal(p.Workspaces, &declared) // the other form, or none
	}
	return declared.Packages
}

// PnpmPatterns returns the globs in a pnpm-workspace.yaml.
func PnpmPatterns(content string) ([]string, error) {
	checkNesting(content)
	var declared struct{ Packages []string }
	err := yaml.Unmarshal([]byte(strings.TrimPrefix(content, "\uFEFF")), &declared)
	return declared.Packages, err
}

// checkNesting bounds the recursion of the parsers that do not bound their own.
func checkNesting(content string) {
	const maxBrackets = 10_000
	if strings.Count(content, "[")+strings.Count(content, "{") > maxBrackets {
		limit.Exceed("a manifest that is not JSON and has more than %d brackets", maxBrackets)
	}
}
