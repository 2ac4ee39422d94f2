//go:build linux

// These are seeded property tests. Each builds random workspaces (world_test.go), has a program that guard cannot
// read change them (changes_test.go), drives the guard binary as an agent would, and compares each rewind with
// what plain file calls and git saw at the time (oracle_test.go).
//
//	go test ./guard/internal/rewind -seeds 100    # more workspaces
//	go test ./guard/internal/rewind -run EachPoint -seed 17 -seeds 1    # one again
package rewind_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	_ "github.com/progent-guard/guard/guard/cli" // so that a change to guard runs the tests again
	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/binary"
	"github.com/progent-guard/guard/internal/need"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 0, "the number of workspaces for each property test, instead of a few")
)

// These are set inside the sandbox, to the guard binary and to a folder that is a disk of smallDisk bytes.
const (
	guardVariable, diskVariable = "GUARD_TEST_BINARY", "GUARD_TEST_DISK"
	smallDisk                   = 96 << 20
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == program {
		runChanges(os.Args[1:])
		return
	}
	defer binary.Remove()
	m.Run()
}

// confined reports whether the test runs in the sandbox. If not, it runs the test again there: as a user who is not
// root, without a network, and able to write only to a temp folder.
func confined(t *testing.T) bool {
	if os.Getenv(guardVariable) != "" {
		return true
	}
	dir := t.TempDir()
	bwrap, sandbox := need.Program(t, "bwrap"), []string{
		"--unshare-all", "--die-with-parent", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", dir, dir, "--setenv", "TMPDIR", dir,
		"--size", strconv.Itoa(smallDisk), "--tmpfs", dir + "/disk", "--setenv", diskVariable, dir + "/disk",
		"--setenv", guardVariable, scratch.Guard(t),
	}
	if out, err := exec.Command(bwrap, append(sandbox, "true")...).CombinedOutput(); err != nil {
		need.Lacking(t, "bubblewrap does not work: %s", out)
	}
	self, err := os.Executable()
	check(t, err)
	sandbox = append(sandbox, self, "-test.run=^"+t.Name()+"$", fmt.Sprint("-test.short=", testing.Short()),
		fmt.Sprint("-seed=", *firstSeed), fmt.Sprint("-seeds=", *seeds))
	child := exec.Command(bwrap, sandbox...)
	child.Stdout = t.Output()
	child.Stderr = child.Stdout
	check(t, child.Run())
	return false
}

// A tally counts what a test has compared, the faults that it caused, and the repositories that a rewind had to leave.
type tally struct{ workspaces, points, rewinds, faults, left int }

// forSeeds checks a property in a few worlds, or as many as -seeds says.
func forSeeds(t *testing.T, few uint64, property func(*world)) {
	if testing.Short() && few > 1 {
		t.Skip("runs guard and git many times")
	}
	if !confined(t) {
		return
	}
	if *seeds > 0 {
		few = *seeds
	}
	var counts tally
	for seed := *firstSeed; seed < *firstSeed+few; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { property(newWorld(t, seed, &counts)) })
	}
	fmt.Printf("%s: %+v\n", t.Name(), counts)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
