package agents

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/shellparse"
)

// A tool translates the arguments of one of an agent's tools into the call's Action.
type tool func(*Call) error

// readCommon reads the session, folder and call id, which the payloads of all events have.
func (c *Call) readCommon(payload object, sessionKey string) error {
	var sessionErr, dirErr error
	c.Action.Session, sessionErr = payload.optional(sessionKey)
	c.Action.Dir, dirErr = payload.optional("cwd")
	c.Action.Dir = c.nativePath(c.Action.Dir)
	// Every hook for one tool call gets the same id or, if the agent has no ids, the same timestamp.
	c.callID = payload.first("tool_use_id")
	if id := cmp.Or(string(payload["tool_use_id"]), string(payload["timestamp"])); id != "" {
		c.Action.ID = c.Action.Session + " " + id
	}
	return errors.Join(sessionErr, dirErr)
}

func (c *Call) nativePath(path string) string { return system.NativePath(path, c.getenv) }

// eventOf classifies a payload, given the agent's names for the four events that guard uses. To fail closed,
// an unknown event that has a tool's input counts as PreTool.
func eventOf(payload object, preTool, prompt, postTool, turnEnd string) Event {
	switch name := payload.text("hook_event_name"); {
	case name == prompt:
		return Prompt
	case name == turnEnd:
		return TurnEnd
	case strings.HasPrefix(name, postTool): // also PostToolUseFailure and its like
		return PostTool
	case name == preTool || name == "" || payload.has("tool_input"):
		return PreTool
	}
	return Other
}

// skipNotification turns a prompt that starts with tag into an Other event. The agent submits such a prompt
// itself when a background command ends.
func (c *Call) skipNotification(payload object, tag string) {
	if c.Event == Prompt && strings.HasPrefix(payload.text("prompt"), tag) {
		c.Event = Other
	}
}

// hasTool reports whether the event is about a tool call.
func (c *Call) hasTool() bool { return c.Event == PreTool || c.Event == PostTool }

// toolName returns the name of the call's tool. Only a call that is to be judged must have one.
func (c *Call) toolName(in object, key string) (string, error) {
	if c.Event == PostTool {
		return in.text(key), nil
	}
	return in.required(key)
}

// readToolCall reads a payload in the layout that Claude Code introduced. The call's Event must be set.
func (c *Call) readToolCall(payload object, toolNamed func(name string, payload object) tool) error {
	if err := c.readCommon(payload, "session_id"); err != nil || !c.hasTool() {
		return err
	}
	name, err := c.toolName(payload, "tool_name")
	if err != nil {
		return err
	}
	return c.readTool(name, payload["tool_input"], toolNamed(name, payload))
}

// readTool parses the arguments of the named tool, and translates them with read.
func (c *Call) readTool(name string, input json.RawMessage, read tool) (err error) {
	if len(input) == 0 || string(input) == "null" {
		input = json.RawMessage("{}")
	}
	if c.input, err = parseObject(input); err == nil {
		err = read(c)
	}
	if c.Action.Key = c.key(name); err != nil && c.Event == PreTool {
		return fmt.Errorf("the arguments of %s: %w", name, err)
	}
	return nil
}

// key returns the call's id, or else a hash of the tool's name and the arguments that a rewrite leaves alone.
func (c *Call) key(name string) string {
	if c.callID != "" {
		return c.callID
	}
	kept := maps.Clone(c.input)
	if c.Action.Command != "" {
		delete(kept, c.Agent.commandKey)
	}
	sum := sha256.Sum256(append(encode(name), encode(kept)...))
	return fmt.Sprintf("%x", sum[:12])
}

func inertTool(c *Call) error {
	c.Inert = true
	return nil
}

// shellTool is a tool that runs a line in the agent's shell, in the folder that the argument dirKey names.
func shellTool(dirKey string) tool {
	return func(c *Call) (err error) {
		c.Action.Shells = c.Agent.Shell.dialects(c.getenv, runtime.GOOS)
		if c.Action.Command, err = c.input.required(c.Agent.commandKey); err != nil || dirKey == "" {
			return err
		}
		dir, err := c.input.optional(dirKey)
		if dir = c.nativePath(dir); dir == "" {
			return err
		}
		// An agent that does not expand ~ fails to start the command, unless a folder has that name.
		if literal := filepath.Join(c.Action.Dir, dir); dir[0] == '~' && c.absolute(dir) != literal && exists(literal) {
			return fmt.Errorf("%s could mean two folders; give an absolute path", dirKey)
		}
		c.Action.Dir = c.absolute(dir)
		return nil
	}
}

// powerShellTool is a tool that runs a line of PowerShell, whatever the agent's usual shell is.
func powerShellTool(c *Call) error {
	err := shellTool("")(c)
	c.Action.Shells = powerShellOnly
	return err
}

// fileTool is a tool that applies op to the path in each of the given arguments that is present.
func fileTool(op shellparse.Op, keys ...string) tool {
	return func(c *Call) error {
		for _, key := range keys {
			path, err := c.input.optional(key)
			if err != nil {
				return err
			}
			if path != "" {
				c.Action.Files = append(c.Action.Files, shellparse.FileOp{Op: op, Path: path})
			}
		}
		if len(c.Action.Files) == 0 {
			return fmt.Errorf("%s is missing", keys[0])
		}
		return nil
	}
}

// searchTool is a tool that looks for "pattern" in the files under pathKey that match globKey. namesOnly, if
// set, reports whether the arguments ask for file names without content.
func searchTool(pathKey, globKey string, namesOnly func(object) bool) tool {
	return func(c *Call) error {
		pattern, err := c.input.optional("pattern")
		if slices.ContainsFunc([]string{"multiline", "fixed_strings", "fixed_string", "literal"}, c.input.isTrue) {
			pattern = "" // any line may be shown
		}
		paths := c.input.list(pathKey)
		if len(paths) == 0 {
			paths = []string{"."}
		}
		quiet := namesOnly != nil && namesOnly(c.input)
		for _, path := range paths {
			c.Action.Files = append(c.Action.Files, shellparse.FileOp{
				Op: shellparse.OpSearch, Path: path, Pattern: pattern, Glob: searchedFiles(c.input, globKey),
				NamesOnly: quiet, LinesOnly: showsLinesOnly(c.input),
			})
		}
		return err
	}
}

// searchedFiles returns one glob for the files that a search is limited to, or "" for all.
func searchedFiles(input object, globKey string) string {
	glob := input.text(globKey)
	if glob == "" { // ripgrep's usual types
		return map[string]string{
			"py": "*.{py,pyi}", "js": "*.{js,jsx,vue,cjs,mjs}", "ts": "*.{ts,tsx,cts,mts}", "go": "*.go", "rust": "*.rs",
		}[input.text("type")]
	}
	if list := strings.Fields(strings.ReplaceAll(glob, ",", " ")); len(list) > 1 && !strings.ContainsAny(glob, "!{}/") {
		return "{" + strings.Join(list, ",") + "}"
	}
	return plainGlob(glob)
}

// showsLinesOnly reports a search that asks for matching lines and no context. Tools without an
// output mode may add context unasked.
func showsLinesOnly(input object) bool {
	return input.text("output_mode") == "content" && !slices.ContainsFunc([]string{"-A", "-B", "-C", "context", "context_before", "context_after"}, input.has)
}

// byOutputMode is namesOnly for the search tools that by default show only names or counts.
func byOutputMode(input object) bool {
	return slices.Contains([]string{"", "files_with_matches", "count"}, input.text("output_mode"))
}

// plainGlob returns glob, or "" (all files) if an agent might read it as a list or as an exclusion.
func plainGlob(glob string) string {
	before, rest, _ := strings.Cut(glob, "{")
	_, after, closed := strings.Cut(rest, "}")
	list := strings.Contains(before+after, ",") || rest != "" && !closed
	return textIf(!list && !strings.ContainsAny(glob, "! \t"), glob)
}

// globTool is a tool that shows every file that matches the globs in the argument key.
func globTool(key string) tool {
	return func(c *Call) error {
		for _, glob := range c.input.list(key) {
			op := shellparse.FileOp{Op: shellparse.OpSearch, Path: glob}
			if strings.ContainsAny(glob, "*?[{") {
				op.Path, _ = doublestar.SplitPattern(glob)
				op.Glob = textIf(!strings.HasSuffix(glob, "**"), plainGlob(filepath.Base(glob)))
			}
			c.Action.Files = append(c.Action.Files, op)
		}
		if len(c.Action.Files) == 0 {
			return fmt.Errorf("%s is missing", key)
		}
		return nil
	}
}

func patchTool(key string) tool {
	return func(c *Call) error {
		text, err := c.input.required(key)
		if err == nil {
			c.Action.Files, err = readPatch(text)
		}
		return err
	}
}

func fetchTool(c *Call) error {
	url, err := c.input.required("url")
	c.Action.URLs = []string{url}
	return err
}

// namedTool is a tool that is judged by its name and arguments. If its name is ambiguous, it is judged under each name.
func namedTool(names ...string) tool {
	return func(c *Call) error {
		c.Action.Tool, c.Action.Args = names[0], encode(c.input)
		c.Action.Files = mcpFiles(names[0], c.input)
		for _, name := range names[1:] {
			c.Action.Effects = append(c.Action.Effects, shellparse.Effect{
				Kind: shellparse.Call, Source: names[0], Dir: c.Action.Dir, Tool: name, Args: c.Action.Args,
			})
		}
		return nil
	}
}

// mcpFiles returns what a file server's tool does to the paths that it is given. Relative paths are left out,
// since only the server knows where they start.
func mcpFiles(name string, input object) (ops []shellparse.FileOp) {
	op, known := map[string]shellparse.Op{
		"read_file": shellparse.OpRead, "read_text_file": shellparse.OpRead, "read_multiple_files": shellparse.OpRead,
		"write_file": shellparse.OpWrite, "create_file": shellparse.OpWrite, "edit_file": shellparse.OpEdit,
		"edit_block": shellparse.OpEdit, "move_file": shellparse.OpMove, "delete_file": shellparse.OpDelete,
		"delete_directory": shellparse.OpDelete,
	}[name[strings.LastIndexByte(name, '/')+1:]]
	if !known || input.has("repo") || input.isTrue("dryRun") {
		return nil
	}
	to := input.text("destination")
	for _, key := range []string{"path", "paths", "file_path", "source"} {
		for _, path := range input.list(key) {
			if (filepath.IsAbs(path) || strings.HasPrefix(path, "~/")) && (op == shellparse.OpMove) == (to != "") {
				ops = append(ops, shellparse.FileOp{Op: op, Path: path, To: to})
			}
		}
	}
	return ops
}

// mcpNames splits a name in which an agent has joined a server and a tool with separator, and returns each
// possible "server/tool". If some splits match a configured server, it returns only those.
func mcpNames(joined, separator string, servers []string) []string {
	var certain, possible []string
	for i := 1; i+len(separator) < len(joined) && len(possible) < 64; i++ {
		tool, divides := strings.CutPrefix(joined[i:], separator)
		if !divides {
			continue
		}
		possible = append(possible, joined[:i]+"/"+tool)
		for _, server := range servers {
			if strings.Map(toolNameRune, server) == joined[:i] {
				certain = append(certain, server+"/"+tool)
			}
		}
	}
	if len(certain) > 0 {
		return certain
	}
	if len(possible) > 0 {
		return possible
	}
	return []string{cmp.Or(joined, shellparse.Unknown)}
}

// toolNameRune replaces the characters that model APIs do not accept in a tool's name.
func toolNameRune(r rune) rune {
	if r == '-' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
		return r
	}
	return '_'
}

// readPatch returns the file operations of an apply_patch text. The agents' parsers differ in the white space
// and envelope that they accept, so any line that one of them could read as a header counts.
func readPatch(text string) ([]shellparse.FileOp, error) {
	var ops []shellparse.FileOp
	updated, number := "", 0
	for line := range strings.Lines(text) {
		number++
		header, ok := strings.CutPrefix(trimBlank(line), "***")
		if !ok {
			continue
		}
		verb, path, _ := strings.Cut(header, ":")
		op := shellparse.FileOp{Path: trimBlank(path)}
		switch strings.ToLower(trimBlank(verb)) {
		case "add file":
			op.Op = shellparse.OpWrite
		case "delete file":
			op.Op = shellparse.OpDelete
		case "update file":
			op.Op, updated = shellparse.OpEdit, op.Path
		case "move to":
			op = shellparse.FileOp{Op: shellparse.OpMove, Path: updated, To: op.Path}
		default:
			continue
		}
		if op.Path == "" || op.Op == shellparse.OpMove && op.To == "" {
			return nil, fmt.Errorf("line %d of the patch names no file", number)
		}
		ops = append(ops, op)
	}
	if len(ops) == 0 {
		return nil, errors.New(`the patch has no "*** Add File:", "*** Update File:" or "*** Delete File:" line`)
	}
	return ops, nil
}

func trimBlank(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
}
