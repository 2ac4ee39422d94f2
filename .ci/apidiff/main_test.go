package main

import (
	"os"
	"slices"
	"testing"
	"testing/fstest"
)

// module writes a module in which b uses a's type T, and returns its folder.
func module(t *testing.T, a, inner string) string {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":                  {Data: []byte("module example.com/m\ngo 1.26\n")},
		"a/a.go":                  {Data: []byte("package a; " + a)},
		"b/b.go":                  {Data: []byte(`package b; import "example.com/m/a"; type Alias = a.T; func Use([]a.T) {}`)},
		"internal/inner/inner.go": {Data: []byte("package inner; " + inner)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestIncompatibleChanges(t *testing.T) {
	const (
		released = "type T struct{ X int }; func (T) M() {}; func New() T { return T{} }"
		alias    = `import "example.com/m/internal/inner"; type T = inner.U; `
		facade   = alias + "func New() T { return T{} }"
		moved    = "type U struct{ X int }; func (U) M() {}"
	)
	old := module(t, released, "func Gone() {}")
	for name, test := range map[string]struct {
		a, inner string
		want     []string
	}{
		"added function":         {released + "; func More() {}", "", nil},
		"moved type":             {facade, moved, nil},
		"removed function":       {alias, moved, []string{"./a.New: removed"}},
		"moved without a field":  {facade, "type U struct{}; func (U) M() {}", []string{"./a.T.X: removed"}},
		"moved without a method": {facade, "type U struct{ X int }", []string{"./a.T.M: removed"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := incompatibleChanges(old, module(t, test.a, test.inner))
			if err != nil || !slices.Equal(got, test.want) {
				t.Errorf("got %q, %v; want %q", got, err, test.want)
			}
		})
	}
}
