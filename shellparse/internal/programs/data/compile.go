package data

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/programs"
)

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
