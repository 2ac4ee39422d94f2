// Package data holds the descriptions of programs as they are written, checks them, and compiles
// them into a catalog. Only the generator and tests use it, since decoding takes longer than a hook call.
package data

import (
	"embed"
	"fmt"

	"github.com/BurntSushi/toml"

	"github.com/progent-guard/guard/shellparse/internal/programs"
)

//go:embed *.toml
var files embed.FS

// A Description is one section of a file, examples included.
type Description struct {
	Header string
	programs.Spec
}

// All decodes and checks every description, and keeps their order.
func All() (all []Description, err error) {
	entries, err := files.ReadDir(".")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		content, err := files.ReadFile(entry.Name())
		if err != nil {
			return nil, err
		}
		descriptions, err := Decode(string(content))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name(), err)
		}
		all = append(all, descriptions...)
	}
	return all, nil
}

// Decode reads and checks the descriptions of one file.
func Decode(content string) (descriptions []Description, err error) {
	var specs map[string]programs.Spec
	meta, err := toml.Decode(content, &specs)
	if err != nil {
		return nil, err
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return nil, fmt.Errorf("unknown key %s", unknown[0])
	}
	for _, key := range meta.Keys() {
		if len(key) > 1 {
			continue
		}
		if err := check(specs[key[0]]); err != nil {
			return nil, fmt.Errorf("%s: %w", key[0], err)
		}
		descriptions = append(descriptions, Description{key[0], specs[key[0]]})
	}
	return descriptions, nil
}
