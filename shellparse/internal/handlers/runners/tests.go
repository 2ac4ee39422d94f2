package runners

import (
	"path"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// runTestFiles reads the source files that a test runner is given by name. It does not search folders for more.
func runTestFiles(c *invoke.Call) {
	for _, operand := range c.Args.Operands {
		if operand.Role == programs.Guess {
			c.Apply(programs.Guess, operand.Text)
		}
		name, _, _ := strings.Cut(operand.Text, ":") // as in test_a.py::test_b and a_spec.rb:12
		switch path.Ext(name) {
		case ".py":
			c.ReadProgram("python", name, nil)
		case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
			c.ReadProgram("javascript", name, nil)
		case ".rb":
			c.ReadProgram("ruby", name, nil)
		case ".php":
			c.ReadProgram("php", name, nil)
		}
	}
}
