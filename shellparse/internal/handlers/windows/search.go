package windows

import (
	"path"
	"regexp"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/wildcard"
)

// runFindstr goes on as the grep that prints the same lines. Spaces separate its patterns, except after /c.
func runFindstr(c *invoke.Call) {
	operands, patterns := c.Args.Texts(), c.Args.Values("/c")
	isLiteral := c.Args.Has("/l") || len(patterns) > 0 && !c.Args.Has("/r")
	if len(patterns) == 0 && !c.Args.Has("/g") && len(operands) > 0 {
		operands, patterns = operands[1:], strings.Fields(operands[0])
	}
	if c.Args.Has("/g") || len(patterns) == 0 {
		patterns = append(patterns, c.Proc.Unknown(value.Any))
	}
	if c.Args.Has("/f", "/d") {
		operands = append(operands, c.Proc.Unknown(value.Any))
	}
	argv := grepFlags(c, "/i -i", "/v -v", "/m -l", "/x -x", "/n -n")
	for _, pattern := range patterns {
		if isLiteral {
			pattern = regexp.QuoteMeta(pattern)
		} else { // these are plain to findstr
			pattern = strings.NewReplacer(`\<`, "", `\>`, "", "(", "[(]", ")", "[)]", "|", "[|]", "+", "[+]", "?", "[?]", "{", "[{]").Replace(pattern)
		}
		argv = append(argv, "-E", "-e", pattern)
	}
	searchAsGrep(c, argv, operands)
}

func runFind(c *invoke.Call) {
	if operands := c.Args.Texts(); len(operands) > 0 {
		searchAsGrep(c, append(grepFlags(c, "/i -i", "/v -v", "/c -c", "/n -n"), "-F", "-e", operands[0]), operands[1:])
	}
}

// grepFlags returns grep's flag for each switch of the pairs that the call has.
func grepFlags(c *invoke.Call, pairs ...string) []string {
	argv := []string{"grep"}
	for _, pair := range pairs {
		if own, flag, _ := strings.Cut(pair, " "); c.Args.Has(own) {
			argv = append(argv, flag)
		}
	}
	return argv
}

func searchAsGrep(c *invoke.Call, argv, operands []string) {
	var names []string
	for _, operand := range operands {
		if dir, pattern := path.Split(name(c, operand)); c.Args.Has("/s") {
			argv, names = append(argv, "-r", "--include="+strings.Replace(pattern, "*.*", "*", 1)), append(names, dir+".")
		} else {
			names = append(names, wildcard.Expand(c.Proc, dir+pattern)...)
		}
	}
	c.Reparse(process.Words(append(append(argv, "--"), names...)...))
}
