package programs

import "github.com/progent-guard/guard/internal/wellknown"

// Packages says which calls of package managers write a manifest or a lock file.
// docs/describing-programs.md explains the format.
type Packages struct {
	Managers []Manager `toml:"manager"`
}

// A Manager describes the files of a package manager. Its lists have spaces between their items.
type Manager struct {
	Names string
	// Manifest has patterns for the manifest's name, and Lock the names that the lock file may have. The first
	// of each is made where there is none. Also lists files that change with the lock file where they exist.
	Manifest, Lock, Also string
	// Shared is set if the members of a workspace share a lock file at its root.
	Shared bool
	// At lists the flags, and operands as $N, that name the manifest or its folder.
	At string
	// Members lists the flags that select members of a workspace. One without a value selects them all.
	Members string
	// These conditions hold for the calls that write both files, only the manifest, only the lock file,
	// and a lock file only where there is none. Unless overrides them.
	Changes, Edits, Relocks, Locks, Unless string
	// Examples maps a shell line to the files that it writes.
	Examples map[string]string
}

// For returns the descriptions that name a program.
func (p *Packages) For(program string) (managers []*Manager) {
	for i := range p.Managers {
		if wellknown.ListHas(p.Managers[i].Names, program) {
			managers = append(managers, &p.Managers[i])
		}
	}
	return managers
}

// AsTyped is [Call.Flat] with each subcommand under the name that argv gives it.
func (c *Call) AsTyped(argv []string) *Call {
	flat := c.Flat()
	for i, sub := range c.Subcommands {
		flat.Operands[i].Text = argv[sub.Index]
	}
	return flat
}
