package invoke

import (
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// describedOutput returns what the description says that a program prints. sources is all that it read or downloaded.
func describedOutput(c *Call, sources string) string {
	p, prints := c.Proc, c.Args.Prints
	switch {
	case c.Args.Harmless || len(c.Args.Subcommands) > 0 && prints == "":
		return secrets.Untainted(p, sources) // such programs use a secret, and do not echo it
	case prints == programs.PrintsNothing, prints == programs.PrintsSetup && !c.Values.Summary(sources).Downloaded:
		return ""
	case prints == programs.PrintsName:
		return p.Unknown(value.Name) + "\n"
	case prints == programs.PrintsCache:
		return p.Home() + "/.cache/" + effect.Unknown + "\n"
	case prints == programs.PrintsInput && len(c.Args.Flags) == 0:
		return c.Input()
	case prints == programs.PrintsLines:
		input := c.Input()
		return p.Lazy(input, func() string {
			lines, _ := c.Values.Items(input, value.RecordEnd(c.Values.Force(input)))
			return c.Values.SomeLines(lines)
		})
	}
	return p.Unknown(value.Any, sources)
}
