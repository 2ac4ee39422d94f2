package windows

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/cmdline"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// runStart is Git Bash's script of that name, which hands its arguments to cmd's own start.
func runStart(c *invoke.Call) {
	words := cmdline.FromGitBash(c.Proc, c.Words[1:])
	for i, w := range words {
		if !strings.ContainsAny(w.Text, ` "`) {
			words[i].Text = strings.ReplaceAll(w.Text, "&", "^&")
		}
	}
	c.Print(runInCmd(c.Proc, "start "+cmdline.Join(words)))
}

// runRunas runs the command line that is its operand.
func runRunas(c *invoke.Call) { runLine(c, c.Proc, c.Args.Operand(0)) }

// runLine starts a program from its command line, with no shell.
func runLine(c *invoke.Call, p process.Process, line string) {
	words := cmdline.WithPaths(p, cmdline.Split(line))
	c.Print(p.Exec(words))
}

// runForfiles runs a command line for each entry that matches, in that entry's folder. Dates are taken to let all through.
func runForfiles(c *invoke.Call) {
	line := c.Args.Value("/c")
	if line == "" {
		return
	}
	line = regexp.MustCompile(`(?i)0x[0-7][0-9a-f]`).ReplaceAllStringFunc(line, func(code string) string {
		return value.Unescape(`\x` + code[2:])
	})
	root := strings.TrimSuffix(name(c, cmp.Or(c.Args.Value("/p"), ".")), "/") + "/"
	variables := regexp.MustCompile(`(?i)@(file|fname|ext|path|relpath|isdir|fsize|fdate|ftime)`)
	found := entries(c, root, strings.Replace(cmp.Or(c.Args.Value("/m"), "*"), "*.*", "*", 1), c.Args.Has("/s"))
	if len(found) > limit.Alternatives/10 {
		found = append(found[:limit.Unrolled], root+c.Proc.Unknown(value.Subpath))
	}
	for _, entry := range found {
		if c.Proc.IsDir(root) && value.Known(entry) && c.Proc.Mode(entry, false) == overlay.Missing {
			continue
		}
		p := c.Proc.InDir(path.Dir(entry))
		p.InLoop = true
		runLine(c, p, variables.ReplaceAllStringFunc(line, func(variable string) string { return fileVariable(c, variable, root, entry) }))
	}
}

func fileVariable(c *invoke.Call, variable, root, entry string) string {
	base := path.Base(entry)
	switch strings.ToLower(variable) {
	case "@file":
		return `"` + base + `"`
	case "@fname":
		return `"` + strings.TrimSuffix(base, path.Ext(base)) + `"`
	case "@ext":
		return `"` + strings.TrimPrefix(path.Ext(base), ".") + `"`
	case "@path":
		return `"` + fspath.ToWindows(c.Paths.Clean(c.Proc.Abs(entry))) + `"`
	case "@relpath":
		return `".\` + strings.TrimPrefix(entry, root) + `"`
	case "@isdir":
		if c.Proc.IsDir(entry) {
			return "TRUE"
		} else if c.Proc.Mode(entry, true).IsRegular() {
			return "FALSE"
		}
	}
	return c.Proc.Unknown(value.Name)
}

// runScriptHost is for the programs that run VBScript, JScript, an HTML application or an installer, none of which is read.
func runScriptHost(c *invoke.Call) {
	switch {
	case slices.ContainsFunc(c.Words[1:], func(w process.Word) bool { return match.Any("*http://*|*https://*|*ftp://*", w.Text) }):
		c.Proc.DownloadedCode()
	case len(c.Args.Operands) > 0 && !c.Args.Has("/i", "/a", "/x", "/u", "/f", "/p"):
		c.Proc.UnknownCode("runs code in a language that guard does not read", c.Proc.Content(name(c, c.Args.Operand(0))))
	}
}

// runDiskpart reads its commands, from a file or from the standard input.
func runDiskpart(c *invoke.Call) {
	script := c.Proc.Input()
	if c.Args.Has("/s") {
		script = c.Proc.Content(name(c, c.Args.Value("/s")))
	}
	for _, script := range c.Values.Alternatives(script) {
		for line := range strings.Lines(script) {
			switch verb, _, _ := strings.Cut(strings.TrimSpace(line), " "); {
			case match.Any("cle*|for*|del*", verb):
				c.Does(effect.WipeDisk, "")
			case !value.Known(verb) || !match.Any("|lis*|sel*|det*|rem|exit|help|rescan|filesystems", verb):
				c.Does(effect.ChangeSystem, "")
			}
		}
	}
}

// runWmic finds the command line of `process call create`.
func runWmic(c *invoke.Call) {
	words := c.Args.Texts()
	if at := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, "create") }); at >= 0 && at+1 < len(words) {
		c.Proc.LeavesRunning = true
		runLine(c, c.Proc, words[at+1])
	}
}
