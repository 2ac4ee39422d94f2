package foreach

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// runListed runs a command on operands that another program found.
func runListed(c *invoke.Call, words []process.Word) {
	runListedIn(c, c.Proc, words)
}

func runListedIn(c *invoke.Call, p process.Process, words []process.Word) {
	p.Listed, p.Stdin = true, &process.Stream{}
	c.Print(p.Exec(process.Detached(words)))
}

// runForEach runs a command once for each item, which fill puts into its words.
func runForEach(c *invoke.Call, command []process.Word, items []string, fill func(template, item string) string) {
	if len(items) > limit.Unrolled {
		items = []string{c.Values.OneOf(items)}
	}
	for _, item := range items {
		words := slices.Clone(command)
		for i := range words {
			words[i].Text = fill(words[i].Text, item)
		}
		runListed(c, words)
	}
}

// replacing fills a template by putting the item in place of a placeholder.
func replacing(placeholder string) func(template, item string) string {
	return func(template, item string) string { return strings.ReplaceAll(template, placeholder, item) }
}

// fillPath replaces the placeholders that fd and parallel share.
func fillPath(template, path string) string {
	stem := strings.TrimSuffix(path, filepath.Ext(path))
	return strings.NewReplacer(
		"{}", path, "{1}", path, "{.}", stem,
		"{/}", filepath.Base(path), "{//}", filepath.Dir(path), "{/.}", filepath.Base(stem),
	).Replace(template)
}

// withPlaceholder adds the placeholder that fd and parallel imply.
func withPlaceholder(command []string) []string {
	if line := strings.Join(command, " "); fillPath(line, "/") == line {
		return append(slices.Clip(command), "{}")
	}
	return command
}
