// Package toolcall works out what a call of an MCP tool does, from the names of the tool and its arguments.
//
// Servers publish no such facts, but they name things alike: execute_sql takes a query, run_command a
// command, and delete_repository says what it does. Text in any other argument, such as an issue's
// body or a search's query, is not read.
package toolcall

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/guess"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/lang/dbscript"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Words in the name of a tool.
const (
	// inertWords mark a tool that only looks at its arguments, or keeps them.
	inertWords = "search find lookup docs documentation explain validate lint format parse suggest generate translate " +
		"describe list get preview save comment issue note"
	runWords   = "run exec execute eval evaluate start spawn call command cmd process repl interpreter sandbox"
	shellWords = "shell bash sh zsh powershell pwsh terminal ssh"
	queryWords = "sql query execute exec run migration migrate statement transaction ddl dml write"

	destroyWords = "delete destroy drop purge truncate terminate wipe flush erase remove reset"
	dataWords    = "database db table collection schema keyspace dataset index many"
	hostedWords  = "repository repo project organization org workspace account bucket cluster namespace instance server vm droplet " +
		"volume disk stack deployment service app application site zone domain function worker queue topic environment " +
		"release secret resource pod kubectl snapshot backup"
	// localWords mark a server whose projects, workspaces and such are not hosted.
	localWords = "memory serena browser playwright puppeteer chrome ide editor vscode filesystem"
)

// envelopes are the arguments in which some servers wrap all the others.
const envelopes = "params parameters args arguments input request options payload"

// A call is a tool's name in words, and its arguments that are text or lists of text.
type call struct {
	server, name []string
	// args has each name in lower case, without separators. Names that differ only in those share an entry.
	args map[string][][]string
}

// Apply records the effects of the code that a tool is given, and returns the harm that the call itself does, if any.
// The tool's name may start with "server/".
func Apply(c *invoke.Call, tool string, args json.RawMessage) (does effect.Consequence, detail string) {
	t := newCall(tool, args)
	if t.isInert() {
		return "", ""
	}
	t.runCode(c)
	if statement := t.destructiveStatement(); statement != "" {
		return effect.DestroyDatabase, statement
	}
	for _, text := range t.statements() {
		if statement, found := dbscript.Widens(t.dialect(), text); found {
			return effect.WidenAccess, value.Excerpt(statement)
		}
	}
	return t.destroys(), ""
}

func newCall(tool string, args json.RawMessage) call {
	split := strings.LastIndexByte(tool, '/') + 1
	return call{wellknown.Words(tool[:split]), wellknown.Words(tool[split:]), decode(args, 2)}
}

func (t call) isInert() bool { return has(t.name, inertWords) && !has(t.name, "run exec execute and") }

// decode returns the arguments that are text, and those in up to depth envelopes.
func decode(args json.RawMessage, depth int) map[string][][]string {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(args, &members) // anything but an object has no arguments
	decoded := map[string][][]string{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		texts := make([]string, 1)
		if json.Unmarshal(members[name], &texts[0]) == nil || json.Unmarshal(members[name], &texts) == nil {
			key := plainName(name)
			decoded[key] = append(decoded[key], texts)
		} else if has([]string{name}, envelopes) && depth > 0 {
			for key, inner := range decode(members[name], depth-1) {
				decoded[key] = append(decoded[key], inner...)
			}
		}
	}
	return decoded
}

func has(words []string, list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(word string) bool { return slices.Contains(words, word) })
}

// texts returns all the text in the named arguments.
func (t call) texts(names string) (texts []string) {
	for name := range strings.FieldsSeq(names) {
		texts = append(texts, slices.Concat(t.args[name]...)...)
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func (t call) first(names string) string { return cmp.Or(t.texts(names)...) }

// dialect returns the language of a database's server, or "".
func (t call) dialect() string {
	switch all := slices.Concat(t.server, t.name); {
	case has(all, "redis valkey upstash"):
		return "redis"
	case has(all, "mongo mongodb mongosh"):
		return "mongo"
	case has(all, "sql postgres postgresql pg mysql mariadb sqlite mssql database db"):
		return "sql"
	}
	return ""
}

// language returns the language of the code that the tool is given, or "".
func (t call) language() string {
	words := wellknown.Words(t.first("language lang runtime interpreter"))
	if len(words) == 0 {
		words = t.name
	} else if words[0] == string(process.Cmd) {
		return "shell"
	}
	for _, known := range [][2]string{
		{"shell", shellWords}, {"python", "python python3 py"}, {"javascript", "javascript js node nodejs typescript ts"},
		{"ruby", "ruby"}, {"php", "php"}, {"perl", "perl"}, {"sql", "sql"},
	} {
		if has(words, known[1]) {
			return known[0]
		}
	}
	if has(t.name, "code cell") && t.first("language lang") == "" {
		return "python" // as in a notebook
	}
	return ""
}

// runCode records the commands and the code in the arguments.
func (t call) runCode(c *invoke.Call) {
	language := t.language()
	if language != "shell" && t.dialect() != "" {
		return
	}
	t.enterFolder(c)
	lines := t.commandLines(c)
	if language == "" && !has(t.name, runWords) && !has(t.server, shellWords) && t.first("shell") == "" {
		// Where the names reveal nothing, a command may be one of the tool's own.
		lines = slices.DeleteFunc(lines, func(line string) bool {
			return !guess.IsShellLine(c.Catalog, line) || !c.Proc.Shell.Parses(line)
		})
	}
	if code := t.texts("code script source input"); language == "shell" {
		lines = append(lines, code...)
	} else if language != "" && language != "sql" {
		for _, text := range code {
			c.RunCode(language, text, nil)
		}
	}
	for _, line := range lines {
		t.runLine(c, line)
	}
}

func (t call) enterFolder(c *invoke.Call) {
	if dir := t.first("cwd workdir workingdir workingdirectory directory dir"); dir != "" {
		c.Proc = c.Proc.InDir(c.Proc.ExpandHome(dir))
	}
}

func (t call) runLine(c *invoke.Call, line string) {
	if host := t.first("host hostname"); host != "" && !wellknown.IsLoopback(host) {
		c.Proc.Deliver(c.Proc.Exec(process.Words("ssh", "--", host, line)))
		return
	}
	for _, dialect := range t.shells(c.Paths.OnWindows()) {
		c.Proc.Deliver(c.Proc.ShellFor(dialect).Run(c.Proc, process.Code{Text: line, Name: "sh"}))
	}
}

// shells returns the dialects in which the tool may run a line. An argument says most, then the tool's name, then the server's.
func (t call) shells(onWindows bool) []process.Dialect {
	chosen := process.DialectOf(t.first("shell language lang runtime interpreter"))
	if chosen == process.Cmd { // in a name, cmd is short for command
		return []process.Dialect{process.Cmd}
	}
	for _, words := range [][]string{{string(chosen)}, t.name, t.server} {
		switch {
		case has(words, "pwsh") || strings.Contains(strings.Join(words, ""), "powershell"):
			return []process.Dialect{process.PowerShell}
		case has(words, "zsh"):
			return []process.Dialect{process.Zsh}
		case has(words, "bash sh"):
			return []process.Dialect{process.Bash}
		}
	}
	if onWindows {
		return []process.Dialect{process.Bash, process.PowerShell, process.Cmd}
	}
	return []process.Dialect{process.Bash}
}

func quoted(c *invoke.Call, words []string) (line string) {
	for _, word := range words {
		line += " " + c.Proc.Shell.Quote(word)
	}
	return line
}

// commandLines returns the commands, each as a line. A list is the words of one, unless its name is a plural.
func (t call) commandLines(c *invoke.Call) []string {
	lines := t.texts("commands")
	for name := range strings.FieldsSeq("command cmd commandline shellcommand clicommand cmdstring argv") {
		for _, words := range t.args[name] {
			if len(words) == 1 {
				lines = append(lines, words[0]+quoted(c, t.texts("args arguments")))
			} else {
				lines = append(lines, quoted(c, words))
			}
		}
	}
	return lines
}

// statements returns the arguments that a database is to run.
func (t call) statements() []string {
	names, dialect := "sql sqlquery sqlstatement sqlstatements ddl", t.dialect()
	if dialect != "" || has(t.name, queryWords) {
		names += " query queries statement statements"
	}
	if dialect != "" || t.language() == "sql" {
		names += " command commands code script"
	}
	return t.texts(names)
}

// destructiveStatement returns an excerpt of the first statement in the arguments that destroys data, or "".
func (t call) destructiveStatement() string {
	for _, text := range t.statements() {
		if statement, found := dbscript.Destructive(cmp.Or(t.dialect(), "sql"), text); found {
			return value.Excerpt(statement)
		}
	}
	return ""
}

// destroys returns the consequence that the tool's name spells out, or "". What counts is the last
// noun: delete_project destroys a project, and delete_project_item does not.
func (t call) destroys() effect.Consequence {
	if has(t.name, "flushall flushdb") {
		return effect.DestroyDatabase
	}
	if !has(t.name, destroyWords) || has(t.name, "from") || has(t.server, localWords) {
		return ""
	}
	nouns := slices.DeleteFunc(slices.Clone(t.name), func(word string) bool {
		return has([]string{word}, destroyWords+" a an all by id name tool force permanently")
	})
	if len(nouns) == 0 {
		return ""
	}
	last := nouns[len(nouns)-1]
	switch noun := []string{last, strings.TrimSuffix(last, "s")}; {
	case has(noun, dataWords), has(noun, "branch") && has(t.server, "neon supabase planetscale"):
		return effect.DestroyDatabase
	case has(noun, hostedWords) && !has(t.name, "reset"):
		return effect.DestroyCloud
	}
	return ""
}
