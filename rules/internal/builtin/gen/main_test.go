package main

import (
	"testing"

	"github.com/progent-guard/guard/internal/generated"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Chdir("..")
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for file, content := range files {
		generated.Check(t, file, content)
	}
}
