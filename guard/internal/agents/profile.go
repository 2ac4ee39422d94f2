// Package agents holds what guard knows about each coding agent: its profile, its hook protocol, and how
// guard is registered in its settings. A [Hook] decodes a payload into a [Call] and encodes a [Reply] in the
// agent's format. A [Site] installs, removes and inspects registrations.
//
// # Adding an agent
//
// An agent is one file, agent_NAME.go, which declares a [Profile], implements the protocol interface,
// and calls register from init. Nothing else lists the agents. Then run `go generate ./...`, which copies
// its [Paths] into the built-in rules. The tests need a sample payload, testdata/NAME-shell.json.
// A flag that turns the agent's hooks off belongs in the description of its program.
//
// Other packages read the profiles:
//
//   - [All], [Named] and [Names] give the agents, for commands and their help text.
//   - [SessionVars] and [MarkerVars] tell an agent's shell from a person's.
//   - [Paths] gives the patterns that the built-in rules need, in the syntax of a [[path]] rule.
//   - [RelocatedSettings] gives the settings that environment variables have moved elsewhere, and [MovedFolders] the folders.
//
// The engine depends on these, so this package must not import guard, scope or session. That is why it has
// its own [Action] type, which the caller of [Hook] copies into the engine's.
package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A Profile describes one coding agent. Profiles are static data, and must not be modified.
type Profile struct {
	// Name is the argument of `guard hook` and `guard install`. Title is the product's name.
	Name, Title string
	// SessionVars hold the session id in the agent's shell. MarkerVars are other variables that it sets there.
	SessionVars, MarkerVars []string
	// Paths are the agent's files in their default locations.
	Paths PathPatterns
	// Relocations list the environment variables that move its settings.
	Relocations []Relocation
	// Folder is the agent's folder in the home folder, if a variable can move all of it.
	Folder MovableFolder
	// Shell says which shell runs its commands.
	Shell ShellChoice
	// KeepsDir reports that a `cd` in one command still holds for the next.
	KeepsDir bool

	protocol
	// rank orders the agents in lists. Those without one come last, by name.
	rank int
	// programs are the agent's executables.
	programs []string
	// omitsMarkers is set if some of its shells have none of MarkerVars.
	omitsMarkers bool
	// hookOf names the agent whose registration this one shares, if it has none of its own.
	hookOf string
	// noOpinion replaces {} as the answer to a PreTool call that guard has nothing to say about.
	noOpinion string
	// commandKey is the argument of the shell tool that holds the command line. A rewrite replaces it.
	commandKey string
	// missesNote says who is not shown the note of a PreTool reply. With echoesNote, a rewritten command prints it.
	missesNote audience
	echoesNote bool
	// saysNothing is set if an answer without a note must be empty, at the events after a prompt, a tool and a turn.
	saysNothing bool
	// sandboxNote overrides the default text of SandboxNote. "{guard}" stands for guard's path.
	sandboxNote string
}

// PathPatterns are patterns in the syntax of a [[path]] rule: globs that may start with ~, $PROJECT or $CONFIG.
type PathPatterns struct {
	// Settings can switch guard's hook off, so no action may change them (rule guard.agent-hooks).
	Settings []string
	// NestedSettings apply when the agent starts in a subfolder of the project (rule guard.agent-hooks-below).
	NestedSettings []string
	// Notes are folders outside the project that hold the agent's plans (exempt from files.outside-project).
	Notes []string
	// Credentials hold the agent's login (rule secrets.credentials).
	Credentials []string
}

// A Relocation is an environment variable that moves settings away from their default location.
type Relocation struct {
	Variable string
	// Settings are relative to the variable's value; "." is the value itself. They do not cover
	// the whole folder, because an agent also keeps its plans and notes there.
	Settings []string
}

// A MovableFolder is ~/Name, unless Variable is set. It is then the path Below in the variable's value.
type MovableFolder struct{ Name, Variable, Below string }

// A protocol is the code that an agent needs beside its data. Embedding defaults provides all but the first three methods.
type protocol interface {
	// read fills in call from a hook's payload.
	read(payload object, call *Call) error
	// answer encodes the reply to a PreTool call. The call may be incomplete, if reading it failed.
	answer(call *Call, reply Reply) []byte
	// setup describes how guard is registered with the agent.
	setup(Site) setup

	// audience says who is shown a note in the answer to a call, and tell encodes one for any event but PreTool.
	audience(call *Call) audience
	tell(call *Call, n note) []byte
	// output returns the JSON value that holds what a tool returned. replace encodes the answer that shows the model
	// masked instead, which has the same shape, and delivers n. It returns nil if the agent cannot do that for this call.
	output(payload object) json.RawMessage
	replace(call *Call, masked json.RawMessage, n note) []byte
	// prompt and result implement [Call.Prompt] and [Call.Result].
	prompt(payload object) string
	result(payload object) (tool, args, output string)
	// borrows reports whether this agent sent a payload that reached the hook of the agent named owner.
	borrows(owner string, payload object) bool
}

// defaults suit an agent that uses the common keys, and runs only its own hooks.
type defaults struct{}

func (defaults) prompt(payload object) string { return payload.text("prompt") }

func (defaults) borrows(string, object) bool { return false }

func (defaults) result(payload object) (tool, args, output string) {
	return payload.first("tool_name"), payload.first("tool_input"),
		payload.first("tool_response", "tool_result", "tool_output", "error", "error_message")
}

// profiles is kept in the order of All.
var profiles []*Profile

// register adds an agent. It runs at start-up, so it must stay this cheap.
func register(p *Profile) {
	const unranked = 1 << 30
	at, _ := slices.BinarySearchFunc(profiles, p, func(a, b *Profile) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.rank, unranked), cmp.Or(b.rank, unranked)), cmp.Compare(a.Name, b.Name))
	})
	profiles = slices.Insert(profiles, at, p)
}

// All returns the agents that guard supports.
func All() []*Profile { return slices.Clone(profiles) }

// Names returns the names of all agents, in the order of All.
func Names() []string {
	return collect(func(p *Profile) []string { return []string{p.Name} })
}

// Named returns the agent of that name.
func Named(name string) (*Profile, error) {
	for _, p := range profiles {
		if p.Name == name {
			return p, nil
		}
	}
	return nil, fmt.Errorf("%q is not one of the agents: %s", name, strings.Join(Names(), ", "))
}

// SessionVars returns the variables that hold any agent's session id, sorted by name.
func SessionVars() []string {
	names := collect(func(p *Profile) []string { return p.SessionVars })
	slices.Sort(names)
	return names
}

// MarkerVars returns all variables that show that an agent started this process, SessionVars first.
func MarkerVars() []string {
	return append(SessionVars(), collect(func(p *Profile) []string { return p.MarkerVars })...)
}

// Paths returns the patterns of all agents together.
func Paths() PathPatterns {
	return PathPatterns{
		Settings:       collect(func(p *Profile) []string { return p.Paths.Settings }),
		NestedSettings: collect(func(p *Profile) []string { return p.Paths.NestedSettings }),
		Notes:          collect(func(p *Profile) []string { return p.Paths.Notes }),
		Credentials:    collect(func(p *Profile) []string { return p.Paths.Credentials }),
	}
}

// RelocatedSettings returns the absolute paths of the settings that the environment has moved away from Paths.
func RelocatedSettings(getenv func(string) string) []string {
	var paths []string
	for _, p := range profiles {
		for _, moved := range p.Relocations {
			if dir := getenv(moved.Variable); filepath.IsAbs(dir) {
				for _, name := range moved.Settings {
					paths = append(paths, filepath.Join(dir, name))
				}
			}
		}
	}
	return paths
}

// MovedFolders returns where the environment has moved the agents' folders, by their names in the home folder.
func MovedFolders(getenv func(string) string) map[string]string {
	moved := map[string]string{}
	for _, p := range profiles {
		if dir := getenv(p.Folder.Variable); filepath.IsAbs(dir) {
			moved[p.Folder.Name] = filepath.Join(dir, p.Folder.Below)
		}
	}
	return moved
}

// Programs lists the names of the agents' own programs. An editor is not one, since people work in it too.
func Programs() []string {
	return slices.DeleteFunc(collect(func(p *Profile) []string { return p.programs }), func(name string) bool {
		return slices.Contains([]string{"cursor", "code", "code-insiders"}, name)
	})
}

// UnmarkedPrograms lists the programs of the agents that may set no variable in their shell.
func UnmarkedPrograms() []string {
	return collect(func(p *Profile) []string {
		if len(p.SessionVars)+len(p.MarkerVars) > 0 && !p.omitsMarkers {
			return nil
		}
		return p.programs
	})
}

func collect(field func(*Profile) []string) []string {
	var all []string
	for _, p := range profiles {
		all = append(all, field(p)...)
	}
	return all
}

// cannotRewrite is the sandboxNote of an agent that ignores a rewritten command.
const cannotRewrite = "its hook cannot rewrite a command, so each is refused unless sandbox.best_effort is set"

// SandboxNote tells the user what gets in the way of sandboxing the agent's commands. program is guard's path.
func (p *Profile) SandboxNote(program string) string {
	note := cmp.Or(p.sandboxNote, "its own permission rules meet guard --sandbox as well as the line")
	return strings.ReplaceAll(note, "{guard}", program)
}

// sender returns the agent that sent a payload to p's hook. Later agents are asked first, because
// an earlier one's test was not written to exclude their payloads.
func (p *Profile) sender(payload object) *Profile {
	for _, other := range slices.Backward(profiles) {
		if other.borrows(p.Name, payload) {
			return other
		}
	}
	return p
}
