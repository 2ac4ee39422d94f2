package agents

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse"
)

// Words in the name of a tool, or in the argument that selects one of its operations.
const (
	runWords    = "run exec execute spawn launch shell bash sh zsh powershell pwsh terminal process"
	deleteWords = "delete remove rm unlink trash erase purge"
	moveWords   = "move mv rename"
	copyWords   = "copy cp duplicate"
	editWords   = "edit multiedit replace insert append patch modify update"
	writeWords  = "write create save overwrite download export"
	searchWords = "grep rg search"
	listWords   = "list ls glob find tree stat exists"
	readWords   = "read view get show open cat load fetch inspect analyze analyse check preview upload publish send attach " +
		"lsp diagnostics errors references usages symbols summary diff"
)

// answerTools return the model's answer as data, in which commands and paths are only text. They are listed by plain name.
const answerTools = "structuredoutput completetask finaloutput"

// The names of arguments, in lower case and without separators.
const (
	commandKeys   = "command commands cmd commandline shellcommand"
	folderKeys    = "cwd workdir workingdir workingdirectory dirpath directory dir"
	operationKeys = "command action operation op"
	contentKeys   = "content contents filetext"
	patchKeys     = "patch patchtext input diff"
	// pathWords end the name of an argument that holds a path. An argument in endKeys may hold one.
	pathWords   = "path paths file files filename filenames filepath filepaths dir directory folder uri"
	endKeys     = "url urls source src from destination dest dst to target"
	targetWords = "destination dest dst to target new output out save"
)

// unknownTool is one of an agent's own tools that guard has no entry for. It is judged under its names, as
// namedTool is, and also by the commands, paths and URLs that the names of its arguments announce. Other text is not read.
func unknownTool(names ...string) tool {
	return func(c *Call) error {
		err := namedTool(names...)(c)
		if slices.ContainsFunc(names, func(name string) bool { return wellknown.ListHas(answerTools, plainName(name)) }) {
			return err
		}
		u := unknownCall{Call: c, verbs: wellknown.Words(names[0])}
		c.Action.Files = nil // they are read again, with the relative ones
		u.runs = wellknown.ListHasAny(runWords, u.verbs)
		u.readArguments(c.input, 0)
		c.runsUnseen(u.lines, "this tool's command cannot be rewritten (run it with the shell tool)")
		return err
	}
}

// ownOrMCPTool is a tool of an agent that names MCP tools as it does its own, with separator after the server.
func ownOrMCPTool(name, separator string, servers []string) tool {
	names := mcpNames(name, separator, servers)
	if server, _, divided := strings.Cut(names[0], "/"); divided && slices.Contains(servers, server) {
		return namedTool(names...)
	} else if divided {
		names = append(names, name)
	}
	return unknownTool(names...)
}

// prefixedOrUnknownTool is a tool of an agent that names MCP tools mcp__SERVER__TOOL.
func prefixedOrUnknownTool(name string) tool {
	if joined, ok := strings.CutPrefix(name, "mcp__"); ok {
		return namedTool(mcpNames(joined, "__", nil)...)
	}
	return unknownTool(name)
}

// runsUnseen sets the command of a call that runs each line in a shell of its own, where guard cannot replace them.
// advice is for the model, should they have to run in the sandbox.
func (c *Call) runsUnseen(lines []string, advice string) {
	if len(lines) == 0 {
		return
	}
	c.Action.Shells = c.Agent.Shell.dialects(c.getenv, runtime.GOOS)
	if c.Action.NoRewrite, c.Unconfinable = true, advice; len(lines) == 1 || !c.Action.IsPOSIX() {
		c.Action.Command = strings.Join(lines, "\n")
		return
	}
	// With eval, a quote that one line leaves open cannot hide the next.
	for _, line := range lines {
		c.Action.Command += textIf(c.Action.Command != "", "; ") + "(" + shellparse.Quote([]string{"eval", line}) + ")"
	}
}

// An unknownCall collects what the arguments of an unknown tool stand for.
type unknownCall struct {
	*Call
	verbs []string
	// runs is set for a tool that is named for running commands.
	runs  bool
	lines []string
}

// named returns the texts in the arguments that have one of the plain names.
func (o object) named(names string) (texts []string) {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if wellknown.ListHas(names, plainName(key)) {
			texts = append(texts, o.list(key)...)
		}
	}
	return texts
}

func plainName(key string) string { return strings.Join(wellknown.Words(key), "") }

func (u *unknownCall) readArguments(args object, depth int) {
	const maxDepth = 4
	before := u.verbs
	defer func() { u.verbs = before }()
	for _, operation := range args.named(operationKeys) {
		if words := wellknown.Words(operation); !strings.Contains(operation, " ") && guessOp(words) != opUnknown {
			u.verbs = words
		}
	}
	u.readPaths(args, u.readCommands(args, depth == 0))
	for _, address := range args.named("url urls uri") {
		if scheme, _, _ := strings.Cut(strings.ToLower(address), "://"); wellknown.ListHas("http https ws wss ftp", scheme) {
			u.Action.URLs = append(u.Action.URLs, address)
		}
	}
	for _, text := range args.named(patchKeys) {
		if ops, err := readPatch(text); err == nil {
			u.Action.Files = append(u.Action.Files, ops...)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(args)) {
		if depth < maxDepth {
			for _, child := range args.children(key) {
				u.readArguments(child, depth+1)
			}
		}
	}
}

// readCommands reports whether the arguments hold a command. Unless the tool is named for running them, a
// single word is taken for one of its own operations, and what does not parse for prose.
func (u *unknownCall) readCommands(args object, atTop bool) bool {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(args)) {
		name, texts := plainName(key), args.list(key)
		switch {
		case len(texts) == 0 || !wellknown.ListHas(commandKeys+" argv", name) && (name != "script" || !wellknown.ListHasAny("shell bash sh zsh terminal", u.verbs)):
		case name == "commands":
			lines = append(lines, texts...)
		case len(texts) > 1:
			lines = append(lines, shellparse.Quote(texts))
		case args.text("args") != "":
			lines = append(lines, texts[0]+" "+args.text("args"))
		default:
			lines = append(lines, strings.TrimSpace(texts[0]+" "+shellparse.Quote(args.list("args"))))
		}
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" || !u.runs && !isShellLine(line) })
	dir := u.nativePath(cmp.Or(args.named(folderKeys)...))
	if dir != "" && len(lines) > 0 && atTop {
		u.Action.Dir = u.absolute(dir)
	}
	for _, line := range lines {
		u.lines = append(u.lines, textIf(dir != "" && !atTop, shellparse.Quote([]string{"cd", u.absolute(dir)})+"\n")+line)
	}
	return len(lines) > 0
}

// isShellLine looks at the first statement only, since a shell runs that before it meets an error further on.
func isShellLine(text string) bool {
	parses := false
	for _, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		parses = parses || err == nil
	}
	return parses && strings.ContainsAny(text, " \t\n;|&<>$`/")
}

// pathOfURL returns the path in a file: URL, and any other text as it is.
func pathOfURL(text string) string {
	if parsed, err := url.Parse(text); err == nil && parsed.Scheme == "file" {
		return parsed.Path
	}
	return text
}

// absolute returns the path that a tool's argument names.
func (c *Call) absolute(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(c.getenv(system.HomeVariable), path[1:])
	} else if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Action.Dir, path)
}

// What guessOp returns beside the operations of file tools.
const (
	opUnknown shellparse.Op = ""
	opList    shellparse.Op = "list"
	opCopy    shellparse.Op = "copy"
)

// guessOp returns the most harmful operation that the words name.
func guessOp(verbs []string) shellparse.Op {
	for _, guess := range []struct {
		words string
		op    shellparse.Op
	}{
		{deleteWords, shellparse.OpDelete}, {moveWords, shellparse.OpMove}, {copyWords, opCopy}, {editWords, shellparse.OpEdit},
		{writeWords, shellparse.OpWrite}, {listWords, opList}, {searchWords, shellparse.OpSearch}, {readWords, shellparse.OpRead},
	} {
		if wellknown.ListHasAny(guess.words, verbs) {
			return guess.op
		}
	}
	return opUnknown
}

// paths returns the paths in the arguments: those that are named as the place of a result, and the others.
func (u *unknownCall) paths(args object, op shellparse.Op, hasCommand bool) (sources, targets []string) {
	// Beside a command or another path, a folder only says where that starts.
	isFolderKey := func(key string) bool { return wellknown.ListHas(folderKeys, plainName(key)) }
	base, hasPath := "", slices.ContainsFunc(slices.Collect(maps.Keys(args)), func(key string) bool {
		return namesPath(key) && !isFolderKey(key) && !wellknown.ListHasAny(targetWords, wellknown.Words(key)) && len(args.list(key)) > 0
	})
	if hasPath && !hasCommand {
		base = u.nativePath(cmp.Or(args.named(folderKeys)...))
	}
	for _, key := range slices.Sorted(maps.Keys(args)) {
		words := wellknown.Words(key)
		isEnd := wellknown.ListHas(endKeys, plainName(key))
		if !isEnd && !namesPath(key) || (hasCommand || hasPath) && isFolderKey(key) {
			continue
		}
		for _, path := range args.list(key) {
			path = u.nativePath(pathOfURL(path))
			isRooted := filepath.IsAbs(path) || strings.HasPrefix(path, "~/")
			looksLikePath := isRooted || strings.HasPrefix(path, "./") || strings.Contains(path, "../")
			transfers := op == shellparse.OpMove || op == opCopy
			if path == "" || strings.Contains(path, "://") || strings.Contains(path, "\n") || isEnd && !looksLikePath && !transfers {
				continue
			}
			if base != "" && !isRooted {
				path = filepath.Join(base, path)
			}
			if wellknown.ListHasAny(targetWords, words) && (!slices.Contains(words, "target") || transfers) {
				targets = append(targets, path)
			} else {
				sources = append(sources, path)
			}
		}
	}
	return sources, targets
}

func namesPath(key string) bool {
	words := wellknown.Words(key)
	return len(words) > 0 && wellknown.ListHas(pathWords, words[len(words)-1])
}

func (u *unknownCall) readPaths(args object, hasCommand bool) {
	add := func(op shellparse.Op, path string) {
		u.Action.Files = append(u.Action.Files, shellparse.FileOp{Op: op, Path: path})
	}
	op := guessOp(u.verbs)
	if op == opUnknown && len(args.named(contentKeys)) > 0 {
		op = shellparse.OpWrite
	}
	sources, targets := u.paths(args, op, hasCommand)
	if op == shellparse.OpMove && len(sources) > 0 && len(targets) == 1 {
		for _, path := range sources {
			u.Action.Files = append(u.Action.Files, shellparse.FileOp{Op: op, Path: path, To: targets[0]})
		}
		return
	}
	for _, path := range sources {
		switch {
		case op == opList:
		case op == shellparse.OpSearch:
			pattern := cmp.Or(args.named("pattern regex query")...)
			u.Action.Files = append(u.Action.Files, shellparse.FileOp{Op: op, Path: path, Pattern: pattern})
		case op == opCopy || len(targets) > 0 && (op == shellparse.OpWrite || op == opUnknown):
			add(shellparse.OpRead, path)
		case op == shellparse.OpMove: // as when a symbol is renamed
			add(shellparse.OpEdit, path)
		case op != opUnknown:
			add(op, path)
		case mayBeFile(u.absolute(path)):
			add(shellparse.OpRead, path)
			add(shellparse.OpEdit, path)
		}
	}
	for _, path := range targets {
		add(shellparse.OpWrite, path)
	}
}

// mayBeFile is false for a folder, and for a path such as an API's /v1/users, of which not even the top exists.
func mayBeFile(path string) bool {
	if info, err := os.Stat(path); err == nil {
		return !info.IsDir()
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(dir); err == nil {
			return true
		}
	}
	return false
}
