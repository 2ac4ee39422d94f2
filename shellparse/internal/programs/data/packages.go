package data

import (
	_ "embed"
	"fmt"

	"github.com/BurntSushi/toml"

	"github.com/progent-guard/guard/shellparse/internal/programs"
)

//go:embed packages/managers.toml
var managers string

// Packages decodes and checks the descriptions of package managers' files.
func Packages() (*programs.Packages, error) {
	var packages programs.Packages
	meta, err := toml.Decode(managers, &packages)
	if err != nil {
		return nil, err
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return nil, fmt.Errorf("unknown key %s", unknown[0])
	}
	for _, m := range packages.Managers {
		if m.Names == "" || m.Manifest == "" || len(m.Examples) == 0 {
			return nil, fmt.Errorf("the manager %q needs names, a manifest and examples", m.Names)
		}
	}
	return &packages, nil
}
