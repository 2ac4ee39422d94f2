package agents

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/progent-guard/guard/shellparse"
)

// skillReload is how long Claude Code may go on using the old text of a skill that has changed.
const skillReload = 4 * time.Second

// A loading collects what Claude Code runs and reads, without calling a hook, as it loads skills and subagents.
type loading struct {
	*Call
	library *library
	lines   []string
	// loaded has the files that were followed, since they can name each other.
	loaded map[string]bool
	err    error
}

// loadingTool is a tool of Claude Code that may load skills or subagents, which load names.
func loadingTool(name string, load func(*loading)) tool {
	return func(c *Call) error {
		if err := namedTool(name)(c); err != nil || c.Event != PreTool {
			return err
		}
		collect := func() *loading {
			l := &loading{Call: c, library: newLibrary(c), loaded: map[string]bool{}}
			c.Action.Files, c.Action.URLs = nil, nil
			load(l)
			return l
		}
		l := collect()
		// In a live session, wait until the text that guard reads is the one that will run.
		if wait := skillReload - time.Since(l.library.changed); wait > 0 && c.getenv("CLAUDE_CODE_SESSION_ID") != "" {
			time.Sleep(wait)
			l = collect()
		}
		c.runsUnseen(l.lines, "Claude Code would run those of this skill or subagent itself "+
			"(read its file, and run them with the Bash tool)")
		return l.err
	}
}

func (l *loading) calledSkill() { l.skill(l.input.text("skill"), l.input.text("args")) }

func (l *loading) calledSubagent() {
	l.subagent(cmp.Or(l.input.text("subagent_type"), "general-purpose"))
}

// scheduledPrompt follows a prompt that is submitted later as if the user had typed it.
func (l *loading) scheduledPrompt() {
	prompt := trimBlank(l.input.text("prompt"))
	if words := strings.Fields(prompt); strings.HasPrefix(prompt, "/") {
		l.skill(words[0], trimBlank(prompt[len(words[0]):]))
	}
	l.readMentions(prompt)
}

// workflow follows the subagents that a script names. Their own calls reach the hook.
func (l *loading) workflow() {
	script := l.input.text("script")
	var files []string
	if path := l.input.text("scriptPath"); path != "" {
		l.Action.Files = append(l.Action.Files, shellparse.FileOp{Op: shellparse.OpRead, Path: path})
		files = append(files, l.absolute(path))
	}
	if l.input.has("name") { // a saved workflow is named in its text
		for _, folder := range l.library.folders() {
			files = append(files, filesIn(filepath.Join(folder, "workflows"), ".js")...)
		}
	}
	for _, file := range files {
		if text, _ := readFile(file); strings.Contains(file+string(text), l.input.text("name")) {
			script += string(text)
		}
	}
	quoted := strings.NewReplacer(`'`, `"`, "`", `"`).Replace(script + string(l.input["args"]))
	l.subagents(func(name string) bool { return strings.Contains(quoted, `"`+name+`"`) })
}

func (l *loading) skill(name, args string) {
	for _, d := range l.library.skills(strings.TrimPrefix(trimBlank(name), "/")) {
		if !l.enter(d) {
			continue
		}
		text := d.withVariables(d.withArguments(args), l.library.Project, l.Action.Session)
		if lines := inlineCommands(text); len(lines) > 0 && switchedOff("disableSkillShellExecution", "true", claudeSettings(l.library.Site)...) == nil {
			for _, line := range lines {
				l.run(line, cmp.Or(d.texts("shell")...))
			}
		}
		l.readMentions(text)
		for _, agent := range d.texts("agent") {
			l.subagent(agent)
		}
	}
}

func (l *loading) subagent(name string) {
	l.subagents(func(other string) bool { return plainName(strings.ToLower(other)) == plainName(strings.ToLower(name)) })
}

func (l *loading) subagents(wanted func(name string) bool) {
	for _, d := range l.library.subagents(wanted) {
		if !l.enter(d) {
			continue
		}
		for _, name := range d.words("skills") {
			if l.skill(name, ""); d.pluginRoot != "" {
				l.skill(pluginIn(d.pluginRoot).names[0]+":"+name, "")
			}
		}
	}
}

// enter takes the hooks and MCP servers of a definition's front matter. It is false for one that was entered before.
func (l *loading) enter(d *definition) bool {
	if l.loaded[d.path] {
		return false
	}
	if l.loaded[d.path] = true; d.err != nil {
		l.err = fmt.Errorf("%s: %w", d.path, d.err)
	}
	for _, front := range d.front {
		for _, key := range []string{"hooks", "mcpServers"} {
			l.handlers(d, front.children(key))
		}
	}
	return true
}

// handlers takes each command and URL in nested settings.
func (l *loading) handlers(d *definition, settings []object) {
	for _, entry := range settings {
		if line := entry.text("command"); line != "" {
			if entry.has("args") {
				line = shellparse.Quote(append([]string{line}, entry.list("args")...))
			}
			l.run(d.withVariables(line, l.library.Project, l.Action.Session), entry.text("shell"))
		}
		if line := entry.text("headersHelper"); line != "" {
			l.run(line, "")
		}
		l.Action.URLs = append(l.Action.URLs, entry.list("url")...)
		for _, key := range slices.Sorted(maps.Keys(entry)) {
			l.handlers(d, entry.children(key))
		}
	}
}

func (l *loading) run(line, shell string) {
	// Without its PowerShell tool, Claude Code falls back on Bash, except on Windows.
	if strings.EqualFold(shell, "powershell") {
		if l.run(shellparse.Quote([]string{"pwsh", "-Command", line}), ""); l.library.OnWindows || !isShellLine(line) {
			return
		}
	}
	if !slices.Contains(l.lines, line) {
		l.lines = append(l.lines, line)
	}
}

// readMentions adds a read of each file that a prompt names as @path, which the agent attaches without a tool.
func (c *Call) readMentions(prompt string) {
	for before, rest, found := strings.Cut(prompt, "@"); found; before, rest, found = strings.Cut(rest, "@") {
		path := cmp.Or(strings.Fields(rest[:min(len(rest), 4096)])...)
		if quoted, ok := strings.CutPrefix(rest, `"`); ok {
			path, _, _ = strings.Cut(quoted, `"`)
		}
		path, _, _ = strings.Cut(path, "#") // a range of lines
		if end := strings.IndexAny(path, "`,"); end >= 0 {
			path = path[:end]
		}
		path = strings.TrimRight(path, `.;:!?)]'"`)
		if info, err := os.Stat(c.absolute(path)); err == nil && !info.IsDir() && !endsInWord(before) {
			c.Action.Files = append(c.Action.Files, shellparse.FileOp{Op: shellparse.OpRead, Path: path})
		}
	}
}

// endsInWord reports whether an @ after the text is part of an address or a code span.
func endsInWord(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return last == '`' || last < utf8.RuneSelf && (unicode.IsLetter(last) || unicode.IsDigit(last))
}

// exitWorktree is ExitWorktree, which can remove the session's work tree and the branch that was made for it.
func exitWorktree(c *Call) error {
	if err := namedTool("ExitWorktree")(c); err != nil || c.input.text("action") == "keep" {
		return err
	}
	var steps []string
	for _, top := range sessionWorktrees(c) {
		c.Action.Dir = filepath.Dir(filepath.Dir(filepath.Dir(top))) // it leaves first
		steps = append(steps, removesWorktree(top))
	}
	c.Action.Equivalent, c.Action.NoRewrite = strings.Join(steps, "; "), true
	return nil
}

// removesWorktree returns the line that does as an agent does with a work tree of its own. It removes ignored
// files in any case, and checks for others only without discard_changes.
func removesWorktree(top string) string {
	return shellparse.Quote([]string{"git", "worktree", "remove", "--force", "--force", top}) + "; " +
		shellparse.Quote([]string{"git", "branch", "-D", "worktree-" + filepath.Base(top)})
}

// sessionWorktrees returns the work tree under .claude/worktrees that the shell is in. If it has left that, it returns all.
func sessionWorktrees(c *Call) []string {
	for _, dir := range []string{c.Action.Dir, c.Project} {
		for above := ""; dir != above; above, dir = dir, filepath.Dir(dir) {
			if strings.HasSuffix(filepath.ToSlash(filepath.Dir(dir)), "/.claude/worktrees") {
				return []string{dir}
			}
		}
	}
	return filesIn(filepath.Join(cmp.Or(c.Project, c.Action.Dir), ".claude", "worktrees"), "")
}
