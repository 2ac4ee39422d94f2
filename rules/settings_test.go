package rules

import (
	"strings"
	"testing"
)

func TestSandboxSettings(t *testing.T) {
	layer := func(kind LayerKind, trusted bool, text string) Layer {
		policy, err := Parse("p.toml", "/p", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return Layer{Policy: policy, Kind: kind, Trusted: trusted}
	}
	const on, lenient = "sandbox = true", "sandbox.best_effort = true"
	for name, c := range map[string]struct {
		stack Stack
		want  Sandbox
	}{
		"off by default": {Stack{layer(User, true, "")}, Sandbox{}},
		"false undoes nothing": {Stack{layer(User, true, on), layer(Repository, true, "sandbox = false")},
			Sandbox{Enabled: true}},
		"tightens without trust": {Stack{layer(Repository, false, "sandbox.network = false"),
			layer(Flag, true, "sandbox.network = true")}, Sandbox{Enabled: true, Offline: true}},
		"loosens only by trust": {Stack{layer(Repository, false, lenient), layer(Task, true, lenient)},
			Sandbox{Enabled: true}},
		"trusted": {Stack{layer(Repository, true, lenient)}, Sandbox{Enabled: true, BestEffort: true}},
		"settings alone": {Stack{layer(User, true, lenient+"\nsandbox.enabled = false")},
			Sandbox{BestEffort: true}},
		"the machine insists": {Stack{layer(Machine, true, on), layer(User, true, lenient)}, Sandbox{Enabled: true}},
	} {
		if got := c.stack.Sandbox(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	if layer(Repository, false, on).Policy.TrustDigest() != "" || layer(Repository, false, lenient).Policy.TrustDigest() == "" {
		t.Error("best effort, and only that, should need trust")
	}
	for text, want := range map[string]string{
		`sandbox = "yes"`: "true, false or a table", `sandbox.network = ["a"]`: "true or false", "sandbox.besteffort = true": `"best_effort"`,
	} {
		if _, err := Parse("p.toml", "/p", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
