package invoke

import (
	"fmt"
	"path"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/script"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// headBytes is enough of a file to tell its language.
const headBytes = 512

// followFile follows a program that is run by its path into its text, if it is a script.
func followFile(c *Call, file string) {
	p, resolved := c.Proc, c.Files.Resolve(file, true)
	onDisk := c.Files.Made(resolved) == nil
	if installed := lookup.IsInstalled(p, resolved); installed || onDisk && c.Files.LargerThan(resolved, limit.ScriptBytes) {
		// Most such files are compiled programs.
		head, _ := p.World.ReadFile(c.Files.Original(resolved), headBytes)
		switch {
		case len(head) == 0 || languageOf(c.Catalog, string(head)) != programs.ShellLanguage:
		case installed:
			script.SkipInstalled(p, resolved)
		default:
			p.Opaque(effect.PastLimit, fmt.Sprintf("a script of more than %d MB", limit.ScriptBytes>>20), "")
		}
		return
	}
	for _, content := range c.Values.Alternatives(p.InScript(file).Stored(resolved)) {
		if u := c.Values.Summary(content); value.StartsUnknown(content) && (u.Downloaded || u.FromLine) {
			p.Opaque(effect.UnknownCode, "runs a file whose content cannot be determined", content)
			continue
		}
		switch language := languageOf(c.Catalog, content); language {
		case "":
		case programs.ShellLanguage:
			launcher := c.Catalog.Spec(c.Paths.Base(file)).Launcher
			if onDisk && launcher != "" && match.Any(launcher, content) {
				script.SkipInstalled(p, resolved)
				return
			}
			if name := c.Words[0].Text; c.Paths.HasSeparator(name) {
				file = name // the script sees the name that it was run by
			}
			c.Print(script.Run(p, file, c.Words[1:]))
			return
		default:
			runCodeFile(c, language, file, nil)
			return
		}
	}
}

// languageOf tells a script's language by its first line. Text without "#!" is run by the shell.
func languageOf(catalog *programs.Catalog, content string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(content, "\uFEFF"), "\n")
	interpreter, ok := strings.CutPrefix(first, "#!")
	if !ok && !value.StartsUnknown(content) && !strings.Contains(content, "\x00") {
		return programs.ShellLanguage
	}
	for word := range strings.FieldsSeq(interpreter) {
		if language := catalog.Spec(path.Base(word)).Language; ok && language != "" {
			return language
		}
	}
	return ""
}
