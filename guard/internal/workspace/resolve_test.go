package workspace

import (
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

func TestCachedResolveAgreesWithThePlainOne(t *testing.T) {
	box := scratch.Empty(t)
	box.Sh(`mkdir -p dir/sub; touch file; ln -s dir/sub link; ln -s .. dir/sub/up; ln -s none dangling; ln -s loop loop`)
	w := Open(box.Project, box.Env())
	for _, name := range []string{"", "file/x", "link", "link/new/x", "link/up/sub", "link/../file", "dangling/x", "loop/x"} {
		path := box.Project + "/" + name
		if got, want := w.Resolve(path), Resolve(path); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
