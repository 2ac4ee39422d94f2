package runners

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// runNpmRun runs a package script. Unlike other runners, npm keeps the flags after its name.
func runNpmRun(c *invoke.Call) {
	if len(c.Args.Operands) > 0 {
		words := c.WordsFrom(c.Args.Operands[0])
		c.RunPackageScript(words[0].Text, words[1:])
	}
}

// runPackageScripts runs each operand as a script of package.json.
func runPackageScripts(c *invoke.Call) {
	for _, task := range c.Args.Texts() {
		if words := strings.Fields(task); len(words) > 0 {
			c.RunPackageScript(words[0], process.AfterDashes(process.Words(words[1:]...)))
		}
	}
}
