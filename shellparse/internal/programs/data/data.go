// Package data holds the descriptions of programs as they are written, checks them, and compiles
// them into a catalog. Only the generator and tests use it, since decoding takes longer than a hook call.
package data

import (
	"embed"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/progent-guard/guard/shellparse/internal/effect"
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
func All() ([]Description, error) { return decodeFolder(files, ".") }

func decodeFolder(files embed.FS, dir string) (all []Description, err error) {
	entries, err := files.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		content, err := files.ReadFile(path.Join(dir, entry.Name()))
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

// check holds a description to the words that the code knows. Package handlers checks the names of handlers.
func check(spec programs.Spec) error {
	if !slices.Contains([]string{"", "exact", "go", programs.WindowsStyle}, spec.Style) {
		return fmt.Errorf("unknown style %q", spec.Style)
	}
	if !slices.Contains(append(programs.Code.Languages(), "", programs.ShellLanguage), spec.Language) {
		return fmt.Errorf("unknown language %q", spec.Language)
	}
	if err := checkReader(spec.Reader); err != nil {
		return fmt.Errorf("changes_nothing: %w", err)
	}
	for _, arg := range spec.Arguments() {
		if err := checkRole(arg, programs.ArgumentRoles); err != nil {
			return err
		}
	}
	for _, b := range spec.Behaviours() {
		if b.Stdin != "" {
			if err := checkRole(b.StdinArg(), programs.StdinRoles); err != nil {
				return fmt.Errorf("stdin: %w", err)
			}
		}
		for does := range strings.FieldsSeq(b.Does) {
			if !slices.Contains(effect.OfPrograms, effect.Consequence(does)) {
				return fmt.Errorf("unknown consequence %q", does)
			}
		}
		if !slices.Contains(programs.Outputs, b.Prints) {
			return fmt.Errorf("unknown output %q", b.Prints)
		}
	}
	return nil
}

func checkReader(r *programs.Reader) error {
	switch {
	case r == nil:
	case r.Except != "" && r.Flags != programs.AnyFlags:
		return errors.New(`except needs flags = "*"`)
	case r.Flags == "" && r.First+r.If != "":
		return errors.New("first and if need flags")
	case len(r.Examples) == 0:
		return errors.New("it needs examples")
	}
	return nil
}

func checkRole(arg programs.Arg, roles []programs.Role) error {
	if !slices.Contains(roles, arg.Role) {
		return fmt.Errorf("unknown role %q", arg.Role)
	}
	if !slices.Contains(arg.Role.Languages(), arg.Language) {
		return fmt.Errorf("the role %q cannot have the language %q", arg.Role, arg.Language)
	}
	return nil
}

// Compile arranges descriptions as a tree of sections for each program, with an index.
func Compile(descriptions []Description) (*programs.Catalog, error) {
	catalog := &programs.Catalog{}
	positions, described := map[string]int{}, map[*programs.Section]bool{}
	for _, d := range descriptions {
		words := strings.Fields(d.Header)
		if len(words) == 1 {
			names := strings.Split(words[0], "|")
			for _, name := range names {
				if _, taken := positions[name]; taken {
					return nil, fmt.Errorf("%s is described twice", name)
				}
				positions[name] = len(catalog.Sections)
			}
			catalog.Sections = append(catalog.Sections, &programs.Section{Names: names, Path: names[0]})
		} else if at, known := positions[words[0]]; !known || at != len(catalog.Sections)-1 {
			return nil, fmt.Errorf("%s must follow the section of %s", d.Header, words[0])
		}
		section := descend(catalog.Sections[len(catalog.Sections)-1], words[1:])
		if described[section] {
			return nil, fmt.Errorf("%s is described twice", d.Header)
		}
		section.Spec, described[section] = d.Spec, true
		section.Spec.Examples = nil
		if d.Reader != nil {
			reader := *d.Reader
			reader.Examples, reader.Counterexamples = nil, nil
			section.Spec.Reader = &reader
		}
	}
	for _, name := range slices.Sorted(maps.Keys(positions)) {
		catalog.Index = append(catalog.Index, programs.Entry{Name: name, Section: positions[name]})
	}
	for _, d := range descriptions {
		if words := strings.Fields(d.Like); len(words) > 0 && catalog.Find(words[0], words[1:]...) == nil {
			return nil, fmt.Errorf("%s is like %q, which is not described", d.Header, d.Like)
		}
	}
	return catalog, nil
}

// descend returns the section of a subcommand. A level that has no section of its own gets an empty one.
func descend(section *programs.Section, words []string) *programs.Section {
	for _, word := range words {
		names := strings.Split(word, "|")
		sub := section.Sub(names[0])
		if sub == nil {
			sub = &programs.Section{Names: names, Path: section.Path + " " + names[0]}
			section.Subs = append(section.Subs, sub)
		}
		section = sub
	}
	return section
}
