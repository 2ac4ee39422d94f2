package git

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// autocorrectOn matches the values of help.autocorrect with which git runs its guess unasked.
const autocorrectOn = "immediate|-*|1*|2*|3*|4*|5*|6*|7*|8*|9*|true|on|yes"

// runAlias handles a subcommand that has no description.
func runAlias(g *command) {
	name, at := g.args.Operand(0), g.subcommandIndex()
	if name == "" || !value.Known(name) {
		return
	}
	rest := g.call.Words[at+1:]
	expansions := possibleValues(g, "alias."+name)
	for _, expansion := range expansions {
		expandAlias(g, expansion, at)
	}
	switch extension := "git-" + name; {
	case len(expansions) > 0:
	case g.call.Catalog.Describes(extension):
		g.call.Print(g.proc.Exec(append(process.Words(extension), process.Detached(rest)...)))
	case match.Any(autocorrectOn, g.config("help.autocorrect")) &&
		lookup.Search(g.proc, g.proc.Getenv("PATH"), extension) == "":
		g.proc.UnknownCode("git would guess which subcommand "+name+" means", "")
	default:
		g.call.Apply(programs.Guess, process.Texts(rest)...)
	}
}

func expandAlias(g *command, expansion string, at int) {
	key := "git alias " + g.call.Words[at].Text
	if slices.Contains(g.proc.Callers, key) {
		return // git refuses a loop, and a shell alias has been followed once
	}
	p := g.proc.CalledBy(key)
	if code, isShell := strings.CutPrefix(expansion, "!"); isShell {
		p = passSettings(g, p.InDir(g.repo().top))
		g.call.Print(p.RunShell(code+` "$@"`, process.Detached(g.call.Words[at+1:])...))
		return
	}
	if !value.Known(expansion) {
		g.proc.UnknownCode("a git alias that cannot be determined", expansion)
		return
	}
	words := withoutDirs(g.call.Words[:at], g.globals.Flags)
	for _, text := range splitWords(expansion) {
		w := g.call.Words[at] // each word of the expansion stands where the alias did
		w.Text, w.Written, w.Splits = text, g.proc.Shell.Quote(text), false
		words = append(words, w)
	}
	before := len(g.proc.Log.All())
	g.call.Become(p, append(words, g.call.Words[at+1:]...))
	if slices.ContainsFunc(g.proc.Log.All()[before:], func(e *effect.Effect) bool { return e.Does.Has(effect.ForcePush) }) {
		g.call.Effect().Command.Site = nil // the expansion's substitute takes these words
	}
}

// splitWords splits as git does an alias: by quotes and backslashes, and with no expansion.
func splitWords(text string) (words []string) {
	var current strings.Builder
	var open rune
	var started, escaped bool
	for _, r := range text + " " {
		switch {
		case escaped:
			current.WriteRune(r)
			escaped = false
		case r == '\\' && open != '\'':
			escaped, started = true, true
		case r == open:
			open = 0
		case open == 0 && (r == '\'' || r == '"'):
			open, started = r, true
		case open == 0 && strings.ContainsRune(" \t\r\n", r):
			if started {
				words = append(words, current.String())
			}
			current.Reset()
			started = false
		default:
			current.WriteRune(r)
			started = true
		}
	}
	return words
}
