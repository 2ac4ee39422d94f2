package shellparse

import (
	"cmp"
	"fmt"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/handlers/search"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// Op is what an agent's file tool does.
type Op string

// The operations of file tools.
const (
	OpRead   Op = "read"   // shows a file
	OpSearch Op = "search" // shows the lines that match Pattern, in a file or under a folder
	OpWrite  Op = "write"  // makes a file or replaces its content
	OpEdit   Op = "edit"   // changes part of a file
	OpDelete Op = "delete" // removes a file or a tree
	OpMove   Op = "move"   // renames Path to To
)

// A FileOp is one operation of a file tool. Its paths are taken as they are, but for a leading "~/".
type FileOp struct {
	Op      Op     `json:"op"`
	Path    string `json:"path"`
	To      string `json:"to,omitempty"`
	Pattern string `json:"pattern,omitempty"`
	// Glob limits a search to the files that match it.
	Glob string `json:"glob,omitempty"`
	// NamesOnly is set for a search that shows which files match, and none of their lines.
	NamesOnly bool `json:"names_only,omitempty"`
	// LinesOnly is set for a search that shows the lines that match, and none around them.
	LinesOnly bool `json:"lines_only,omitempty"`
}

// Files returns the effects of file operations in dir.
func Files(w World, dir string, ops ...FileOp) []Effect {
	result, _ := analyse(w, dir, func(a analysis) error {
		for _, op := range ops {
			op.apply(a.call(string(op.Op) + " " + op.Path))
		}
		return nil
	})
	return result.Effects
}

func (op FileOp) apply(c *invoke.Call) {
	path := c.Proc.ExpandHome(cmp.Or(op.Path, "."))
	if path == "-" {
		path = "./-" // to a file tool it is no stream
	}
	switch op.Op {
	case OpRead:
		c.Apply(programs.Read, path)
	case OpWrite:
		c.Apply(programs.Write, path)
	case OpEdit:
		c.Apply(programs.Edit, path)
	case OpDelete:
		c.Apply(programs.DeleteTree, path)
	case OpMove:
		fileops.Transfer{From: path, To: c.Proc.ExpandHome(op.To), Move: true}.Run(c.Proc)
	case OpSearch:
		s := &search.Search{Patterns: []string{op.Pattern}, Syntax: search.Extended, IgnoreCase: true, Recursive: true}
		if s.Quiet, s.LinesOnly = op.NamesOnly, op.LinesOnly; op.Glob != "" {
			s.Include = []string{op.Glob}
		}
		search.Path(c, path, s)
	default:
		c.Proc.Opaque(effect.UnknownTarget, fmt.Sprintf("unknown file operation %q", op.Op), "")
	}
}
