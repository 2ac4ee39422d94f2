package makefile

import (
	"maps"
	"path"
	"strings"
)

type justRecipe struct {
	parameters, dependencies, lines []string
	script                          bool
}

type justfile struct {
	vars    map[string]string
	recipes map[string]*justRecipe
	aliases map[string]string
	shells  map[string]string // the settings shell and windows-shell
	goal    string
	visited map[string]bool
	found   []Recipe
	budget  int
}

// JustRecipes lists the lines that just would run for args: overrides such as
// name=value, then recipes with their arguments. A shell script is one Recipe,
// and a script in another language is left out.
func JustRecipes(text string, args []string) []Recipe {
	j := &justfile{
		vars: map[string]string{}, recipes: map[string]*justRecipe{}, aliases: map[string]string{},
		shells: map[string]string{}, visited: map[string]bool{}, budget: budget,
	}
	overrides := map[string]string{}
	for ; len(args) > 0 && strings.Contains(args[0], "="); args = args[1:] {
		name, value, _ := strings.Cut(args[0], "=")
		overrides[name] = value
	}
	j.parse(normalize(text), overrides)
	if len(args) == 0 {
		args = []string{j.goal}
	}
	for len(args) > 0 {
		args = j.run(args[0], args[1:], 0)
	}
	if j.budget <= 0 {
		j.found = append(j.found, Recipe{Line: TooMuch})
	}
	return j.found
}

// justCut splits text at the first byte of set outside quotes and parentheses.
func justCut(text, set string) (before, after string, found bool) {
	var quote byte
	for i, depth := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote == '"' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth == 0 && strings.IndexByte(set, c) >= 0:
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

func justFields(text string) []string { return fields(text, " \t", justCut) }

func (j *justfile) parse(text string, overrides map[string]string) {
	var current *justRecipe
	var attributes string
	for _, line := range logicalLines(text) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if line[0] == ' ' || line[0] == '\t' {
			if current != nil {
				current.lines = append(current.lines, strings.TrimSpace(line))
			}
			continue
		}
		line, _, _ = justCut(strings.ReplaceAll(line, "\\\n", " "), "#")
		if strings.HasPrefix(line, "[") {
			attributes = line
			continue
		}
		left, right, found := justCut(line, ":")
		head := justFields(left)
		if !found || len(head) == 0 {
			continue
		}
		name := head[len(head)-1]
		switch expression, assigns := strings.CutPrefix(right, "="); {
		case assigns && head[0] == "alias":
			j.aliases[name] = strings.TrimSpace(expression)
		case assigns && head[0] == "set" && (name == "shell" || name == "windows-shell"):
			j.shells[name] = strings.NewReplacer("[", " ", "]", " ", ",", " ", `"`, "", "'", "").Replace(expression)
		case assigns:
			if j.vars[name], found = overrides[name]; !found {
				j.vars[name] = j.evaluate(expression, j.vars)
			}
		default:
			name = strings.TrimPrefix(head[0], "@")
			if current = j.recipes[name]; current == nil { // merge the variants for different systems
				current = &justRecipe{parameters: head[1:], script: strings.Contains(attributes, "script")}
			}
			current.dependencies = append(current.dependencies, justFields(right)...)
			if j.recipes[name] = current; j.goal == "" || strings.Contains(attributes, "[default") {
				j.goal = name
			}
		}
		attributes = ""
	}
}

// evaluate supports strings, variables, backticks, + and /, and a few functions. Anything else is unknown.
func (j *justfile) evaluate(expression string, vars map[string]string) string {
	var out strings.Builder
	for more := true; more; {
		var term, rest string
		term, rest, more = justCut(expression, "+/")
		slash := more && expression[len(term)] == '/'
		term, expression = strings.TrimSpace(term), rest
		value, found := vars[term]
		switch quoted := len(term) > 1 && term[0] == term[len(term)-1]; {
		case found, term == "":
		case quoted && (term[0] == '"' || term[0] == '\''):
			value = term[1 : len(term)-1]
		case quoted && term[0] == '`':
			j.found = append(j.found, Recipe{Line: strings.Trim(term, "`")})
			value = "$(" + strings.Trim(term, "`") + ")"
		case term == "justfile_directory()" || term == "justfile_dir()":
			value = "."
		case term == "home_directory()" || term == "home_dir()":
			value = "${HOME}"
		case strings.HasPrefix(term, "env(") || strings.HasPrefix(term, "env_var"):
			_, inside, _ := strings.Cut(strings.TrimSuffix(term, ")"), "(")
			name, fallback, optional := strings.Cut(inside, ",")
			if value = "${" + strings.Trim(name, `"' `); optional {
				value += "-" + strings.Trim(fallback, `"' `)
			}
			value += "}"
		default:
			value = unknown
		}
		if j.budget -= len(value) + 1; j.budget <= 0 {
			return unknown
		}
		if out.WriteString(value); slash {
			out.WriteByte('/')
		}
	}
	return out.String()
}

// run adds the lines of a recipe and its dependencies, and returns the arguments that it did not consume.
func (j *justfile) run(name string, args []string, depth int) []string {
	if target, found := j.aliases[name]; found {
		name = target
	}
	if j.budget -= 16*len(j.vars) + 256; depth > maxDepth {
		j.budget = 0
	}
	recipe := j.recipes[name]
	if recipe == nil || j.budget <= 0 {
		return nil
	}
	vars, key := maps.Clone(j.vars), name
	for _, parameter := range recipe.parameters {
		declared, fallback, _ := strings.Cut(parameter, "=")
		taken := min(1, len(args))
		if strings.ContainsAny(declared, "+*") {
			taken = len(args)
		}
		value := strings.Join(args[:taken], " ")
		if taken == 0 {
			value = j.evaluate(fallback, vars)
		}
		vars[strings.TrimLeft(declared, "+*$")], args, key = value, args[taken:], key+"\x00"+value
		if j.budget -= len(key); j.budget <= 0 {
			return nil
		}
	}
	if j.visited[key] {
		return args
	}
	j.visited[key] = true
	ran := false
	for _, dependency := range recipe.dependencies {
		if dependency == "&&" {
			j.addLines(name, recipe, vars)
			ran = true
		} else if call := justFields(strings.TrimSuffix(strings.TrimPrefix(dependency, "("), ")")); len(call) > 0 {
			for i := 1; i < len(call); i++ {
				call[i] = j.evaluate(call[i], vars)
			}
			j.run(call[0], call[1:], depth+1)
		}
	}
	if !ran {
		j.addLines(name, recipe, vars)
	}
	return args
}

// addLines fills in the {{…}} interpolations of a recipe's body, and records its lines.
func (j *justfile) addLines(name string, recipe *justRecipe, vars map[string]string) {
	var lines []string
	for _, rest := range recipe.lines {
		if j.budget -= len(rest); j.budget <= 0 {
			return
		}
		var line strings.Builder
		for rest != "" {
			before, after, found := strings.Cut(rest, "{{")
			line.WriteString(before)
			if tail, escaped := strings.CutPrefix(after, "{{"); escaped {
				line.WriteString("{{")
				rest = tail
			} else if before, rest, _ = strings.Cut(after, "}}"); found {
				line.WriteString(j.evaluate(before, vars))
			}
		}
		lines = append(lines, line.String())
	}
	shebang := len(lines) > 0 && strings.HasPrefix(lines[0], "#!")
	switch {
	case shebang && !isShellShebang(lines[0]):
	case shebang:
		j.found = append(j.found, Recipe{Target: name, Line: strings.Join(lines, "\n"), Shell: lines[0][len("#!"):]})
	case recipe.script:
		j.found = append(j.found, Recipe{Target: name, Line: strings.Join(lines, "\n")})
	default:
		for _, line := range lines {
			j.found = append(j.found, Recipe{
				Target: name, Line: strings.TrimLeft(line, "@-"), Shell: j.shells["shell"], WindowsShell: j.shells["windows-shell"],
			})
		}
	}
}

func isShellShebang(shebang string) bool {
	for word := range strings.FieldsSeq(shebang[len("#!"):]) {
		switch strings.TrimSuffix(path.Base(word), ".exe") {
		case "sh", "bash", "zsh", "dash", "ksh", "pwsh", "powershell":
			return true
		}
	}
	return false
}
