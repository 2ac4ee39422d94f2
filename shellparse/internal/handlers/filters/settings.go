package filters

import (
	"regexp"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/lang/sedscript"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// awkShowsOnlyNames reports a program that prints no value of NAME=value lines. It first cuts the value off, or it
// uses no field but the first, other than to measure or compare it.
func awkShowsOnlyNames(c *invoke.Call, program string) bool {
	if !value.Known(program) || !strings.Contains(program+c.Args.Value("--field-separator"), "=") && !strings.HasPrefix(program, "END") ||
		c.Args.Has("--assign") || len(c.Args.Operands) > 2 || match.Any("*getline*|*system*|*@*|*#*\n*", program) {
		return false
	}
	const text, pattern = `"(?:[^"\\]|\\.)*"`, `/(?:[^/\\]|\\.)*/`
	masks := `^\s*(?:!?` + pattern + `\s*\{\s*g?sub\(/=\.[*+]\$?/,\s*"[^"&\\]*"\)\s*;\s*print\s*;?\s*\}|` +
		`\{\s*g?sub\(/=\.[*+]\$?/,\s*"[^"&\\]*"\)\s*(?:;\s*print\s*;?\s*\}|;?\s*\}\s*1))\s*$`
	if regexp.MustCompile(masks).MatchString(program) {
		return true
	}
	rest := regexp.MustCompile(`^\s*BEGIN\s*\{\s*(?:OFS\s*=\s*)?FS\s*=\s*(?:OFS\s*=\s*)?"="\s*;?\s*\}`).ReplaceAllString(program, "")
	splitsAtValue := rest != program || c.Args.Value("--field-separator") == "="
	// A slash starts a pattern only where no value comes before it.
	rest = regexp.MustCompile(text+`|(^|[!~&|({};])\s*`+pattern).ReplaceAllString(rest, `$1"`)
	rest = regexp.MustCompile(`length\(\$\d+\)|\$\d+\s*(?:==|!=|!?~)\s*"|\(\$\d+\s*\?`).ReplaceAllString(rest, `"`)
	if splitsAtValue {
		rest = regexp.MustCompile(`\$1\b`).ReplaceAllString(rest, `"`)
	}
	// A pattern with no action, and print with no argument, print the whole line.
	printsLine := regexp.MustCompile(`\$|\b(?:FS|RS|RT|FPAT|FIELDWIDTHS|gensub)\b|\bprintf?\s*(?:\(\s*\))?\s*[;}>|\n]|[^}\s]\s*$|(?:^|\})[^{}]*[^{}\s][ \t]*[;\n][^{}]*\{`)
	return !printsLine.MatchString(rest)
}

// runPerlFilter follows a substitution that means the same to sed.
func runPerlFilter(c *invoke.Call) {
	code := c.Args.Value("-e")
	if len(c.Args.Values("-e")) > 1 || !regexp.MustCompile(`^s/(?:[\w\s=.*+^()|\[\]#-]|\$/)+/?(?:[\w\s=.*<>\[\]-]|\$\d)*/g?;?$`).MatchString(code) {
		return
	}
	script := regexp.MustCompile(`\$(\d)`).ReplaceAllString(code, `\$1`)
	filterWith(c, func(text string) (string, bool) { return sedscript.Apply(script, true, false, text) })
}

// runJq passes on the variables that a filter names, with any secret in them.
func runJq(c *invoke.Call) {
	sources := []string{c.Input()}
	for _, use := range regexp.MustCompile(`(?:^|[^.\w"])(?:env|\$ENV)\.(\w+)\s*(\|\s*length|[=!]=)?`).FindAllStringSubmatch(c.Args.Operand(0), -1) {
		if use[2] == "" {
			sources = append(sources, c.Proc.Variable(use[1]))
		}
	}
	c.Print(c.Proc.Unknown(value.Any, sources...))
}
