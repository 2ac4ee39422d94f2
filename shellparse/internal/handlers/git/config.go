package git

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// runConfig is `git config`, in its forms with flags and with subcommands.
func runConfig(g *command) {
	args, action := g.args.Texts(), ""
	if match.Any("get|list|set|unset|edit|rename-section|remove-section", g.args.Operand(0)) {
		action, args = args[0], args[1:]
	}
	is := func(name string) bool { return action == name || g.args.Has("--"+name) }
	switch {
	case is("get"), is("list"),
		g.args.Has("--get-all", "--get-regexp", "--get-urlmatch", "--get-color", "--get-colorbool"):
		readConfigFile(g)
		return
	case is("edit"):
		g.call.Does(effect.Persistence, "edits git's configuration")
	case len(args) == 0:
		return
	case is("rename-section"):
		g.call.Does(effect.Persistence, "can turn any setting into one that runs code")
	case is("remove-section"):
		if strings.EqualFold(args[0], "core") && g.config("core.hookspath") != "" {
			g.call.Does(effect.SkipHooks, "removes core.hooksPath")
		}
	case is("unset") || g.args.Has("--unset-all"):
		if match.Any(hookKeys, args[0]) {
			g.call.Does(effect.SkipHooks, "removes "+args[0])
		}
	case len(args) == 1:
		readConfigFile(g)
		return
	default:
		for _, key := range g.values.Each(args[0]) {
			storeSetting(g, setting{strings.ToLower(key), args[1]})
		}
	}
	switch {
	case g.args.Has("--global"):
		g.call.Apply(programs.Edit, cmp.Or(g.proc.Getenv("GIT_CONFIG_GLOBAL"), g.proc.Home()+"/.gitconfig"))
	case g.args.Has("--system"):
		g.call.Apply(programs.Edit, cmp.Or(g.proc.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	case g.args.Has("--file"):
		g.call.Apply(programs.Edit, g.args.Value("--file"))
	}
}

func readConfigFile(g *command) {
	if g.args.Has("--file") {
		g.call.Apply(programs.Read, g.args.Value("--file"))
	}
}

// storeSetting records a setting that is written to a file.
func storeSetting(g *command, s setting) {
	rememberSetting(g, s.key, s.value)
	_, runs := s.code()
	shellAlias := strings.HasPrefix(s.key, "alias.") && (strings.HasPrefix(s.value, "!") || value.StartsUnknown(s.value))
	switch {
	case match.Any(hookKeys, s.key):
		g.call.Does(effect.SkipHooks, "sets "+value.Show(s.key))
	case runs || shellAlias || match.Any(includeKeys+"|core.worktree", s.key) || value.StartsUnknown(s.key):
		g.call.Does(effect.Persistence, value.Show(s.key)+" takes effect in later git commands")
	}
}

// runCredential prints a stored password, unless the command has emptied the list of helpers.
func runCredential(g *command) {
	helpers := valuesOf(g.settings, "credential.helper")
	reset := slices.Index(helpers, "")
	if reset < 0 {
		g.call.Does(effect.PrintSecret, "prints a stored password")
		return
	}
	for _, helper := range helpers[reset:] {
		if file, named := strings.CutPrefix(helper, "store --file="); named {
			g.call.Apply(programs.Read, g.proc.ExpandHome(file))
		} else if helper != "" {
			g.call.Does(effect.PrintSecret, "prints a stored password")
		}
	}
}

// runGC is `git gc` and `git reflog expire`, which are harmless with their default ages.
func runGC(g *command) {
	ages := slices.Concat(g.args.Values("--prune"), g.args.Values("--expire"), g.args.Values("--expire-unreachable"))
	for _, s := range slices.Concat(g.memory.settings, g.settings) {
		if match.Any("gc.pruneexpire|gc*.reflogexpire*", s.key) {
			ages = append(ages, s.value)
		}
	}
	if slices.ContainsFunc(ages, func(age string) bool {
		return !match.Any("never|false|*week*|*month*|*year*", age) || strings.HasPrefix(age, "0")
	}) {
		g.call.Does(effect.DestroyHistory, "removes what git keeps for recovery")
	}
}
