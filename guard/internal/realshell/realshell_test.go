package realshell

import (
	"os"
	"path/filepath"
	"testing"
)

// A Mac's own Bash is version 3.2, and lines are judged as a modern one runs them.
func TestAMacsNewerBashComesFirst(t *testing.T) {
	for _, newer := range []string{"/opt/homebrew/bin/bash", "/usr/local/bin/bash", "/opt/local/bin/bash", "/bin/bash"} {
		root := t.TempDir()
		for _, installed := range []string{"/bin/bash", newer} {
			if err := os.MkdirAll(root+installed, 0o755); err != nil {
				t.Fatal(err)
			}
		}
		paths := bashPaths("darwin")
		for i := range paths {
			paths[i] = filepath.Join(root, paths[i])
		}
		if got := firstOf("bash", paths...); got != filepath.Join(root, newer) {
			t.Errorf("with %s, chose %s", newer, got)
		}
	}
}
