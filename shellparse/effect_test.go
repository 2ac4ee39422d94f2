package shellparse

import "testing"

func TestIrreversible(t *testing.T) {
	for _, c := range []struct {
		effect Effect
		want   bool
	}{
		{Effect{Kind: Run, Does: []Consequence{WidenAccess}}, true},
		{Effect{Kind: Run, Does: []Consequence{ChangeProduction}}, true},
		{Effect{Kind: Run, Does: []Consequence{DestroyDatabase}}, true},
		{Effect{Kind: Write, Remote: "web"}, true},
		{Effect{Kind: Run, Does: []Consequence{DestroyDatabase}, Facts: []Fact{ScratchDatabase}}, false},
		{Effect{Kind: Run, Does: []Consequence{SkipHooks}}, false},
		{Effect{Kind: Opaque, Does: []Consequence{UnknownPath}}, false},
	} {
		if got := c.effect.Irreversible(); got != c.want {
			t.Errorf("%+v: got %v", c.effect, got)
		}
	}
}
