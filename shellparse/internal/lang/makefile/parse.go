package makefile

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

type assignment struct {
	scope, name, operator, text string
	override                    bool
}

// A conditional is an open ifeq or ifdef: whether its current branch holds, and whether any branch so far did.
type conditional struct{ current, taken value.Truth }

// logicalLines splits text at the newlines that no backslash continues.
func logicalLines(text string) []string {
	var lines []string
	start := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '\n':
			lines, start = append(lines, text[start:i]), i+1
		}
	}
	return append(lines, text[start:])
}

// indexOutside finds the first byte of set that is outside any $(…).
func indexOutside(text, set string) int {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '$':
			i += referenceLength(text[i:]) - 1
		case strings.HasPrefix(text[i:], `\#`), strings.HasPrefix(text[i:], `\:`):
			i++
		case strings.IndexByte(set, text[i]) >= 0:
			return i
		}
	}
	return -1
}

func cutOutside(text, set string) (before, after string, found bool) {
	if i := indexOutside(text, set); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, "", false
}

func withoutComment(line string) string {
	pieces := strings.Split(line, "\\\n")
	for i := range len(pieces) - 1 {
		pieces[i], pieces[i+1] = strings.TrimRight(pieces[i], " \t"), strings.TrimLeft(pieces[i+1], " \t")
	}
	line, _, _ = cutOutside(strings.Join(pieces, " "), "#")
	return strings.TrimSpace(strings.ReplaceAll(line, `\#`, "#"))
}

func firstWord(line string) (word, rest string) {
	if i := strings.IndexAny(line, " \t("); i >= 0 {
		return line[:i], strings.TrimSpace(line[i:])
	}
	return line, ""
}

// parse reads a makefile's variables and rules.
func (r *evaluator) parse(text string) {
	defer func() { r.depth-- }()
	if !r.descend() {
		return
	}
	var open []conditional
	var recipe *[]string
	lines := logicalLines(text)
	for i := 0; i < len(lines) && r.spend(len(open)); i++ {
		state := value.Yes
		for _, c := range open {
			state = min(state, c.current)
		}
		prefix := (r.vars[".RECIPEPREFIX"].text + "\t")[:1]
		if command, found := strings.CutPrefix(lines[i], prefix); found && recipe != nil {
			if state != value.No {
				*recipe = append(*recipe, command)
			}
			continue
		}
		line, override := withoutModifiers(withoutComment(lines[i]))
		a, assigns := parseAssignment(line)
		switch word, rest := firstWord(line); {
		case line == "":
		case word == "ifeq" || word == "ifneq" || word == "ifdef" || word == "ifndef":
			holds := value.No
			if state != value.No {
				holds = r.test(line)
			}
			open = append(open, conditional{holds, holds})
		case word == "else" && len(open) > 0:
			c := &open[len(open)-1]
			if c.current = c.taken.Not(); c.current != value.No && rest != "" {
				holds := r.test(rest)
				c.current, c.taken = min(c.current, holds), max(c.taken, holds)
			}
		case word == "endif" && len(open) > 0:
			open = open[:len(open)-1]
		case word == "define":
			if a, assigns = parseAssignment(rest); !assigns {
				a = assignment{name: rest, operator: "="}
			}
			end := i + 1 + definitionLength(lines[i+1:])
			a.text, a.override, i = strings.Join(lines[i+1:end], "\n"), override, end
			if state != value.No {
				r.assign(a, state == value.Maybe)
			}
		case state == value.No:
		case assigns:
			a.override, recipe = override, nil
			r.assign(a, state == value.Maybe)
		case word == "include" || word == "-include" || word == "sinclude":
			for _, name := range strings.Fields(r.expand(rest)) {
				r.include(name)
			}
		case word == "undefine":
			delete(r.vars, r.expand(rest))
		default:
			recipe = r.parseRule(lines[i])
		}
	}
}

func withoutModifiers(line string) (rest string, override bool) {
	for {
		word, rest := firstWord(line)
		if word != "export" && word != "override" && word != "private" || strings.IndexAny(rest, ":=+?") == 0 {
			return line, override
		}
		line, override = rest, override || word == "override"
	}
}

// definitionLength returns the number of lines before the endef that closes a define.
func definitionLength(lines []string) int {
	depth := 0
	for i, line := range lines {
		switch word, _ := firstWord(strings.TrimSpace(line)); word {
		case "define":
			depth++
		case "endef":
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return len(lines)
}

func parseAssignment(line string) (assignment, bool) {
	left, text, found := cutOutside(line, "=")
	name := strings.TrimRight(left, ":+?!")
	a := assignment{name: strings.TrimSpace(name), operator: left[len(name):] + "=", text: strings.TrimSpace(text)}
	return a, found && indexOutside(name, ":;") < 0
}

// assign sets a variable. If the assignment is in a branch that may not be taken, a changed value becomes unknown.
func (r *evaluator) assign(a assignment, uncertain bool) {
	name := r.expand(a.name)
	old, defined := r.lookup(name)
	v := variable{text: a.text, override: a.override}
	switch a.operator {
	case "?=":
		if defined {
			return
		}
	case "+=":
		if v.expanded = old.expanded; v.expanded {
			v.text = r.expand(v.text)
		}
		v.text = strings.TrimSpace(old.text + " " + v.text)
	case "!=":
		v.text, v.expanded = r.shell(r.expand(a.text)), true
	case "=":
	default:
		v.text, v.expanded = r.expand(a.text), true
	}
	if uncertain && a.operator != "+=" && defined && old.text != v.text {
		v.text = unknown
	}
	if r.spend(len(v.text)) && (!old.override || a.override) {
		r.vars[name] = v
	}
}

// test evaluates the condition of an ifeq, ifneq, ifdef or ifndef.
func (r *evaluator) test(line string) value.Truth {
	word, rest := firstWord(line)
	var holds bool
	if word == "ifdef" || word == "ifndef" {
		v, _ := r.lookup(strings.TrimSpace(r.expand(rest)))
		if isDynamic(v.text) && v.expanded {
			return value.Maybe
		}
		holds = v.text != ""
	} else {
		var sides []string
		if strings.HasPrefix(rest, "(") {
			sides = splitArguments(strings.TrimSuffix(rest[1:], ")"), 2)
		} else if rest != "" {
			left, right, _ := strings.Cut(rest[1:], rest[:1])
			sides = []string{left, strings.Trim(right, ` "'`)}
		}
		if len(sides) != 2 {
			return value.Maybe
		}
		left, right := r.expand(strings.TrimSpace(sides[0])), r.expand(strings.TrimSpace(sides[1]))
		if isDynamic(left + right) {
			return value.Maybe
		}
		holds = left == right
	}
	return value.Decide(true, holds != strings.HasPrefix(word, "ifn"))
}

// parseRule records a rule, and returns the list to which its recipe's lines are to be appended.
func (r *evaluator) parseRule(source string) *[]string {
	lines := new([]string)
	head := source
	if i := indexOutside(source, ";#"); i >= 0 && source[i] == ';' && indexOutside(source[:i], "=") < 0 {
		head, *lines = source[:i], []string{source[i+1:]}
	}
	head = withoutComment(head)
	left, right, found := cutOutside(head, ":")
	if found {
		left = r.expand(left)
	} else if left, right, found = strings.Cut(r.expand(head), ":"); !found {
		return nil
	}
	targets := strings.Fields(strings.ReplaceAll(strings.TrimSuffix(left, "&"), `\:`, ":"))
	right, override := withoutModifiers(strings.TrimSpace(strings.TrimPrefix(right, ":")))
	if a, assigns := parseAssignment(right); assigns {
		for _, target := range targets {
			if a.scope, a.override = target, override; strings.Contains(target, "%") {
				target = "%"
			}
			r.scoped[target] = append(r.scoped[target], a)
		}
		return nil
	}
	pattern, right, static := cutOutside(right, ":")
	if !static {
		pattern, right = "", pattern
	}
	pattern = strings.TrimSpace(r.expand(pattern))
	normal, orderOnly, _ := strings.Cut(strings.ReplaceAll(r.expand(right), `\:`, ":"), "|")
	for _, target := range targets {
		if !r.spend(len(normal) + len(orderOnly)) {
			break
		}
		target = strings.TrimPrefix(target, "./")
		added := rule{
			target: target, prerequisites: strings.Fields(normal), orderOnly: strings.Fields(orderOnly), lines: lines,
		}
		if static {
			added.stem, _ = match(pattern, target)
			added.prerequisites = withStem(added.prerequisites, added.stem)
		}
		if strings.Contains(target, "%") {
			r.patterns = append(r.patterns, added)
			continue
		}
		r.rules[target] = append(r.rules[target], added)
		if r.goal == "" && (!strings.HasPrefix(target, ".") || strings.Contains(target, "/")) {
			r.goal = target
		}
	}
	return lines
}
