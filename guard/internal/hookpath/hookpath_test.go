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
	box.Sh(`for dir in brew/Cellar/guard/{1,2}/bin scoop/apps/guard/{1,2} brew/bin; do mkdir -p $dir; done
		touch {brew/Cellar/guard/{1,2}/bin,scoop/apps/guard/{1,2}}/guard
		ln -s ../Cellar/guard/2/bin/guard brew/bin; ln -s 2 scoop/apps/guard/current`)
	for binary, want := range map[string]string{
		"brew/Cellar/guard/2/bin": "brew/bin",
		"scoop/apps/guard/2":      "scoop/apps/guard/current",
		// The links lead to another version than these.
		"brew/Cellar/guard/1/bin": "brew/Cellar/guard/1/bin",
		"scoop/apps/guard/1":      "scoop/apps/guard/1",
	} {
		if got := currentLink(filepath.Join(box.Project, binary, "guard")); got != filepath.Join(box.Project, want, "guard") {
			t.Errorf("%s gave %s", binary, got)
		}
	}
}

func TestACopyDiffersByItsContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bin", "guard")
	if Differs(path) {
		t.Error("a copy that was never made differs")
	}
	if err := WriteCopy(path); err != nil || Differs(path) {
		t.Errorf("a new copy differs: %v", err)
	}
	if err := os.Truncate(path, 10); err != nil || !Differs(path) || VersionOf(path) != "damaged" {
		t.Errorf("a damaged copy passes: %v", err)
	}
}
