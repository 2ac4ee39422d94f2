package wine

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// deleteAid makes package os delete files in the way of older Windows. Wine 8 answers the newer call with an error
// that os does not expect.
const deleteAid = `package %s

import _ "unsafe"

//go:linkname deleteatFallback internal/syscall/windows.TestDeleteatFallback
var deleteatFallback bool

func init() { deleteatFallback = true }
`

// Build compiles a main package to a path on drive C:. It differs from a release by one added file, which Wine needs.
func (m *Machine) Build(pkg, onC string) {
	m.tb.Helper()
	m.compile(pkg, onC, "wine_aid.go", "build")
}

// BuildTest is like Build for a package's tests.
func (m *Machine) BuildTest(pkg, onC string) {
	m.tb.Helper()
	m.compile(pkg, onC, "wine_aid_test.go", "test", "-c", "-vet=off")
}

func (m *Machine) compile(pkg, onC, aidName string, verb ...string) {
	m.tb.Helper()
	goFor := func(args ...string) *exec.Cmd {
		cmd := exec.Command("go", args...)
		cmd.Env = append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
		return cmd
	}
	listed, err := goFor("list", "-f", "{{.Name}} {{.Dir}}", pkg).Output()
	if err != nil {
		m.tb.Fatalf("go list %s: %v", pkg, err)
	}
	name, dir, _ := strings.Cut(strings.TrimSpace(string(listed)), " ")
	temp := m.tb.TempDir()
	aid, overlay := filepath.Join(temp, aidName), filepath.Join(temp, "overlay.json")
	replaced, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{filepath.Join(dir, aidName): aid}})
	if err == nil {
		err = os.WriteFile(overlay, replaced, 0o644)
	}
	if err == nil {
		err = os.WriteFile(aid, fmt.Appendf(nil, deleteAid, name), 0o644)
	}
	if err == nil {
		err = run(goFor(slices.Concat(verb, []string{
			"-buildvcs=false", "-overlay", overlay, "-ldflags=-s -w -checklinkname=0", "-o", m.Path(onC), pkg,
		})...))
	}
	if err != nil {
		m.tb.Fatalf("building %s for Windows: %v", pkg, err)
	}
}
