package shellparse

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/bash"
	"github.com/progent-guard/guard/shellparse/internal/effect"
)

// Substitute fills in a replacement for the command. In template, {args} stands for the arguments
// other than the first matched Words, quoted as they were, and {safer} for the safer form
// that the program's description knows. It reports false where there is no such form.
func (c *Command) Substitute(template string, matched int) (string, bool) {
	at := c.site
	if at == nil {
		at = &effect.Site{Written: quoteAll(c.Argv)}
	}
	if len(at.Safer) == 0 && strings.Contains(template, "{safer}") {
		return "", false
	}
	named := c.Words[:min(matched, len(c.Words))]
	var args []string
	for i, word := range at.Written {
		if i > 0 && word != "" && !slices.ContainsFunc(named, func(w Word) bool { return w.index == i }) {
			args = append(args, word)
		}
	}
	fill := strings.NewReplacer("{args}", strings.Join(args, " "), "{safer}", strings.Join(at.Safer, " "))
	return strings.TrimSpace(fill.Replace(template)), true
}

// Span returns the byte offsets of the command's words in the line that was analysed, without its
// assignments, wrappers and redirections. For an argv, that line is [Quote] of it. Span reports
// false where the words cannot be replaced, as in a script, an eval or a remote shell.
func (c *Command) Span() (start, end int, ok bool) {
	if c.site == nil || c.site.Start == c.site.End {
		return 0, 0, false
	}
	return c.site.Start, c.site.End, true
}

// Quote returns a Bash line that runs argv.
func Quote(argv []string) string {
	return strings.Join(quoteAll(argv), " ")
}

func quoteAll(words []string) []string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = bash.Quote(word)
	}
	return quoted
}
