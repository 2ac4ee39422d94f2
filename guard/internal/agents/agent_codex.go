package agents

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/shellparse"
)

// codex is the Codex CLI. It has no "ask" or "stop": given either, it runs the action. So both become a denial.
type codex struct{ defaults }

func init() { register(&codexProfile) }

var codexProfile = Profile{
	Name: "codex", Title: "Codex", protocol: codex{}, rank: 2, programs: []string{"codex"},
	SessionVars: []string{"CODEX_SESSION_ID", "CODEX_THREAD_ID"},
	MarkerVars:  []string{"CODEX_SANDBOX"},
	Shell:       ShellChoice{Variables: loginShell, OrBash: true, OnWindows: powerShellOnly},
	Paths: PathPatterns{
		Settings: []string{
			"{$PROJECT,~}/.codex/{hooks.json,config.toml,*.config.toml,.env}", "/etc/codex", "$DRIVE/ProgramData/OpenAI/Codex",
		},
		NestedSettings: []string{"$PROJECT/**/.codex/{hooks.json,config.toml}"},
		Credentials:    []string{"~/.codex/auth.json"},
	},
	Folder:      MovableFolder{Name: ".codex", Variable: "CODEX_HOME"},
	Relocations: []Relocation{{"CODEX_HOME", []string{"hooks.json", "config.toml", ".env"}}},
	commandKey:  "command",
	sandboxNote: "commands are refused inside its own sandbox, where guard's state is read-only; " +
		"use one sandbox or the other. Its own command rules may not match a rewritten line",
}

func (a codex) read(payload object, call *Call) error {
	call.Event = claudeEvent(payload)
	return call.readToolCall(payload, a.tool)
}

func (codex) tool(name string, _ object) tool {
	switch name {
	case "Bash":
		return shellTool("")
	case "apply_patch":
		return patchTool("command")
	case "view_image":
		return fileTool(shellparse.OpRead, "path")
	case "update_plan", "request_user_input":
		return inertTool
	}
	return prefixedOrUnknownTool(name)
}

func (codex) answer(call *Call, reply Reply) []byte {
	if reply = reply.withoutQuestions(); reply.Stance == Approve {
		return []byte("{}") // Codex treats an allow without a rewrite as a failure of the hook
	}
	answer := newClaudeAnswer(reply)
	if reply.Command != "" {
		// This allow only carries the rewrite: Codex still prompts.
		answer.Output.Decision, answer.Output.Input = "allow", object{call.Agent.commandKey: encode(reply.Command)}
	}
	return encode(answer)
}

// replace blocks the result, since Codex then gives the model the reason in its place.
func (codex) replace(call *Call, masked json.RawMessage, n note) []byte {
	text := plainText(masked)
	if result, _ := parseObject(masked); result.has("content") { // of an MCP tool
		text = lines(plainText(result["content"]), result.first("structuredContent"))
	} else if call.Action.Command != "" {
		text = codexStatus(call) + "\nOutput:\n" + text
	}
	return withheldResult("block", lines(n.model, text), n)
}

// codexStatus says how a command ended. The payload lacks that, but the session's file has it near its end.
func codexStatus(call *Call) string {
	const unknown, tail = "guard: the command ran, but its exit code is not known.", 4 << 20
	file, err := system.OpenFile(call.payload.text("transcript_path"), os.O_RDONLY, 0)
	if err != nil {
		return unknown
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	data, _ := io.ReadAll(io.NewSectionReader(file, max(0, size-tail), min(size, tail)))
	for _, line := range slices.Backward(bytes.Split(data, []byte("\n"))) {
		event, _ := parseObject(line)
		if item := event.child("payload").child("item"); item.text("id") == call.callID && item.has("exit_code") {
			return "Process exited with code " + item.first("exit_code")
		}
	}
	return unknown
}

func (codex) setup(s Site) setup {
	home := s.folder("CODEX_HOME", ".codex")
	config, projectConfig := filepath.Join(home, "config.toml"), s.inProject(".codex/config.toml")
	const step = "start Codex and approve the hooks (/hooks); Codex skips an unapproved one without a word"
	return setup{
		evidence: []string{home, s.inProject(".codex")},
		files:    [2]string{s.inProject(".codex/hooks.json"), filepath.Join(home, "hooks.json")},
		others:   []string{projectConfig, config},
		format:   claudeHooks("PostToolUse"), sample: claudeSample, steps: [2]string{"trust this project, " + step, step},
		obstacles: func(r Registration) []string {
			problems, settings := switchedOff("features.hooks", "false", projectConfig, config), settingsIn(config)
			trusted := settings.child("projects").child(s.Project).text("trust_level") == "trusted"
			if filepath.Dir(r.File) != filepath.Clean(home) && !trusted {
				problems = append(problems, "Codex does not trust this project, so it skips its hooks")
			}
			approved, enabled := codexState(settings, r.File, r)
			if !approved {
				problems = append(problems, "it is not approved: "+step)
			}
			if !enabled {
				problems = append(problems, "it is switched off in "+config)
			}
			return problems
		},
		skips: func(r Registration) []string {
			var skipped []string
			settings := settingsIn(config)
			for _, follower := range r.followers {
				if approved, enabled := codexState(settings, r.File, follower); !approved || !enabled {
					skipped = append(skipped, follower.event)
				}
			}
			if skipped == nil {
				return nil
			}
			return []string{"Codex skips it at " + display.List(skipped, len(skipped)) + withoutEvents +
				"; approve or enable it for each in Codex (/hooks)"}
		},
		blindSpots: []string{
			"text typed into a running program (write_stdin) reaches no hook",
			"the hook is not told which shell runs a command, and judges it as Bash",
			"hosted tools, such as web search, reach no hook",
		},
	}
}

// codexState looks up one entry of a hooks file in Codex's settings. The user approves each entry separately.
func codexState(settings object, file string, r Registration) (approved, enabled bool) {
	event := strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(r.event, "_$0"))
	key := fmt.Sprintf("%s:%s:%d:%d", file, event, r.groupIndex, r.entryIndex)
	state := settings.child("hooks").child("state").child(key)
	return state.text("trusted_hash") == codexHash(event, r), string(state["enabled"]) != "false"
}

// codexHash computes the hash that Codex records when the user approves a hook.
func codexHash(event string, r Registration) string {
	entry := object{"async": encode(false), "timeout": encode(600)}
	maps.Copy(entry, r.entry)
	identity := object{"event_name": encode(event), "hooks": encode([]object{entry})}
	if r.matcher != "" && strings.HasSuffix(event, "tool_use") {
		identity["matcher"] = encode(r.matcher)
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(encode(identity)))
}
