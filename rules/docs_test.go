package rules

import (
	"os"
	"strings"
	"testing"
)

func documentedPolicies(t testing.TB) (blocks []string) {
	for _, name := range []string{"policy.md", "recipes.md", "waivers.md"} {
		page, err := os.ReadFile("../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		for _, rest := range strings.Split(string(page), "```toml\n")[1:] {
			block, _, _ := strings.Cut(rest, "```")
			blocks = append(blocks, block)
		}
	}
	if blocks == nil {
		t.Fatal("the manual has no TOML")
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
