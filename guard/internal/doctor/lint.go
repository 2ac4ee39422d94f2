package doctor

import (
	"strings"

	"github.com/progent-guard/guard/guard/internal/lint"
)

// checkRules reports what `guard lint` finds in the policies in force.
func (c *checker) checkRules() error {
	reports, err := lint.Run(c.inv, nil, nil)
	for _, report := range reports {
		for _, p := range report.Problems {
			about := c.path(report.File) + ": " + strings.TrimPrefix(p.Rule, report.File+":")
			if !strings.HasPrefix(p.Rule, report.File+":") && strings.Contains(p.Rule, ".toml:") {
				about = p.Rule // an extended file's rule names that file
			}
			if p.Warning {
				c.warnings++
				c.line("warning", "%s: %s", about, p.Message)
			} else {
				c.problem("%s: %s", about, p.Message)
			}
		}
	}
	return err
}
