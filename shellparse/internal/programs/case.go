package programs

import "github.com/progent-guard/guard/internal/spelling"

// Knows reports whether a program has a description, under its own name or a more general one.
func (c *Catalog) Knows(program string) bool { return c.Describes(c.NameOf(program)) }

// Alike returns the spelling of a name under which it has a description, or "".
func (c *Catalog) Alike(program string) string {
	folded := spelling.Fold(program)
	if c.Knows(folded) {
		return folded
	}
	for _, entry := range c.Index {
		if len(entry.Name) == len(folded) && spelling.Alike(entry.Name, folded) {
			return entry.Name
		}
	}
	return ""
}
