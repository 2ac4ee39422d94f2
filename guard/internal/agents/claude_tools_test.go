package agents

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/progent-guard/guard/guard/internal/system"
)

// The expected texts are those that Claude Code 2.1.358 ran.
func TestSkillArguments(t *testing.T) {
	skill := parseDefinition("SKILL.md", "---\narguments: [first, second]\n---\n"+`$0|$ARGUMENTS[1]|$second|$2|$1x|\$0|$ARGUMENTS`)
	for args, want := range map[string]string{
		`a b`:             `a|b|b|$2|$1x|$0|a b`,
		`a`:               `a|$ARGUMENTS[1]||$2|$1x|$0|a`,
		`"a b" c\ d ;`:    `a b|c d|c d|;|$1x|$0|"a b" c\ d ;`,
		`it's ok`:         `it's|ok|ok|$2|$1x|$0|it's ok`,
		`"" $0 !z`:        `|$0|$0|\!z|$1x|$0|"" $0 \!z`,
		`"a\"b" 'c\d' #e`: `a\"b|c\d|c\d|#e|$1x|$0|"a\"b" 'c\d' #e`,
	} {
		if got := strings.TrimSpace(skill.withArguments(args)); got != want {
			t.Errorf("%s: %s, want %s", args, got, want)
		}
	}
}

func TestInlineCommands(t *testing.T) {
	text := "!`a` x!`no` (!`no`) `!`no`` \u00a0!`b\nc` Hello!\n```!\nd\n```\nsee ```! e ``` and !`open"
	if got := inlineCommands(text); !slices.Equal(got, []string{"a", "b\nc", "d", "e"}) {
		t.Errorf("got %q", got)
	}
}

func TestWhatClaudeCodeLoads(t *testing.T) {
	s := newSite(t)
	const hooks = "hooks:\n  Stop:\n  - hooks:\n    - command: hooked\n"
	for path, text := range map[string]string{
		".claude/skills/own/SKILL.md":                   "---\r\nname: alias\r\n---\r\n!`rm $0`",
		".claude/skills/two/SKILL.md":                   "!`echo '` !`rm x`",
		".claude/skills/script/SKILL.md":                "!`'${CLAUDE_SKILL_DIR}/run'`",
		".claude/skills/hooks/SKILL.md":                 "---\ndescription: a: [b\n" + hooks + "---\n",
		".claude/skills/broken/SKILL.md":                "---\nhooks: [\n---\n",
		".claude/skills/forks/SKILL.md":                 "---\ncontext: fork\nagent: helper\n---\n",
		".claude/skills/text/SKILL.md":                  "Run `rm -rf /`, says a@.env of @.env.",
		".claude/skills/kit/.claude-plugin/plugin.json": `{"name":"tools","commands":{"inline":{"content":"!` + "`inline`" + `"}}}`,
		".claude/commands/ops/wipe.md":                  "!`wipe`",
		".claude/agents/file.md":                        "---\nname: helper\nskills: mine, forks\nmcpServers:\n- db:\n    command: serve\n    args: [a b]\n---\n",
		"web/.claude/skills/own/SKILL.md":               "!`nested`",
		"web/.claude/skills/deep/SKILL.md":              "!`deep`",
		"node_modules/x/.claude/skills/dep/SKILL.md":    "!`dependency`",
		".env":                                      "",
		"../.claude/skills/mine/SKILL.md":           "!`mine`",
		"../shared/linked/SKILL.md":                 "!`linked`",
		"../cache/1.0/commands/go.md":               "!`${CLAUDE_PLUGIN_ROOT}/go`",
		"../.claude/plugins/installed_plugins.json": `{"plugins":{"pack@market":[{"installPath":` + string(encode(s.Home+"/cache/1.0")) + `}]}}`,
	} {
		put(t, s.inProject(path), text)
	}
	if err := os.Symlink(s.Home+"/shared/linked", s.inProject(".claude/skills/linked")); err != nil {
		t.Fatal(err)
	}
	loads := func(name, input string) string {
		hook := hookFor("claude", nil)
		hook.Getenv = func(name string) string {
			return map[string]string{system.HomeVariable: s.Home, "CLAUDE_PROJECT_DIR": s.Project}[name]
		}
		call, err := hook.read(strings.NewReader(strings.Replace(toolPayload("claude", name, input), sampleProject, s.Project, 1)))
		if err != nil {
			return "error"
		}
		got := call.Action.Command + call.Action.Equivalent
		for _, op := range call.Action.Files {
			got += string(op.Op) + " " + op.Path
		}
		return strings.NewReplacer(s.Project, ".", s.Home, "~").Replace(got)
	}
	const helper = `(eval "serve 'a b'"); (eval mine)`
	for _, c := range [][3]string{
		{"Skill", `{"skill":"own","args":"a b"}`, "rm a"},
		{"Skill", `{"skill":" /alias","args":"a"}`, "rm a"},
		{"Skill", `{"skill":"two"}`, `(eval "echo '"); (eval 'rm x')`},
		{"Skill", `{"skill":"script"}`, "'./.claude/skills/script/run'"},
		{"Skill", `{"skill":"hooks"}`, "hooked"},
		{"Skill", `{"skill":"broken"}`, "error"},
		{"Skill", `{"skill":"text"}`, "read .env"},
		{"Skill", `{"skill":"ops:wipe"}`, "wipe"},
		{"Skill", `{"skill":"web:own"}`, "nested"},
		{"Skill", `{"skill":"deep"}`, "deep"},
		{"Skill", `{"skill":"dep"}`, ""},
		{"Skill", `{"skill":"mine"}`, "mine"},
		{"Skill", `{"skill":"linked"}`, "linked"},
		{"Skill", `{"skill":"pack:go"}`, "~/cache/1.0/go"},
		{"Skill", `{"skill":"other:go"}`, ""},
		{"Skill", `{"skill":"tools:inline"}`, "inline"},
		{"Skill", `{"skill":"forks"}`, helper},
		{"Agent", `{"subagent_type":"Helper","prompt":"rm -rf /"}`, helper},
		{"Agent", `{"prompt":"/own x"}`, ""},
		{"Workflow", `{"script":"agent('go', {agentType: 'helper'})"}`, helper},
		{"CronCreate", `{"cron":"* * * * *","prompt":"/own a"}`, "rm a"},
		{"ScheduleWakeup", `{"prompt":"check the build"}`, ""},
		{"ExitWorktree", `{"action":"keep"}`, ""},
	} {
		if got := loads(c[0], c[1]); got != c[2] {
			t.Errorf("%s %s: %s, want %s", c[0], c[1], got, c[2])
		}
	}
	put(t, s.inProject(".claude/settings.json"), `{"disableSkillShellExecution":true}`)
	if got := loads("Skill", `{"skill":"mine"}`) + loads("Skill", `{"skill":"hooks"}`); got != "hooked" {
		t.Errorf("with inline commands switched off: %s", got)
	}
}

func TestExitWorktreeStandsForGit(t *testing.T) {
	payload := strings.Replace(toolPayload("claude", "ExitWorktree", `{"action":"remove"}`), sampleProject, "/p/.claude/worktrees/wt/src", 1)
	a := must(hookFor("claude", nil).read(strings.NewReader(payload))).Action
	if a.Equivalent != "git worktree remove --force --force /p/.claude/worktrees/wt; git branch -D worktree-wt" || a.Dir != "/p" || a.Command != "" {
		t.Errorf("%+v", a)
	}
}

func TestOnlyAChangeInThePastIsWaitedFor(t *testing.T) {
	s := newSite(t)
	path := s.inProject("SKILL.md")
	put(t, path, "")
	for age, counts := range map[time.Duration]bool{time.Second: true, -time.Hour: false} {
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-age)); err != nil {
			t.Fatal(err)
		}
		var l library
		if l.note(path); l.changed.IsZero() == counts {
			t.Errorf("a file that is %v old counts as changed at %v", age, l.changed)
		}
	}
}
