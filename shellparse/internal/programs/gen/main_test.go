package main

import (
	"testing"

	"github.com/progent-guard/guard/internal/generated"
)

func TestCatalogIsCurrent(t *testing.T) {
	source, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	generated.Check(t, "../catalog/catalog_generated.go", source)
}

func TestTargetsAreCurrent(t *testing.T) {
	source, err := generateTargets()
	if err != nil {
		t.Fatal(err)
	}
	generated.Check(t, "../catalog/targets_generated.go", source)
}

func TestCmdletsAreCurrent(t *testing.T) {
	source, err := generateCmdlets()
	if err != nil {
		t.Fatal(err)
	}
	generated.Check(t, "../catalog/cmdlets_generated.go", source)
}

func TestPackagesAreCurrent(t *testing.T) {
	source, err := generatePackages()
	if err != nil {
		t.Fatal(err)
	}
	generated.Check(t, "../catalog/packages_generated.go", source)
}
