// Package makefile finds the shell lines that make or just could run, without running either.
//
// For GNU make, parse.go reads variables, conditionals and rules, expand.go evaluates references and functions,
// and this file walks the targets' prerequisites. Every target is assumed to be out of date. A value that is
// known only at run time becomes a placeholder, and a conditional on such a value takes both branches. just.go
// does the same for justfiles. A budget bounds the work on any input.
package makefile

import (
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

// unknown is the placeholder for a part of a value that cannot be determined.
const unknown = value.Top

// TooMuch is the last line of the result when the file is too large or too deeply nested to analyse.
const TooMuch = unknown + " # past a limit"

const (
	maxDepth = 64
	// budget bounds the bytes that one call may read or produce by expansion.
	budget = 1 << 24
)

// Input describes one run of make.
type Input struct {
	File    string // the makefile; a relative name is joined to Dir and passed to Read
	Targets []string
	Vars    map[string]string // set on the command line
	Getenv  func(string) (string, bool)
	Dir     string
	Read    func(path string) (string, bool)
}

// A Recipe is one command line that the shell would run.
type Recipe struct {
	Target, Line string
	Always       bool // it runs even under make -n
	// Shell is the command that the file names to run the line, if any. WindowsShell, if set, replaces it on Windows.
	Shell, WindowsShell string
}

type variable struct {
	text     string
	expanded bool // text is final, as with :=
	override bool // set on the command line or with override
}

type rule struct {
	target        string
	prerequisites []string
	orderOnly     []string
	stem          string
	lines         *[]string // shared by the targets of one rule
}

// An evaluator holds the state of one run of make.
type evaluator struct {
	Input
	vars      map[string]variable
	scoped    map[string][]assignment // target-specific variables, by target; those of patterns are under "%"
	rules     map[string][]rule
	patterns  []rule
	goal      string // the default target
	recipes   []Recipe
	visited   map[string]bool
	included  []string
	expanding map[string]bool // variables being expanded and, prefixed with "%", pattern rules in use
	depth     int
	budget    int
}

// Recipes lists the lines that GNU make could run, prerequisites first. If the
// file is too large or deep to follow, the last line is [TooMuch].
func Recipes(in Input) []Recipe {
	r := &evaluator{
		Input: in, budget: budget, vars: map[string]variable{}, scoped: map[string][]assignment{},
		rules: map[string][]rule{}, visited: map[string]bool{}, expanding: map[string]bool{},
	}
	for name, text := range in.Vars {
		r.vars[name] = variable{text: text, override: true}
	}
	r.include(in.File)
	// make first brings the makefiles themselves up to date.
	for _, file := range slices.Clone(r.included) {
		if len(r.rules[file]) > 0 {
			start := len(r.recipes)
			r.build(file)
			for i := start; i < len(r.recipes); i++ {
				r.recipes[i].Always = true
			}
		}
	}
	targets := in.Targets
	if len(targets) == 0 {
		if targets = strings.Fields(r.value(".DEFAULT_GOAL")); len(targets) == 0 && r.goal != "" {
			targets = []string{r.goal}
		}
	}
	for _, target := range targets {
		r.build(target)
	}
	if r.budget <= 0 {
		r.recipes = append(r.recipes, Recipe{Line: TooMuch, Always: true})
	}
	return r.recipes
}

// spend charges cost to the budget, and reports whether any is left.
func (r *evaluator) spend(cost int) bool {
	r.budget -= cost + 1
	return r.budget > 0
}

// descend enters one level of recursion; the caller leaves it with r.depth--.
func (r *evaluator) descend() bool {
	if r.depth++; r.depth > 4*maxDepth {
		r.budget = 0
	}
	return r.spend(16)
}

func (r *evaluator) read(name string) (string, bool) {
	if !value.Known(name) {
		return "", false
	}
	if !path.IsAbs(name) && name != "-" {
		name = path.Join(r.Dir, name)
	}
	text, found := r.Read(name)
	return normalize(text), found && r.spend(len(text))
}

// normalize removes a byte order mark and converts CRLF line ends.
func normalize(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
}

func (r *evaluator) include(name string) {
	r.included = append(r.included, name)
	if text, found := r.read(name); found && r.depth < maxDepth {
		r.spend(4096)
		r.parse(text)
	} else if found {
		r.budget = 0
	}
}

// match returns the part of word that the % in pattern matches.
func match(pattern, word string) (stem string, found bool) {
	prefix, suffix, wild := strings.Cut(pattern, "%")
	if !wild {
		return "", pattern == word
	}
	if stem, found = strings.CutPrefix(word, prefix); found {
		return strings.CutSuffix(stem, suffix)
	}
	return "", false
}

func withStem(patterns []string, stem string) []string {
	var words []string
	for _, pattern := range patterns {
		words = append(words, strings.Replace(pattern, "%", stem, 1))
	}
	return words
}

// rulesFor returns the rules that may build a target. If none of its own has a recipe, that includes every
// matching pattern rule, since the choice between them depends on which files exist.
func (r *evaluator) rulesFor(target string) []rule {
	rules := r.rules[target]
	if slices.ContainsFunc(rules, func(candidate rule) bool { return len(*candidate.lines) > 0 }) {
		return rules
	}
	for _, phony := range r.rules[".PHONY"] {
		if r.spend(len(phony.prerequisites)) && slices.Contains(phony.prerequisites, target) {
			return rules
		}
	}
	r.spend(len(r.patterns))
	var specific, general []rule
	for _, candidate := range r.patterns {
		dir, name := "", target
		if !strings.Contains(candidate.target, "/") {
			dir, name = path.Split(target)
		}
		stem, found := match(candidate.target, name)
		if !found || stem == "" || len(*candidate.lines) == 0 || r.expanding["%"+candidate.target] {
			continue
		}
		candidate.stem = dir + stem
		candidate.prerequisites = withStem(candidate.prerequisites, candidate.stem)
		if candidate.target == "%" {
			general = append(general, candidate)
		} else {
			specific = append(specific, candidate)
		}
	}
	if len(specific) == 0 {
		specific = general
	}
	if len(specific)+len(rules) == 0 {
		return r.rules[".DEFAULT"]
	}
	return append(specific, rules...)
}

// build adds the recipes of a target's prerequisites, and then its own.
func (r *evaluator) build(target string) {
	target = strings.TrimPrefix(target, "./")
	defer func() { r.depth-- }()
	if !r.descend() || r.visited[target] {
		return
	}
	r.visited[target] = true
	for _, a := range r.scopedTo(target) {
		defer r.shadow(a.name, r.vars[a.name])()
		r.assign(a, false)
	}
	rules := r.rulesFor(target)
	var all []string
	for _, current := range rules {
		all = append(all, current.prerequisites...)
		// make uses a pattern rule at most once in a chain.
		r.expanding["%"+current.target] = true
		for _, prerequisite := range slices.Concat(current.prerequisites, current.orderOnly) {
			r.build(prerequisite)
		}
		delete(r.expanding, "%"+current.target)
	}
	for _, current := range rules {
		if len(*current.lines) > 0 && r.spend(len(all)) {
			r.addRecipe(target, current, all)
		}
	}
}

func (r *evaluator) scopedTo(target string) []assignment {
	var assignments []assignment
	for _, a := range r.scoped["%"] {
		if _, found := match(a.scope, target); r.spend(1) && found {
			assignments = append(assignments, a)
		}
	}
	return append(assignments, r.scoped[target]...)
}

// shadow sets a variable until the returned function is called.
func (r *evaluator) shadow(name string, v variable) func() {
	old, existed := r.vars[name]
	if v != (variable{}) {
		r.vars[name] = v
	}
	return func() {
		if delete(r.vars, name); existed {
			r.vars[name] = old
		}
	}
}

// addRecipe sets the automatic variables and expands a rule's recipe. all holds the prerequisites of all its
// target's rules.
func (r *evaluator) addRecipe(target string, current rule, all []string) {
	seen := map[string]bool{}
	var unique []string
	for _, name := range slices.Concat(current.prerequisites, all) {
		if !seen[name] {
			seen[name], unique = true, append(unique, name)
		}
	}
	for name, words := range map[string][]string{
		"@": {target}, "<": unique[:min(1, len(unique))], "^": unique, "?": unique, "+": all,
		"|": current.orderOnly, "*": {current.stem},
	} {
		r.vars[name] = variable{text: strings.Join(words, " "), expanded: true}
	}
	var recipes []Recipe
	for _, source := range *current.lines {
		recursive := strings.Contains(source, "$(MAKE)") || strings.Contains(source, "${MAKE}")
		for _, line := range logicalLines(r.expand(source)) {
			command := strings.TrimLeft(line, "@-+ \t")
			always := recursive || strings.Contains(line[:len(line)-len(command)], "+")
			if command != "" {
				recipes = append(recipes, Recipe{Target: target, Line: strings.ReplaceAll(command, "\\\n\t", "\\\n"), Always: always})
			}
		}
	}
	if _, oneShell := r.rules[".ONESHELL"]; oneShell && len(recipes) > 0 {
		script := Recipe{Target: target}
		var lines []string
		for _, recipe := range recipes {
			lines, script.Always = append(lines, recipe.Line), script.Always || recipe.Always
		}
		script.Line = strings.Join(lines, "\n")
		recipes = []Recipe{script}
	}
	shell := r.value("SHELL")
	for _, recipe := range recipes {
		recipe.Shell = shell
		r.recipes = append(r.recipes, recipe)
	}
}
