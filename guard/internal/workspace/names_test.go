package workspace

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"mvdan.cc/sh/v3/shell"
)

// A secret that the rules keep from being read must not be deleted as build output.
func TestSecretFilesArePrecious(t *testing.T) {
	packs, _ := filepath.Glob("../../../rules/packs/*.toml")
	example := strings.NewReplacer("[._-]", "_", "[_-]", "-", "*", "x")
	checked := 0
	for _, file := range packs {
		var pack struct {
			Path []struct {
				ID    string
				Match any // a string or a list
			}
		}
		if _, err := toml.DecodeFile(file, &pack); err != nil {
			t.Fatal(err)
		}
		for _, rule := range pack.Path {
			patterns, isList := rule.Match.([]any)
			if !isList {
				patterns = []any{rule.Match}
			}
			for _, pattern := range patterns {
				glob, _ := pattern.(string)
				if !strings.HasPrefix(rule.ID, "secrets.") || strings.ContainsAny(glob, "/$") {
					continue
				}
				names, _ := shell.Fields(example.Replace(glob), nil) // expands the braces
				for _, name := range names {
					if checked++; !nameMatches(name, preciousFiles) {
						t.Errorf("%s is a secret by rule %s, but is not in preciousFiles", name, rule.ID)
					}
				}
			}
		}
	}
	if checked < 30 {
		t.Errorf("found only %d names of secret files in the packs", checked)
	}
}
