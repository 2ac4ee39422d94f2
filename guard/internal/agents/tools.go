package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/progent-guard/guard/shellparse"
)

// A tool adds to a call's action what the call's input stands for.
type tool func(*Call) error

// locate sets what the payloads of all events have.
func (c *Call) locate(payload object, sessionKey string) error {
	var sessionErr, dirErr error
	c.Action.Session, sessionErr = payload.optional(sessionKey)
	c.Action.Dir, dirErr = payload.optional("cwd")
	// All hooks of one call get the same id or, from an agent that has none, the same time.
	if id := cmp.Or(string(payload["tool_use_id"]), string(payload["timestamp"])); id != "" {
		c.Action.ID = c.Action.Session + " " + id
	}
	return errors.Join(sessionErr, dirErr)
}

// eventOf names an event, given the agent's names for the three that matter.
// One with a tool's input and no result is judged under any name.
func eventOf(payload object, preTool, prompt, postTool string) Event {
	switch name := payload.text("hook_event_name"); {
	case name == prompt:
		return Prompt
	case strings.HasPrefix(name, postTool):
		return PostTool
	case name == preTool || name == "" || payload.has("tool_input"):
		return PreTool
	}
	return Other
}

// use reads a call of the named tool.
func (c *Call) use(name string, input json.RawMessage, read tool) (err error) {
	if len(input) == 0 || string(input) == "null" {
		input = json.RawMessage("{}")
	}
	if c.input, err = parseObject(input); err == nil {
		err = read(c)
	}
	if err != nil {
		return fmt.Errorf("the arguments of %s: %w", name, err)
	}
	return nil
}

func inert(c *Call) error {
	c.Inert = true
	return nil
}

// shellTool runs a Bash command line, in the folder that dirKey names.
func shellTool(dirKey string) tool {
	return func(c *Call) (err error) {
		if c.Action.Command, err = c.input.required(c.Agent.commandKey); err != nil || dirKey == "" {
			return err
		}
		dir, err := c.input.optional(dirKey)
		if filepath.IsAbs(dir) {
			c.Action.Dir = dir
		} else if dir != "" {
			c.Action.Dir = filepath.Join(c.Action.Dir, dir)
		}
		return err
	}
}

// powerShell runs a language that guard does not read.
func powerShell(c *Call) error {
	command, err := c.input.required(c.Agent.commandKey)
	c.Action.Effects = []shellparse.Effect{{
		Kind: shellparse.Opaque, Source: command, Dir: c.Action.Dir,
		Does: []shellparse.Consequence{shellparse.UnknownCode}, Detail: "it is PowerShell",
	}}
	return err
}

// file operates on the path under each of the keys that is there.
func file(op shellparse.Op, keys ...string) tool {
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

// search looks for "pattern" in the files under pathKey that match globKey. namesOnly, if set, tells
// from the input that no line is shown.
func search(pathKey, globKey string, namesOnly func(object) bool) tool {
	return func(c *Call) error {
		pattern, err := c.input.optional("pattern")
		if c.input.isTrue("multiline") || c.input.isTrue("fixed_strings") {
			pattern = "" // any line may be shown
		}
		paths := c.input.list(pathKey)
		if len(paths) == 0 {
			paths = []string{"."}
		}
		quiet := namesOnly != nil && namesOnly(c.input)
		for _, path := range paths {
			c.Action.Files = append(c.Action.Files, shellparse.FileOp{
				Op: shellparse.OpSearch, Path: path, Pattern: pattern, Glob: plainGlob(c.input.text(globKey)), NamesOnly: quiet,
			})
		}
		return err
	}
}

// byOutputMode is for the search tools that show only names or counts unless told otherwise.
func byOutputMode(input object) bool {
	return slices.Contains([]string{"", "files_with_matches", "count"}, input.text("output_mode"))
}

// plainGlob drops a filter that agents may read as several, or as an exclusion.
func plainGlob(glob string) string {
	list := strings.Contains(glob, ",") && (strings.Count(glob, "{") != 1 || !strings.HasPrefix(strings.TrimPrefix(glob, "**/"), "*.{") || !strings.HasSuffix(glob, "}"))
	return textIf(!list && !strings.ContainsAny(glob, "! \t"), glob)
}

// globbed shows every file that the globs under key match.
func globbed(key string) tool {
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

func patch(key string) tool {
	return func(c *Call) error {
		text, err := c.input.required(key)
		if err == nil {
			c.Action.Files, err = readPatch(text)
		}
		return err
	}
}

func fetch(c *Call) error {
	url, err := c.input.required("url")
	c.Action.URLs = []string{url}
	return err
}

// named is a tool that only [[tool]] rules can judge. Where its name is in doubt, it has to pass under each.
func named(names ...string) tool {
	return func(c *Call) error {
		c.Action.Tool, c.Action.Args = names[0], encode(c.input)
		for _, name := range names[1:] {
			c.Action.Effects = append(c.Action.Effects, shellparse.Effect{
				Kind: shellparse.Call, Source: names[0], Dir: c.Action.Dir, Tool: name, Args: c.Action.Args,
			})
		}
		return nil
	}
}

// mcpNames returns, as "server/tool", what a name may stand for in which an agent has joined
// the two with a separator. The names of the configured servers settle where it divides.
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

// toolNameRune replaces what the models' APIs do not take in a tool's name.
func toolNameRune(r rune) rune {
	if r == '-' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
		return r
	}
	return '_'
}
