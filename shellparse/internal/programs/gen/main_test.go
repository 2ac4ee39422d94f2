package main

import (
	"bytes"
	"os"
	"testing"
)

func TestCatalogIsCurrent(t *testing.T) {
	want, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("../catalog/catalog_generated.go"); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the catalog is out of date (%v); run: go generate ./...", err)
	}
}
