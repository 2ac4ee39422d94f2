package git

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

const (
	// programKeys are the settings whose value git runs in a shell.
	programKeys = "core.pager|pager.*|core.editor|sequence.editor|core.sshcommand|core.fsmonitor|core.askpass|" +
		"core.gitproxy|core.alternaterefscommand|diff.external|diff.*.command|diff.*.textconv|" +
		"filter.*.clean|filter.*.smudge|filter.*.process|merge.*.driver|*tool.*.cmd|*tool.*.path|" +
		"gpg.program|gpg.*.program|gpg.ssh.defaultkeycommand|interactive.difffilter|" +
		"remote.*.uploadpack|remote.*.receivepack|uploadpack.packobjectshook|trailer.*.cmd|" +
		"trailer.*.command|tar.*.command|hook.*.command"
	// helperKeys run their value only where it starts with "!" or is a path.
	helperKeys = "credential.helper|credential.*.helper|submodule.*.update"
	// includeKeys bring in settings or hooks from elsewhere.
	includeKeys = "include.path|includeif.*.path|init.templatedir"
	// hookKeys decide which hooks run.
	hookKeys = "core.hookspath|hook.*.enabled"
	// ordinaryPrograms are values of programKeys that run nothing of the caller's own.
	ordinaryPrograms = "|true|false|:|cat|less|less -r|less -frx|more|delta|vi|vim|nvim|nano|emacs|code --wait|" +
		"code -w|ssh|gpg|gpg2"

	programVariables = "GIT_PAGER PAGER GIT_EDITOR EDITOR VISUAL GIT_SEQUENCE_EDITOR GIT_SSH GIT_SSH_COMMAND " +
		"GIT_ASKPASS GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND"
	// hookSwitches are the variables, and their values, by which managers of hooks are turned off.
	hookSwitches = "HUSKY=0|false HUSKY_SKIP_HOOKS=1|true LEFTHOOK=0|false LEFTHOOK_EXCLUDE=* SKIP=* PREK_SKIP=* " +
		"OVERCOMMIT_DISABLE=1|true SKIP_SIMPLE_GIT_HOOKS=1|true HK=0 HK_SKIP_STEPS=* HK_SKIP_HOOK=*"
)

// A setting has its key in lower case.
type setting struct{ key, value string }

func parseSetting(assignment, separator string) setting {
	key, text, valued := strings.Cut(assignment, separator)
	if !valued {
		text = "true"
	}
	return setting{strings.ToLower(key), text}
}

// code returns the shell code that git would run for the setting.
func (s setting) code() (code string, runs bool) {
	if match.Any(helperKeys, s.key) {
		code, runs = strings.CutPrefix(s.value, "!")
		return code, runs || strings.HasPrefix(code, "/") || value.StartsUnknown(code)
	}
	return s.value, match.Any(programKeys, s.key) && !match.Any(ordinaryPrograms, s.value)
}

// lineEnv returns a variable that the line itself exports. What the user's own environment says is their choice.
func (g *command) lineEnv(name string) string {
	if _, set := g.proc.Env.Lookup(name); set {
		return g.proc.Getenv(name)
	}
	return ""
}

func ownSettings(g *command) (settings []setting) {
	count, _ := strconv.Atoi(g.lineEnv("GIT_CONFIG_COUNT"))
	for i := range min(count, limit.Unrolled) {
		n := strconv.Itoa(i)
		assignment := g.proc.Getenv("GIT_CONFIG_KEY_"+n) + "=" + g.proc.Getenv("GIT_CONFIG_VALUE_"+n)
		settings = append(settings, parseSetting(assignment, "="))
	}
	for _, assignment := range slices.Concat(splitWords(g.lineEnv("GIT_CONFIG_PARAMETERS")), g.globals.Values("-c")) {
		settings = append(settings, parseSetting(assignment, "="))
	}
	for _, assignment := range g.globals.Values("--config-env") {
		s := parseSetting(assignment, "=")
		settings = append(settings, setting{s.key, g.proc.Variable(s.value)})
	}
	return settings
}

// passSettings hands the command's settings on to the git commands that it starts, as git does.
func passSettings(g *command, p process.Process) process.Process {
	var quoted []string
	for _, s := range g.settings {
		if _, runs := s.code(); !runs {
			quoted = append(quoted, "'"+strings.ReplaceAll(s.key+"="+s.value, "'", `'\''`)+"'")
		}
	}
	if len(quoted) > 0 {
		p.Env = p.Env.Export("GIT_CONFIG_PARAMETERS", strings.Join(quoted, " "))
	}
	return p
}

// storedSettings returns the settings in the configuration files as they are now.
func (g *command) storedSettings() (settings []setting) {
	if g.proc.Remote != nil {
		return nil
	}
	out, _ := g.proc.World.Git(cmp.Or(g.repo().dir, "/"), "config", "-z", "--list") // with broken files, git runs nothing
	if url := g.repo().clonedFrom; url != "" {
		settings = append(settings, setting{"remote.origin.url", url})
	}
	for _, record := range value.Split(out, "\x00") {
		settings = append(settings, parseSetting(record, "\n"))
	}
	return settings
}

func (g *command) allSettings() []setting {
	return slices.Concat(g.storedSettings(), g.memory.settings, g.settings)
}

func valuesOf(settings []setting, key string) (values []string) {
	key = strings.ToLower(key)
	for _, s := range settings {
		if s.key == key {
			values = append(values, s.value)
		}
	}
	return values
}

// inForce returns the last of a setting's values, if there are any.
func inForce(values []string) []string { return values[max(0, len(values)-1):] }

func lastOf(values []string) string { return strings.Join(inForce(values), "") }

// config returns the value in force, or "".
func (g *command) config(key string) string { return lastOf(valuesOf(g.allSettings(), key)) }

func (g *command) enabled(key string) bool { return match.Any("true|yes|on|1", g.config(key)) }

// possibleValues allows for the line's `git config` having failed, or having written another file.
func possibleValues(g *command, key string) []string {
	if own := valuesOf(g.settings, key); len(own) > 0 {
		return inForce(own)
	}
	return slices.Concat(inForce(valuesOf(g.storedSettings(), key)), valuesOf(g.memory.settings, key))
}

func rememberSetting(g *command, key, text string) {
	g.memory.settings = append(g.memory.settings, setting{strings.ToLower(key), text})
}

// configuredProgram is the caller of a program that a setting names.
const configuredProgram = "git program"

// runConfiguredPrograms follows the pagers, editors and the like that the line itself hands to git.
func runConfiguredPrograms(g *command) {
	if slices.Contains(g.proc.Callers, configuredProgram) {
		return
	}
	run := func(code string) {
		p := g.proc.CalledBy(configuredProgram)
		p.Stdin = &process.Stream{Inherited: true}
		p.RunShell(code)
	}
	for _, s := range g.settings {
		if code, runs := s.code(); runs {
			run(code)
		} else if match.Any(includeKeys, s.key) && s.value != "" || value.StartsUnknown(s.key) {
			g.proc.UnknownCode("git settings that cannot be determined", s.key)
		}
	}
	for name := range strings.FieldsSeq(programVariables) {
		if code := g.lineEnv(name); !match.Any(ordinaryPrograms, code) {
			run(code)
		}
	}
}

// checkHookBypass records the ways round the hooks of a subcommand that has some. --no-verify is in git.toml.
func checkHookBypass(g *command) {
	for _, s := range g.settings {
		if match.Any(hookKeys, s.key) {
			g.call.Does(effect.SkipHooks, "sets "+value.Show(s.key))
		}
	}
	for entry := range strings.FieldsSeq(hookSwitches) {
		name, off, _ := strings.Cut(entry, "=")
		if text := g.lineEnv(name); text != "" && (!value.Known(text) || match.Any(off, text)) {
			g.call.Does(effect.SkipHooks, name+" turns hooks off")
		}
	}
	if g.lineEnv("GIT_CONFIG_GLOBAL") != "" {
		if path, _ := g.query("config", "--global", "--get", "core.hooksPath"); path != "" {
			g.call.Does(effect.SkipHooks, "GIT_CONFIG_GLOBAL hides core.hooksPath")
		}
	}
}
