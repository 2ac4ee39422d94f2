package data

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/programs"
)

//go:embed cmdlets/*.toml
var cmdletFiles embed.FS

// Cmdlets decodes and checks the descriptions of PowerShell's cmdlets and of .NET members, and keeps their order.
func Cmdlets() ([]Description, error) {
	all, err := decodeFolder(cmdletFiles, "cmdlets")
	for _, d := range all {
		section := programs.Section{Spec: d.Spec}
		for name := range strings.FieldsSeq(d.Positional + " " + d.Piped) {
			if !section.Declares(strings.TrimSuffix(name, "...")) {
				return nil, fmt.Errorf("%s has no parameter %s", d.Header, name)
			}
		}
	}
	return all, err
}

// CompileCmdlets is [Compile] with an index in lower case.
func CompileCmdlets(descriptions []Description) (*programs.Catalog, error) {
	catalog, err := Compile(descriptions)
	if err != nil {
		return nil, err
	}
	for i, entry := range catalog.Index {
		catalog.Index[i].Name = strings.ToLower(entry.Name)
	}
	slices.SortStableFunc(catalog.Index, func(a, b programs.Entry) int { return strings.Compare(a.Name, b.Name) })
	return catalog, nil
}
