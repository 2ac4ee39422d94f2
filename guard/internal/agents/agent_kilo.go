package agents

import (
	"path/filepath"
	"slices"
	"strings"
)

// kilo is the Kilo CLI. It grew from opencode, whose plugin and tools it shares.
type kilo struct{ opencode }

func init() { register(&kiloProfile) }

var kiloProfile = Profile{
	Name: "kilo", Title: "Kilo", protocol: kilo{}, programs: []string{"kilo", "kilocode"},
	MarkerVars: []string{"KILO"},
	Shell:      opencodeShell,
	Paths: PathPatterns{
		Settings: []string{
			"{$PROJECT/.kilo,$PROJECT/.kilocode,~/.kilo,~/.kilocode,$CONFIG/kilo}/" +
				"{plugin/*,plugins/*,tool/*,tools/*,kilo.json,kilo.jsonc,opencode.json,opencode.jsonc}",
			"$PROJECT/kilo.{json,jsonc}", "$CONFIG/kilo/config.json",
			"/etc/kilo", "/Library/Application Support/kilo", "$DRIVE/ProgramData/kilo",
		},
		NestedSettings: []string{"$PROJECT/**/.kilo{,code}/{plugin,plugins}/*", "$PROJECT/**/kilo.{json,jsonc}"},
		Notes:          []string{"~/.local/share/kilo/plans"},
		Credentials:    []string{"~/.local/share/kilo/auth.json"},
	},
	Relocations: []Relocation{
		{"KILO_CONFIG", []string{"."}},
		{"KILO_CONFIG_DIR", []string{"plugin", "plugins", "tool", "tools", "kilo.json", "kilo.jsonc", "opencode.json", "opencode.jsonc"}},
	},
	commandKey: "command",
}

func (a kilo) read(payload object, call *Call) error { return readOpencode(payload, call, a.tool) }

func (a kilo) tool(name string, servers []string) tool {
	switch name {
	case "background_process":
		return kiloProcess
	case "skill":
		return kiloSkill
	case "board_read", "cron_list":
		return inertTool
	case "board_post", "cancel_wakeup", "cron_create", "cron_delete", "kilo_local_recall", "link_pr", "schedule_wakeup":
		return namedTool(name) // the calls that a scheduled prompt leads to reach the hook
	}
	return a.opencode.tool(name, servers)
}

// kiloProcess is a second shell. Without a command, it lists, stops or restarts what it has started.
func kiloProcess(c *Call) error {
	if !c.input.has("command") {
		return namedTool("background_process")(c)
	}
	c.Action.Background = true
	return shellTool("workdir")(c)
}

// kiloSkill takes the inline commands of a skill, which Kilo runs without a hook. It runs none in a project's skills.
func kiloSkill(c *Call) error {
	s := newLibrary(c).Site
	folders := []string{filepath.Join(s.folder("XDG_CONFIG_HOME", ".config"), "kilo"), c.getenv("KILO_CONFIG_DIR")}
	for _, name := range strings.Fields(".kilo .kilocode .claude .agents") {
		folders = append(folders, filepath.Join(s.Home, name))
	}
	var lines []string
	for _, d := range c.skillsNamed(c.input.text("name"), slices.DeleteFunc(folders, func(dir string) bool { return dir == "" })) {
		// Unlike Claude Code, it needs no white space before the mark.
		lines = append(lines, inlineCommands(strings.ReplaceAll(d.body, "!`", " !`"))...)
	}
	if s.variablesSet("KILO_DISABLE_SKILL_SHELL") == nil {
		c.runsUnseen(lines, "Kilo would run those of this skill itself (read its file, and run them with the bash tool)")
	}
	return namedTool("skill")(c)
}

func (kilo) setup(s Site) setup {
	setup := opencodeSetup(s, "kilo", pluginFile{body: opencodePlugin})
	setup.sharesName = true // with an editor
	return setup
}
