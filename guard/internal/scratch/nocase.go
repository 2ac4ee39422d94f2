package scratch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/progent-guard/guard/internal/binary"
	"github.com/progent-guard/guard/internal/need"
)

// buildNocase returns the start of a command line that runs the program of that name in a new mount namespace.
var buildNocase = sync.OnceValues(func() ([]string, error) {
	dir, err := binary.Dir()
	if err != nil {
		return nil, err
	}
	program := filepath.Join(dir, "nocase")
	build := exec.Command("go", "run", "-buildvcs=false", "-exec", "cp", Source("guard/internal/scratch/nocase"), program)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building nocase: %w\n%s", err, out)
	}
	return []string{"unshare", "--mount", program}, nil
})

// IgnoringCase returns the start of a command line for which a folder ignores case and Unicode form.
// The arguments are those of the program nocase, up to the folder. It takes Linux, root and FUSE.
func (b *Box) IgnoringCase(args ...string) []string {
	b.TB.Helper()
	if out, err := exec.Command("unshare", "--mount", "test", "-w", "/dev/fuse").CombinedOutput(); err != nil {
		need.Lacking(b.TB, "cannot mount a FUSE file system: %v %s", err, out)
	}
	argv, err := buildNocase()
	if err != nil {
		b.TB.Fatal(err)
	}
	return append(argv[:len(argv):len(argv)], args...)
}
