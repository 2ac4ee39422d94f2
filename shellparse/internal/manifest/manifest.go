// Package manifest reads the files in which JavaScript projects list their scripts and packages.
package manifest

import (
	"encoding/json"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/progent-guard/guard/shellparse/internal/limit"
)

// A Package is what matters of a package.json.
type Package struct {
	Name       string
	Scripts    map[string]string
	Workspaces json.RawMessage
}

// maxBrackets bounds the recursion of the lenient parser.
const maxBrackets = 10_000

// ParsePackage accepts comments and trailing commas, as Bun does. A file that still cannot be read
// gives an empty package, since no package manager runs anything from it.
func ParsePackage(content string) (p Package) {
	data := []byte(strings.TrimPrefix(content, "\uFEFF"))
	if !json.Valid(data) {
		if strings.Count(content, "[")+strings.Count(content, "{") > maxBrackets {
			limit.Exceed("a package.json that is not JSON and has more than %d brackets", maxBrackets)
		}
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
func PnpmPatterns(content string) (patterns []string) {
	var listing bool
	for line := range strings.Lines(content) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if item, ok := strings.CutPrefix(line, "- "); ok && listing {
			patterns = append(patterns, strings.Trim(item, `"' `))
		} else if line != "" {
			listing = strings.HasSuffix(line, "packages:")
		}
	}
	return patterns
}
