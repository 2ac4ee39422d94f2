package shellparse

import (
	"os/exec"
	"strings"
	"testing"
)

// TestLayers keeps the interpreter and the programs apart: each reaches the other only through package process.
func TestLayers(t *testing.T) {
	const internal = "github.com/progent-guard/guard/shellparse/internal/"
	for packages, forbidden := range map[string][]string{
		"bash":         {"programs", "invoke", "handlers"},
		"handlers/...": {"bash"},
		"process":      {"bash", "programs", "invoke", "handlers"},
	} {
		dependencies, err := exec.Command("go", "list", "-deps", internal+packages).Output()
		must(t, err)
		for _, name := range forbidden {
			if strings.Contains(string(dependencies), internal+name) {
				t.Errorf("%s depends on %s", packages, name)
			}
		}
	}
}
