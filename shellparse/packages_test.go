package shellparse

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/shellparse/internal/programs/data"
)

func TestPackageFiles(t *testing.T) {
	packages, err := data.Packages()
	must(t, err)
	files := map[string]string{
		"project/package.json":           `{"workspaces": ["apps/*"]}`,
		"project/apps/web/package.json":  `{"name": "@shop/web"}`,
		"project/apps/api/package.json":  `{"name": "@shop/api"}`,
		"project/crates/core/Cargo.toml": "[package]\nname = \"shop-core\"",
	}
	for name := range strings.FieldsSeq(`.git/HEAD package-lock.json pnpm-lock.yaml yarn.lock go.mod go.sum Cargo.toml Cargo.lock pyproject.toml
		poetry.lock Gemfile composer.json mix.exs pubspec.yaml Package.swift Podfile
		apps/web/src/index.js node_modules/a/package.json src/Shop.csproj Directory.Packages.props`) {
		files["project/"+name] = ""
	}
	w := homeWith(t, files)
	for _, m := range packages.Managers {
		for line, want := range m.Examples {
			effects, err := Line(w, w.project(), line)
			must(t, err)
			var got []string
			for _, e := range effects {
				if name, _ := filepath.Rel(w.project(), e.Path); e.Kind == Write || e.Kind == Create {
					got = append(got, filepath.ToSlash(name))
				}
			}
			if slices.Sort(got); !slices.Equal(got, slices.Sorted(strings.FieldsSeq(want))) {
				t.Errorf("%s writes %q, want %q", line, got, want)
			}
		}
	}
}
