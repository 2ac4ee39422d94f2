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
