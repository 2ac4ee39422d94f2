package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A reader is a program that only reads, given no flags but these: none writes, runs a program,
// takes names from a file or follows the symlinks in a folder.
type reader struct{ letters, words string }

func readers() map[string]reader {
	return map[string]reader{
		"cat":  {letters: "AbensETv"},
		"cut":  {letters: "bcdfs"},
		"echo": {letters: "ne"},
		"find": {words: "-name -iname -path -ipath -type -maxdepth -mindepth -not -o -a -prune -print -empty"},
		"grep": {"ABCEFHILPcehilmnoqrsvwx", "--include --exclude --exclude-dir --color"},
		"head": {letters: "cnqv"},
		"ls":   {"AFRSadhilprst", "--color"},
		"nl":   {letters: "ba"},
		"pwd":  {letters: "LP"},
		"rg":   {"ABCFHINSTcegilmnoqstvwx", "--files --glob --type --hidden --no-heading --line-number --ignore-case --color"},
		"sort": {letters: "Vbfhknrtu"},
		"tail": {letters: "cnqv"},
		"wc":   {letters: "Lclmw"},
	}
}

// harmless reports that the policy approves reads, and that the action is known to do nothing but
// read inside the project. A program's description tells what matters to the rules, not all that
// it does, so the lack of other effects is not enough.
func (ev *evaluation) harmless() bool {
	if ev.Decision != Allow || !ev.scope.Stack.ApprovesReads() || !ev.inProject(ev.dir) {
		return false
	}
	line := ev.action.line()
	if line == "" && len(ev.Effects) == 0 || line != "" && !onlyCallsReaders(line) {
		return false
	}
	return !slices.ContainsFunc(ev.Effects, func(f Finding) bool {
		switch {
		case f.Remote != "" || f.Script != "" || len(f.Does) > 0:
			return true
		case f.Kind == shellparse.Read:
			return f.Guessed || f.Resolved == "" || !ev.inProject(f.Resolved)
		}
		return f.Kind != shellparse.Run || !ev.onlyReads(f.Command)
	})
}

func (ev *evaluation) inProject(path string) bool {
	return ev.scope.Workspace.Place(workspace.Resolve(path)) == rules.Project
}

// onlyReads takes every argument that is no flag for a path, since a listing is no effect.
func (ev *evaluation) onlyReads(command *shellparse.Command) bool {
	r, known := readers()[command.Argv[0]]
	return known && command.OnPath && !slices.ContainsFunc(command.Argv[1:], func(arg string) bool {
		if strings.Contains(arg, shellparse.Unknown) || slices.Contains(strings.Split(arg, "/"), "..") {
			return true
		}
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(arg, "-") {
			listed := slices.Contains(strings.Fields(r.words), name) || strings.Trim(arg[1:], r.letters+"0123456789") == ""
			return !listed || strings.Contains(arg, "/")
		}
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(ev.dir, arg)
		}
		return !ev.inProject(arg)
	})
}

// onlyCallsReaders admits pipelines and lists of readers whose words hold no expansion but globs.
func onlyCallsReaders(line string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return false
	}
	for node := range syntax.Preorder(file) {
		plain := false
		switch n := node.(type) {
		case *syntax.File, *syntax.BinaryCmd, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
			plain = true
		case *syntax.Stmt:
			plain = !n.Background && !n.Coprocess
		case *syntax.Redirect:
			plain = n.Op == syntax.RdrOut && n.Word.Lit() == "/dev/null" || n.Op == syntax.DplOut && n.Word.Lit() == "1"
		case *syntax.CallExpr:
			if len(n.Args) > 0 {
				_, plain = readers()[n.Args[0].Lit()]
			}
		}
		if !plain {
			return false
		}
	}
	return true
}
