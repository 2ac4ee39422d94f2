package guard

import (
	"path/filepath"
	"testing"

	boxes "github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

func TestAgentsNotesAreNotRecorded(t *testing.T) {
	box := boxes.New(t)
	ws := workspace.Open(box.Project, append(box.Env(), "CLAUDE_CONFIG_DIR="+filepath.Join(box.Home, "moved")))
	for path, want := range map[string]bool{".claude/plans/a.md": false, "moved/plans/a.md": false, "moved/other.md": true, "plans/a.md": true} {
		if got := isWorthCovering(ws, filepath.Join(box.Home, path)); got != want {
			t.Errorf("~/%s is recorded: %v, want %v", path, got, want)
		}
	}
}
