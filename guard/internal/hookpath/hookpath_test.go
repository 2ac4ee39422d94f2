package hookpath

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

func TestVersionedFoldersGiveWayToTheirLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symlinks")
	}
	box := scratch.Empty(t)
	box.Sh(`for dir in brew/Cellar/guard/{1,2}/bin mac/Caskroom/guard/2/guard_2 scoop/apps/guard/{1,2} brew/bin mac/bin; do mkdir -p $dir; done
		touch {brew/Cellar/guard/{1,2}/bin,mac/Caskroom/guard/2/guard_2,scoop/apps/guard/{1,2}}/guard
		ln -s ../Cellar/guard/2/bin/guard brew/bin; ln -s ../Caskroom/guard/2/guard_2/guard mac/bin; ln -s 2 scoop/apps/guard/current`)
	for binary, want := range map[string]string{
		"brew/Cellar/guard/2/bin":      "brew/bin",
		"mac/Caskroom/guard/2/guard_2": "mac/bin",
		"scoop/apps/guard/2":           "scoop/apps/guard/current",
		// The links lead to another version than these.
		"brew/Cellar/guard/1/bin": "brew/Cellar/guard/1/bin",
		"scoop/apps/guard/1":      "scoop/apps/guard/1",
	} {
		if got := currentLink(filepath.Join(box.Project, binary, "guard")); got != filepath.Join(box.Project, want, "guard") {
			t.Errorf("%s gave %s", binary, got)
		}
	}
}

func TestOnlyAnOlderOrDamagedCopyIsOutdated(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a script to run as a program")
	}
	path := filepath.Join(t.TempDir(), "guard")
	if IsOlder(path, "v1.10.0") {
		t.Error("a copy that was never made is outdated")
	}
	for script, want := range map[string]bool{
		"echo guard version v1.9.0": true, "echo guard version v1.10.0-rc.1": true, "exit 1": true,
		"echo guard version v1.10.0": false, "echo guard version v2.0.0": false,
	} {
		if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
		if IsOlder(path, "v1.10.0") != want {
			t.Errorf("%s: want %v", script, want)
		}
	}
}
