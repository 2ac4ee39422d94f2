// Package programs reads an argument list as its program would, given a description of that program.
//
// Descriptions are data: TOML files under data/, which gen compiles into package catalog.
// docs/describing-programs.md explains their format. The result of [Catalog.Parse] gives each argument a
// [Role], and package invoke turns roles into effects.
package programs

import (
	"slices"
	"strings"
	"sync"

	"github.com/progent-guard/guard/internal/wellknown"
)

// A Catalog holds the descriptions of programs.
type Catalog struct {
	Sections []*Section
	// Index is sorted by name.
	Index []Entry
}

// An Entry gives the position in a catalog of the program with that name.
type Entry struct {
	Name    string
	Section int
}

// A Section describes a program or one of its subcommands.
type Section struct {
	Names []string // the last word of the header: its name, then its aliases
	Path  string   // the whole header without aliases
	Spec  Spec
	Subs  []*Section

	parse sync.Once
	flags []flagSpec
}

// Describes reports whether a program has a description under exactly this name.
func (c *Catalog) Describes(name string) bool { return c.Find(name) != nil }

// Find returns the section of a program, or of its subcommand at any depth, or nil.
func (c *Catalog) Find(program string, subcommands ...string) *Section {
	i, found := slices.BinarySearchFunc(c.Index, program, func(e Entry, name string) int {
		return strings.Compare(e.Name, name)
	})
	if !found {
		return nil
	}
	s := c.Sections[c.Index[i].Section]
	for _, name := range subcommands {
		if s = s.Sub(name); s == nil {
			break
		}
	}
	return s
}

// NameOf returns the name under which a program is described: python for python3.12, mkfs.* for mkfs.ext4.
func (c *Catalog) NameOf(program string) string {
	if c.Describes(program) {
		return program
	}
	bare := wellknown.BareProgram(program)
	names := []string{bare, strings.TrimRight(bare, "0123456789.-")}
	if stem, _, dotted := strings.Cut(program, "."); dotted {
		names = append(names, stem+".*")
	}
	if at := slices.IndexFunc(names, c.Describes); at >= 0 {
		return names[at]
	}
	return program
}

// BuiltinNames returns all the names of one of cmd's own commands.
func (c *Catalog) BuiltinNames(name string) (names []string) {
	if s := c.Find(BuiltinPrefix + name); s != nil {
		for _, name := range s.Names {
			names = append(names, strings.TrimPrefix(name, BuiltinPrefix))
		}
	}
	return names
}

// Spec returns the description of a program, or an empty one.
func (c *Catalog) Spec(program string) *Spec {
	if s := c.Find(c.NameOf(program)); s != nil {
		return &c.model(s).Spec
	}
	return &Spec{}
}

// model follows `like`.
func (c *Catalog) model(s *Section) *Section {
	if s.Spec.Like == "" {
		return s
	}
	words := strings.Fields(s.Spec.Like)
	return c.model(c.Find(words[0], words[1:]...))
}

// Sub returns the section of a subcommand, or nil.
func (s *Section) Sub(name string) *Section {
	for _, sub := range s.Subs {
		if slices.Contains(sub.Names, name) {
			return sub
		}
	}
	return nil
}

// namedBy returns the subcommand that an operand selects.
func (s *Section) namedBy(word Arg) Subcommand {
	sub := Subcommand{Names: s.Names, Index: word.Index}
	if narrow := s.Spec.Narrow; narrow != "" && !wellknown.ListHas(narrow, word.Text) {
		sub.Narrower = strings.Fields(narrow)
		sub.Names = slices.DeleteFunc(slices.Clone(s.Names), func(name string) bool { return wellknown.ListHas(narrow, name) })
	}
	return sub
}

func (s *Section) parsedFlags() []flagSpec {
	s.parse.Do(func() { s.flags = parseFlags(s.Spec.Flags) })
	return s.flags
}
