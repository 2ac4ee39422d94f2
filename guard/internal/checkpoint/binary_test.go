package checkpoint

import (
	"testing"

	"github.com/progent-guard/guard/internal/binary"
)

func TestMain(m *testing.M) {
	defer binary.Remove()
	m.Run()
}

func (f fixture) guard(args ...string) (string, int) {
	f.TB.Helper()
	return f.Confined(nil, `guard "$@"`, args...)
}

func (f fixture) mustGuard(args ...string) string {
	f.TB.Helper()
	out, status := f.guard(args...)
	if status != 0 {
		f.TB.Fatalf("guard %q exited %d:\n%s", args, status, out)
	}
	return out
}
