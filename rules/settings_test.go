package rules

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSandboxSettings(t *testing.T) {
	layer := func(kind LayerKind, trusted bool, text string) Layer { return layerOf(t, kind, trusted, text) }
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

func TestTimelineSetting(t *testing.T) {
	w := newWorld(t)
	const off, on = "checkpoints.timeline = false", "checkpoints.timeline = true"
	trusted := w.layer(Repository, off)
	trusted.Trusted = true
	for name, c := range map[string]struct {
		stack Stack
		want  bool
	}{
		"on by default":       {nil, true},
		"the user's choice":   {Stack{w.layer(User, off), w.layer(Flag, "checkpoints.max_age = '1h'")}, false},
		"the last layer wins": {Stack{w.layer(Machine, off), w.layer(User, on)}, true},
		"not a repository's":  {Stack{trusted, w.layer(Task, off)}, true},
	} {
		if got := c.stack.Timeline(); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if _, err := Parse("p.toml", "/p", []byte("checkpoints.timeline = 'no'")); err == nil {
		t.Error("a string is taken for a boolean")
	}
	for name, want := range map[string]int{FileName: 1, "policy.toml": 0} {
		w.put(name, off)
		policy, err := Load(filepath.Join(w.project, name))
		if err != nil {
			t.Fatal(err)
		}
		if got := policy.Lint(Surroundings{}); len(got) != want {
			t.Errorf("lint of %s: got %v, want %d warnings", name, got, want)
		}
	}
}

func TestWritableFolders(t *testing.T) {
	w := newWorld(t, "~/lib/src/a.go", "~/lib-2/b.go", "~/notes.txt", "~/.ssh/id_rsa", "~/link -> ~/lib", "tmp:work/c")
	const lifts = "\ndecision = 'allow'\ndisable = ['files.outside-project']"
	for rule, want := range map[string][]string{
		"match = ['~/lib/src', '~/lib-2', '~/lib/**', '~/lib']" + lifts: {"~/lib", "~/lib-2"},
		"match = ['~/lib/**/*.go', '~/notes.txt', '~/missing']" + lifts: {"~/lib", "~/notes.txt"},
		"match = '~/lib'\naccess = ['write']" + lifts:                   {"~/lib"},
		"match = '~/lib'\naccess = ['read']" + lifts:                    nil,
		"match = '~/lib'\nafter = 'never'" + lifts:                      nil,
		"match = ['~', '~/*.txt', '/', '.', '*.md', '~/link']" + lifts:  nil,
		"match = '" + w.root + "/tmp{,/work}'" + lifts:                  {"tmp:work"},
		"match = ['~/lib', '~/.ssh']\ndecision = 'allow'":               nil,
		"match = '~/lib'\ndecision = 'deny'":                            nil,
	} {
		for i := range want {
			want[i] = w.abs(want[i])
		}
		if got := (Stack{w.layer(User, "[[path]]\n"+rule)}).WritableFolders(w); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", rule, got, want)
		}
	}
	if got := (Stack{w.layer(Repository, "[[path]]\nmatch = '~/lib'"+lifts)}).WritableFolders(w); got != nil {
		t.Errorf("a policy without trust opens %q", got)
	}
	if w.listed != nil {
		t.Errorf("listed %q", w.listed)
	}
}
