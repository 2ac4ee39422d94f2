package agents

import (
	_ "embed" // for the extension
	"errors"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// pi takes an extension, which sends payloads in Claude Code's layout. It can ask where pi has a user interface.
type pi struct{ pluginProtocol }

func init() { register(&piProfile) }

var piProfile = Profile{
	Name: "pi", Title: "pi", protocol: pi{}, programs: []string{"pi"},
	SessionVars: []string{"PI_SESSION_ID"},
	MarkerVars:  []string{"PI_CODING_AGENT"},
	Paths: PathPatterns{
		Settings:       []string{"{$PROJECT/.pi,~/.pi/agent}/{extensions/*,settings.json}", "~/.pi/agent/trust.json"},
		NestedSettings: []string{"$PROJECT/**/.pi/{extensions/*,settings.json}"},
		Credentials:    []string{"~/.pi/agent/auth.json"},
	},
	Relocations: []Relocation{{"PI_CODING_AGENT_DIR", []string{"extensions", "settings.json", "trust.json"}}},
	commandKey:  "command",
}

//go:embed agent_pi.js
var piPlugin string

func (a pi) read(payload object, call *Call) error {
	call.Event, call.Project = claudeEvent(payload), payload.text("cwd")
	if payload.isTrue("can_ask") {
		call.asks = asksAlways
	}
	return call.readToolCall(payload, a.tool)
}

func (pi) tool(name string, _ object) tool {
	switch name {
	case "bash":
		return shellTool("")
	case "powershell":
		return powerShellTool
	case "read":
		return piPaths(fileTool(shellparse.OpRead, "path"))
	case "write":
		return piPaths(fileTool(shellparse.OpWrite, "path"))
	case "edit":
		return piPaths(fileTool(shellparse.OpEdit, "path"))
	case "grep":
		return piPaths(searchTool("path", "glob", nil))
	case "find", "ls", "tool_search":
		return inertTool
	case "codemode": // a script can only call tools, and each call reaches the hook
		return inertTool
	}
	return prefixedOrUnknownTool(name)
}

// piPaths adds the look-alikes that pi tries if a path names no file. It rejects a file: URL, which Go and
// JavaScript decode differently.
func piPaths(read tool) tool {
	plainSpace := func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}
	read = respelt(read, func(path string) string { return strings.Map(plainSpace, path) },
		func(path string) string { return strings.ReplaceAll(path, "'", "’") })
	return func(c *Call) error {
		if strings.HasPrefix(c.input.text("path"), "file://") {
			return errors.New("path is a URL; give the file's path")
		}
		return read(c)
	}
}

func (pi) setup(s Site) setup {
	home := s.folder("PI_CODING_AGENT_DIR", ".pi/agent")
	project := s.inProject(".pi/extensions/guard.js")
	return setup{
		sharesName: true,
		evidence:   []string{home, s.inProject(".pi")},
		files:      [2]string{project, filepath.Join(home, "extensions", "guard.js")}, format: pluginFile{body: piPlugin},
		steps:  [2]string{"trust this project in pi (/trust), or it skips the extension"},
		sample: `{"tool_name":"bash","tool_input":{"command":%s}}`,
		obstacles: func(r Registration) (problems []string) {
			for _, folder := range []string{home, s.inProject(".pi")} {
				if file := filepath.Join(folder, "settings.json"); piExcludes(settingsIn(file).list("extensions"), folder, r.File) {
					problems = append(problems, "extensions excludes it in "+file)
				}
			}
			if r.File == project && !piTrusts(s, home) {
				problems = append(problems, "pi does not trust this project, so it skips its extensions")
			}
			return problems
		},
		blindSpots: []string{
			"`pi --no-extensions` does not load guard",
			"the project's extension is loaded only where pi is started at its top",
			"another extension can change a call after guard has judged it",
		},
	}
}

// piExcludes reports whether the "extensions" setting of a folder leaves a file out, with -path or !glob.
func piExcludes(entries []string, folder, file string) bool {
	named := map[byte]bool{}
	for _, entry := range entries {
		if len(entry) < 2 {
			continue
		}
		pattern := entry[1:]
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(folder, pattern)
		}
		byPath, _ := doublestar.PathMatch(pattern, file)
		byName, _ := doublestar.Match(entry[1:], filepath.Base(file))
		if byPath || pattern == file || entry[0] == '!' && byName && strings.HasPrefix(file, folder) {
			named[entry[0]] = true
		}
	}
	return named['-'] || named['!'] && !named['+']
}

// piTrusts reports whether pi trusts the project. The nearest folder with a saved decision decides.
func piTrusts(s Site, home string) bool {
	decisions := settingsIn(filepath.Join(home, "trust.json"))
	for dir, below := workspace.Resolve(s.Project), ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if decisions.has(dir) {
			return decisions.isTrue(dir)
		}
	}
	return settingsIn(filepath.Join(home, "settings.json")).text("defaultProjectTrust") == "always"
}
