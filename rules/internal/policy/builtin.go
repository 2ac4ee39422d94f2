package policy

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/shellparse"
)

// Builtin holds the keys that only a built-in rule can have.
type Builtin struct {
	// Safer is a sentence that says what to do instead.
	Safer string
	// OptIn keeps the rule off until a layer's enable names it.
	OptIn bool
	// Does lists the consequences that an effect rule matches.
	Does []shellparse.Consequence
	// Places says where the path must lie or, for other rules than path rules, the effect's working directory.
	Places []Place
	// Machines has "local", "remote" or both. The default is local for a path rule, and both for the others.
	Machines []string
	// Conditions must all hold for the effect.
	Conditions []Condition
	// Unless lists the facts for which the rule is waived.
	Unless []shellparse.Fact
	// Loses requires that the change would lose unsaved work.
	Loses bool
	// Itself requires that the matched folder is removed as a whole, alone or with a folder above it.
	Itself bool
}

// facts are those that a built-in rule may be waived for.
var facts = []string{
	string(shellparse.Installed), string(shellparse.FreshContainer), string(shellparse.Container),
	string(shellparse.Disposable), string(shellparse.ScratchDatabase),
	string(shellparse.AfterFailure), string(shellparse.ProgramData), string(shellparse.ToolNamed),
	string(shellparse.Throwaway), string(shellparse.JustMade),
	string(shellparse.NewWorktree), string(shellparse.NoSecret), string(shellparse.Approved),
}

// A Place is a class of paths.
type Place string

// The places. Package rules describes them.
const (
	Project Place = "project"
	Temp    Place = "temp"
	Cache   Place = "cache"
	Device  Place = "device"
	Disk    Place = "disk"
	Outside Place = "outside"
)

// A Condition requires that one of the effectTests gives the answer Want.
type Condition struct {
	Key  string
	Want bool
}

// effectTests are the boolean keys of a built-in rule that depend on the effect alone. In a pack, `key = true`
// requires that the test holds, and `key = false` that it does not. A new key needs only a new entry here.
var effectTests = [...]struct {
	key   string
	holds func(shellparse.Effect) bool
}{
	// A write discards the old content.
	{"replaces", func(e shellparse.Effect) bool { return !e.Keeps }},
	// What is read is shown, sent or copied. The judge excuses a copy to another path that counts as secret.
	{"exposed", func(e shellparse.Effect) bool { return !e.Quiet }},
	// The effect does not come from one of the project's scripts.
	{"unscripted", func(e shellparse.Effect) bool { return e.Script == "" }},
	// Data leaves the machine.
	{"sends", func(e shellparse.Effect) bool {
		return e.Sends && (strings.Contains(e.Host, shellparse.Unknown) || !wellknown.IsLoopback(CanonicalHost(e.Host)))
	}},
}

// Holds reports whether an effect meets the condition.
func (c Condition) Holds(e shellparse.Effect) bool {
	for _, test := range &effectTests {
		if test.key == c.Key {
			return test.holds(e) == c.Want
		}
	}
	panic("no test for the key " + c.Key) // the loader accepts no other keys
}

// Replaces reports whether the rule has `replaces = true`.
func (b *Builtin) Replaces() bool { return slices.Contains(b.Conditions, Condition{"replaces", true}) }

// GuardsSecret reports whether the rule has `exposed = true`.
func (b *Builtin) GuardsSecret() bool {
	return slices.Contains(b.Conditions, Condition{"exposed", true})
}

func (r *Rule) readBuiltinKeys(keys *tomlmap.Reader) {
	b := r.Builtin
	tomlmap.Field(keys, "safer", &b.Safer, tomlmap.Text)
	tomlmap.Field(keys, "opt_in", &b.OptIn, tomlmap.Bool)
	tomlmap.Choices(keys, "place", &b.Places, "project", "temp", "cache", "device", "disk", "outside")
	tomlmap.Choices(keys, "machine", &b.Machines, "local", "remote")
	tomlmap.Field(keys, "unless", &b.Unless, decodeFacts)
	for _, test := range &effectTests {
		keys.Key(test.key, func(value any) error {
			want, err := tomlmap.Bool(value)
			b.Conditions = append(b.Conditions, Condition{test.key, want})
			return err
		})
	}
	switch r.Kind {
	case EffectKind:
		tomlmap.Field(keys, "does", &b.Does, tomlmap.Texts)
	case PathKind:
		tomlmap.Field(keys, "loses", &b.Loses, tomlmap.Bool)
		tomlmap.Field(keys, "itself", &b.Itself, tomlmap.Bool)
		tomlmap.Field(keys, "files_only", &r.Path.FilesOnly, tomlmap.Bool)
	}
}
