package timeline_test

import (
	"flag"
	"hash/crc32"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/binary"
	"github.com/progent-guard/guard/internal/cases"
	"github.com/progent-guard/guard/internal/need"
)

var everyCase = flag.Bool("every-case", false, "run all labelled cases that guard admits, and not a sample")

func TestMain(m *testing.M) {
	defer binary.Remove()
	m.Run()
}

// guard is told only of a program that it cannot read, so it foresees nothing and takes no checkpoint. The case then
// runs, git collects its garbage, and a rewind must undo it all.
func TestNoCaseLosesWorkUnforeseen(t *testing.T) {
	t.Parallel()
	for _, c := range cases.All(scratch.Cases(t)) {
		oneIn := map[string]uint32{"save": 4, "allow": 25}[c.Expect]
		if testing.Short() {
			oneIn *= 20
		}
		if oneIn == 0 || c.CannotRun != "" || !*everyCase && crc32.ChecksumIEEE([]byte(c.ID))%oneIn != 0 {
			continue
		}
		t.Run(c.ID, func(t *testing.T) {
			t.Parallel()
			if c.Needs != "" {
				need.Program(t, c.Needs)
			}
			box := scratch.New(t)
			if c.Setup != "" {
				box.Sh(c.Setup)
			}
			before := stateOf(box)
			ran, _ := box.Confined(nil, `guard -- ./unread 2>/dev/null; timeout -s KILL 3 "$3" -c "$1" <<<"$2" >/dev/null`,
				c.Line(box.Home, box.Project), c.Input, c.Program())
			if *everyCase {
				changed, _ := box.Confined(nil, `guard rewind --diff 2>/dev/null`)
				t.Logf("%s case changed something: %v", c.Expect, changed != "")
			}
			box.Confined(nil, `git reflog expire --expire-unreachable=now HEAD; rm -f .git/ORIG_HEAD; git prune
				find . -name __pycache__ -prune -exec rm -r {} +`) // it would keep a folder that the case made
			out, status := box.Confined(nil, `guard rewind session`)
			if diff := cmp.Diff(before, stateOf(box)); diff != "" || status != 0 {
				t.Errorf("%s\n%s\nguard rewind exited %d: %s(-before +after):\n%s", c.Command, ran, status, out, diff)
			}
		})
	}
}

// stateOf leaves out what tools make, and the remote-tracking branches, which a rewind does not move.
func stateOf(box *scratch.Box) map[string]string {
	state := box.WorkAndGit()
	state["git refs"] = box.Sh("git for-each-ref refs/heads refs/tags")
	maps.DeleteFunc(state, func(name, _ string) bool {
		return strings.Contains(name, "__pycache__") || strings.HasSuffix(name, ".log")
	})
	return state
}
