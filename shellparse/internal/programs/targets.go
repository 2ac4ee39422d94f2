package programs

import "github.com/progent-guard/guard/internal/wellknown"

// Targets says where programs get their targets from, and which calls change them.
// docs/describing-targets.md explains the format.
type Targets struct {
	Programs []TargetSpec `toml:"program"`
	Routine  []RoutineSpec
}

// A TargetSpec describes the targets of some programs.
type TargetSpec struct {
	// Names are the programs, and If the calls of them, that it is for.
	Names, If string
	// Targets has an entry "KIND SOURCE…" for each target. The first source that has a value gives it.
	Targets []string
	// EnvFiles are the dotenv files that the program loads, the strongest first.
	EnvFiles string `toml:"env_files"`
	// Changes and Reads are conditions. With only Reads, every other call changes the targets.
	Changes, Reads string
	// Console lists the sources of code that the program runs with the application's models.
	Console string
	// Throwaway is a condition under which the targets hold nothing to keep, unless one of them says otherwise.
	Throwaway string
	// Abbreviates is set if the program takes the start of a long flag for that flag, although its style is "exact".
	Abbreviates bool
	// Passes is set if the command that the program runs on this machine gets its targets.
	Passes bool
	// Chooses are the settings that a call leaves for later ones.
	Chooses []TargetCase
	// Makes and Removes are the objects that a call creates and destroys.
	Makes, Removes []TargetCase
	// Examples maps a shell line to a summary of its targets.
	Examples map[string]string
}

// A TargetCase names a setting or an object where its condition holds.
type TargetCase struct {
	If string
	// What is the name of the setting, or the type of the object. From lists the sources of its value or name.
	What, From string
	// Proof says when an object counts as new.
	Proof Proof
}

// A Proof is what shows that an object did not exist before the line. A throwaway name always does.
type Proof string

// The proofs.
const (
	BySuccess Proof = ""        // the call fails if the object exists
	ByAttempt Proof = "attempt" // nothing that is worth keeping is made this way
	ByName    Proof = "name"    // the call also succeeds if the object exists
)

// For returns the descriptions that name a program.
func (t *Targets) For(program string) (specs []*TargetSpec) {
	for i := range t.Programs {
		if wellknown.ListHas(t.Programs[i].Names, program) {
			specs = append(specs, &t.Programs[i])
		}
	}
	return specs
}

// Flat returns the call with its subcommands as its first operands, so that a condition on it holds
// however the program's description is divided into sections.
func (c *Call) Flat() *Call {
	flat := *c
	flat.Subcommands, flat.Operands = nil, nil
	for _, sub := range c.Subcommands {
		flat.Operands = append(flat.Operands, Arg{Text: sub.Names[0], Index: sub.Index})
	}
	flat.Operands = append(flat.Operands, c.Operands...)
	return &flat
}

// Holds evaluates a condition. An empty one always holds.
func (c *Call) Holds(condition string) bool { return c.holds(condition) }
