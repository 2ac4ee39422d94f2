package rules

import (
	"os"
	"strings"
	"testing"
)

func documentedPolicies(t testing.TB) (blocks []string) {
	page, err := os.ReadFile("../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rest := range strings.Split(string(page), "```toml\n")[1:] {
		block, _, _ := strings.Cut(rest, "```")
		blocks = append(blocks, block)
	}
	if blocks == nil {
		t.Fatal("policy.md has no TOML")
	}
	return blocks
}

func TestDocumentedPoliciesLoad(t *testing.T) {
	for _, block := range documentedPolicies(t) {
		if _, err := Parse("policy.md", "/", []byte(block)); err != nil {
			t.Errorf("%v in:\n%s", err, block)
		}
	}
}
